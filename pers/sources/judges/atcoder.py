"""AtCoder Problems: API replies and the weekly CSV dump."""

from pers.sources.judge import Judge
from pers.sources.layout import Layout
from pers.verdicts import Verdict

JUDGE = Judge(
    name="atcoder",
    layout=Layout("id epoch_second problem_id user_id result", "language execution_time"),
    fields={
        "submission_id": "id",
        "learner_id": "user_id",
        "exercise_id": "problem_id",
        "submitted_at": "epoch_second",
        # While tests run, the result is their progress: `3/12` or `3/12 WA`.
        "verdict": "if(contains(result, '/'), 'Judging', result)",
        "raw_verdict": "result",
        "language": "language",
        "cpu_time_ms": "execution_time",
    },
    verdicts={
        Verdict.ACCEPTED: "AC",
        Verdict.WRONG_ANSWER: "WA",
        Verdict.TIME_LIMIT: "TLE",
        Verdict.MEMORY_LIMIT: "MLE",
        Verdict.OUTPUT_LIMIT: "OLE",
        Verdict.RUNTIME_ERROR: "RE",
        Verdict.COMPILE_ERROR: "CE",
        Verdict.REJECTED: "QLE NG",
        Verdict.JUDGE_ERROR: "IE",
        Verdict.PENDING: "WJ WR Judging",
    },
)
