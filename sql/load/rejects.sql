-- One row per reason for quarantine, commonest first, with its first row.
select
    reason,
    count(*) as rows,
    first(file order by file, position) as first_file,
    first(position order by file, position) as first_position
from staged_rejects
group by reason
order by rows desc, reason
limit $rows
