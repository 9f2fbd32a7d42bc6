-- One row: the load's new submissions beside the warehouse's recent past.
with history as not materialized (
    select * from submissions
    -- Another source that is pulled again and again has a rhythm of its own.
    where load_id not in (
        select load_id from loads
        where source != $source
        qualify count(*) over (partition by source) > 1
    )
),

bounds as (select latest_time(submitted_at) as latest_at from history),

recent as not materialized (
    select history.* from history, bounds
    where
        latest_at is null
        or submitted_at between latest_at - to_days($days) and latest_at
),

recent_days as (
    select utc_day(submitted_at) as day, count(*) as submissions
    from recent
    where submitted_at is not null
    group by day
),

-- Not the backfill. In a log without times, every new row.
later as not materialized (
    select fresh.* from fresh, bounds
    where
        latest_at is null
        or (submitted_at > latest_at and not is_future(submitted_at))
),

later_days as (
    select count(*) as submissions, max(submitted_at) as latest_at
    from later
    where submitted_at is not null
    group by utc_day(submitted_at)
)

select
    (
        select coalesce(list(coalesce(submissions, 0)), [])
        from (
            select unnest(range(min(day), max(day), interval 1 day))::date as day
            from recent_days
        )
        left join recent_days using (day)
    ) as recent_days,
    (select coalesce(sum(submissions), 0) from later_days) as later_rows,
    (select coalesce(max(submissions), 0) from later_days) as busiest_day,
    (
        select coalesce(epoch(max(later_days.latest_at) - max(bounds.latest_at)), 0)
        from later_days, bounds
    ) / 3600 as hours,
    (select passes from passes('recent') as passes) as passes_before,
    (select passes from passes('later') as passes) as passes_now
