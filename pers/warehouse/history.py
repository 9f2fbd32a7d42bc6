"""Checks of a staged dump against what the warehouse has seen before.

They look for a broken export or judge, not for an unusual day. A check with too little to go on
passes, and says so.
"""

from duckdb import DuckDBPyConnection
from pydantic import BaseModel

from pers.settings.warehouse import CheckSettings
from pers.sources import Staged, ordinary
from pers.warehouse import ledger
from pers.warehouse.merging import Overlap
from pers.warehouse.queries import one, run
from pers.warehouse.records import EXAMPLE_ROWS, Check, Load, as_examples, unknown_verdicts

RECENT_DAYS = 28
MIN_DAYS = 7
# Below these, chance alone would raise alarms.
MIN_QUIET_DAY = 200
MIN_HOURS = 18
MIN_JUDGED = 100
MIN_LEARNERS = 10
MIN_SURGE_ROWS = 10

TOO_LITTLE = "Too little to compare."


class Passes(BaseModel, frozen=True):
    learners: int
    judged: int
    rate: float

    @property
    def telling(self) -> bool:
        return self.learners >= MIN_LEARNERS and self.judged >= MIN_JUDGED


class Night(BaseModel, frozen=True):
    recent_days: list[int]
    """Submissions on each recent day before the latest, which may be incomplete."""
    later_rows: int
    """New rows that are later than everything known. The other new rows are backfill."""
    busiest_day: int
    hours: float
    """From the latest known submission to the latest new one."""
    passes_before: Passes
    passes_now: Passes


def check_load(
    db: DuckDBPyConnection, load: Load, overlap: Overlap, settings: CheckSettings
) -> list[Check]:
    """Call after `merging.compare`."""
    checks = [check_quarantine(db, load.staged, settings), _future_times(db, settings)]
    last = ledger.last(db, load.dump.source)
    if last is None:
        return checks
    new_rows = load.staged.rows_staged - overlap.known
    night = Night(**one(db, "load/night", source=load.dump.source, days=RECENT_DAYS))
    return [
        *checks,
        _unusable_surge(load.staged, last.staged, new_rows, settings),
        _conflicts(db, overlap, settings),
        _same_judge(db, load.staged, last.staged),
        _volume(night, new_rows, settings),
        _pass_rate(night, settings),
        _mass_rejudge(overlap, settings),
        check_renamed(db),
        _derived_ids(load, ledger.previous(db, load.dump), overlap),
    ]


def check_quarantine(db: DuckDBPyConnection, staged: Staged, settings: CheckSettings) -> Check:
    rows, total = staged.quarantined, staged.quarantined + staged.rows_staged
    return Check(
        name="Few rows are unusable",
        passed=rows <= settings.max_quarantined_share * total,
        detail=f"{rows:,} of {total:,} rows are unusable; "
        f"`checks.max_quarantined_share` allows {settings.max_quarantined_share:g}."
        + unknown_verdicts(staged),
        rows=rows,
        examples=as_examples(run(db, "load/rejects", rows=EXAMPLE_ROWS)),
    )


def check_renamed(db: DuckDBPyConnection) -> Check:
    """Call after `merging.compare`."""
    counts = one(db, "load/renamed")
    rows, backfill = counts["renamed"], counts["backfill"]
    is_telling = rows >= MIN_SURGE_ROWS or rows * 2 >= counts["fresh"]
    passed = not is_telling or rows * 2 <= backfill
    remedy = (
        " Loading them would count them twice. Export with the same ids, columns, seconds and "
        "time zone as before, or use a new workspace."
    )
    return Check(
        name="New rows are not known rows under other ids",
        passed=passed,
        detail=f"{rows:,} of {backfill:,} backfilled rows match a known submission in all but "
        "the id." + ("" if passed else remedy),
        rows=rows,
    )


def _future_times(db: DuckDBPyConnection, settings: CheckSettings) -> Check:
    new, old = (one(db, "load/future", relation=relation) for relation in ("fresh", "submissions"))
    rows, usual = new["future"], old["future"] / max(old["rows"], 1)
    return Check(
        name="No surge of future times",
        passed=rows < MIN_SURGE_ROWS or rows <= (usual + settings.max_surge) * new["rows"],
        detail=f"{rows:,} of {new['rows']:,} new rows are future, against {usual:.1%} before."
        + (" Check the judge's clock and the unit of its times." if rows else ""),
        rows=rows,
    )


