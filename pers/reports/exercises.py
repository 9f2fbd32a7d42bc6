"""The exercises that a judge's learners submit to most."""

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pydantic import BaseModel

from pers.snapshot import Snapshot
from pers.verdicts import Verdict

_SHOWN = 10


class ExerciseCount(BaseModel, frozen=True):
    exercise_id: str
    title: str | None
    submissions: int
    accepted: int


def most_attempted(snapshot: Snapshot) -> list[ExerciseCount]:
    parts = []
    for part in snapshot.submissions.glob("*.parquet"):
        ids, verdicts = pq.read_table(part, columns=["exercise_id", "verdict"]).columns
        rows = pa.table({"id": ids, "passed": pc.equal(verdicts, Verdict.ACCEPTED.value)})
        parts.append(rows.group_by("id").aggregate([("passed", "count"), ("passed", "sum")]))
    totals = (
        pa.concat_tables(parts)
        .group_by("id")
        .aggregate([("passed_count", "sum"), ("passed_sum", "sum")])
        .rename_columns(["exercise_id", "submissions", "accepted"])
    )
    top = totals.sort_by([("submissions", "descending"), ("exercise_id", "ascending")])[:_SHOWN]
    ids, titles = pq.read_table(snapshot.exercises, columns=["exercise_id", "title"]).columns
    titles = titles.take(pc.index_in(top["exercise_id"], ids))
    return [ExerciseCount(**row) for row in top.append_column("title", titles).to_pylist()]
