-- One row: the latest submission time that is not in the future.
select latest_time(submitted_at) as latest_at from query_table($relation)
