"""Make an earlier version current again."""

from pers.names import Dataset
from pers.registry.history import History
from pers.registry.site_file import shaped_as_now, write_recommendations
from pers.settings import Settings
from pers.workspace import Workspace


def roll_back(
    workspace: Workspace, dataset: Dataset | None, version: str | None, settings: Settings
) -> History:
    """Restore `version`, or the one that was current before, with its recommendations file."""
    History.find(workspace, dataset, version)  # a mistyped workspace is not created
    with workspace.writing(settings.lock_wait_seconds):
        history = History.find(workspace, dataset, version)
        target = history.rollback_target(version)
        # The pointer moves last: a damaged version never becomes current, and a rollback that is
        # interrupted and repeated goes back only once.
        shape = shaped_as_now(workspace, history.dataset, settings.publish)
        write_recommendations(workspace, history.dataset, shape, target)
        history.make_current(target.name)
    return History.read(workspace, history.dataset)
