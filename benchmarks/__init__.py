"""Measurements behind docs/benchmarks.md. They are never tests, as timings vary."""
