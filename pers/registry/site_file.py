"""The file of every learner's best exercises, which the judge's site reads."""

from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from pers.files import replacing
from pers.names import Dataset
from pers.progress import progress
from pers.registry.history import History
from pers.registry.recommending import SCHEMA, Version
from pers.settings.training import PublishSettings
from pers.snapshot import Snapshot
from pers.training.events import Events
from pers.workspace import Workspace

FORMAT = 1
_SHAPE = {"recommendations", "include"}


def write_recommendations(
    workspace: Workspace, dataset: Dataset, settings: PublishSettings, folder: Path | None = None
) -> Path:
    """Replace the file unless it is up to date. `folder` is a version other than the current."""
    path, snapshot = _path(workspace, dataset), Snapshot.latest(workspace)
    folder = folder or History.read(workspace, dataset).current_path
    notes = {"format": FORMAT, "version": folder.name, "snapshot": snapshot.manifest.id}
    notes |= settings.model_dump(include=_SHAPE)
    metadata = {f"pers.{key}": str(value) for key, value in notes.items()}
    if _metadata(path) == metadata:
        return path
    version = Version(folder, workspace)
    store = version.checkpoint.store(workspace)
    with (
        replacing(path) as partial,
        pq.ParquetWriter(partial, SCHEMA.with_metadata(metadata)) as writer,
        progress("Recommending for every learner", snapshot.manifest.rows) as advance,
    ):
        for events in Events.parts(snapshot.submissions):
            writer.write_table(
                version.top(events, store, settings.recommendations, settings.include)
            )
            advance(len(events))
    return path


def shaped_as_now(
    workspace: Workspace, dataset: Dataset, settings: PublishSettings
) -> PublishSettings:
    """The settings that the present file was written with, except those that the user has set."""
    metadata = _metadata(_path(workspace, dataset))
    present = {key: metadata[f"pers.{key}"] for key in _SHAPE if f"pers.{key}" in metadata}
    return PublishSettings.model_validate(present | settings.model_dump(exclude_unset=True))


def _path(workspace: Workspace, dataset: Dataset) -> Path:
    return workspace.recommendations / f"{dataset}.parquet"


def _metadata(path: Path) -> dict[str, str]:
    try:
        metadata = pq.read_schema(path).metadata or {}
    except (FileNotFoundError, pa.ArrowInvalid):
        return {}
    return {key.decode(): value.decode() for key, value in metadata.items()}
