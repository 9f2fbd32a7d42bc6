-- One line per record of a JSON document: a list, or an object that wraps one.
-- A list may hold such objects too: pages of API replies, or phpMyAdmin's export of a table.
copy (
    with documents as (
        select
            json,
            case
                when $format <> 'array' then list_filter(
                    ['result', 'submissions', 'results', 'data', 'records', 'rows', 'items'],
                    lambda key: json_type(json, key) = 'ARRAY'
                )[1]
                when not contains(json, '[') then null
                when (json ->> 'type') = 'table' and json_type(json, 'data') = 'ARRAY' then 'data'
                when json_type(json, 'result') = 'ARRAY' and (json ->> 'status') = 'OK'
                    then 'result'
            end as wrapper
        from read_json_objects(
            $document, format = $format, maximum_object_size = $largest,
            compression = 'uncompressed', hive_partitioning = false
        )
        where not regexp_matches(json, '^\{\s*"type":\s*"(header|database)",\s*"(version|name)"')
    )

    select unnest(
        if(wrapper is null, [json(json)], json_extract(json -> wrapper, '$[*]'))
    ) as record
    from documents
) to $lines (format csv, header false, quote '', escape '', compression 'none')
