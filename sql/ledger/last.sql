-- The source's last load, or else the last of any source.
select record from loads order by source = $source desc, load_id desc limit 1
