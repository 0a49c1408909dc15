"""Reads the base tables and declared keys of SQLite and DuckDB files, without writing to them."""

import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing
from itertools import groupby
from pathlib import Path
from typing import Any

import duckdb
import polars as pl

from taskmill.corpora.temporary_folder import temporary_folder
from taskmill.engines.sql.identifiers import quote_identifier
from taskmill.generators.common.column_names import word_set
from taskmill.generators.sources.raw_table import RawTable, in_batches, series_of
from taskmill.generators.sources.readers.parquet_jsonl import from_arrow
from taskmill.schemas.database import ForeignKey

# The tables in which full-text and R-tree indexes keep their insides.
_SHADOWS = word_set("config content data docsize idx node parent rowid segdir segments stat")


def journal_files(path: Path) -> list[Path]:
    """The files beside a database that hold changes which are not yet in it."""
    real = path.resolve()
    logs = (real.with_name(real.name + suffix) for suffix in ("-wal", "-journal", ".wal"))
    return [log for log in logs if log.is_file() and log.stat().st_size]


def _quoted(*names: str) -> str:
    return ".".join(map(quote_identifier, names))


def read_sqlite(path: Path, stack: ExitStack) -> list[RawTable]:
    """The base tables, which can be scanned until the stack closes."""
    connection = stack.enter_context(closing(sqlite3.connect(_sqlite_uri(path, stack), uri=True)))
    connection.text_factory = _decode_value
    connection.execute("BEGIN")  # every scan sees one state
    listed = connection.execute("SELECT name, rootpage FROM sqlite_master WHERE type = 'table'").fetchall()
    # A virtual table has no page of its own.
    shadows = {f"{name}_{suffix}" for name, page in listed if not page for suffix in _SHADOWS}
    names = [name for name, page in listed if page and name not in shadows]
    return [_sqlite_table(connection, name) for name in names if not name.lower().startswith("sqlite_")]


def _sqlite_uri(path: Path, stack: ExitStack) -> str:
    """A URI that opens the database without a write. One with a journal is copied, since reading writes."""
    if logs := journal_files(path):
        folder = stack.enter_context(temporary_folder())
        for file in (path.resolve(), *logs):
            shutil.copyfile(file, folder / file.name)
        return (folder / path.resolve().name).as_uri()
    with path.open("rb") as stream:
        header = stream.read(19)
    # SQLite reads a last page that was cut short as if it ended in zeros. A size of 1 stands for 65,536.
    page_size = int.from_bytes(header[16:18])
    if path.stat().st_size % (page_size if page_size > 1 else 65_536):
        raise sqlite3.DatabaseError("the file ends within a page")
    in_wal_mode = header[18:] == b"\x02"
    return path.resolve().as_uri() + ("?immutable=1" if in_wal_mode else "?mode=ro")


def _sqlite_table(connection: sqlite3.Connection, name: str) -> RawTable:
    columns = connection.execute("SELECT name, pk FROM pragma_table_xinfo(?)", [name]).fetchall()
    references = connection.execute(
        'SELECT id, "table", "from", "to" FROM pragma_foreign_key_list(?) ORDER BY id DESC, seq', [name]
    )
    foreign_keys = []
    for _, group in groupby(references, key=lambda row: row[0]):
        _, parents, sources, targets = zip(*group, strict=True)
        foreign_keys.append(ForeignKey(name, sources, parents[0], targets if all(targets) else ()))

    def scan() -> Iterator[list[pl.Series]]:
        for batch in _sqlite_batches(connection, name, len(columns)):
            yield [series_of(values) for values in zip(*batch, strict=True)]

    primary_key = tuple(column for column, place in sorted(columns, key=lambda row: row[1]) if place)
    names = [column for column, _ in columns]
    return RawTable(name, names, scan, primary_key, tuple(foreign_keys), typed=True)


def _decode_value(data: bytes) -> str:
    """A text value as UTF-8, or else as Windows-1252. One value is too short to detect an encoding in."""
    try:
        return data.decode()
    except UnicodeDecodeError:
        return data.decode("cp1252", "replace")


def _sqlite_batches(connection: sqlite3.Connection, name: str, width: int) -> Iterator[list[Any]]:
    """A table's rows. SQLite's much faster decoding serves until a text turns out not to be UTF-8."""
    query, done = f"SELECT * FROM {_quoted(name)} NOT INDEXED LIMIT -1 OFFSET ?", 0
    connection.text_factory = str
    try:
        for batch in in_batches(connection.execute(query, [done]), width):
            done += len(batch)
            yield batch
    except sqlite3.OperationalError:  # any other fault comes up again
        connection.text_factory = _decode_value
        yield from in_batches(connection.execute(query, [done]), width)


def read_duckdb(path: Path, stack: ExitStack) -> list[RawTable]:
    """The base tables of every schema, which can be scanned until the stack closes."""
    config: dict[str, Any] = {
        "autoinstall_known_extensions": False,
        "autoload_known_extensions": False,
        "threads": 1,
        "memory_limit": "512MB",
    }
    connection = stack.enter_context(duckdb.connect(path.resolve(), read_only=True, config=config))
    connection.execute("SET temp_directory = ''; SET enable_external_access = false")
    query = "SELECT database_name, schema_name, table_name FROM duckdb_tables() ORDER BY ALL"
    listed = connection.execute(query).fetchall()
    qualify = len({name.casefold() for *_, name in listed}) < len(listed)
    return [_duckdb_table(connection, *table, qualify=qualify) for table in listed]


def _duckdb_table(
    connection: duckdb.DuckDBPyConnection, database: str, schema: str, name: str, *, qualify: bool
) -> RawTable:
    prefix = f"{schema}_" if qualify and schema != "main" else ""
    query = f"SELECT * FROM {_quoted(database, schema, name)}"
    constraints = connection.execute(
        "SELECT constraint_type, constraint_column_names, referenced_table, referenced_column_names "
        "FROM duckdb_constraints() WHERE schema_name = ? AND table_name = ? ORDER BY constraint_index",
        [schema, name],
    ).fetchall()
    return RawTable(
        prefix + name,
        connection.sql(query).columns,
        lambda: map(from_arrow, connection.sql(query).to_arrow_reader(20_000)),
        next((tuple(columns) for kind, columns, *_ in constraints if kind == "PRIMARY KEY"), ()),
        tuple(
            ForeignKey(prefix + name, tuple(columns), prefix + parent, tuple(targets))
            for kind, columns, parent, targets in constraints
            if kind == "FOREIGN KEY"
        ),
        typed=True,
    )
