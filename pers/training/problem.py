"""One dataset under one split: what any number of models are trained and measured on."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import torch
from torch import Tensor

from pers.code.store import VectorStore
from pers.models import build_model
from pers.models.base import Blueprint, Recommender
from pers.models.catalogue import Catalogue
from pers.models.log import Log
from pers.names import ModelName
from pers.results import Evaluation, Fit
from pers.settings.training import ModelSettings, SplitSettings, TrainingSettings
from pers.training.events import Events
from pers.training.fit import fit
from pers.training.metrics import Targets, gains, summarise
from pers.training.ranking import target_ranks
from pers.training.splits import Split, split_events

BASELINES = (ModelName.POPULAR, ModelName.COUNTS)


@dataclass(frozen=True, eq=False)
class Problem:
    events: Events
    catalogue: Catalogue
    log: Log
    split: Split
    encoder_width: int

    @classmethod
    def of(
        cls,
        events: Events,
        settings: SplitSettings,
        *,
        catalogue: Catalogue | None = None,
        store: VectorStore | None = None,
        device: torch.device | str = "cpu",
        trained: Tensor | None = None,
    ) -> Self:
        """`trained` is where, for each learner, the training of an inherited model ended."""
        catalogue = catalogue or Catalogue.of(events.exercise_ids)
        split = split_events(events, settings, trained)
        log = events.to_log(catalogue, store, device)
        return cls(events, catalogue, log, split, store.width if store else 0)

    @cached_property
    def test(self) -> Targets:
        return Targets.of(self.log, self.split.test_targets)

    def train(
        self, model: ModelSettings, training: TrainingSettings, parent: Recommender | None = None
    ) -> tuple[Recommender, Fit]:
        torch.manual_seed(training.seed)
        recommender = build_model(Blueprint(model, self.catalogue, self.encoder_width))
        if parent:
            recommender.inherit(parent)
        return recommender, fit(recommender, self.log, self.split, training)

    def test_gains(self, model: Recommender) -> Tensor:
        return gains(target_ranks(model, self.log, self.test.events))

    def evaluate(self, model_gains: Tensor) -> Evaluation:
        """A model's `test_gains` beside the baselines', on the same targets."""
        baselines = {
            name.value: self.test_gains(self.train(ModelSettings(name=name), TrainingSettings())[0])
            for name in BASELINES
        }
        exercise = self.events.exercise
        untrained = ~torch.isin(exercise[self.test.events], exercise[self.split.training].unique())
        return Evaluation(
            metrics=summarise(self.test, model_gains),
            baselines={name: summarise(self.test, theirs) for name, theirs in baselines.items()},
            over_baselines={
                name: summarise(self.test, model_gains - theirs)
                for name, theirs in baselines.items()
            },
            untrained_targets=int(untrained.sum()),
        )
