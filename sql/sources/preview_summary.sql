-- One row, about what was staged.
select
    count(distinct learner_id) as learners,
    count(distinct exercise_id) as exercises,
    (
        select count(*) from staged_exercises
        where exercise_id in (select exercise_id from staged)
    ) as described_exercises,
    (select count(*) from staged_programs) as programs,
    epoch_us(min(submitted_at)) as first_us,
    epoch_us(max(submitted_at)) as last_us
from staged
