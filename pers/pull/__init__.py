"""Turning a source (a path, a pattern, a URL or a live database) into finished local dumps."""

import logging
import time
from collections.abc import Mapping
from pathlib import Path

from pers.errors import PersError, TransientError
from pers.pull import downloads, local
from pers.pull.dump import Cursor, Dump
from pers.pull.source import DATABASES, SERVERS, Source, label, variables
from pers.settings.warehouse import PullSettings
from pers.workspace import Workspace

__all__ = ["Dump", "label", "locate", "pull", "variables"]

log = logging.getLogger(__name__)


def pull(
    workspace: Workspace,
    source: str,
    settings: PullSettings,
    secrets: Mapping[str, str] | None = None,
) -> list[Dump]:
    """The source's dumps, in the order to load them.

    `${NAME}` in the source is filled in from `secrets`, or else from the environment.
    """
    parsed, cursor = Source.parse(source, secrets or {}), None
    if parsed.scheme == "file":
        paths = local.find(parsed)
        stamps = local.wait_until_finished(paths, settings)
    else:
        paths, cursor = _fetch(workspace, parsed, settings)
        stamps = [local.stamp(path) for path in paths]
    folder = downloads.folder_for(workspace, parsed)
    return downloads.describe(folder, parsed.label, dict(zip(paths, stamps, strict=True)), cursor)


def locate(workspace: Workspace, source: str, settings: PullSettings) -> list[Path]:
    """Paths for a look at a source, such as its statistics. Only downloads use the workspace."""
    parsed = Source.parse(source, {})
    return local.find(parsed) if parsed.scheme == "file" else _fetch(workspace, parsed, settings)[0]


def _fetch(
    workspace: Workspace, source: Source, settings: PullSettings
) -> tuple[list[Path], Cursor | None]:
    for attempt in range(settings.retries):
        try:
            return _fetch_once(workspace, source, settings)
        except TransientError as error:
            pause = settings.retry_seconds * 2**attempt
            log.warning("%s Trying again in %g s.", error, pause)
            time.sleep(pause)
    return _fetch_once(workspace, source, settings)


def _fetch_once(
    workspace: Workspace, source: Source, settings: PullSettings
) -> tuple[list[Path], Cursor | None]:
    folder = downloads.folder_for(workspace, source)
    if source.scheme in SERVERS:
        from pers.pull.remote import download

        return download(source, folder, settings), None
    if source.scheme in DATABASES:
        from pers.pull.database import extract

        path, cursor = extract(workspace, source, folder, settings)
        return [path], cursor
    known = ", ".join(f"{scheme}://" for scheme in (*SERVERS, *DATABASES))
    raise PersError(f"pers cannot pull {source.label}. A source is a path, or one of {known}.")
