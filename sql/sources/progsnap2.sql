-- One row per event, marked if it is an attempt, with the attempt's outcome.
-- CodeWorkout has no Submit events: its attempts are the Run.Program events.
with files as (
    select
        file_id,
        if(bool_or(EventType = 'Submit'), 'Submit', 'Run.Program') as attempt_type,
        -- Scores should end at 1, but some tools write percentages.
        coalesce(getvariable('full_score'), if(max(number(Score)) = 100, 100, 1)) as full_score
    from events
    group by file_id
),

marked as (
    select
        *,
        EventType = 'Compile.Error' or lower(CompileResult) = 'error' as is_compile_error
    from events
),

-- A Submit event may leave its score to the runs that it caused.
children as (
    select
        file_id,
        ParentEventID as EventID,
        bool_or(is_compile_error) as has_compile_error,
        coalesce(
            max(number(Score)) filter (EventType = 'Run.Program'),
            avg(number(Score)) filter (EventType = 'Run.Test')
        )::varchar as run_score
    from marked
    where ParentEventID is not null
    group by file_id, ParentEventID
),

broken_states as (
    select distinct file_id, SubjectID, CodeStateID, true as is_broken
    from marked
    where is_compile_error
)

select
    marked.*,
    EventType = attempt_type as is_attempt,
    is_compile_error or has_compile_error or is_broken as failed_to_compile,
    coalesce(nullif(nullif(Score, ''), 'NA'), run_score) as final_score,
    coalesce(
        passed_verdict(nullif(nullif(Correct, ''), 'NA')),
        if(number(final_score) > full_score, final_score, score_verdict(final_score, full_score))
    ) as outcome
from marked
inner join files using (file_id)
left join children using (file_id, EventID)
left join broken_states using (file_id, SubjectID, CodeStateID)
