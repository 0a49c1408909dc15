"""Runs agents' SQL in worker processes, on a locked DuckDB or SQLite."""
