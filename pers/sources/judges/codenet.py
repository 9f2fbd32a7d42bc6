"""IBM Project CodeNet: `metadata/pNNNNN.csv`, with sources under `data/`."""

from pers.sources.judge import Judge
from pers.sources.layout import Layout
from pers.verdicts import Verdict

JUDGE = Judge(
    name="codenet",
    layout=Layout(
        required="submission_id problem_id user_id date status original_language|filename_ext",
        optional="language cpu_time memory code",
    ),
    fields={
        "submission_id": "submission_id",
        "learner_id": "user_id",
        "exercise_id": "problem_id",
        "submitted_at": "date",
        "verdict": "status",
        "language": "language",
        "cpu_time_ms": "cpu_time",
        "memory_kb": "memory",
        "code": "code",
        "code_key": "submission_id",
    },
    verdicts={
        Verdict.ACCEPTED: "Accepted",
        Verdict.WRONG_ANSWER: "Wrong_Answer",
        Verdict.PRESENTATION_ERROR: "WA:_Presentation_Error",
        Verdict.TIME_LIMIT: "Time_Limit_Exceeded",
        Verdict.MEMORY_LIMIT: "Memory_Limit_Exceeded",
        Verdict.OUTPUT_LIMIT: "Output_Limit_Exceeded",
        Verdict.RUNTIME_ERROR: "Runtime_Error",
        Verdict.COMPILE_ERROR: "Compile_Error",
        Verdict.REJECTED: "Query_Limit_Exceeded",
        Verdict.JUDGE_ERROR: "Judge_Not_Available Internal_Error Judge_System_Error",
        Verdict.PENDING: "Waiting_for_Judging Waiting_for_Re-judging",
    },
    programs="select parse_filename(name, true) as code_key, code from code_files",
    code_folders=r"data/p\d{5}/[^/]+",
    unread_folders=r"problem_descriptions|derived/(benchmarks|duplicates|input_output)",
    needs="the `metadata/` folder, which lists the submissions",
)
