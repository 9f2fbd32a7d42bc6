"""The training loop: AdamW, averaged weights, and early stopping on validation targets."""

import logging
import math
import time
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor

from pers.devices import has_fast_bfloat16
from pers.errors import PersError
from pers.models.base import NeuralRecommender, Recommender
from pers.models.log import Log, Windows
from pers.progress import progress
from pers.results import Epoch, Fit
from pers.settings.training import TrainingSettings
from pers.training.batches import Spans, batches, new_and_replayed, training_spans
from pers.training.metrics import ndcg
from pers.training.ranking import smaller_batch, target_ranks
from pers.training.splits import Split

logger = logging.getLogger(__name__)

_LEAST_GAIN = 2e-4
_STEPS_TO_JUDGE = 40
# Continued training sees this many old events per new one, at this share of the learning rate.
_REPLAY = 2.0
_CONTINUED_RATE = 0.25


def fit(model: Recommender, log: Log, split: Split, settings: TrainingSettings) -> Fit:
    """Leave `model` at its best epoch."""
    started = time.perf_counter()
    model.to(log.device).observe(log, split.training.to(log.device))
    history: list[Epoch] = []
    best_epoch, speed = 0, 0.0
    if isinstance(model, NeuralRecommender):
        trainer = _Trainer(model, log, split, settings)
        history, best_epoch = trainer.run()
        speed = trainer.targets / sum(epoch.seconds for epoch in history)
    model.eval()
    return Fit(
        epochs=len(history),
        best_epoch=best_epoch,
        seconds=time.perf_counter() - started,
        targets_per_second=speed,
        history=history,
    )


class _Trainer:
    def __init__(
        self,
        model: NeuralRecommender,
        log: Log,
        split: Split,
        settings: TrainingSettings,
    ) -> None:
        self.model, self.log, self.split = model, log, split
        self.settings, self.trained = settings, split.inherited_ends
        self.random = torch.Generator().manual_seed(settings.seed)
        self.weights: list[Tensor] = list(model.parameters())
        self.average = [weight.detach().clone() for weight in self.weights]
        rate = settings.learning_rate * (1 if self.trained is None else _CONTINUED_RATE)
        self.optimiser = torch.optim.AdamW(
            self.weights, rate, weight_decay=settings.weight_decay, fused=True
        )
        # A small log needs small batches to get enough steps; a large one needs speed.
        self.batch_events = min(settings.batch_events, math.isqrt(32 * split.training_targets))
        # A tiny log's epoch is too few steps to show a plateau, so several count as one.
        steps = split.training_targets / self.batch_events
        self.stride = max(round(_STEPS_TO_JUDGE / steps), 1) if self.trained is None else 1
        validation = split.validation_targets
        # Each validation target costs a whole window, so a sample of them decides when to stop.
        wanted = min(max(split.training_targets // 32, 1000), 8000)
        self.validation = validation[
            torch.randperm(len(validation), generator=self.random)[:wanted]
        ]
        pays = model.cpu_bfloat16 or log.device.type != "cpu"
        self.bfloat16 = settings.mixed_precision and pays and has_fast_bfloat16(log.device)
        self.steps = self.targets = 0

    def run(self) -> tuple[list[Epoch], int]:
        history: list[Epoch] = []
        stalled = 0
        best, best_epoch, best_weights = -math.inf, 0, [w.clone() for w in self.average]
        if self.trained is not None:
            best = self._validate() or best
        for number in range(1, self.settings.epochs + 1):
            started = time.perf_counter()
            loss = self._epoch(number)
            seconds, score = time.perf_counter() - started, self._validate()
            history.append(Epoch(loss=loss, validation_ndcg=score, seconds=seconds))
            logger.debug("epoch %d: loss %.4f, validation %s, %.1f s", number, loss, score, seconds)
            stalled = 0 if score is None or score > best + _LEAST_GAIN else stalled + 1
            if score is None or score > best:
                best, best_epoch = score or 0, number
                best_weights = [weight.clone() for weight in self.average]
            if stalled >= self.settings.patience * self.stride:
                break
            if stalled and stalled % self.stride == 0:
                self.optimiser.param_groups[0]["lr"] /= 4
        _assign(self.weights, best_weights)
        return history, best_epoch

    def _epoch(self, number: int) -> float:
        spans, learner = training_spans(
            self.split, self.model.blueprint.settings.window, self.random
        )
        if self.trained is not None:
            is_new = spans.starts + spans.lengths >= self.trained[learner]
            spans = new_and_replayed(spans, is_new, _REPLAY, 4 * self.batch_events, self.random)
        self.model.train()
        total = torch.zeros((), device=self.log.device)
        waiting = batches(spans, self.batch_events, self.random)
        with progress(f"Training, epoch {number}", spans.events) as advance:
            while waiting:
                batch = waiting.pop()
                try:
                    total += self._step(batch, spans.events / self.batch_events)
                except torch.OutOfMemoryError:
                    self.batch_events = smaller_batch(self.batch_events)
                    waiting = batches(Spans.join([*waiting, batch]), self.batch_events, self.random)
                else:
                    advance(batch.events)
        self.targets += spans.events
        if not total.isfinite():
            raise PersError(
                f"Training diverged in epoch {number}: the loss is not finite. "
                "Lower `training.learning_rate`."
            )
        return float(total) / spans.events

    def _step(self, batch: Spans, steps_per_epoch: float) -> Tensor:
        self.optimiser.zero_grad()
        with torch.autocast(self.log.device.type, torch.bfloat16, self.bfloat16):
            loss = self.model.loss(Windows.spanning(self.log, batch.starts, batch.lengths))
        (loss / self.batch_events).backward()
        torch.nn.utils.clip_grad_norm_(self.weights, 1.0, foreach=True)
        self.optimiser.step()
        self.steps += 1
        # The average reaches back about an epoch, and less while training is young.
        reach = min(steps_per_epoch, 1 + self.steps / 5)
        with torch.no_grad():
            torch._foreach_lerp_(self.average, self.weights, 1 / max(reach, 1))
        return loss.detach()

    def _validate(self) -> float | None:
        if not len(self.validation):
            return None
        with self._averaged():
            return ndcg(target_ranks(self.model, self.log, self.validation))

    @contextmanager
    def _averaged(self) -> Iterator[None]:
        latest = [weight.detach().clone() for weight in self.weights]
        _assign(self.weights, self.average)
        yield
        _assign(self.weights, latest)


@torch.no_grad()
def _assign(weights: list[Tensor], values: list[Tensor]) -> None:
    for weight, value in zip(weights, values, strict=True):
        weight.copy_(value)
