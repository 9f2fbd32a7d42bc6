"""PERS+: the paper's states, joined with what the judge's log says of each likely exercise."""
