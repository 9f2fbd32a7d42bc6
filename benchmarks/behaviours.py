"""The speed and F1 of `pers behaviours evaluate`, on Scratch games and on C submissions."""

import argparse
import json
import tempfile
from collections import defaultdict
from statistics import mean

from benchmarks.measure import PERS, SAMPLE_DATA, Measured, measure, record

GAMES = SAMPLE_DATA / "scratch-behaviours"
GAME_ARGUMENTS = (GAMES / "trees.jsonl.gz", "--labels", GAMES / "labels.csv")
SAMPLE = "behaviours.sample"


def evaluate(workspace: str, *arguments: object) -> Measured:
    return measure(PERS, "behaviours", "evaluate", "--json", "--workspace", workspace, *arguments)


def speed(workspace: str) -> dict[str, float]:
    """Five labels, all four kinds and the full grid, from starting the command to its end."""
    run = evaluate(workspace, *GAME_ARGUMENTS)
    return {"seconds": round(run.seconds, 1), "peak_gib": round(run.peak_gib, 2)}


def games(workspace: str, seeds: int) -> dict[str, dict[str, float]]:
    """Mean F1 over seeds. These trees are faithful only up to n = 4."""
    f1 = defaultdict(lambda: defaultdict(list))
    for seed in range(seeds):
        overrides = ("--set", "behaviours.max_n=4", "--set", f"behaviours.seed={seed}")
        for score in json.loads(evaluate(workspace, *GAME_ARGUMENTS, *overrides).stdout):
            f1[score["features"]][score["label"]].append(score["f1"])
            f1[score["features"]]["mean"].append(score["f1"])
            f1[score["features"]]["mean on training rows"].append(score["train_f1"])
    return {
        kind: {label: round(mean(values), 3) for label, values in labels.items()}
        for kind, labels in f1.items()
    }


def submissions(workspace: str, sample: int) -> dict[str, object]:
    """Verdicts as labels. The paper's SVMs take part only in the two smaller sets."""
    dump = SAMPLE_DATA / "c-pack-ipas" / "submissions.parquet"
    measure(PERS, "ingest", dump, "--workspace", workspace)
    parts = {
        "all": ("--verdict=compile_error", "--verdict=accepted", f"--set={SAMPLE}={sample}"),
        "sample": (f"--set={SAMPLE}={min(sample, 1000)}",),
        "lab02/ex01": ("--exercise=lab02/ex01",),
    }
    return {
        name: json.loads(evaluate(workspace, "--verdict=presentation_error", *options).stdout)
        for name, options in parts.items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--sample", type=int, default=10_000, help="most C submissions to use")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as workspace:
        result = {
            "speed": speed(workspace),
            "scratch-behaviours": games(workspace, options.seeds),
            "c-pack-ipas": submissions(workspace, options.sample),
        }
    record("behaviours", result)


if __name__ == "__main__":
    main()
