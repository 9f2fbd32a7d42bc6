"""Train a candidate, and measure the very files that would be published."""

import logging
import platform
import secrets
from contextlib import suppress
from datetime import UTC, datetime
from importlib.metadata import version as package_version
from pathlib import Path

import pyarrow.parquet as pq
import torch

from pers.code.store import VectorStore
from pers.devices import pick_device
from pers.embedding import Embedding
from pers.errors import PersError
from pers.files import building, discard
from pers.models.base import NeuralRecommender, Recommender
from pers.models.catalogue import RESERVED_ROWS, UNKNOWN, Catalogue
from pers.models.log import ragged_range
from pers.names import Dataset
from pers.registry.checkpoint import Checkpoint, Frontier, save_checkpoint
from pers.registry.history import History
from pers.registry.manifest import MANIFEST, DamagedVersionError, Exercise, Manifest, Recipe
from pers.results import Comparison, Evaluation
from pers.settings import Settings
from pers.snapshot import Snapshot
from pers.training.events import Events
from pers.training.metrics import Targets, gains, summarise
from pers.training.problem import Problem
from pers.training.ranking import target_ranks

logger = logging.getLogger(__name__)

_MOST_NEW_SHARE = 0.3  # with more new events than this, a fresh start costs no more
_MOST_LATE_SHARE = 0.02  # continued training looks only at the ends of histories
_LEAST_LATER_TARGETS = 200
_MOST_PROSPECTIVE_TARGETS = 5000
_STARTER_EVENTS = 5


