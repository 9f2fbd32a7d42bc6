-- Where the last committed load of a database query stopped.
select record ->> '$.dump.cursor.value' as value
from loads
where (record ->> '$.dump.cursor.key') = $key
order by load_id desc
limit 1
