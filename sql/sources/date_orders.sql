-- One row per date order, if any of the dump's short dates can be read at all:
-- whether it reads all of those, and a digest of the dates that it gives.
with dates as (
    select distinct time_parts(unread_time).day as written
    from staged
    where needs_date_order(unread_time)
),

readings as (
    select written, date_order, worded_time(written, date_order) as day
    from dates cross join unnest($1) as orders (date_order)
)

select date_order, count(day) = count(*) as fits, bit_xor(hash(written, day)) as digest
from readings
where written in (select written from readings where day is not null)
group by date_order
order by date_order desc
