-- One line per record of a JSON document: a list, or an object that wraps one.
copy (
    with documents as (
        select
            json,
            list_filter(
                ['result', 'submissions', 'results', 'data', 'records', 'rows', 'items'],
                lambda key: $format <> 'array' and json_type(json, key) = 'ARRAY'
            )[1] as wrapper
        from read_json_objects(
            $document, format = $format, maximum_object_size = $largest,
            compression = 'uncompressed', hive_partitioning = false
        )
    )

    select unnest(
        if(wrapper is null, [json(json)], json_extract(json -> wrapper, '$[*]'))
    ) as record
    from documents
) to $lines (format csv, header false, quote '', escape '', compression 'none')
