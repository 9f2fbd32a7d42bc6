"""`metrics.json`: everything that a version's report shows."""

from pathlib import Path
from typing import Self

from pydantic import BaseModel

from pers.embedding import Embedding
from pers.names import Dataset
from pers.registry.manifest import METRICS
from pers.reports.exercises import ExerciseCount
from pers.results import Decision, Evaluation, Fit
from pers.warehouse import Load
from pers.warehouse.statistics import Activity, DatasetStatistics


class Trained(BaseModel, frozen=True):
    """What the embed-and-train step hands back, possibly from another machine."""

    fingerprint: str
    embedding: Embedding
    evaluation: Evaluation | None  # None if a version with this fingerprint exists already
    step_seconds: dict[str, float]


class Record(Evaluation, frozen=True):
    version: str
    dataset: Dataset
    simulated: bool
    decision: Decision
    training: Fit
    embedding: Embedding
    statistics: list[DatasetStatistics]
    activity: Activity
    most_attempted: list[ExerciseCount]
    loads: list[Load]
    step_seconds: dict[str, float]

    @classmethod
    def read(cls, version: Path) -> Self:
        return cls.model_validate_json((version / METRICS).read_bytes())


class Outcome(Record, frozen=True):
    """How a run ended. `embedding`, `loads` and `step_seconds` are this run's own."""

    promoted: bool  # whether the version is the current one
    unchanged: bool  # the version existed already
    current: str | None
    path: Path
    report: Path
    recommendations: Path | None = None
