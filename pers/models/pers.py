"""PERS as in the paper, at all positions of a window at once. Shapes are (B, L, width).

Layers carry the paper's names: `w3` is W3 with its bias b3.
"""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from pers.models.base import Blueprint, ExerciseTable, SequenceRecommender
from pers.models.layers import CodeProjection, Dropout, perceptron, previous, sinusoids
from pers.models.log import BUCKETS, NO_VERDICT, Windows
from pers.models.scan import linear_scan

_MEASURE_WIDTH = 16


@dataclass(frozen=True)
class Parts:
    """What ERS and the ablations switch off."""

    position: bool = True
    code_branch: bool = True
    code_vector: bool = True
    ability: bool = True
    processing: bool = True
    understanding: bool = True


class Difference(nn.Module):
    """Equations 6 and 7 for exercises, and 8 and 9 for code."""

    def __init__(self, width: int, layers: int) -> None:
        super().__init__()
        self.first = nn.Linear(3 * width, width)
        self.deeper = perceptron(width, width, layers)[1:]

    def forward(self, now: Tensor) -> Tensor:
        # The difference is linear in the other two inputs, so its weights fold into theirs.
        on_change, on_now, on_before = self.first.weight.chunk(3, dim=1)
        mixed = F.linear(now, on_now + on_change, self.first.bias)
        result: Tensor = self.deeper(mixed + previous(F.linear(now, on_before - on_change)))
        return result


class CodeBranch(nn.Module):
    """Equation 5: the program, its verdict, and the time and memory that it took."""

    def __init__(self, blueprint: Blueprint, with_vector: bool) -> None:
        super().__init__()
        settings = blueprint.settings
        self.code = CodeProjection(blueprint) if with_vector else None
        self.verdict = nn.Embedding(NO_VERDICT + 1, _MEASURE_WIDTH)
        self.cpu_time = nn.Embedding(BUCKETS, _MEASURE_WIDTH)
        self.memory = nn.Embedding(BUCKETS, _MEASURE_WIDTH)
        inputs = with_vector * settings.code_width + 3 * _MEASURE_WIDTH
        self.w2 = perceptron(inputs, settings.hidden_width, settings.layers)

    def forward(self, windows: Windows) -> Tensor:
        log, events = windows.log, windows.events
        parts = [
            *([self.code(windows)] if self.code else []),
            self.verdict(log.verdict[events].long()),
            self.cpu_time(log.cpu_time[events].long()),
            self.memory(log.memory[events].long()),
        ]
        result: Tensor = self.w2(torch.cat(parts, dim=2))
        return result


class Pers(SequenceRecommender):
    positions: Tensor

    def __init__(self, blueprint: Blueprint, parts: Parts) -> None:
        super().__init__(blueprint)
        settings = blueprint.settings
        width, layers = settings.hidden_width, settings.layers
        self.parts = parts
        self.dropout = Dropout(settings.dropout)
        self.exercise = ExerciseTable(blueprint, settings.embedding_width, scale=0.3)
        self.register_buffer("positions", sinusoids(settings.window, width), persistent=False)
        self.w1 = perceptron(settings.embedding_width + width, width, layers)
        self.w3 = Difference(width, layers)
        if parts.code_branch:
            self.code = CodeBranch(blueprint, parts.code_vector and blueprint.encoder_width > 0)
        if parts.ability:
            self.w5 = perceptron((1 + parts.code_branch) * width, width, layers)
            self.w6 = nn.Linear(2 * width, width)
        if parts.processing:
            self.w4 = Difference(width, layers)
            self.w7 = nn.Linear(width, width)
            self.w8 = nn.Linear(2 * width, width)
        if parts.understanding:
            self.w9 = nn.Linear(width, width)
            self.w10 = nn.Linear(width, width, bias=False)
        states = parts.ability + parts.processing + parts.understanding
        self.w11 = perceptron(states * width, width, layers)
        self._initialise()

    @torch.no_grad()
    def _initialise(self) -> None:
        """Orthogonal maps let an exercise's identity through PERS's many linear layers."""
        for layer in self.modules():
            if isinstance(layer, nn.Linear):
                nn.init.orthogonal_(layer.weight)
        settings = self.blueprint.settings
        self.get_parameter("w1.0.weight")[:, settings.embedding_width :] *= 0.2
        # What the states carry along starts small, so that they do not blow up over a window.
        if self.parts.ability:
            self.w6.weight[:, settings.hidden_width :] *= 0.3
        if self.parts.processing:
            self.w8.weight[:, : settings.hidden_width] *= 0.3
        if self.parts.understanding:
            self.w10.weight *= 0.1

    def summarise(self, windows: Windows) -> Tensor:
        """Equation 16, whose PL is read as PA."""
        summary: Tensor = self.dropout(self.w11(torch.cat([*self.states(windows).values()], dim=2)))
        return summary

    def states(self, windows: Windows) -> dict[str, Tensor]:
        exercise = self.dropout(self.enhanced_exercise(windows))
        code = [self.dropout(self.code(windows))] if self.parts.code_branch else []
        change = self.w3(exercise)
        states = {}
        if self.parts.ability:
            states["ability"] = self.ability(torch.cat([exercise, *code], dim=2))
        if self.parts.processing:
            states["processing"] = self.processing_style(change, self.w4(*code))
        if self.parts.understanding:
            states["understanding"] = self.understanding_style(change, exercise)
        return states

    def enhanced_exercise(self, windows: Windows) -> Tensor:
        """Equation 4. The positions' share is the same in every window, so it is computed once."""
        first = self.w1[0]
        assert isinstance(first, nn.Linear)
        exercise = self.exercise(windows.exercise)
        on_exercise, on_position = first.weight.tensor_split([exercise.shape[2]], dim=1)
        mixed = F.linear(exercise, on_exercise, first.bias)
        if self.parts.position:
            mixed = mixed + F.linear(self.positions[: exercise.shape[1]], on_position)
        result: Tensor = self.w1[1:](mixed)
        return result

    def ability(self, submission: Tensor) -> Tensor:
        """Equations 10 and 11."""
        on_gain, on_state = self.w6.weight.chunk(2, dim=1)
        return linear_scan(F.linear(self.w5(submission), on_gain, self.w6.bias), on_state.T)

    def processing_style(self, exercise_change: Tensor, code_change: Tensor) -> Tensor:
        """Equations 12 and 13."""
        gate = torch.tanh(self.w7(exercise_change))
        on_state, on_change = self.w8.weight.chunk(2, dim=1)
        return linear_scan(F.linear(gate * code_change, on_change, self.w8.bias), on_state.T)

    def understanding_style(self, exercise_change: Tensor, exercise: Tensor) -> Tensor:
        """Equations 14 and 15."""
        gate = torch.tanh(self.w9(exercise_change))
        steps: Tensor = self.w10(gate * exercise)
        # A product with a triangle of ones is the cumulative sum, several times as fast.
        return steps.new_ones(steps.shape[1], steps.shape[1]).tril() @ steps
