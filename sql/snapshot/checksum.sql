-- One row: a checksum of a Parquet file's rows, whatever their order.
select count(*) as rows, sum(hash(hash(*columns(*)))) as checksum
from read_parquet($path, hive_partitioning = false)
