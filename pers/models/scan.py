"""The linear recurrence state[t] = state[t - 1] @ transition + inputs[t], from a zero state."""

from itertools import pairwise
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor


def linear_scan(inputs: Tensor, transition: Tensor) -> Tensor:
    """All states, for inputs shaped (B, L, D)."""
    return (doubling_scan if inputs.is_cuda else stepwise_scan)(inputs, transition)


def doubling_scan(inputs: Tensor, transition: Tensor) -> Tensor:
    """log2(L) large products: more arithmetic but fewer kernels, which suits a GPU."""
    states, reach = inputs, 1
    while reach < inputs.shape[1]:
        states = states + F.pad(states[:, :-reach] @ transition, (0, 0, reach, 0))
        transition, reach = transition @ transition, 2 * reach
    return states


def stepwise_scan(inputs: Tensor, transition: Tensor) -> Tensor:
    """The least arithmetic, which suits a CPU."""
    by_time, transition = inputs.transpose(0, 1), transition.to(inputs.dtype)
    states: Tensor = _Stepwise.apply(by_time, transition)  # type: ignore[no-untyped-call]
    return states.transpose(0, 1)


class _Stepwise(torch.autograd.Function):
    """The gradient is the same scan run backwards, which spares autograd a node per step."""

    @staticmethod
    def forward(context: Any, inputs: Tensor, transition: Tensor) -> Tensor:
        states = _accumulate(inputs, transition, backwards=False)
        context.save_for_backward(states, transition)
        return states

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, Tensor]:
        states, transition = context.saved_tensors
        flowing = _accumulate(gradients[0], transition.T.contiguous(), backwards=True)
        return flowing, states[:-1].flatten(0, 1).T @ flowing[1:].flatten(0, 1)


def _accumulate(inputs: Tensor, transition: Tensor, *, backwards: bool) -> Tensor:
    states = inputs.clone(memory_format=torch.contiguous_format)
    steps = states.unbind()[:: -1 if backwards else 1]
    for before, step in pairwise(steps):
        step.addmm_(before, transition)
    return states
