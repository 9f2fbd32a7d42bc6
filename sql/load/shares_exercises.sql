-- One row: whether the warehouse knows any of the staged exercises.
select exists (from submissions semi join staged using (exercise_id)) as shares
