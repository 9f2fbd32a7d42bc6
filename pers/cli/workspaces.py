"""The workspace that a command loads real data into."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from pers.cli.options import DEFAULT_WORKSPACE
from pers.errors import PersError

if TYPE_CHECKING:
    from pers.settings import Settings
    from pers.workspace import Workspace


def claim_workspace(path: Path, sources: Sequence[str], settings: "Settings") -> "Workspace":
    """The demo makes way in the default workspace, and in no other."""
    from pers.demo import move_aside, require_no_mixing
    from pers.workspace import Workspace

    workspace = Workspace(path)
    try:
        require_no_mixing(workspace, sources)
    except PersError:
        if path != DEFAULT_WORKSPACE:
            raise
        move_aside(workspace, settings.lock_wait_seconds)
    return workspace
