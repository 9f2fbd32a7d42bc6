"""The common verdict vocabulary."""

from enum import StrEnum


class Verdict(StrEnum):
    """Stored models embed verdicts by their place here, so new members go at the end."""

    ACCEPTED = "accepted"
    PARTIAL = "partial"
    WRONG_ANSWER = "wrong_answer"
    PRESENTATION_ERROR = "presentation_error"
    TIME_LIMIT = "time_limit"
    MEMORY_LIMIT = "memory_limit"
    OUTPUT_LIMIT = "output_limit"
    RUNTIME_ERROR = "runtime_error"
    COMPILE_ERROR = "compile_error"
    REJECTED = "rejected"
    JUDGE_ERROR = "judge_error"
    PENDING = "pending"
    IGNORED = "ignored"


# Neither a pass nor a failure: these say nothing about the learner.
UNJUDGED = frozenset({Verdict.JUDGE_ERROR, Verdict.PENDING, Verdict.IGNORED})
