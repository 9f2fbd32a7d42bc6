"""Speed, memory and quality measurements. Run them all with `python -m benchmarks`."""
