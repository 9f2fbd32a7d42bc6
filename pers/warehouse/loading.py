"""One load: stage a dump, check it, and merge it in one transaction with its ledger row."""

import logging
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from pathlib import Path

from duckdb import DuckDBPyConnection

from pers.database import connect
from pers.errors import PersError
from pers.files import replacing
from pers.progress import progress
from pers.pull import pull
from pers.pull.dump import Dump, digest_of
from pers.pull.local import require_unchanged
from pers.settings import Settings
from pers.sources import Staged, stage
from pers.warehouse import history, ledger, merging, stopped
from pers.warehouse.connection import attach_staged, empty_staging, open_warehouse
from pers.warehouse.queries import one, prepare, storage_errors, write_parquet
from pers.warehouse.records import Changes, Load, Status, unknown_verdicts
from pers.workspace import Workspace

log = logging.getLogger(__name__)


def load(workspace: Workspace, dump: Dump, settings: Settings) -> Load:
    """Load a dump unless the ledger knows it. Raises `LoadStoppedError` if a check fails."""
    reading = digest_of(settings.read.model_dump(mode="json", exclude_defaults=True))
    with empty_staging(workspace) as staging:
        wait = settings.lock_wait_seconds
        with open_warehouse(workspace, read_only=True, wait_seconds=wait) as db:
            earlier, last_news = ledger.find(db, dump, reading), ledger.last_news(db, dump.source)
        database = staging / stopped.DATABASE
        result = Load(
            status=Status.UNCHANGED,
            loaded_at=datetime.now(UTC),
            dump=dump,
            reading=reading,
            staged=earlier.staged if earlier else _stage(dump, database, settings),
        )
        if earlier:
            result = result.model_copy(update={"load_id": earlier.load_id})
        elif result.staged.rows_read:
            result = _check_and_commit(workspace, result, database, settings)
        elif last_news is None and dump.is_last:
            raise PersError(f"{dump.name} holds no submissions. Check the export or the query.")
    if last_news and dump.is_last and not result.changes.inserted:
        result = _warn_if_stale(result, last_news, settings.checks.stale_after_days)
    return _announce(result)


def pull_and_load(workspace: Workspace, sources: Iterable[str], settings: Settings) -> list[Load]:
    """Nothing is loaded unless every source can be pulled."""
    dumps = [dump for source in sources for dump in pull(workspace, source, settings.pull)]
    return [load(workspace, dump, settings) for dump in dumps]


def accept(workspace: Workspace, key: str, settings: Settings) -> Load:
    """Merge a stopped load, as it was staged, in spite of its checks against history."""
    loads = {each.key: each for each in stopped.stopped_loads(workspace)}
    if key not in loads:
        raise PersError(f"No stopped load is named {key}. `pers ingest --stopped` lists them.")
    if not all(check.waivable for check in loads[key].failures):
        raise PersError(
            f"Load {key} failed the fixed suite, so it cannot be accepted. "
            "Correct the dump or the read settings."
        )
    update = {"status": Status.ACCEPTED, "loaded_at": datetime.now(UTC)}
    result, wait = loads[key].model_copy(update=update), settings.lock_wait_seconds
    with (
        empty_staging(workspace),
        open_warehouse(workspace, read_only=False, wait_seconds=wait) as db,
    ):
        if earlier := ledger.find(db, result.dump, result.reading):
            result = earlier
        else:
            attach_staged(db, stopped.staged_rows(workspace, result))
            result = _commit(db, workspace, result, merging.compare(db))
    stopped.forget(workspace, result)
    return _announce(result)


def _stage(dump: Dump, database: Path, settings: Settings) -> Staged:
    scratch = database.with_name("scratch")
    scratch.mkdir()
    with storage_errors(database.parent), connect(database) as db:
        prepare(db, database.with_name("spill"))
        try:
            staged = stage(db, dump.path, settings.read, scratch)
        finally:
            # A dump that changed under the reader explains any error, and voids any success.
            require_unchanged(dump)
        db.execute("checkpoint")
    return staged


def _check_and_commit(
    workspace: Workspace, staged: Load, database: Path, settings: Settings
) -> Load:
    with progress(f"Validating {staged.dump.name}"):
        from pers.warehouse.validation import validate

        checks = validate(database)
    if all(check.passed for check in checks):
        wait = settings.lock_wait_seconds
        with (
            progress(f"Loading {staged.dump.name}"),
            open_warehouse(workspace, read_only=False, wait_seconds=wait) as db,
        ):
            attach_staged(db, database)
            overlap = merging.compare(db)
            checks += history.check_load(db, staged, overlap, settings.checks)
            if all(check.passed for check in checks):
                passed = staged.model_copy(update={"status": Status.LOADED, "checks": (*checks,)})
                result = _commit(db, workspace, passed, overlap)
                stopped.forget(workspace, result)
                return result
    failed = staged.model_copy(update={"status": Status.STOPPED, "checks": (*checks,)})
    raise stopped.keep(workspace, failed, database)


def _commit(
    db: DuckDBPyConnection, workspace: Workspace, checked: Load, overlap: merging.Overlap
) -> Load:
    load_id = ledger.next_id(db)
    db.begin()
    changes = Changes(
        inserted=merging.merge_submissions(db, load_id, checked.dump.name),
        updated=overlap.updated,
        rejudged=overlap.rejudged,
        conflicts=overlap.conflicts,
        exercises=one(db, "load/exercises")["Count"],
        programs=one(db, "load/index_programs", load_id=load_id)["Count"],
    )
    warnings = _warnings(checked.staged, overlap, load_id)
    result = checked.model_copy(
        update={"load_id": load_id, "changes": changes, "warnings": warnings}
    )
    # Only the ledger makes a program file count, so one left by a killed load is harmless.
    for orphan in workspace.programs.glob(f"{load_id:06}-*.parquet"):
        orphan.unlink()
    if changes.programs:
        with replacing(workspace.programs / result.program_file) as path:
            write_parquet(db, "load/store_programs", path, load_id=load_id)
    ledger.record(db, result)
    db.commit()
    return result


def _warnings(staged: Staged, overlap: merging.Overlap, load_id: int) -> tuple[str, ...]:
    where = f"see the warehouse's table `quarantine`, load_id {load_id}"
    warnings = []
    if staged.quarantined:
        warnings.append(
            f"Rows that could not be used: {staged.quarantined:,}; {where}."
            + unknown_verdicts(staged)
        )
    if overlap.conflicts:
        warnings.append(
            f"Known ids that conflict, with another learner or exercise, and were left out: "
            f"{overlap.conflicts:,}; {where}."
        )
    if overlap.outdated:
        warnings.append(
            f"Verdicts that differ from newer stored ones, and were not taken: "
            f"{overlap.outdated:,}. If they are rejudges, export them together with the latest "
            "submissions, or with a `judged_at` column."
        )
    return tuple(warnings)


def _warn_if_stale(result: Load, last_news: datetime, stale_after_days: float) -> Load:
    if result.loaded_at - last_news <= timedelta(days=stale_after_days):
        return result
    warning = (
        f"{result.dump.source} is stale: it has brought no new submission since "
        f"{last_news:%Y-%m-%d %H:%M} UTC. Check the judge's export."
    )
    return result.model_copy(update={"warnings": (*result.warnings, warning)})


def _announce(result: Load) -> Load:
    log.info("%s", result.summary())
    for warning in result.warnings:
        log.warning("%s", warning)
    return result
