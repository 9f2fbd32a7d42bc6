"""A tiny invented judge, whose learners work through the exercises in order."""

import csv
import random

QUICK = [
    "--set=model.name=pers",
    "--set=model.width=16",
    "--set=training.epochs=2",
    "--set=training.learning_rate=0.03",
    "--set=embedding.processes=1",
    "--set=pull.settle_seconds=0",
]
COLUMNS = ["submission_id", "user_id", "problem_id", "submitted_at", "verdict", "language", "code"]
LEARNER = "u7"


def export(path, share=1.0, learners=60, days=30):
    """Write the earliest `share` of the judge's submissions."""
    chance, rows = random.Random(0), []
    at = {learner: chance.randrange(40) for learner in range(learners)}
    for day in range(1, days + 1):
        for learner in at:
            number, accepted = len(rows), chance.random() < 0.7
            rows.append(
                [
                    *(number, f"u{learner}", f"p{at[learner] % 40}"),
                    f"2020-03-{day:02} 10:{learner % 60:02}:00",
                    *("AC" if accepted else "WA", "Python", f"print({number // 10})"),
                ]
            )
            at[learner] += accepted
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([COLUMNS, *rows[: round(share * len(rows))]])
    return path
