-- One row: of the new rows that are older than the latest known one, how many look like
-- a stored submission under another id. Seconds are ignored, because spreadsheets drop them,
-- and so is a shift by a time zone.
create or replace temp table backfill as
select learner_id, exercise_id, verdict, epoch_us(submitted_at) // 60000000 as minute
from fresh
where submitted_at < (select date_trunc('minute', latest_time(submitted_at)) from submissions);

with absent as (
    select learner_id, exercise_id, verdict, epoch_us(submitted_at) // 60000000 as minute
    from submissions
    where
        learner_id in (select learner_id from backfill)
        and rowid not in (select stored_row from known)
)

select
    (select count(*) from fresh) as fresh,
    (select count(*) from backfill) as backfill,
    count(*) as renamed
from backfill
semi join absent
    on
        backfill.learner_id = absent.learner_id
        and backfill.exercise_id = absent.exercise_id
        and backfill.verdict = absent.verdict
        and backfill.minute % 30 = absent.minute % 30
        and abs(backfill.minute - absent.minute) <= 14 * 60
