"""The fast PERS against the paper's equations, written out one step at a time."""

import math

import pytest
import torch
import torch.nn.functional as F

from pers.models import build_model
from pers.models.base import Blueprint
from pers.models.catalogue import Catalogue
from pers.models.log import Windows
from pers.models.scan import doubling_scan, stepwise_scan
from pers.settings.training import ModelSettings
from tests.logs import events_of, random_histories, vector_store

WIDTH = 8


def transcription(model, name, log, events):
    """The logits after each of `events`."""

    def position(t):  # 2, 3
        angles = [t / 10000 ** (2 * (i // 2) / WIDTH) for i in range(WIDTH)]
        values = [math.cos(a) if i % 2 else math.sin(a) for i, a in enumerate(angles)]
        return torch.tensor(values).double() * (name != "pers-ep")

    def difference(layer, now, before):  # 6 to 9
        return layer.deeper(layer.first(torch.cat([now - before, now, before])))

    def code_vector(row):
        if row < 0:
            return model.code.code.absent
        vector = log.code_vectors(row[None])[0].double()
        return model.code.code.projection(F.layer_norm(vector, vector.shape))

    last_p = last_c = pa = ps = us = torch.zeros(WIDTH).double()
    for t, event in enumerate(events):
        p = model.w1(torch.cat([model.exercise.weight[log.exercise[event]], position(t)]))  # 4
        delta_p = difference(model.w3, p, last_p)
        c = torch.zeros(0).double()
        if name != "ers":
            vector = [] if name == "pers-cr" else [code_vector(log.code[event])]
            status = model.code.verdict.weight[int(log.verdict[event])]
            time = model.code.cpu_time.weight[int(log.cpu_time[event])]
            memory = model.code.memory.weight[int(log.memory[event])]
            c = model.code.w2(torch.cat([*vector, status, time, memory]))  # 5
        states = []
        if name != "pers-pa":
            pa = model.w6(torch.cat([model.w5(torch.cat([p, c])), pa]))  # 10, 11
            states.append(pa)
        if name not in ("pers-ps", "ers"):
            gate = torch.tanh(model.w7(delta_p))  # 12
            ps = model.w8(torch.cat([ps, gate * difference(model.w4, c, last_c)]))  # 13
            states.append(ps)
        if name != "pers-us":
            us = us + model.w10(torch.tanh(model.w9(delta_p)) * p)  # 14, 15
            states.append(us)
        prediction = model.w11(torch.cat(states))  # 16
        yield model.output.weight @ prediction + model.output_bias.weight[:, 0]  # 17
        last_p, last_c = p, c


def small_model(name, **settings):
    events = events_of(random_histories(learners=3, length=12, exercises=9))
    catalogue = Catalogue.of(events.exercise_ids)
    widths = {"width": WIDTH, "exercise_width": 12, "code_width": 16}
    torch.manual_seed(0)
    model = build_model(Blueprint(ModelSettings(name=name, **widths, **settings), catalogue, 12))
    for weight in model.parameters():
        torch.nn.init.normal_(weight, std=0.3)
    log = events.to_log(catalogue, vector_store())
    windows = Windows.spanning(log, torch.tensor([0, 14, 24]), torch.tensor([11, 4, 1]))
    return model.double().eval(), log, windows


@pytest.mark.parametrize("layers", [1, 2])
@pytest.mark.parametrize(
    "name", ["pers", "ers", "pers-ep", "pers-cr", "pers-pa", "pers-ps", "pers-us"]
)
def test_scores_loss_and_gradients_equal_the_equations(name, layers):
    model, log, windows = small_model(name, layers=layers)
    plain_loss, plain_scores = 0, []
    for events, real in zip(windows.events, windows.real, strict=True):
        logits = torch.stack(list(transcription(model, name, log, events[real])))
        plain_loss += F.cross_entropy(
            logits, log.exercise[events[real] + 1].long(), reduction="sum"
        )
        plain_scores.append(logits[-1].softmax(0))

    torch.testing.assert_close(model.scores(windows), torch.stack(plain_scores))
    torch.testing.assert_close(model.loss(windows), plain_loss)
    weights = [weight for name, weight in model.named_parameters() if "absent" not in name]
    fast = torch.autograd.grad(model.loss(windows), weights, allow_unused=True)
    plain = torch.autograd.grad(plain_loss, weights, allow_unused=True)
    torch.testing.assert_close(fast, plain)


def test_the_binary_loss_is_equation_1():
    model, log, windows = small_model("pers", loss="binary")
    expected = 0
    for events, real in zip(windows.events, windows.real, strict=True):
        for event, logits in zip(
            events[real], transcription(model, "pers", log, events[real]), strict=True
        ):
            tried = set(log.exercise[log.first_event(event) : event + 2].tolist())
            negatives = [row for row in range(2, log.catalogue_rows) if row not in tried]
            expected -= logits[log.exercise[event + 1]].sigmoid().log()
            expected -= (1 - logits[negatives].sigmoid()).log().sum()
    torch.testing.assert_close(model.loss(windows), expected)


@pytest.mark.parametrize("length", [1, 2, 7, 16, 50])
def test_the_gpu_scan_equals_the_cpu_scan(length):
    torch.manual_seed(length)
    inputs = torch.randn(3, length, 5, dtype=torch.float64, requires_grad=True)
    transition = (torch.randn(5, 5, dtype=torch.float64) / 3).requires_grad_()
    results = [scan(inputs, transition) for scan in (doubling_scan, stepwise_scan)]
    gradients = [
        torch.autograd.grad(r.square().sum(), (inputs, transition), materialize_grads=True)
        for r in results
    ]
    torch.testing.assert_close(*results)
    torch.testing.assert_close(*gradients)
