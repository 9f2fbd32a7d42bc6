-- Adds one load.
insert into loads
values ($load_id, $loaded_at, $source, $digest, $reading, $inserted, $record)
