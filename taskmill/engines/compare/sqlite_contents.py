"""Reads what a SQLite file holds, so that two can be compared."""

import sqlite3
from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from taskmill.engines.compare.file_contents import MAX_UNPACKED
from taskmill.engines.sql.identifiers import quote_identifier

_MAGIC = b"SQLite format 3\0"
_CONTENTS = "select type, tbl_name, rootpage from sqlite_master where name not like 'sqlite_%'"
_KEYS = 'select ?1, lower("from"), "table" from pragma_foreign_key_list(?1)'
_MAX_STEPS, _MAX_DEPTH = 50_000_000, 3


Link = tuple[str, str, str]  # a table, its column, and the table whose ids that holds. Empty: it is the id


class Table(NamedTuple):
    columns: list[str]
    rows: Counter[Any]


@dataclass(frozen=True)
class Database:
    tables: dict[str, Table]
    objects: Counter[tuple[str, str]]  # how many tables, indexes, views and triggers each table's name has
    foreign_keys: Sequence[Link] = field(default=(), compare=False)


def read_database(data: bytes) -> Database | None:
    """None if the bytes are no sound database. No view or trigger is run."""
    if not data.startswith(_MAGIC):
        return None
    try:
        with closing(sqlite3.connect(":memory:")) as database:
            database.deserialize(data[:18] + b"\1\1" + data[20:])  # a file in WAL mode would not open
            database.set_progress_handler(lambda: 1, _MAX_STEPS)
            database.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, MAX_UNPACKED)
            database.execute("pragma trusted_schema = off")
            listed = database.execute(_CONTENTS).fetchall()
            names = [name for kind, name, stored in listed if kind == "table" and stored]
            objects = Counter((kind, name) for kind, name, _ in listed)
            keys = [key for name in names for key in database.execute(_KEYS, [name])]
            return Database({name: _table(database, name) for name in names}, objects, keys)
    except (sqlite3.Error, MemoryError, UnicodeError):
        return None


def without_ids(database: Database, links: Sequence[Link]) -> Database:
    """The database with each id left out, and each reference to one replaced by the row that has it."""
    tables, targets = database.tables, {(table, column): target for table, column, target in links}
    by_id = {
        name: {row[tables[name].columns.index(column)]: row for row in tables[name].rows}
        for name, column, target in links
        if not target and name in tables and column in tables[name].columns
    }

    def resolved(name: str, row: Sequence[Any], depth: int) -> tuple[Any, ...]:
        cells = []
        for column, value in zip(tables[name].columns, row, strict=True):
            if (target := targets.get((name, column))) is None or value is None:
                cells.append(value)
            elif target and depth:
                other = by_id.get(target, {}).get(value)
                cells.append(resolved(target, other, depth - 1) if other else ())
        return tuple(cells)

    plain = {
        name: table._replace(rows=Counter(resolved(name, row, _MAX_DEPTH) for row in table.rows.elements()))
        for name, table in tables.items()
    }
    return replace(database, tables=plain)


def _table(database: sqlite3.Connection, name: str) -> Table:
    rows = database.execute(f"select * from {quote_identifier(name)}")
    return Table([column[0].casefold() for column in rows.description], Counter(rows))
