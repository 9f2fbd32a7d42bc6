-- One row: the counts of submissions from $start up to but not including $end.
with sampled as (
    select learner_id, exercise_id, verdict
    from query_table($relation)
    where submitted_at >= $start and submitted_at < $end
)

select * from count_submissions('sampled')
