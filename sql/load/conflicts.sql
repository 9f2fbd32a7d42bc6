-- One row per conflicting id, for a few of them.
select
    new.submission_id,
    new.learner_id,
    new.exercise_id,
    old.learner_id as stored_learner_id,
    old.exercise_id as stored_exercise_id
from known
inner join incoming as new using (staged_row)
inner join submissions as old on known.stored_row = old.rowid
where known.conflicts
order by new.submission_id
limit $rows
