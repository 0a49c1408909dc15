"""Reads users' databases and tables, and makes the built-in worlds."""
