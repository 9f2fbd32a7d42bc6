-- One row: the counts of all submissions.
select * from count_submissions($relation)
