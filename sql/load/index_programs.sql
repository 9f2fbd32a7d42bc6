-- Adds one row per staged program that is not stored yet, and counts them.
insert into programs
select code_hash, $load_id from staged_programs
anti join programs using (code_hash)