def _unusable_surge(staged: Staged, usual: Staged, new_rows: int, settings: CheckSettings) -> Check:
    """In a dump of the whole history, one bad night is a small share. So only the rise counts."""
    rise = max(0, staged.quarantined - usual.quarantined * staged.rows_read // usual.rows_read)
    return Check(
        name="No surge of unknown verdicts or other unusable rows",
        passed=rise < MIN_SURGE_ROWS or rise <= settings.max_surge * (new_rows + rise),
        detail=f"{rise:,} more unusable rows than usual, beside {new_rows:,} new rows."
        + unknown_verdicts(staged),
        rows=rise,
    )


def _conflicts(db: DuckDBPyConnection, overlap: Overlap, settings: CheckSettings) -> Check:
    rows = overlap.conflicts
    return Check(
        name="Known ids keep their learner and exercise",
        passed=rows <= settings.max_conflict_share * overlap.known,
        detail=f"{rows:,} of {overlap.known:,} known ids conflict."
        + (" A dump from another judge needs a workspace of its own." if rows else ""),
        rows=rows,
        examples=as_examples(run(db, "load/conflicts", rows=EXAMPLE_ROWS) if rows else []),
    )


def _same_judge(db: DuckDBPyConnection, staged: Staged, last: Staged) -> Check:
    """Two judges' ids seldom meet, so conflicts alone would let a second judge in."""
    name, formats = "The dump is from the same judge", {staged.format, last.format}
    if len(formats - {ordinary.NAME}) < 2 or one(db, "load/shares_exercises")["shares"]:
        return Check(name=name, passed=True)
    return Check(
        name=name,
        passed=False,
        detail=f"This dump is {staged.format}, the last was {last.format}, and none of its "
        "exercises is known. A dump from another judge needs a workspace of its own.",
    )


def _volume(night: Night, new_rows: int, settings: CheckSettings) -> Check:
    name, days = "No collapse in volume", sorted(night.recent_days)
    quiet_day = days[len(days) // 10] if len(days) >= MIN_DAYS else 0
    backfill = night.later_rows * 2 < new_rows
    if quiet_day < MIN_QUIET_DAY or night.hours < MIN_HOURS or backfill:
        return Check(name=name, passed=True, detail=TOO_LITTLE)
    return Check(
        name=name,
        passed=night.busiest_day >= settings.min_volume_ratio * quiet_day,
        detail=f"The busiest new day has {night.busiest_day:,} submissions; "
        f"a quiet day used to have {quiet_day:,}.",
    )


def _pass_rate(night: Night, settings: CheckSettings) -> Check:
    name, before, now = "No collapse in pass rate", night.passes_before, night.passes_now
    if not (before.telling and now.telling):
        return Check(name=name, passed=True, detail=TOO_LITTLE)
    return Check(
        name=name,
        passed=now.rate >= settings.min_pass_rate_ratio * before.rate,
        detail=f"The average learner passes {now.rate:.1%} in {now.judged:,} new submissions, "
        f"against {before.rate:.1%} before.",
    )


def _mass_rejudge(overlap: Overlap, settings: CheckSettings) -> Check:
    before, after = overlap.accepted_before, overlap.accepted_after
    return Check(
        name="Known submissions stay accepted",
        passed=before < MIN_JUDGED or after >= settings.min_pass_rate_ratio * before,
        detail=f"Of the known rows in this dump, {before:,} were accepted and {after:,} would be.",
    )


def _derived_ids(load: Load, previous: Load | None, overlap: Overlap) -> Check:
    """Ids are derived from the values read, so other settings can give the same rows other ids."""
    name = "Changed read settings do not double rows"
    if previous is None or previous.reading == load.reading:
        return Check(name=name, passed=True)
    derived = load.staged.derived_ids or previous.staged.derived_ids
    if not derived or overlap.known * 2 >= previous.staged.rows_staged:
        return Check(name=name, passed=True)
    return Check(
        name=name,
        passed=False,
        detail=f"The dump has no ids of its own, and only {overlap.known:,} rows match the "
        f"{previous.staged.rows_staged:,} read before the settings changed. If these are the same "
        "submissions, load them into a new workspace.",
        rows=load.staged.rows_staged - overlap.known,
    )
