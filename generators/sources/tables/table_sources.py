"""Finds and reads the two kinds of source that hold tables: `databases` and `tables`."""

from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path

import polars as pl

from taskmill.generators.sources.expand_paths import sha256_of
from taskmill.generators.sources.raw_table import UnusableSource
from taskmill.generators.sources.readers.decode_text import SourceFile, with_encodings
from taskmill.generators.sources.readers.detect_format import DATABASES, TABLES, SourceFormat, detect_format
from taskmill.generators.sources.readers.open_tables import GONE, open_tables
from taskmill.generators.sources.readers.sqlite_duckdb import journal_files
from taskmill.generators.sources.tables.build_database import IsChosen, build_database, column_values
from taskmill.generators.sources.tables.recipe_settings import RecipeSettings
from taskmill.generators.sources.unread_source import PendingSource, named_files
from taskmill.schemas.database import ColumnPath
from taskmill.schemas.name_patterns import NamePatterns
from taskmill.schemas.recipe import DatabaseFile, Server, SourceEntry, TableFile, TableFolder, TextSourceEntry
from taskmill.schemas.source import Source

_FORMATS = {"database": DATABASES, "table": TABLES}
_NOUNS = {"database": "SQLite or DuckDB file", "table": "CSV, TSV, Parquet, XLSX or JSON Lines file"}


def is_source(kind: str, path: Path, *, named: bool = False) -> bool:
    """Whether a file is a source of this kind. One that the user `named` may have any suffix."""
    return detect_format(path, named=named) in _FORMATS[kind]


def find(
    kind: str, entry: DatabaseFile | TableFile | TableFolder | Server, base: Path
) -> Iterator[PendingSource]:
    """A source for each file of the entry, or one for a whole folder of tables or a server."""
    if isinstance(entry, Server):
        from taskmill.generators.sources.servers.read_server import (
            find_server,  # SQLAlchemy is slow to import
        )

        yield find_server(entry, base)
    elif isinstance(entry, TableFolder):
        settings = RecipeSettings(entry.name, entry)
        members = named_files(
            SourceEntry(path=entry.tables), base, partial(is_source, "table"), _NOUNS["table"]
        )
        paths = [path for _, path in members]
        yield PendingSource(
            entry.name,
            base / entry.tables,
            partial(_read_folder, entry, base, paths, settings),
            files=paths,
            column_values=partial(_column_values, "table", paths, entry.encoding),
            check=settings.require_all_matched,
        )
    else:
        encoding = entry.encoding if isinstance(entry, TextSourceEntry) else None
        settings = RecipeSettings(entry.name or entry.path, entry)
        for name, path in named_files(entry, base, partial(is_source, kind), _NOUNS[kind]):
            read = partial(_read_file, kind, name, path, encoding, entry.licence, settings)
            yield PendingSource(
                name,
                path,
                read,
                files=[path],
                column_values=partial(_column_values, kind, [path], encoding),
                check=settings.require_all_matched,
            )


def _read_file(
    kind: str,
    name: str,
    path: Path,
    encoding: str | None,
    licence: str | None,
    settings: RecipeSettings,
    excluded: NamePatterns,
) -> Source:
    file = SourceFile(path, encoding)
    with ExitStack() as stack:
        tables = open_tables(file, _format(kind, file.path), stack)
        built = build_database(name, tables, partial(excluded.match_column, name), settings)
    sha256 = sha256_of([file.path, *journal_files(file.path)])
    source = Source(
        name,
        kind,
        file.path.name,
        settings.checksum(sha256),
        built.database,
        licence,
        built.decisions,
        warnings=built.warnings,
    )
    return with_encodings(source, [file])


def _read_folder(
    entry: TableFolder, base: Path, paths: Sequence[Path], settings: RecipeSettings, excluded: NamePatterns
) -> Source:
    """One database from all the files. A broken file is left out, with a decision that says why."""
    tables, readable, faults = [], [], []
    with ExitStack() as stack:
        for file in (SourceFile(path, entry.encoding) for path in paths):
            try:
                found = open_tables(file, _format("table", file.path), stack)
                for table in found:
                    deque(table.scan(), maxlen=0)  # some faults show only at the last row
            except UnusableSource as fault:
                faults.append(f"Left out {file.path.name}: {fault}.")
            else:
                tables += found
                readable.append(file)
        if not tables and faults:
            raise UnusableSource(f"none of its files can be read. {faults[0]}".removesuffix("."))
        built = build_database(entry.name, tables, partial(excluded.match_column, entry.name), settings)
    folder, sha256 = (base / entry.tables).resolve().name, sha256_of([file.path for file in readable])
    source = Source(
        entry.name,
        "database",
        folder,
        settings.checksum(sha256),
        built.database,
        entry.licence,
        (*faults, *built.decisions),
        warnings=built.warnings,
    )
    return with_encodings(source, readable)


def _column_values(
    kind: str, paths: Sequence[Path], encoding: str | None, is_chosen: IsChosen
) -> Iterator[tuple[list[ColumnPath], pl.Series]]:
    for path in paths:
        with ExitStack() as stack, suppress(UnusableSource):  # reading the source has left such a file out
            yield from column_values(
                open_tables(SourceFile(path, encoding), _format(kind, path), stack), is_chosen
            )


def _format(kind: str, file: Path) -> SourceFormat:
    format = detect_format(file, named=True)
    if format is None:
        if not file.exists():
            raise UnusableSource(GONE)
        raise UnusableSource(
            f"it is {'no ' + _NOUNS[kind] if file.stat().st_size else 'empty'}; export it again"
        )
    if format not in _FORMATS[kind]:
        key = "tables" if format in TABLES else "databases"
        raise UnusableSource(f"it is in {format} format; list it under `{key}`")
    return format
