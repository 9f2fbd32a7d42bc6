-- The last load that brought rows from this content or this source.
select record from loads
where (digest = $digest or source = $source) and inserted > 0
order by load_id desc
limit 1
