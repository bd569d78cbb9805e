"""Speed and memory. Run each with `uv run python -m benchmarks.NAME`."""
