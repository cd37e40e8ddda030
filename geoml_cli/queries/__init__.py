"""Questions to a stored model: predict, chart, solve, explain, verify and export."""
