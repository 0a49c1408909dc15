"""Tells a file's format from its first bytes, and failing that from its name."""

import gzip
import re
import zlib
from enum import StrEnum
from io import BufferedIOBase
from pathlib import Path


class Format(StrEnum):
    SQLITE = "SQLite"
    DUCKDB = "DuckDB"
    PARQUET = "Parquet"
    WORKBOOK = "Excel"
    JSON_LINES = "JSON Lines"
    DELIMITED = "CSV"


DATABASES = frozenset({Format.SQLITE, Format.DUCKDB})
TABLES = frozenset(Format) - DATABASES

_SUFFIXES = {
    suffix: format
    for format, suffixes in {
        Format.SQLITE: ".sqlite .sqlite3 .db .db3",
        Format.DUCKDB: ".duckdb .ddb",
        Format.PARQUET: ".parquet .pq",
        Format.WORKBOOK: ".xlsx .xlsm .xls",
        Format.JSON_LINES: ".jsonl .ndjson",
        Format.DELIMITED: ".csv .tsv .tab",
    }.items()
    for suffix in suffixes.split()
}
_OBJECTS = re.compile(rb'(\xef\xbb\xbf)?\s*(\{.*\}\s*[\r\n]\s*\{|\[\s*\{\s*")')  # one a line, or in a list
_PROSE = {".md", ".rst", ".py", ".sql", ".json", ".yaml", ".yml", ".toml", ".html", ".xml", ".pdf"}


def unzipped_name(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() == ".gz" else path


def open_bytes(path: Path) -> BufferedIOBase:
    with path.open("rb") as file:
        zipped = file.read(2) == b"\x1f\x8b"  # browsers unzip a download, or not, whatever its name says
    return gzip.open(path) if zipped else path.open("rb")


def meant_format(path: Path) -> Format | None:
    """The format of a file that was found in a folder, where most other files are no sources."""
    head = _head(path)
    suffix = unzipped_name(path).suffix.lower()
    if head.startswith(b"SQLite format 3\0"):
        return Format.SQLITE
    if head[8:12] == b"DUCK" and b"\0" in head:
        return Format.DUCKDB
    if head.startswith(b"PAR1\x15"):
        return Format.PARQUET
    if head.startswith(b"PK\x03\x04") and suffix in _SUFFIXES:
        return Format.WORKBOOK
    if _SUFFIXES.get(suffix) is Format.DELIMITED and _OBJECTS.match(head):
        return Format.JSON_LINES
    return None if path.name.lower() == "thumbs.db" else _SUFFIXES.get(suffix)


def any_format(path: Path) -> Format | None:
    """The format of a file that the user named, whatever its suffix."""
    if meant := meant_format(path):
        return meant
    head = _head(path)
    if head.startswith(b"PK\x03\x04"):
        return Format.WORKBOOK
    if _OBJECTS.match(head):
        return Format.JSON_LINES
    if unzipped_name(path).suffix.lower() not in _PROSE and re.search(rb"[,;\t|].*[\r\n]", head):
        return Format.DELIMITED
    return None


def _head(path: Path) -> bytes:
    try:
        with open_bytes(path) as file:
            return file.read(65_536)
    except (OSError, EOFError, zlib.error):
        return b""  # the name decides, and the reader says what is wrong
