-- One row per usable row whose id may occur again. Hashes keep the search small,
-- and the steps that follow compare the ids themselves.
create or replace temp table repeated_hashes (id_hash ubigint);

create or replace temp view repeats as
select rowid as row_id, *
from staged
where hash(submission_id) in (from repeated_hashes) and problem is null and verdict is not null
