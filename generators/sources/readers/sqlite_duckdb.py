"""Reads the base tables and declared keys of SQLite and DuckDB files, without writing to them."""

import re
import shutil
import sqlite3
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, closing
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

import duckdb
import polars as pl

from taskmill.corpora.temporary_folder import temporary_folder
from taskmill.engines.sql.identifiers import quote_identifier
from taskmill.generators.sources.raw_table import RawTable, UnusableSource, counted, in_batches, series_of
from taskmill.generators.sources.readers.parquet_jsonl import from_arrow
from taskmill.schemas.database import ForeignKey

# The tables in which a virtual table keeps its insides, by module. Each is named VIRTUAL_SUFFIX.
_SHADOWS = {
    "fts[34]": "content|docsize|segdir|segments|stat",
    "fts5": "config|content|data|docsize|idx",
    "rtree.*|geopoly": "node|parent|rowid",
    "spellfix1": "vocab",
    "vec0": r"auxiliary|chunks|info|rowids|(vector_chunks|metadatachunks|metadatatext)\d+",
}
_MODULE = re.compile(r"""\bUSING\s+["'`\[]?(\w+)""", re.IGNORECASE)
_COLLATION = re.compile(
    r"""\bCOLLATE\b\s*(?:"([^"]+)"|'([^']+)'|`([^`]+)`|\[([^]]+)]|([\w$]+))""", re.IGNORECASE
)
_COMPUTED_ON_READ = 2  # `hidden`, in pragma_table_xinfo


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
    # Nothing is written. With this, SQLite passes over a definition that it cannot parse, and loads the rest.
    connection.execute("PRAGMA writable_schema = ON")
    connection.execute("BEGIN")  # every scan sees one state
    query = "SELECT name, rootpage, coalesce(sql, '') FROM sqlite_master WHERE type = 'table'"
    listed = connection.execute(query).fetchall()
    compared = _stand_in_for_collations(connection, [sql for *_, sql in listed])
    virtual = {name: sql for name, page, sql in listed if not page}  # it has no page of its own
    tables = [
        _left_out(name, f"it is a virtual table of the module {_module(sql)}")
        if name in virtual
        else _sqlite_table(connection, name, compared)
        for name, _, sql in listed
        if not name.lower().startswith("sqlite_") and not any(_is_shadow(name, *v) for v in virtual.items())
    ]
    if tables and not any(table.columns for table in tables):
        raise UnusableSource(
            f"none of its tables can be read ({tables[0].name}: {tables[0].notes[0]}); "
            "copy the rows into plain tables with the program that made it"
        )
    return tables


def _stand_in_for_collations(connection: sqlite3.Connection, definitions: list[str]) -> set[str]:
    """Registers the application's own collations, without which SQLite will not open some tables.

    Reading rows compares nothing. If a stand-in is called after all, its name joins the returned set.
    """
    compared: set[str] = set()

    def compare(name: str, *_: str) -> int:
        compared.add(name)
        return 0

    for name in {"".join(found) for sql in definitions for found in _COLLATION.findall(sql)}:
        if name.lower() not in ("binary", "nocase", "rtrim"):
            connection.create_collation(name, partial(compare, name))
    return compared


def _module(definition: str) -> str:
    return found[1].lower() if (found := _MODULE.search(definition)) else "?"


def _is_shadow(name: str, virtual: str, definition: str) -> bool:
    """Whether a table holds the insides of a virtual one. One that it indexes, as `content=`, does not."""
    if re.search(rf"""(?i)\bcontent\s*=\s*["'`\[]?{re.escape(name)}\b""", definition):
        return False
    return any(
        re.fullmatch(module, _module(definition)) and re.fullmatch(f"{re.escape(virtual)}_({suffixes})", name)
        for module, suffixes in _SHADOWS.items()
    )


def _left_out(name: str, cause: str) -> RawTable:
    return RawTable(name, (), tuple, notes=[f"left out, since {cause}"])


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


def _sqlite_table(connection: sqlite3.Connection, name: str, compared: set[str]) -> RawTable:
    columns = connection.execute("SELECT name, pk, hidden FROM pragma_table_xinfo(?)", [name]).fetchall()
    if not columns:
        return _left_out(name, "its definition needs a newer SQLite, or the program that made it")
    faults = {
        column: fault
        for column, _, hidden in columns
        if hidden == _COMPUTED_ON_READ and (fault := _why_not_computed(connection, name, column, compared))
    }
    notes = [
        f"left out {counted(count, 'generated column')}, for {fault}"
        for fault, count in Counter(faults.values()).items()
    ]
    names = [column for column, *_ in columns if column not in faults]
    references = connection.execute(
        'SELECT id, "table", "from", "to" FROM pragma_foreign_key_list(?) ORDER BY id DESC, seq', [name]
    )
    foreign_keys = []
    for _, group in groupby(references, key=lambda row: row[0]):
        _, parents, sources, targets = zip(*group, strict=True)
        foreign_keys.append(ForeignKey(name, sources, parents[0], targets if all(targets) else ()))

    def scan() -> Iterator[list[pl.Series]]:
        for batch in _sqlite_batches(connection, name, names):
            yield [series_of(values) for values in zip(*batch, strict=True)]

    primary_key = tuple(column for column, place, _ in sorted(columns, key=lambda row: row[1]) if place)
    return RawTable(name, names, scan, primary_key, tuple(foreign_keys), typed=True, notes=notes)


def _why_not_computed(connection: sqlite3.Connection, table: str, column: str, compared: set[str]) -> str:
    """What keeps a generated column's values from being those that its application sees, if anything."""
    compared.clear()
    try:
        connection.execute(f"SELECT count({_quoted(table, column)}) FROM {_quoted(table)} NOT INDEXED")
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode != sqlite3.SQLITE_ERROR:
            raise
        unknown = re.search(r"(?:unknown|no such) function: (\w+)", str(error))
        return f"want of the application's function {unknown[1]}" if unknown else "an error in its expression"
    return f"want of the application's collation {min(compared)}" if compared else ""


def _decode_value(data: bytes) -> str:
    """A text value as UTF-8, or else as Windows-1252. One value is too short to detect an encoding in."""
    try:
        return data.decode()
    except UnicodeDecodeError:
        return data.decode("cp1252", "replace")


def _sqlite_batches(connection: sqlite3.Connection, name: str, columns: list[str]) -> Iterator[list[Any]]:
    """A table's rows. SQLite's much faster decoding serves until a text turns out not to be UTF-8."""
    query = f"SELECT {', '.join(map(_quoted, columns))} FROM {_quoted(name)} NOT INDEXED LIMIT -1 OFFSET ?"
    width, done = len(columns), 0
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
