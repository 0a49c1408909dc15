"""Runs agents' SQL in locked DuckDB worker processes."""
