-- One row per program that this load brought first.
copy (
    select code_hash, language, code
    from staged_programs
    semi join (
        select code_hash from programs where load_id = $load_id
    ) using (code_hash)
) to $path (format parquet, compression zstd, compression_level 1, row_group_size 16384)
