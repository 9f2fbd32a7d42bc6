-- One row of three lists, each of (value, count).
with days as (
    select utc_day(submitted_at) as key, count(*) as value
    from submissions
    where year(key) between 1 and 9999
    group by key
),

verdicts as (select verdict as key, count(*) as value from submissions group by key),

lengths as (
    select key, count(*) as value
    from (select count(*) as key from submissions group by learner_id)
    group by key
)

select
    (select list((key, value) order by key) from days) as per_day,
    (select list((key, value) order by value desc, key) from verdicts) as verdicts,
    (select list((key, value) order by key) from lengths) as history_lengths
