"""One night: from a judge's dumps to a published version and its recommendations."""

from pathlib import Path
from typing import cast

from prefect import flow
from prefect.states import Completed

from pers import demo, warehouse
from pers.embedding import check_encoder
from pers.errors import PersError
from pers.flows import artifacts
from pers.flows.parameters import DEFAULT_SETTINGS, is_deployed, resolve
from pers.flows.sources import pull
from pers.flows.steps import step
from pers.flows.train import cut_sample, train, train_on_gpu_pool
from pers.names import Dataset, ModelName
from pers.registry.publishing import conclude, free_disk, publish
from pers.registry.record import Outcome, Trained
from pers.registry.site_file import write_recommendations
from pers.settings import Settings
from pers.snapshot import Snapshot
from pers.stopwatch import Stopwatch
from pers.warehouse import Load, LoadStoppedError, statistics
from pers.workspace import Workspace

find_encoder = step(check_encoder, "find the encoder")
validate_and_load = step(warehouse.load, "validate and load a dump")
take_snapshot = step(warehouse.take_snapshot, "take a snapshot")
count = step(statistics.of_snapshot, "count Table 2")
summarise = step(statistics.activity, "summarise activity")
gate_and_publish = step(publish, "gate and publish")
recommend = step(write_recommendations, "recommend for every learner")
prune = step(free_disk, "prune old files")


@flow(name="retrain", persist_result=False)
def retrain(
    workspace: Path,
    sources: list[str] | None = None,
    dataset: Dataset | None = None,
    model: ModelName | None = None,
    settings: Settings = DEFAULT_SETTINGS,
) -> Outcome:
    """Load what is new, train a candidate, and publish it if it passes the gate.

    Args:
        workspace: The folder that holds one judge's data and models.
        sources: Files, folders, patterns or URLs. Write a password as ${NAME}.
        dataset: The dataset to train on, instead of the one in the settings.
        model: The model to train, instead of the one in the settings.
        settings: Everything else.
    """
    space, settings = resolve(workspace, settings, sources, dataset, model)
    if not settings.sources:
        raise PersError("There is nothing to load. Set the parameter `sources`.")
    timed = Stopwatch()
    find_encoder(space, settings.embedding)
    with artifacts.reporting(), space.writing(settings.lock_wait_seconds):
        loads = _ingest(space, settings, timed)
        with timed("snapshot"):
            snapshot = take_snapshot(space)
        with timed("statistics"):
            table_2 = count(snapshot, settings.samples)
        artifacts.post_statistics(table_2)
        with timed("sample"):
            rows = cut_sample(snapshot, settings)
        trained = _train(space, snapshot, settings, timed)
        if trained.evaluation:
            with timed("publish"):
                activity = summarise(rows)
                gate_and_publish(space, snapshot, trained, trained.evaluation, table_2, activity)
        outcome = conclude(space, settings, trained, loads)
        with timed("recommend"):
            recommendations = recommend(space, settings.dataset, settings.publish)
        prune(space, settings)
    own = {"recommendations": recommendations, "step_seconds": timed.seconds}
    return _finish(outcome.model_copy(update=own))


def _ingest(workspace: Workspace, settings: Settings, timed: Stopwatch) -> list[Load]:
    """Each load commits by itself, so one that fails leaves those before it in the warehouse."""
    demo.require_no_mixing(workspace, settings.sources)
    loads: list[Load] = []
    try:
        for source in settings.sources:
            with timed("pull"):
                dumps = pull(workspace, source, settings.pull)
            with timed("load"):
                loads.extend(validate_and_load(workspace, dump, settings) for dump in dumps)
    except LoadStoppedError as error:
        loads.append(error.load)
        raise
    finally:
        if loads:
            artifacts.post_validation(loads)
    return loads


def _train(
    workspace: Workspace, snapshot: Snapshot, settings: Settings, timed: Stopwatch
) -> Trained:
    """On the GPU pool if a worker started this run, and otherwise here, as a subflow."""
    if is_deployed():
        trained = train_on_gpu_pool(workspace, snapshot, settings)
    else:
        trained = train(workspace.root, snapshot=snapshot.manifest.id, settings=settings)
    timed.seconds |= trained.step_seconds
    return trained.model_copy(update={"step_seconds": dict(timed.seconds)})


def _finish(outcome: Outcome) -> Outcome:
    """End in a completed state that says what happened. Prefect gives the caller its data."""
    artifacts.post_metrics(outcome)
    facts = {"version": outcome.version, "current": outcome.current, "report": outcome.report}
    artifacts.post_decision(outcome.decision, facts)
    name = "Completed" if outcome.promoted or outcome.decision.promoted else "Refused"
    return cast(Outcome, Completed(name=name, message=verdict(outcome), data=outcome))


def verdict(outcome: Outcome) -> str:
    if outcome.unchanged:
        return f"Nothing has changed since version {outcome.version}; {outcome.current} is current."
    if outcome.promoted:
        return f"Version {outcome.version} was promoted. {outcome.decision.reason}"
    return (
        f"Version {outcome.version} was refused, and {outcome.current} stays current. "
        f"{outcome.decision.reason}"
    )
