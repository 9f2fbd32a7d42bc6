"""Next exercises from a version: for a given history, for some learners, or for all of them."""

import logging
from collections.abc import Iterable
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import torch
from pydantic import BaseModel

from pers.code.store import VectorStore
from pers.errors import PersError
from pers.files import replacing
from pers.models.catalogue import RESERVED_ROWS
from pers.names import Dataset, Include
from pers.progress import progress
from pers.registry.checkpoint import Checkpoint
from pers.registry.given_history import Attempt, read_history
from pers.registry.history import History
from pers.registry.manifest import MANIFEST
from pers.settings.training import PublishSettings
from pers.snapshot import Snapshot
from pers.training.events import Events
from pers.training.ranking import score_histories
from pers.workspace import Workspace

logger = logging.getLogger(__name__)

FORMAT = 1
_SCHEMA = pa.schema(
    {
        "learner_id": pa.string(),
        "rank": pa.int32(),
        "exercise_id": pa.string(),
        "score": pa.float32(),
        "title": pa.string(),
        "tags": pa.list_(pa.string()),
        "difficulty": pa.string(),
    }
)


class Recommendation(BaseModel, frozen=True):
    learner_id: str | None = None
    rank: int
    exercise_id: str
    score: float  # the model's chance that this exercise comes next
    title: str | None = None
    tags: tuple[str, ...] | None = None
    difficulty: str | None = None


class Version:
    """A published model, ready to answer in the judge's own ids."""

    def __init__(self, path: Path, workspace: Workspace | None = None) -> None:
        self.checkpoint, self.workspace = Checkpoint.load(path), workspace
        described = [exercise.model_dump() for exercise in self.checkpoint.exercises]
        self._exercises = pa.Table.from_pylist(described, _SCHEMA)

    @classmethod
    def open(cls, path: Path, dataset: Dataset | None = None) -> Self:
        """A version's folder, or a workspace's current version."""
        if (path / MANIFEST).exists():
            return cls(path)
        workspace = Workspace(path)
        return cls(History.find(workspace, dataset).current_path, workspace)

    @property
    def name(self) -> str:
        return self.checkpoint.manifest.version

    def recommend(
        self, history: Iterable[Attempt], k: int = 10, include: Include | str = Include.UNSOLVED
    ) -> list[Recommendation]:
        """The best `k` exercises after `history`, which is oldest first.

        An attempt is an exercise id, an (exercise id, verdict) pair, or a mapping with
        `exercise_id` and any of verdict, submitted_at, cpu_time_ms, memory_kb, code and language.
        """
        _check_request(k, include)
        recipe = self.checkpoint.manifest.recipe
        events, store = read_history(history, recipe.encoder)
        if not len(events):
            return self._starters(None, k)
        rows = self.top(events, store, k, Include(include)).drop_columns("learner_id")
        return [Recommendation(**row) for row in rows.to_pylist()]

    def recommend_for(
        self, learners: Iterable[str], k: int = 10, include: Include | str = Include.UNSOLVED
    ) -> list[Recommendation]:
        """The same for learners of the workspace, from their latest histories."""
        _check_request(k, include)
        if not self.workspace:
            raise PersError("A version alone holds no histories. Load the workspace instead.")
        learners = [learners] if isinstance(learners, str) else learners
        found: dict[str, list[Recommendation]] = {learner: [] for learner in learners}
        events = Events.read(Snapshot.latest(self.workspace).submissions, found)
        store = self.checkpoint.store(self.workspace)
        for row in self.top(events, store, k, Include(include)).to_pylist():
            found[row["learner_id"]].append(Recommendation(**row))
        for learner in sorted(found.keys() - set(events.learner_ids.to_pylist())):
            logger.warning(f"Learner {learner!r} has no submissions; showing where others begin.")
            found[learner] = self._starters(learner, k)
        return [recommendation for each in found.values() for recommendation in each]

    def top(self, events: Events, store: VectorStore | None, k: int, include: Include) -> pa.Table:
        """Each learner's best `k`, or fewer where `include` leaves fewer."""
        log, last = self.checkpoint.read(events, store), events.offsets[1:] - 1
        k = min(k, len(self._exercises))
        best, rows = torch.empty(len(last), k), torch.empty(len(last), k, dtype=torch.int64)
        for learners, scores in score_histories(self.checkpoint.model, log, last):
            if include != Include.ALL:
                tried_at, solved_at = log.milestones(learners, torch.arange(log.catalogue_rows))
                done_at = tried_at if include == Include.NEW else solved_at
                scores.masked_fill_(done_at <= last[learners, None], -torch.inf)
            best[learners], rows[learners] = scores.topk(k)
        learner, place = np.nonzero(best.isfinite().numpy())
        table = self._exercises.take(rows.numpy()[learner, place] - RESERVED_ROWS)
        own = {
            "learner_id": events.learner_ids.take(learner),
            "rank": place + 1,
            "score": best.numpy()[learner, place],
        }
        return pa.table({name: own.get(name, table[name]) for name in _SCHEMA.names}, _SCHEMA)

    def _starters(self, learner: str | None, k: int) -> list[Recommendation]:
        ranked = sorted(self.checkpoint.exercises, key=lambda exercise: -exercise.starter_share)
        return [
            Recommendation(learner_id=learner, rank=rank, score=e.starter_share, **e.model_dump())
            for rank, e in enumerate(ranked[:k], 1)
        ]


def write_recommendations(
    workspace: Workspace, dataset: Dataset, settings: PublishSettings
) -> Path:
    """Replace the file of every learner's best exercises, unless it is up to date."""
    path = workspace.recommendations / f"{dataset}.parquet"
    current, snapshot = History.read(workspace, dataset).current_path, Snapshot.latest(workspace)
    made_from = {
        "format": FORMAT,
        "version": current.name,
        "snapshot": snapshot.manifest.id,
        "k": settings.recommendations,
        "include": settings.include,
    }
    schema = _SCHEMA.with_metadata({f"pers.{key}": str(value) for key, value in made_from.items()})
    if path.exists() and pq.read_schema(path).metadata == schema.metadata:
        return path
    version = Version(current, workspace)
    store, parts = version.checkpoint.store(workspace), Events.parts(snapshot.submissions)
    with (
        replacing(path) as partial,
        pq.ParquetWriter(partial, schema) as writer,
        progress("Recommending for every learner", snapshot.manifest.rows) as advance,
    ):
        for events in parts:
            writer.write_table(
                version.top(events, store, settings.recommendations, settings.include)
            )
            advance(len(events))
    return path


def _check_request(k: int, include: str) -> None:
    if k < 1:
        raise PersError(f"k must be at least 1, not {k}.")
    if include not in list(Include):
        raise PersError(f"include must be one of {', '.join(Include)}, not {include!r}.")
