-- One row per exercise that the dump says anything about.
create or replace table staged_exercises as
select
    tidy(exercise_id) as exercise_id,
    min(tidy(title)) as title,
    list_sort(list_distinct(flatten(list(tag_list(tags::varchar))))) as tags,
    min(tidy(difficulty)) as difficulty
from described
where tidy(exercise_id) is not null and concat(title, tags, difficulty) <> ''
group by all
order by exercise_id
