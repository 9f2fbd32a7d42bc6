-- Replaces each row's verdict word by its verdict, or by null if it is unknown.
-- Altering the type rewrites this one column, which is much cheaper than an update.
alter table staged alter verdict type varchar using
    list_extract(
        getvariable('verdicts')::varchar[],
        list_position(getvariable('words')::varchar[], verdict)
    )
