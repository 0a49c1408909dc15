"""Opens a file's tables with the reader for its format, and turns any error into `UnusableSource`."""

import csv
import sqlite3
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from xml.etree import ElementTree

import duckdb
import fastexcel
import polars as pl
import pyarrow as pa

from taskmill.generators.sources.raw_table import RawTable, UnusableSource, require_width
from taskmill.generators.sources.readers.csv_tsv import read_delimited
from taskmill.generators.sources.readers.decode_text import SourceFile
from taskmill.generators.sources.readers.detect_format import SourceFormat
from taskmill.generators.sources.readers.excel import read_workbook
from taskmill.generators.sources.readers.parquet_jsonl import read_json_lines, read_parquet
from taskmill.generators.sources.readers.saved_frames import with_index_roles
from taskmill.generators.sources.readers.sqlite_duckdb import read_duckdb, read_sqlite

GONE = "it has been removed, or is a link to a file that does not exist; restore it, or mend the link"

_DATABASE_READERS = {SourceFormat.SQLITE: read_sqlite, SourceFormat.DUCKDB: read_duckdb}
_TABLE_READERS = {
    SourceFormat.PARQUET: read_parquet,
    SourceFormat.WORKBOOK: read_workbook,
    SourceFormat.JSON_LINES: read_json_lines,
    SourceFormat.DELIMITED: read_delimited,
}
_LIBRARY_ERRORS = (
    OSError,
    EOFError,
    UnicodeError,
    csv.Error,
    zlib.error,
    zipfile.BadZipFile,
    ElementTree.ParseError,
    sqlite3.Error,
    duckdb.Error,
    pa.ArrowException,
    fastexcel.FastExcelError,
)


def open_tables(file: SourceFile, format: SourceFormat, stack: ExitStack) -> list[RawTable]:
    """A file's tables, which can be scanned until the stack closes."""

    def guarded(table: RawTable) -> RawTable:
        require_width(table.name, len(table.columns))

        def scan() -> Iterator[list[pl.Series]]:
            with _explained(format):
                yield from map(list, table.scan())

        return with_index_roles(replace(table, scan=scan))

    with _explained(format):
        if not file.path.stat().st_size:
            raise UnusableSource("the file is empty; export it again")
        if format in _DATABASE_READERS:
            return list(map(guarded, _DATABASE_READERS[format](file.path, stack)))
        return list(map(guarded, _TABLE_READERS[format](file)))


@contextmanager
def _explained(format: SourceFormat) -> Iterator[None]:
    """Rewords a library's errors, whose own words hold local paths and change between versions."""
    try:
        yield
    except PermissionError:
        raise UnusableSource("there is no permission to read it; change its mode or owner") from None
    except FileNotFoundError:
        raise UnusableSource(GONE) from None
    except _LIBRARY_ERRORS as error:
        if any(sign in str(error) for sign in ("is locked", "set lock", "different configuration")):
            raise UnusableSource("another program has it locked; close that, or use a copy") from None
        raise UnusableSource(
            f"it is truncated, corrupt, encrypted or no {format} file; copy or export it again"
        ) from None
