-- One row per submission event of a feed, with the submission's final judgement.
-- A feed sends objects again and again, and the last state of each one counts.
with changes as (
    select
        file_id,
        position,
        type,
        coalesce(json_field(data, '$.id'), id) as id,
        case when op is distinct from 'delete' then try_cast(data as json) end as object
    from events
    where type <> 'runs' and not starts_with(coalesce(data, ''), '[')
    union all
    select
        file_id,
        position,
        type,
        unnest(try(data ->> '$[*].id')) as id,
        unnest(try(data -> '$[*]')) as object
    from events
    where type <> 'runs' and starts_with(data, '[')
),

-- A list replaces its whole collection.
replacements as (
    select file_id, type, max(position) as position
    from events
    where starts_with(data, '[')
    group by file_id, type
),

states as (
    select
        changes.*,
        changes.position >= coalesce(replacements.position, 0) and row_number() over (
            partition by file_id, type, id order by changes.position desc
        ) = 1 as is_last
    from changes left join replacements using (file_id, type)
),

objects as (
    from states where is_last and object is not null
),

contests as (
    select file_id, arg_max(id, position) || '/' as prefix
    from objects
    where type in ('contest', 'contests')
    group by file_id
),

judgements as (
    select file_id, object ->> 'submission_id' as submission_id, object
    from objects
    where type = 'judgements'
        and (object ->> 'judgement_type_id') is not null
        and coalesce(object ->> 'current', object ->> 'valid', 'true') <> 'false'
    qualify row_number() over (
        partition by file_id, submission_id
        order by try_cast(object ->> 'end_time' as timestamptz) desc, position desc
    ) = 1
),

names as (
    select file_id, type, id, object ->> 'name' as name, object ->> 'solved' as solved
    from objects
    where type in ('problems', 'languages', 'judgement-types')
),

submissions as (
    select
        file_id,
        position,
        id,
        object ->> 'team_id' as team_id,
        object ->> 'problem_id' as problem_id,
        object ->> 'language_id' as language_id,
        object ->> 'time' as time,
        case
            when not is_last then 'replaced by a later event'
            when object is null then 'deleted'
            when team_id is null then 'not from a team'
        end as skip
    from states
    where type = 'submissions'
)

select
    s.*,
    coalesce(contests.prefix, '') as contest,
    j.object ->> 'judgement_type_id' as judgement_type_id,
    j.object ->> 'end_time' as end_time,
    j.object ->> 'max_run_time' as max_run_time,
    kind.solved = 'true' as solved,
    problem.name as problem_name,
    coalesce(lang.name, s.language_id) as language
from submissions as s
left join contests using (file_id)
left join judgements as j on (j.file_id, j.submission_id) = (s.file_id, s.id)
left join names as kind
    on (kind.file_id, kind.type, kind.id)
    = (s.file_id, 'judgement-types', j.object ->> 'judgement_type_id')
left join names as problem
    on (problem.file_id, problem.type, problem.id) = (s.file_id, 'problems', s.problem_id)
left join names as lang
    on (lang.file_id, lang.type, lang.id) = (s.file_id, 'languages', s.language_id)
union all by name
select file_id, position, fault from events where fault is not null
