-- Merges the staged descriptions, one per exercise, and counts those changed.
merge into exercises as old
using (select distinct on (exercise_id) * from staged_exercises) as new
    on old.exercise_id = new.exercise_id
when matched and (
    coalesce(new.title, old.title) is distinct from old.title
    or coalesce(nullif(new.tags, []), old.tags) is distinct from old.tags
    or coalesce(new.difficulty, old.difficulty) is distinct from old.difficulty
) then update set
    title = coalesce(new.title, old.title),
    tags = coalesce(nullif(new.tags, []), old.tags),
    difficulty = coalesce(new.difficulty, old.difficulty)
when not matched then insert by name
