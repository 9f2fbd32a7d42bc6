-- One row per program of a staged submission. Only hashes are grouped and joined,
-- so memory does not grow with the size of the code.
delete from staged_programs
where rowid not in (
    select min(rowid)
    from staged_programs
    where code_hash in (select code_hash from staged)
    group by code_hash
);

update staged_programs
set language = used.language
from (select code_hash, min(language) as language from staged group by code_hash) as used
where staged_programs.code_hash = used.code_hash
