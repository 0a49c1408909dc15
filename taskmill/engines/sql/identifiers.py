"""Quotes SQL identifiers. It imports nothing, so that graders without DuckDB or sqlglot can use it."""


def quote_identifier(name: str) -> str:
    """A table's or column's name as DuckDB and SQLite read it: `order id` -> `"order id"`."""
    return '"' + name.replace('"', '""') + '"'
