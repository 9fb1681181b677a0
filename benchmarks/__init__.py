"""Speed, memory and accuracy, measured beside peers. See docs/benchmarks.md."""
