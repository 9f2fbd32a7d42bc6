-- One row: how many rows of a table are dated in the future.
select count(*) as rows, count(*) filter (is_future(submitted_at)) as future
from query_table($relation)
