"""Opening DuckDB, and the queries kept in `sql/`."""

from functools import cache
from importlib.resources import files
from pathlib import Path

import duckdb


def connect(path: Path | None = None, *, read_only: bool = False) -> duckdb.DuckDBPyConnection:
    """Open a database, in memory without a path, that works in UTC and downloads nothing."""
    db = duckdb.connect(
        path or ":memory:",
        read_only=read_only,
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "storage_compatibility_version": "v1.4.0",
        },
    )
    db.execute("set global timezone = 'UTC'; set enable_progress_bar = false")
    return db


@cache
def sql(name: str) -> str:
    """The text of `sql/<name>.sql`."""
    return (files("pers") / "sql" / f"{name}.sql").read_text("utf-8")
