-- Rows of one file that were given the same derived id are separate submissions.
-- The second gets a suffix, and so on. Overlapping files number theirs alike,
-- and so still meet as duplicates.
create or replace temp table twins as
select
    row_id,
    row_number() over (
        partition by submission_id, file_id
        order by
            code_hash, verdict = 'accepted', verdict, raw_verdict,
            language, cpu_time_ms, memory_kb, judged_at
    ) as twin
from repeats
qualify twin > 1;

update staged
set submission_id = printf('%s-%04d', staged.submission_id, twins.twin)
from twins
where staged.rowid = twins.row_id;

insert into repeated_hashes
select hash(submission_id) from staged where rowid in (select row_id from twins)
