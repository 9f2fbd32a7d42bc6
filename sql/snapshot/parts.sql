-- One row per part: a range of learners with about $rows submissions, or
-- more where that would take over $most parts.
with learners as (
    select learner_id, count(*) as submissions
    from submissions
    group by learner_id
),

placed as (
    select
        learner_id,
        submissions,
        (sum(submissions) over (order by learner_id) - submissions)
        // greatest($rows, sum(submissions) over () // $most + 1) as part
    from learners
)

select min(learner_id) as first, max(learner_id) as last
from placed
group by part
order by part
