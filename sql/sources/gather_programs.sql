-- One row per program in the dump, wherever it lies. keep_programs.sql removes the repeats.
insert into staged_programs by name
select code_key, hash_of_code(code) as code_hash, code from programs where code <> '';

update staged
set code_hash = keyed.code_hash
from (
    select code_key, min(code_hash) as code_hash from staged_programs group by code_key
) as keyed
where staged.code_key = keyed.code_key and staged.code_hash is null;

insert into staged_programs by name
select code_hash, code from staged where code is not null
