-- One row per load, newest first.
select record from loads order by load_id desc
