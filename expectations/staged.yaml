# What every staged dump must satisfy before it may touch the warehouse.
# A description is the check's name in messages and reports.
name: staged
expectations:
  - type: expect_table_columns_to_match_set
    description: The columns are those of the submission table
    kwargs:
      column_set:
        - submission_id
        - learner_id
        - exercise_id
        - submitted_at
        - sequence
        - verdict
        - raw_verdict
        - language
        - cpu_time_ms
        - memory_kb
        - code_hash
        - judged_at

  - type: unexpected_rows_expectation
    description: Every row has a submission, a learner and an exercise id
    kwargs:
      unexpected_rows_query: >-
        select submission_id, learner_id, exercise_id from {batch}
        where coalesce(submission_id, '') = ''
        or coalesce(learner_id, '') = ''
        or coalesce(exercise_id, '') = ''

  - type: unexpected_rows_expectation
    description: Submission ids are unique
    # Hashes narrow the search first: grouping millions of texts takes far more memory.
    kwargs:
      unexpected_rows_query: >-
        select submission_id, count(*) as copies from {batch}
        where hash(submission_id) in (
          select hash(submission_id) from {batch} group by all having count(*) > 1
        )
        group by submission_id having count(*) > 1

  - type: unexpected_rows_expectation
    description: Every row has a time or a sequence number
    kwargs:
      unexpected_rows_query: >-
        select submission_id, learner_id, exercise_id from {batch}
        where submitted_at is null and sequence is null

  - type: expect_column_values_to_not_be_null
    description: Every row has a verdict
    kwargs: {column: verdict}

  - type: expect_column_values_to_be_in_set
    description: Verdicts are in the common vocabulary
    kwargs:
      column: verdict
      value_set: {$PARAMETER: verdicts}

  - type: expect_column_values_to_be_between
    description: CPU times are not negative
    kwargs: {column: cpu_time_ms, min_value: 0}

  - type: expect_column_values_to_be_between
    description: Memory is not negative
    kwargs: {column: memory_kb, min_value: 0}
