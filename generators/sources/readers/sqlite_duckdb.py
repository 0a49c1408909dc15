"""SQLite and DuckDB files: base tables and their declared keys, read without a write of any kind."""

import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from itertools import groupby
from pathlib import Path
from typing import Any

import duckdb
import polars as pl

from taskmill.generators.common.column_names import vocabulary
from taskmill.generators.sources.raw_table import RawTable, in_batches, series_of
from taskmill.generators.sources.readers.parquet_jsonl import from_arrow
from taskmill.schemas.database import ForeignKey


def logs_of(path: Path) -> list[Path]:
    """The files beside a database that hold changes which are not yet in it."""
    real = path.resolve()
    logs = (real.with_name(real.name + suffix) for suffix in ("-wal", "-journal", ".wal"))
    return [log for log in logs if log.is_file() and log.stat().st_size]


def _quoted(*names: str) -> str:
    return ".".join('"' + name.replace('"', '""') + '"' for name in names)


@contextmanager
def open_sqlite(path: Path) -> Iterator[list[RawTable]]:
    with ExitStack() as stack:
        connection = stack.enter_context(closing(sqlite3.connect(_sqlite_uri(path, stack), uri=True)))
        connection.text_factory = _decode_value
        connection.execute("BEGIN")  # every scan sees one state
        listed = connection.execute(
            "SELECT name, rootpage FROM sqlite_master WHERE type = 'table'"
        ).fetchall()
        virtual = [name for name, page in listed if not page]
        shadows = {f"{name}_{suffix}" for name in virtual for suffix in _SHADOWS}
        yield [
            _sqlite_table(connection, name)
            for name, page in listed
            if page and name not in shadows and not name.lower().startswith("sqlite_")
        ]


# The tables in which full-text and R-tree indexes keep their insides.
_SHADOWS = vocabulary("config content data docsize idx node parent rowid segdir segments stat")


def _sqlite_uri(path: Path, stack: ExitStack) -> str:
    """Even a read-only connection writes beside a database that has a log, so such a one is copied."""
    if logs := logs_of(path):
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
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
    return RawTable(
        name, [column for column, _ in columns], scan, primary_key, tuple(foreign_keys), typed=True
    )


def _decode_value(data: bytes) -> str:
    """SQLite stores whatever bytes a program gave it, and one value is too short to detect an encoding in."""
    try:
        return data.decode()
    except UnicodeDecodeError:
        return data.decode("cp1252", "replace")


def _sqlite_batches(connection: sqlite3.Connection, name: str, width: int) -> Iterator[list[Any]]:
    """SQLite's own decoding is much the faster, so it serves until a text turns out not to be UTF-8."""
    query, done = f"SELECT * FROM {_quoted(name)} NOT INDEXED LIMIT -1 OFFSET ?", 0
    connection.text_factory = str
    try:
        for batch in in_batches(connection.execute(query, [done]), width):
            done += len(batch)
            yield batch
    except sqlite3.OperationalError:  # any other fault comes up again
        connection.text_factory = _decode_value
        yield from in_batches(connection.execute(query, [done]), width)


@contextmanager
def open_duckdb(path: Path) -> Iterator[list[RawTable]]:
    config: dict[str, str | bool | int | float | list[str]] = {
        "autoinstall_known_extensions": False,
        "autoload_known_extensions": False,
        "threads": 1,
        "memory_limit": "512MB",
    }
    with duckdb.connect(path.resolve(), read_only=True, config=config) as connection:
        connection.execute("SET temp_directory = ''; SET enable_external_access = false")
        listed = connection.execute(
            "SELECT database_name, schema_name, table_name FROM duckdb_tables() ORDER BY ALL"
        ).fetchall()
        qualify = len({name.casefold() for *_, name in listed}) < len(listed)
        yield [_duckdb_table(connection, *table, qualify=qualify) for table in listed]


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
