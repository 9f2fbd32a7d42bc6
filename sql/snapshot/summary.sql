-- One row: a part's counts, and a checksum of its rows.
with part as not materialized (
    select * from read_parquet($path, hive_partitioning = false)
)

select
    interactions,
    learners,
    accepted,
    pairs,
    (select sum(hash(hash(*columns(*)))) from part) as checksum
from count_submissions('part')
