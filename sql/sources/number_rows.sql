-- One row per row of the dump, with its position in its file, for readers that join rows.
create or replace temp table dump_rows as from dump;

create or replace temp view events as
with files as (
    select file_id, min(rowid) as first_row from dump_rows group by file_id
)

select dump_rows.*, (dump_rows.rowid - files.first_row + 1)::integer as position
from dump_rows inner join files using (file_id)
