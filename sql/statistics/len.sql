-- One row: the counts of learners with $min to $max submissions, inclusive.
with sampled as (
    select learner_id, exercise_id, verdict
    from query_table($relation)
    where learner_id in (
        select learner_id
        from query_table($relation)
        group by learner_id
        having count(*) between $min and $max
    )
)

select * from count_submissions('sampled')
