"""The HTML page of one version."""

from collections.abc import Sequence
from html import escape

from pers.registry.history import Entry
from pers.registry.manifest import Manifest
from pers.registry.record import Record


def render_report(record: Record, manifest: Manifest, history: Sequence[Entry]) -> str:
    """`history` is the dataset's versions, oldest first and ending with this one."""
    return f"<!doctype html><pre>{escape(record.model_dump_json(indent=2))}</pre>"
