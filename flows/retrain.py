"""One night: from a judge's dumps to a published version and its recommendations."""

from pathlib import Path

from prefect import flow

from pers import warehouse
from pers.embedding import check_encoder
from pers.flows.train import step, train
from pers.pull import pull
from pers.registry.publishing import conclude, free_disk, publish
from pers.registry.recommending import write_recommendations
from pers.registry.record import Outcome
from pers.sampling import sample
from pers.settings import Settings
from pers.stopwatch import Stopwatch
from pers.warehouse import statistics
from pers.workspace import Workspace


@flow(name="retrain")
def retrain(workspace: Path, settings: Settings) -> Outcome:
    space, timed = Workspace(workspace), Stopwatch()
    check_encoder(space, settings.embedding)
    with space.writing(settings.lock_wait_seconds):
        with timed("pull"):
            dumps = [d for s in settings.sources for d in step(pull)(space, s, settings.pull)]
        with timed("load"):
            loads = [step(warehouse.load)(space, dump, settings) for dump in dumps]
        with timed("snapshot"):
            snapshot = step(warehouse.take_snapshot)(space)
        with timed("statistics"):
            table_2 = step(statistics.of_snapshot)(snapshot, settings.samples)
        with timed("sample"):
            rows = step(sample)(snapshot, settings.dataset, settings.samples, settings.dask_scheduler)
        trained = train(space.root, rows, settings)
        trained = trained.model_copy(update={"step_seconds": timed.seconds | trained.step_seconds})
        if trained.evaluation:
            activity = step(statistics.activity)(rows)
            step(publish)(space, snapshot, trained, trained.evaluation, table_2, activity)
        outcome = conclude(space, settings, trained, loads)
        path = step(write_recommendations)(space, settings.dataset, settings.publish)
        step(free_disk)(space, settings)
    return outcome.model_copy(update={"recommendations": path})
