-- One row per part: a range of learners with about $rows submissions.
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
        // $rows as part
    from learners
)

select min(learner_id) as first, max(learner_id) as last
from placed
group by part
order by part
