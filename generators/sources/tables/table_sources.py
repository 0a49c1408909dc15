"""Finds and reads the two kinds of source that hold tables: `databases` and `tables`."""

from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path

import polars as pl

from taskmill.generators.sources.expand_paths import local_spelling, sha256_of
from taskmill.generators.sources.raw_table import RawTable, UnusableSource
from taskmill.generators.sources.readers.decode_text import SourceFile, with_encodings
from taskmill.generators.sources.readers.detect_format import (
    DATABASES,
    TABLES,
    SourceFormat,
    detect_format,
    why_dump_is_unusable,
)
from taskmill.generators.sources.readers.join_parts import join_parts
from taskmill.generators.sources.readers.open_tables import GONE, open_tables
from taskmill.generators.sources.readers.sqlite_duckdb import journal_files
from taskmill.generators.sources.readers.table_folders import Listing, TableFiles, group_parts, listing_of
from taskmill.generators.sources.tables.build_database import IsChosen, build_database, column_values
from taskmill.generators.sources.tables.recipe_settings import RecipeSettings
from taskmill.generators.sources.unread_source import PendingSource, named_files, require_one_if_named
from taskmill.schemas.database import ColumnPath
from taskmill.schemas.hashing import digest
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
        _listed("table", entry.tables, base)  # a wrong path is an error before any reading
        listing = Listing(partial(_listed, "table", entry.tables, base))
        yield PendingSource(
            entry.name,
            base / entry.tables,
            partial(_read_folder, entry, base, listing, settings),
            files=listing,
            column_values=partial(_column_values, "table", listing, entry.encoding),
            check=settings.require_all_matched,
        )
    else:
        encoding = entry.encoding if isinstance(entry, TextSourceEntry) else None
        settings = RecipeSettings(entry.name or entry.path, entry)
        find_all = partial(_listed, kind, entry.path, base)
        require_one_if_named(entry, len(found := find_all()))
        for table in found:
            name, listing = entry.name or table.name, listing_of(table, find_all)
            yield PendingSource(
                name,
                table.path,
                partial(_read_one, kind, name, listing, encoding, entry.licence, settings),
                part=digest(table.relative_parts)
                if table.parts
                else "",  # entries may choose other partitions
                files=listing,
                column_values=partial(_column_values, kind, listing, encoding),
                check=settings.require_all_matched,
            )


def _listed(kind: str, written: str, base: Path) -> list[TableFiles]:
    """What a path stands for now. A file that it names outright stands alone, wherever it lies."""
    files = named_files(SourceEntry(path=written), base, partial(is_source, kind), _NOUNS[kind])
    if kind == "table" and not (base / local_spelling(written, base)).is_file():
        return group_parts([path for _, path in files])
    return [TableFiles(name, path) for name, path in files]


def _read_one(
    kind: str,
    name: str,
    listing: Listing,
    encoding: str | None,
    licence: str | None,
    settings: RecipeSettings,
    excluded: NamePatterns,
) -> Source:
    if not (found := listing.tables()):
        raise UnusableSource(GONE)
    with ExitStack() as stack:
        tables, files = _open(kind, found[0], encoding, stack)
        built = build_database(name, tables, partial(excluded.match_column, name), settings)
    source = Source(
        name,
        kind,
        (found[0].path.resolve() if found[0].parts else found[0].path).name,
        settings.checksum(_checksum(found)),
        built.database,
        licence,
        built.decisions,
        warnings=built.warnings,
    )
    return with_encodings(source, files)


def _read_folder(
    entry: TableFolder, base: Path, listing: Listing, settings: RecipeSettings, excluded: NamePatterns
) -> Source:
    """One database from all the tables. A broken one is left out, with a decision that says why."""
    tables, readable, files, faults = [], [], [], []
    with ExitStack() as stack:
        for member in listing.tables():
            try:
                found, opened = _open("table", member, entry.encoding, stack)
                for table in found:
                    deque(table.scan(), maxlen=0)  # some faults show only at the last row
            except UnusableSource as fault:
                faults.append(f"Left out {member.name if member.parts else member.path.name}: {fault}.")
            else:
                tables += found
                files += opened
                readable.append(member)
        if not tables:
            raise UnusableSource(
                f"none of its files can be read. {faults[0]}".removesuffix(".") if faults else GONE
            )
        built = build_database(entry.name, tables, partial(excluded.match_column, entry.name), settings)
    folder, sha256 = (base / entry.tables).resolve().name, _checksum(readable)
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
    return with_encodings(source, files)


def _open(
    kind: str, table: TableFiles, encoding: str | None, stack: ExitStack
) -> tuple[list[RawTable], list[SourceFile]]:
    """The tables of a file, or the one of a folder of parts, and the files that they are read from."""
    files = {path: SourceFile(path, encoding) for path in table.files}

    def tables_in(path: Path) -> list[RawTable]:
        return open_tables(files[path], _format(kind, path), stack)

    tables = [join_parts(table, lambda path: tables_in(path)[0])] if table.parts else tables_in(table.path)
    return tables, list(files.values())


def _checksum(tables: Sequence[TableFiles]) -> str:
    """Of the files' bytes, and of the partitions' names, which are data too."""
    of_bytes = sha256_of([each for t in tables for file in t.files for each in (file, *journal_files(file))])
    partitions = [part.rpartition("/")[0] for table in tables for part in table.relative_parts]
    return digest(of_bytes, partitions) if partitions else of_bytes


def _column_values(
    kind: str, listing: Listing, encoding: str | None, is_chosen: IsChosen
) -> Iterator[tuple[list[ColumnPath], pl.Series]]:
    for table in listing.tables():
        with ExitStack() as stack, suppress(UnusableSource):  # reading the source has left such a file out
            yield from column_values(_open(kind, table, encoding, stack)[0], is_chosen)


def _format(kind: str, file: Path) -> SourceFormat:
    format = detect_format(file, named=True)
    if format is None:
        if not file.exists():
            raise UnusableSource(GONE)
        raise UnusableSource(
            why_dump_is_unusable(file)
            or f"it is {'no ' + _NOUNS[kind] if file.stat().st_size else 'empty'}; export it again"
        )
    if format not in _FORMATS[kind]:
        key = "tables" if format in TABLES else "databases"
        raise UnusableSource(f"it is in {format} format; list it under `{key}`")
    return format
