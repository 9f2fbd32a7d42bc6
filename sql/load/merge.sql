-- Applies `known` and `fresh` of compare.sql to the warehouse.
create or replace temp table changed as
select new.*, known.stored_row, known.conflicts, known.wins, known.rejudged
from incoming as new
inner join known using (staged_row)
where known.updated or known.conflicts;

insert into rejudges
select
    $load_id,
    old.submission_id,
    old.verdict,
    old.raw_verdict,
    old.verdict_as_of,
    new.verdict,
    new.raw_verdict,
    new.as_of
from changed as new
inner join submissions as old on new.stored_row = old.rowid
where new.rejudged;

insert into quarantine
select $load_id, file, position, reason, raw from staged_rejects;

insert into quarantine
select
    $load_id,
    $dump,
    'id ' || submission_id,
    'the id is known with another learner or exercise',
    to_json({
        submission_id: submission_id,
        learner_id: learner_id,
        exercise_id: exercise_id,
        submitted_at: submitted_at,
        sequence: sequence,
        raw_verdict: raw_verdict
    })
from changed
where conflicts;

update submissions as old
set
    submitted_at = merged(new.wins, new.submitted_at, old.submitted_at),
    sequence = merged(new.wins, new.sequence, old.sequence),
    language = merged(new.wins, new.language, old.language),
    code_hash = merged(new.wins, new.code_hash, old.code_hash),
    verdict = if(new.wins, new.verdict, old.verdict),
    raw_verdict = if(new.wins, new.raw_verdict, old.raw_verdict),
    -- Measures belong to one judgement.
    cpu_time_ms = case
        when new.rejudged then new.cpu_time_ms
        when new.wins then coalesce(new.cpu_time_ms, old.cpu_time_ms)
        else old.cpu_time_ms
    end,
    memory_kb = case
        when new.rejudged then new.memory_kb
        when new.wins then coalesce(new.memory_kb, old.memory_kb)
        else old.memory_kb
    end
from changed as new
where old.rowid = new.stored_row and not new.conflicts;

-- A confirmed verdict is dated anew too, so that dumps may arrive in any order.
update submissions
set verdict_as_of = known.as_of
from known
where submissions.rowid = known.stored_row and known.redated;

insert into submissions by name
select
    * exclude (staged_row, as_of),
    as_of as verdict_as_of,
    $load_id as load_id
from fresh;
