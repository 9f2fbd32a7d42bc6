-- One row: when the source last brought a submission, or else when any did.
select
    coalesce(max(loaded_at) filter (source = $source), max(loaded_at)) as moment
from loads
where inserted > 0
