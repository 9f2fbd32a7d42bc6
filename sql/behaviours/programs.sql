-- One row per chosen submission that has code, in an order that the seed shuffles.
-- An empty list of exercises or ids chooses them all.
with chosen as (
    select
        submission_id,
        learner_id,
        verdict,
        language,
        code_hash,
        md5($seed::varchar || ':' || submission_id) as draw
    from read_parquet($submissions)
    where
        code_hash is not null
        and not list_contains($skipped_verdicts::varchar[], verdict)
        and (
            len($exercises::varchar[]) = 0
            or exercise_id in (select unnest($exercises::varchar[]))
        )
        and (
            len($ids::varchar[]) = 0
            or submission_id in (select unnest($ids::varchar[]))
        )
    order by draw, submission_id
    limit $most
)

select
    chosen.submission_id,
    chosen.learner_id,
    chosen.verdict,
    coalesce(chosen.language, programs.language) as language,
    programs.code
from chosen
inner join read_parquet($programs) as programs using (code_hash)
order by chosen.draw, chosen.submission_id
