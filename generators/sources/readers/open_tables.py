"""Opens a file of any format, and turns each library's complaints into a reason."""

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

from taskmill.generators.sources.raw_table import RawTable, Unusable
from taskmill.generators.sources.readers.csv_tsv import read_delimited
from taskmill.generators.sources.readers.decode_text import SourceFile
from taskmill.generators.sources.readers.detect_format import Format
from taskmill.generators.sources.readers.excel import read_workbook
from taskmill.generators.sources.readers.parquet_jsonl import read_json_lines, read_parquet
from taskmill.generators.sources.readers.sqlite_duckdb import open_duckdb, open_sqlite

_DATABASE_READERS = {Format.SQLITE: open_sqlite, Format.DUCKDB: open_duckdb}
_TABLE_READERS = {
    Format.PARQUET: read_parquet,
    Format.WORKBOOK: read_workbook,
    Format.JSON_LINES: read_json_lines,
    Format.DELIMITED: read_delimited,
}
_COMPLAINTS = (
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


def open_tables(file: SourceFile, format: Format, stack: ExitStack) -> list[RawTable]:
    """A file's tables, which can be scanned until the stack closes."""

    def guarded(table: RawTable) -> RawTable:
        def scan() -> Iterator[list[pl.Series]]:
            with _explained(format):
                yield from map(list, table.scan())

        return replace(table, scan=scan)

    with _explained(format):
        if not file.path.stat().st_size:
            raise Unusable("the file is empty; export it again")
        if format in _DATABASE_READERS:
            return list(map(guarded, stack.enter_context(_DATABASE_READERS[format](file.path))))
        return list(map(guarded, _TABLE_READERS[format](file)))


@contextmanager
def _explained(format: Format) -> Iterator[None]:
    """The libraries' own words hold local paths and change between versions, so they are left out."""
    try:
        yield
    except PermissionError:
        raise Unusable("there is no permission to read it; change its mode or owner") from None
    except FileNotFoundError:
        raise Unusable("it is a link to a file that does not exist; mend the link") from None
    except _COMPLAINTS as error:
        if any(sign in str(error) for sign in ("is locked", "set lock", "different configuration")):
            raise Unusable("another program has it locked; close that, or use a copy") from None
        raise Unusable(
            f"it is truncated, corrupt, encrypted or no {format} file; copy or export it again"
        ) from None
