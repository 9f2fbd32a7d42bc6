"""Make an earlier version current again."""

from pers.names import Dataset
from pers.registry.checkpoint import Checkpoint
from pers.registry.history import History
from pers.registry.recommending import write_recommendations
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
        Checkpoint.load(target)  # a damaged version never becomes current
        history.make_current(target.name)
        write_recommendations(workspace, history.dataset, settings.publish)
    return History.read(workspace, history.dataset)
