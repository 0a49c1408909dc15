"""Turns raw tables into a database, with a type and a role for each column, and keys."""
