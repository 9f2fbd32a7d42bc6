-- One row per exercise that has a submission.
copy (
    select exercise_id, title, coalesce(tags, []) as tags, difficulty
    from (select distinct exercise_id from submissions)
    left join exercises using (exercise_id)
    order by exercise_id
) to $path (format parquet)
