-- One row per reason for quarantine, with its first $1 rows.
select
    reason,
    count(*) as row_count,
    min({'file': file, 'position': position, 'raw': raw}, $1) as examples
from staged_rejects
group by reason
order by row_count desc, reason
