"""Reading a judge's dump into the common submission table."""

from pers.sources.previewing import Preview, preview
from pers.sources.staging import Staged, stage

__all__ = ["Preview", "Staged", "preview", "stage"]
