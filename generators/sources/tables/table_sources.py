"""The two kinds of source that hold tables: `databases` and `tables`."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from taskmill.generators.sources.exclusions import Patterns
from taskmill.generators.sources.expand_paths import sha256_of
from taskmill.generators.sources.pending_source import Found, named_files
from taskmill.generators.sources.raw_table import RawTable, Unusable
from taskmill.generators.sources.readers.detect_format import (
    DATABASES,
    TABLES,
    Format,
    any_format,
    meant_format,
)
from taskmill.generators.sources.readers.open_tables import open_tables
from taskmill.generators.sources.readers.sqlite_duckdb import logs_of
from taskmill.generators.sources.tables.build_database import assemble
from taskmill.schemas.recipe import SourceEntry, TableFolder
from taskmill.schemas.source import Source

_FORMATS = {"database": DATABASES, "table": TABLES}
_NOUNS = {"database": "SQLite or DuckDB file", "table": "CSV, TSV, Parquet, XLSX or JSON Lines file"}


def holds(kind: str, path: Path, *, named: bool = False) -> bool:
    """Whether a file is a source of this kind. One that the user named needs no telling suffix."""
    return (any_format if named else meant_format)(path) in _FORMATS[kind]


def find(kind: str, entry: SourceEntry | TableFolder, base: Path) -> Iterator[Found]:
    if isinstance(entry, TableFolder):
        members = named_files(SourceEntry(path=entry.tables), base, partial(holds, "table"), _NOUNS["table"])
        files = [file for _, file in members]
        yield Found(entry.name, base / entry.tables, partial(_read_folder, entry, base, files))
    else:
        for name, file in named_files(entry, base, partial(holds, kind), _NOUNS[kind]):
            yield Found(name, file, partial(_read_file, kind, name, file, entry.licence))


def _read_file(kind: str, name: str, file: Path, licence: str | None, excluded: Patterns) -> Source:
    with ExitStack() as stack:
        database, notes = assemble(
            open_tables(file, _format(kind, file), stack), partial(excluded.match, name)
        )
    return Source(name, kind, file.name, sha256_of([file, *logs_of(file)]), database, licence, tuple(notes))


def _read_folder(entry: TableFolder, base: Path, files: Sequence[Path], excluded: Patterns) -> Source:
    """One broken file costs the database that table, and no more."""
    faults: dict[Path, str] = {}

    def tolerant(file: Path, stack: ExitStack) -> list[RawTable]:
        try:
            tables = open_tables(file, _format("table", file), stack)
            for table in tables:
                for _ in table.scan():  # some faults show only at the last row
                    pass
        except Unusable as fault:
            faults[file] = f"Left out {file.name}: {fault}."
            return []
        return tables

    with ExitStack() as stack:
        tables = [table for file in files for table in tolerant(file, stack)]
        if not tables and faults:
            raise Unusable(f"none of its files can be read. {next(iter(faults.values()))}".removesuffix("."))
        database, notes = assemble(tables, partial(excluded.match, entry.name))
    sha256 = sha256_of([file for file in files if file not in faults])
    folder = (base / entry.tables).resolve().name
    return Source(entry.name, "database", folder, sha256, database, entry.licence, (*faults.values(), *notes))


def _format(kind: str, file: Path) -> Format:
    format = any_format(file)
    if format is None:
        raise Unusable(f"it is {'no ' + _NOUNS[kind] if file.stat().st_size else 'empty'}; export it again")
    if format not in _FORMATS[kind]:
        raise Unusable(
            f"it is in {format} format; list it under `{'tables' if format in TABLES else 'databases'}`"
        )
    return format
