"""From a table of submissions to a fitted, measured model."""
