"""The warehouse: loading dumps into it, and the snapshots that every later step reads."""

from pers.warehouse.loading import accept, load, pull_and_load
from pers.warehouse.pruning import prune
from pers.warehouse.records import Check, Load
from pers.warehouse.snapshots import recent_loads, take_snapshot
from pers.warehouse.stopped import LoadStoppedError, stopped_loads

__all__ = [
    "Check",
    "Load",
    "LoadStoppedError",
    "accept",
    "load",
    "prune",
    "pull_and_load",
    "recent_loads",
    "stopped_loads",
    "take_snapshot",
]
