"""The run folder's format: write, read and diff."""
