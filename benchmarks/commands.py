"""Each command and the Python interface from a cold start, on a small and a large real log."""

import argparse
import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow.parquet as pq

from benchmarks.measure import PERS, SAMPLE_DATA, measure, record
from benchmarks.statistics import fastest

WARM_CALLS = """
import sys, timeit, pers
version = pers.load(sys.argv[1])
history = [(exercise.exercise_id, "accepted") for exercise in version.checkpoint.exercises[:100]]
print(min(timeit.repeat(lambda: version.recommend(history), number=1, repeat=20)))
"""


def time_commands(source: Path, workspace: Path) -> dict:
    where = ("--workspace", workspace)
    run = (PERS, "run", source, *where, "--set", "training.epochs=1", "--json")
    first = measure(*run)
    learner = pq.read_table(workspace / "recommendations" / "full.parquet")["learner_id"][0].as_py()
    commands = {
        "--help": (PERS, "--help"),
        "stats FILE": (PERS, "stats", source),
        "stats": (PERS, "stats", *where),
        "recommend": (PERS, "recommend", learner, *where),
        "versions": (PERS, "versions", *where),
        "explain": (PERS, "explain", learner, *where),
    }
    seconds = {name: fastest(2, *command).seconds for name, command in commands.items()}
    seconds |= {"run, one epoch": first.seconds, "run, unchanged": measure(*run).seconds}
    seconds |= {f"step: {k}": v for k, v in json.loads(first.stdout)["step_seconds"].items()}
    seconds["Python recommend"] = float(measure(sys.executable, "-c", WARM_CALLS, workspace).stdout)
    return {name: round(value, 3) for name, value in seconds.items()}


def main() -> None:
    logs = [SAMPLE_DATA / "codeforces" / f"{name}.parquet" for name in ("small", "len")]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", nargs="*", type=Path, default=logs)
    with TemporaryDirectory(prefix="pers-commands-") as scratch:
        sources = parser.parse_args().sources
        record("commands", {s.name: time_commands(s, Path(scratch, s.name)) for s in sources})


if __name__ == "__main__":
    main()
