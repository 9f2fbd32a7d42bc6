"""The Great Expectations suite, run in SQL on a staged dump. Slow to import."""

from importlib.resources import files
from pathlib import Path
from typing import Any

import duckdb_engine
import great_expectations as gx
import yaml
from great_expectations.core import ExpectationValidationResult
from sqlalchemy import PoolProxiedConnection
from sqlalchemy.dialects import registry

from pers.database import connect
from pers.verdicts import Verdict
from pers.warehouse.queries import prepare
from pers.warehouse.records import Check, as_examples


class WithoutTransactions(duckdb_engine.Dialect):
    """With the stock dialect, GX's nested transactions fail every check that reads rows."""

    supports_statement_cache = False

    def do_begin(self, dbapi_connection: PoolProxiedConnection) -> None:
        pass

    def do_rollback(self, dbapi_connection: PoolProxiedConnection) -> None:
        pass

    def do_commit(self, dbapi_connection: PoolProxiedConnection) -> None:
        pass


registry.register("duckdb.pers", __name__, WithoutTransactions.__name__)


def validate(database: Path) -> list[Check]:
    """Check the table `staged` of a database file, in the order of the suite."""
    suite = yaml.safe_load((files("pers") / "expectations/staged.yaml").read_text("utf-8"))
    names = [expectation["description"] for expectation in suite["expectations"]]
    context = gx.get_context(mode="ephemeral")
    context.variables.progress_bars = {"globally": False}  # type: ignore[assignment]
    with connect(database, read_only=True) as db:
        prepare(db, database.with_name("spill"))
        source = context.data_sources.add_sql(  # type: ignore[call-arg]
            "staging",
            connection_string="duckdb+pers://",
            kwargs={"creator": lambda: duckdb_engine.ConnectionWrapper(db.cursor())},
        )
        try:
            asset = source.add_table_asset("staged", table_name="staged")
            batch = asset.add_batch_definition_whole_table("all").get_batch()
            outcome = batch.validate(
                gx.ExpectationSuite(**suite),
                expectation_parameters={"verdicts": [verdict.value for verdict in Verdict]},
                result_format="COMPLETE",
            )
        finally:
            source.get_execution_engine().close()
            source.get_engine().dispose()
    return sorted(map(_check, outcome.results), key=lambda check: names.index(check.name))


def _check(outcome: ExpectationValidationResult) -> Check:
    assert outcome.expectation_config is not None
    name = str(outcome.expectation_config.description)
    if outcome.success:
        return Check(name=name, passed=True, waivable=False)
    found, rows = outcome.result, 0
    examples: list[dict[str, object]] = []
    if error := _error(outcome.exception_info):
        detail = f"The check could not run: {error.splitlines()[0]}"
    elif "unexpected_count" in found:
        rows, column = found["unexpected_count"], outcome.expectation_config.kwargs["column"]
        examples = [{column: value} for value in found["partial_unexpected_list"]]
        detail = f"Rows at fault: {rows:,}."
    elif "unexpected_rows" in found.get("details", {}):
        rows, examples = found["observed_value"], found["details"]["unexpected_rows"]
        detail = f"Rows at fault: {rows:,}."
    else:
        detail = f"Found {found.get('details') or found.get('observed_value')}."
    return Check(
        name=name,
        passed=False,
        detail=detail,
        rows=rows,
        examples=as_examples(examples),
        waivable=False,
    )


def _error(info: dict[str, Any]) -> str | None:
    """GX does not raise for a broken check. It reports one error, or one for each metric."""
    errors = [info] if "raised_exception" in info else info.values()
    return next((error["exception_message"] for error in errors if error["raised_exception"]), None)
