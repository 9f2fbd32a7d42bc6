"""The paper's Table 2, on demand. It takes no lock, so it can run during a night."""

from pathlib import Path
from tempfile import TemporaryDirectory

from prefect import flow

from pers.flows import artifacts
from pers.flows.parameters import DEFAULT_SETTINGS, resolve
from pers.flows.sources import pull
from pers.flows.steps import step
from pers.settings import Settings
from pers.snapshot import Snapshot
from pers.warehouse.statistics import DatasetStatistics, of_snapshot, of_sources
from pers.workspace import Workspace

count_snapshot = step(of_snapshot, "count the latest snapshot")
count_dumps = step(of_sources, "count the dumps")


@flow(name="statistics", persist_result=False)
def statistics(
    workspace: Path, sources: list[str] | None = None, settings: Settings = DEFAULT_SETTINGS
) -> list[DatasetStatistics]:
    """Post Table 2 of the workspace, or of dumps without loading them.

    Args:
        workspace: The folder that holds one judge's data and models.
        sources: Files, folders, patterns or URLs to count instead of the workspace.
        settings: How dumps are read, and the bounds of the samples.
    """
    space, settings = resolve(workspace, settings, sources)
    with artifacts.reporting():
        if sources:
            with TemporaryDirectory(prefix="pers-") as folder:
                scratch = Workspace(Path(folder))
                dumps = [d for each in settings.sources for d in pull(scratch, each, settings.pull)]
                table_2 = count_dumps([str(dump.path) for dump in dumps], settings)
        else:
            table_2 = count_snapshot(Snapshot.latest(space), settings.samples)
        artifacts.post_statistics(table_2)
    return table_2
