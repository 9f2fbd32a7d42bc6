"""What is kept about each load, in the ledger and beside snapshots."""

from datetime import datetime
from enum import StrEnum

from pydantic import BaseModel

from pers.pull.dump import Dump
from pers.reports.tables import render
from pers.sources import Staged

FORMAT = 1
EXAMPLE_ROWS = 5


class Check(BaseModel, frozen=True):
    name: str
    passed: bool
    detail: str = ""
    rows: int = 0
    """How many rows are at fault."""
    examples: tuple[dict[str, str], ...] = ()
    waivable: bool = True
    """Whether `accept` may overrule a failure. The fixed suite cannot be overruled."""

    def describe(self) -> str:
        line = f"{'Passed' if self.passed else 'Failed'}: {self.name}. {self.detail}".strip()
        if not self.examples:
            return line
        rows = [[value[:60] for value in example.values()] for example in self.examples]
        return f"{line}\n{render(list(self.examples[0]), rows)}"


class Changes(BaseModel, frozen=True):
    inserted: int = 0
    updated: int = 0
    rejudged: int = 0
    """The updated rows whose verdict was replaced."""
    conflicts: int = 0
    programs: int = 0
    exercises: int = 0

    @property
    def any(self) -> bool:
        return bool(self.inserted or self.updated or self.programs or self.exercises)


class Status(StrEnum):
    LOADED = "loaded"
    ACCEPTED = "accepted"
    UNCHANGED = "unchanged"
    STOPPED = "stopped"


class Load(BaseModel, frozen=True):
    format: int = FORMAT
    status: Status
    load_id: int | None = None
    """The row of the ledger. For an unchanged dump, that of its earlier load."""
    loaded_at: datetime
    dump: Dump
    reading: str
    """A digest of the settings that the dump was read with."""
    staged: Staged
    changes: Changes = Changes()
    checks: tuple[Check, ...] = ()
    warnings: tuple[str, ...] = ()

    @property
    def key(self) -> str:
        """The name by which a stopped load is accepted."""
        return self.dump.digest[:8] + self.reading[:4]

    @property
    def quarantined(self) -> int:
        return self.staged.quarantined + self.changes.conflicts

    @property
    def failures(self) -> list[Check]:
        return [check for check in self.checks if not check.passed]

    @property
    def program_file(self) -> str:
        return f"{self.load_id:06}-{self.key}.parquet"

    def summary(self) -> str:
        if self.status == Status.UNCHANGED:
            return f"{self.dump.name}: nothing new"
        counts = {
            "new": self.changes.inserted,
            "rejudged": self.changes.rejudged,
            "otherwise updated": self.changes.updated - self.changes.rejudged,
            "quarantined": self.quarantined,
            "duplicates": self.staged.duplicates,
            **{f"skipped ({reason})": rows for reason, rows in self.staged.skipped.items()},
            "bad measures left empty": self.staged.nulled_measures,
        }
        parts = [f"{rows:,} {what}" for what, rows in counts.items() if rows or what == "new"]
        return f"{self.dump.name}: {self.staged.rows_read:,} rows read, {', '.join(parts)}"


def as_examples(rows: list[dict[str, object]]) -> tuple[dict[str, str], ...]:
    return tuple({key: str(value) for key, value in row.items()} for row in rows[:EXAMPLE_ROWS])


def unknown_verdicts(staged: Staged) -> str:
    """A sentence to append to a message about quarantined rows, if these are among them."""
    words = ", ".join(map(repr, list(staged.unknown_verdicts)[:EXAMPLE_ROWS]))
    return f" Unknown verdicts: {words}. Say what they mean in `read.verdicts`." if words else ""
