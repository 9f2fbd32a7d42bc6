-- Format 1 of the warehouse.

-- One row: the number of the last migration applied.
create table warehouse_format (format integer not null);
insert into warehouse_format values (0);

-- The ledger: one row per committed load.
create table loads (
    load_id integer primary key,
    loaded_at timestamptz not null,
    source varchar not null,
    digest varchar not null,  -- of the dump's content
    reading varchar not null,  -- a digest of the read settings
    inserted bigint not null,
    record json not null  -- the whole load: dump, cursor, counts and checks
);

-- One row per submission_id. The merge keeps it unique: an index would have
-- to fit in memory.
create table submissions (
    submission_id varchar not null,
    learner_id varchar not null,
    exercise_id varchar not null,
    submitted_at timestamptz,
    sequence bigint,
    verdict varchar not null,
    raw_verdict varchar,
    language varchar,
    cpu_time_ms double,
    memory_kb double,
    code_hash ubigint,
    verdict_as_of timestamptz not null,  -- -infinity in a log without times
    load_id integer not null  -- the load that first brought the row
);

-- One row per replaced verdict.
create table rejudges (
    load_id integer not null,
    submission_id varchar not null,
    old_verdict varchar not null,
    old_raw_verdict varchar,
    old_as_of timestamptz not null,
    new_verdict varchar not null,
    new_raw_verdict varchar,
    new_as_of timestamptz not null
);

-- One row per row that a load could not use.
create table quarantine (
    load_id integer not null,
    file varchar,
    position varchar,
    reason varchar not null,
    raw varchar
);

-- One row per exercise that a dump described.
create table exercises (
    exercise_id varchar not null,
    title varchar,
    tags varchar [],
    difficulty varchar
);

-- One row per stored program. Its text is in the Parquet file of that load.
create table programs (code_hash ubigint not null, load_id integer not null);
