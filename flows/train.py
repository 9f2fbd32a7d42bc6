"""The GPU step: embed new code, train a candidate and measure it."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pyarrow.dataset
from prefect import flow
from prefect.runtime import flow_run
from pydantic import BaseModel

from pers.embedding import embed_new_code
from pers.errors import PersError
from pers.files import require_format, write_text
from pers.flows import artifacts
from pers.flows.children import run_child
from pers.flows.parameters import DEFAULT_SETTINGS, as_parameter, is_deployed, resolve
from pers.flows.steps import step
from pers.names import Dataset, ModelName
from pers.registry.candidate import Candidate, empty_sample
from pers.registry.history import History
from pers.registry.manifest import Recipe
from pers.registry.record import Trained
from pers.sampling import sample
from pers.settings import Settings
from pers.snapshot import Snapshot
from pers.stopwatch import Stopwatch
from pers.workspace import Workspace

logger = logging.getLogger(__name__)

FORMAT = 1


class _Handover(BaseModel, frozen=True):
    """Prefect carries no result from one worker to another, so it travels as a file."""

    format: int = FORMAT
    trained: Trained


def _rows_to_train_on(snapshot: Snapshot, settings: Settings) -> Path:
    rows = sample(snapshot, settings.dataset, settings.samples, settings.dask_scheduler)
    if not pyarrow.dataset.dataset(rows).count_rows():
        raise empty_sample(settings.dataset)
    return rows


cut_sample = step(_rows_to_train_on, "cut the sample")
embed = step(embed_new_code, "embed new code")
fit = step(Candidate.train, "train a candidate")
evaluate = step(Candidate.evaluate, "evaluate the candidate")


@flow(name="train", persist_result=False)
def train(
    workspace: Path,
    snapshot: str | None = None,
    dataset: Dataset | None = None,
    model: ModelName | None = None,
    settings: Settings = DEFAULT_SETTINGS,
) -> Trained:
    """Embed new code, then train and measure a candidate. Only `retrain` publishes.

    Args:
        workspace: The folder that holds one judge's data and models.
        snapshot: The id of the snapshot to train on. Unset, the latest.
        dataset: The dataset to train on, instead of the one in the settings.
        model: The model to train, instead of the one in the settings.
        settings: Everything else.
    """
    space, settings = resolve(workspace, settings, dataset=dataset, model=model)
    data, timed, evaluation = _find_snapshot(space, snapshot), Stopwatch(), None
    with artifacts.reporting(), _only_writer(space):
        rows = cut_sample(data, settings)
        with timed("embed"):
            embedding = embed(space, data, rows, settings.embedding, settings.dask_scheduler)
        fingerprint = Recipe.of(settings, embedding.encoder).fingerprint(data.manifest.id)
        if known := History.read(space, settings.dataset).settled(fingerprint):
            logger.info(f"Version {known.version} was trained on these rows with these settings.")
        else:
            with timed("train"):
                candidate = Candidate(data, rows, embedding, settings)
                fit(candidate)
            with timed("evaluate"):
                evaluation = evaluate(candidate)
            artifacts.post_metrics(evaluation)
        trained = Trained(
            fingerprint=fingerprint,
            embedding=embedding,
            evaluation=evaluation,
            step_seconds=timed.seconds,
        )
        if is_deployed():
            handover = _Handover(trained=trained).model_dump_json()
            write_text(_handover_file(space, flow_run.id), handover)
    return trained


def train_on_gpu_pool(workspace: Workspace, snapshot: Snapshot, settings: Settings) -> Trained:
    parameters = {
        "workspace": str(workspace.root),
        "snapshot": snapshot.manifest.id,
        "settings": as_parameter(settings),
    }
    path = _handover_file(workspace, run_child("train/gpu", parameters, settings.gpu_wait_seconds))
    if not path.exists():
        raise PersError(
            f"train/gpu finished, but {path} is not here. Both workers must see the workspace "
            "at the same path."
        )
    handover = _Handover.model_validate_json(path.read_bytes())
    require_format(handover.format, FORMAT, path)
    return handover.trained


def _handover_file(workspace: Workspace, run_id: object) -> Path:
    return workspace.candidates / "results" / f"{run_id}.json"


def _find_snapshot(workspace: Workspace, snapshot: str | None) -> Snapshot:
    if snapshot is None:
        return Snapshot.latest(workspace)
    if not (snapshot.isalnum() and (workspace.snapshots / snapshot).is_dir()):
        raise PersError(
            f"{workspace.snapshots} holds no snapshot {snapshot}. Check the id, and that both "
            "workers see the workspace at the same path."
        )
    return Snapshot.open(workspace.snapshots / snapshot)


@contextmanager
def _only_writer(workspace: Workspace) -> Iterator[None]:
    """A parent holds the lock for its child.

    A run started by hand does not wait for the lock, whose holder may be waiting for the GPU.
    """
    with ExitStack() as stack:
        if not flow_run.parent_flow_run_id:
            try:
                stack.enter_context(workspace.writing(wait_seconds=0))
            except PersError:
                message = f"Another run is writing to {workspace.root}. Let it finish first."
                raise PersError(message) from None
        yield
