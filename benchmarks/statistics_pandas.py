"""Table 2 as a researcher would script it with pandas, from a dump in CodeNet's layout."""

import json
import sys
from pathlib import Path

import pandas as pd

COLUMNS = ["submission_id", "problem_id", "user_id", "date", "status"]


def describe(dataset: str, rows: pd.DataFrame) -> dict[str, object]:
    learners, exercises = rows["user_id"].nunique(), rows["problem_id"].nunique()
    counts = {"learners": learners, "interactions": len(rows), "exercises": exercises}
    if rows.empty:
        return {"dataset": dataset, **counts}
    return {
        "dataset": dataset,
        **counts,
        "sparsity": 1 - len(rows) / (learners * exercises),
        "pass_rate": int((rows["status"] == "Accepted").sum()) / len(rows),
        "attempts_per_exercise": len(rows) / rows.groupby(["user_id", "problem_id"]).ngroups,
    }


def main() -> None:
    files = sorted(Path(sys.argv[1], "metadata").glob("p[0-9]*.csv"))
    rows = pd.concat((pd.read_csv(file, usecols=COLUMNS) for file in files), ignore_index=True)
    # The least of a load's row checks.
    rows = rows.dropna().drop_duplicates("submission_id")
    lengths = rows.groupby("user_id")["date"].transform("size")
    start, end = (pd.Timestamp(day, tz="UTC").timestamp() for day in ("2020-03-01", "2020-04-01"))
    datasets = {
        "full": rows,
        "len": rows[lengths.between(500, 600)],
        "time": rows[rows["date"].between(start, end, inclusive="left")],
    }
    print(json.dumps([describe(*dataset) for dataset in datasets.items()]))


if __name__ == "__main__":
    main()
