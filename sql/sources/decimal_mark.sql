-- One row: the decimal mark that the dump's first numbers show, if they show one.
with numbers as (
    select unnest([cpu_time_ms, memory_kb, score]) as text from (from dump limit 10000)
)

select case
    when bool_or(regexp_matches(text, '\d,(\d\d?|\d{4,})(\D|$)|^0,\d|\.\d{3},')) then ','
    when bool_or(regexp_matches(text, '\d\.(\d\d?|\d{4,})(\D|$)|^0\.\d|,\d{3}\.')) then '.'
    when $delimiter = ',' then '.'
    when $delimiter = ';' and bool_or(contains(text, ',')) then ','
end as decimal_mark
from numbers
