"""Metrics, intervals, comparisons and decision rules, all computed from predictions."""
