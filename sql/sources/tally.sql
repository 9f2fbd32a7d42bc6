-- One row per verdict word and problem, commonest first.
select verdict, problem, count(*) as row_count, sum(nulled) as nulled
from staged
group by verdict, problem
order by row_count desc, verdict, problem