class Candidate:
    """Tonight's model for one snapshot and recipe. Its folder survives an interrupted run."""

    def __init__(
        self, snapshot: Snapshot, rows: Path, embedding: Embedding, settings: Settings
    ) -> None:
        self.snapshot, self.workspace = snapshot, snapshot.workspace
        self.recipe = Recipe.of(settings, embedding.encoder)
        self.path = self.workspace.candidates / self.recipe.fingerprint(snapshot.manifest.id)
        self.device = pick_device(settings.training.device)
        serving = History.read(self.workspace, settings.dataset).last_intact()
        self.current = Checkpoint.load(serving, self.device) if serving else None
        events = read_events(rows, settings)
        self.frontier = self.current.frontier(events) if self.current else None
        self.parent = self.current if self._may_continue(events) else None
        self.exercises = {
            row["exercise_id"]: row for row in pq.read_table(snapshot.exercises).to_pylist()
        }
        self.problem = Problem.of(
            events,
            settings.split,
            catalogue=Catalogue.of(self.exercises),
            store=VectorStore.open(embedding.store) if embedding.store else None,
            device=self.device,
            trained=self.frontier.trained if self.parent and self.frontier else None,
        )

    def train(self) -> None:
        continued_from = self.parent.manifest.version if self.parent else None
        with suppress(DamagedVersionError):  # which is also what no candidate looks like
            if Manifest.read(self.path).continued_from == continued_from:
                return
        start = f"continuing from {continued_from}" if continued_from else "from scratch"
        logger.info(f"Training {self.recipe.model.name} on {self.device}, {start}.")
        parent = self.parent.model.cpu() if self.parent else None
        model, fit = self.problem.train(self.recipe.model, self.recipe.training, parent)
        now = datetime.now(UTC)
        if self.path.exists():
            discard(self.path)
        with building(self.path) as folder:
            manifest = Manifest(
                version=f"{now:%Y%m%d-%H%M%S}-{secrets.token_hex(3)}",
                created_at=now,
                snapshot=self.snapshot.manifest.id,
                simulated=self.snapshot.manifest.simulated,
                recipe=self.recipe,
                inputs=self.problem.events.inputs | {"code": self.recipe.encoder is not None},
                latest_at=self.snapshot.manifest.latest_at,
                continued_from=continued_from,
                generation=self.parent.manifest.generation + 1 if self.parent else 1,
                device=str(self.device),
                fit=fit,
                packages={"python": platform.python_version()}
                | {name: package_version(name) for name in ("pers", "torch", "numpy")},
                checksums=save_checkpoint(folder, model, self._describe_exercises(), self.problem),
            )
            (folder / MANIFEST).write_text(manifest.model_dump_json(indent=2), encoding="utf-8")

    def evaluate(self) -> Evaluation:
        model = Checkpoint.load(self.path, self.device).model
        evaluation = self.problem.evaluate(self.problem.test_gains(model))
        if not (self.current and self.frontier):
            return evaluation
        comparison = self._compare(model, self.current, self.frontier)
        return evaluation.model_copy(update={"against_current": comparison})

    def _may_continue(self, events: Events) -> bool:
        frontier = self.frontier
        if not (self.current and frontier):
            return False
        return (
            isinstance(self.current.model, NeuralRecommender)
            and self.current.manifest.recipe.digest == self.recipe.digest
            and self.current.manifest.generation < self.recipe.training.fresh_every
            and int((events.offsets[1:] - frontier.seen).sum()) <= _MOST_NEW_SHARE * len(events)
            and frontier.late_events <= _MOST_LATE_SHARE * len(events)
        )

    def _compare(self, own: Recommender, current: Checkpoint, frontier: Frontier) -> Comparison:
        """Only targets that both know and neither trained on; and tonight's, if there are enough.

        Otherwise a contest's new exercises let any candidate win, and old targets hide a decline.
        """
        problem, test = self.problem, self.problem.test
        model = current.model.to(self.device)
        log = current.read(problem.events, current.store(self.workspace))
        seconds = problem.events.seconds
        arrived = problem.split.targets_between(frontier.seen, problem.split.ends)
        if latest_at := current.manifest.latest_at:
            # A learner who enters a sample, or a backfill, brings old events too.
            arrived = arrived[seconds[arrived] >= int(latest_at.timestamp())]
        known = log.exercise.cpu()[test.events] >= RESERVED_ROWS
        later = known & torch.isin(test.events, arrived)
        enough = int(later.sum()) >= _LEAST_LATER_TARGETS
        chosen = later if enough else known & (test.events >= frontier.trained[test.learner])
        theirs = gains(target_ranks(model, log, test.events[chosen]))
        # No newer exercise is a target here, so ranking them would only hurt the candidate.
        newer = (current.catalogue.rows_of(problem.catalogue.ids) == UNKNOWN).nonzero().squeeze(1)
        ours = gains(target_ranks(own, problem.log, test.events[chosen], RESERVED_ROWS + newer))

        order = torch.randperm(len(arrived), generator=torch.Generator().manual_seed(0))
        arrived = arrived[order[:_MOST_PROSPECTIVE_TARGETS]]
        return Comparison(
            version=current.manifest.version,
            later_targets_only=enough,
            difference=summarise(test[chosen], ours - theirs),
            prospective=summarise(
                Targets.of(problem.log, arrived), gains(target_ranks(model, log, arrived))
            ),
        )

    def _describe_exercises(self) -> list[Exercise]:
        log, split, catalogue = self.problem.log, self.problem.split, self.problem.catalogue
        lengths = (split.training_ends - split.starts).clamp(max=_STARTER_EVENTS)
        early = ragged_range(split.starts, lengths)[0].to(log.device)
        starters = log.exercise[early[log.visits.attempt[early] == 1]]
        shares = starters.bincount(minlength=catalogue.rows)[RESERVED_ROWS:] / len(lengths)
        return [
            Exercise(**self.exercises[exercise_id], starter_share=share)
            for exercise_id, share in zip(catalogue.ids, shares.tolist(), strict=True)
        ]


def read_events(rows: Path, settings: Settings) -> Events:
    """The events to train on, which must not be none."""
    events = Events.read(rows)
    if not len(events):
        raise empty_sample(settings.dataset)
    return events


def empty_sample(dataset: Dataset) -> PersError:
    return PersError(
        f"The {dataset} sample is empty, so there is nothing to train on. "
        f"Change `samples.{dataset}`, or train on another dataset."
    )
