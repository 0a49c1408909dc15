"""Loads packed tables into SQLite, as people keep them there: dates as ISO text, booleans as 1 and 0."""

import json
import sqlite3

from taskmill.engines.sql.identifiers import quote_identifier
from taskmill.engines.sql.typed_names import sql_name

# A column declared DATE would turn the '2020' of `day >= '2020'` into a number, which every text exceeds.
_DECLARED = {"integer": "INTEGER", "boolean": "INTEGER", "real": "REAL"}


def load_tables(connection: sqlite3.Connection, data: bytes) -> frozenset[str]:
    """Creates the tables that `pack_tables` stored, and returns the names of all their columns."""
    tables = json.loads(data)
    connection.execute("PRAGMA writable_schema = ON")  # which allows a name such as sqlite_sequence
    for table in tables:
        name, columns = table["name"], table["columns"]
        declared = ", ".join(f"{sql_name(c['name'])} {_DECLARED.get(c['type'], 'TEXT')}" for c in columns)
        connection.execute(f"CREATE TABLE {sql_name(name)} ({declared})")
        cells = [map(_time_text, c["values"]) if c["type"] == "timestamp" else c["values"] for c in columns]
        insert = f"INSERT INTO {quote_identifier(name)} VALUES ({', '.join('?' * len(columns))})"
        connection.executemany(insert, zip(*cells, strict=True))
    connection.commit()
    connection.execute("PRAGMA writable_schema = OFF")
    return frozenset(column["name"] for table in tables for column in table["columns"])


def _time_text(packed: str | None) -> str | None:
    return packed and packed.removesuffix(".000000")
