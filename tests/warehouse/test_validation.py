import pytest

from pers.database import connect
from pers.errors import PersError
from pers.settings.reading import ReadSettings
from pers.sources import stage
from pers.warehouse import LoadStoppedError, accept, loading
from pers.warehouse.validation import validate
from tests.warehouse.support import day_of_rows, ingest, settings, write_csv


def failures_after(tmp_path, damage):
    with connect(tmp_path / "staged.duckdb") as db:
        stage(db, write_csv(tmp_path / "dump.csv", day_of_rows(0, 900)), ReadSettings(), tmp_path)
        db.execute(damage)
    return {check.name: check for check in validate(tmp_path / "staged.duckdb") if not check.passed}


def test_each_check_counts_its_rows_and_shows_a_few(tmp_path):
    failures = failures_after(
        tmp_path,
        """
        update staged set learner_id = '' where submission_id::int < 300;
        update staged set submitted_at = null where submission_id::int < 2;
        update staged set verdict = 'great' where submission_id::int < 3;
        update staged set verdict = null where submission_id::int between 10 and 13;
        update staged set cpu_time_ms = -1 where submission_id::int < 6;
        update staged set memory_kb = -1 where submission_id::int < 7;
        insert into staged from staged where submission_id = '800';
        alter table staged add column ip text;
        """,
    )
    assert [check.rows for check in failures.values()] == [0, 300, 1, 2, 4, 3, 6, 7]
    assert failures["Submission ids are unique"].examples == (
        {"submission_id": "800", "copies": "2"},
    )
    assert all(0 < len(check.examples) <= 5 for check in failures.values() if check.rows)


def test_a_check_that_cannot_run_fails(tmp_path):
    failures = failures_after(tmp_path, "alter table staged drop column sequence")
    assert "could not run" in failures["Every row has a time or a sequence number"].detail


def test_a_failed_suite_stops_the_load_for_good(workspace, tmp_path, monkeypatch):
    def faulty_reader(db, *arguments):
        staged = stage(db, *arguments)
        db.execute("update staged set verdict = 'great' where submission_id::int < 3")
        return staged

    monkeypatch.setattr(loading, "stage", faulty_reader)
    with pytest.raises(LoadStoppedError, match=r"(?s)vocabulary.*at fault: 3.*great") as stop:
        ingest(workspace, write_csv(tmp_path / "dump.csv", day_of_rows(0, 20)))
    assert not workspace.warehouse.exists()
    with pytest.raises(PersError, match="cannot be accepted"):
        accept(workspace, stop.value.load.key, settings())
