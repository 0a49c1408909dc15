"""Tells a file's format from its first bytes, and failing that from its name."""

import gzip
import re
import zlib
from enum import StrEnum
from io import BufferedIOBase
from pathlib import Path


class SourceFormat(StrEnum):
    SQLITE = "SQLite"
    DUCKDB = "DuckDB"
    PARQUET = "Parquet"
    WORKBOOK = "Excel"
    JSON_LINES = "JSON Lines"
    DELIMITED = "CSV"


DATABASES = frozenset({SourceFormat.SQLITE, SourceFormat.DUCKDB})
TABLES = frozenset(SourceFormat) - DATABASES

_SUFFIXES = {
    **dict.fromkeys((".sqlite", ".sqlite3", ".db", ".db3"), SourceFormat.SQLITE),
    **dict.fromkeys((".duckdb", ".ddb"), SourceFormat.DUCKDB),
    **dict.fromkeys((".parquet", ".pq"), SourceFormat.PARQUET),
    **dict.fromkeys((".xlsx", ".xlsm", ".xls"), SourceFormat.WORKBOOK),
    **dict.fromkeys((".jsonl", ".ndjson"), SourceFormat.JSON_LINES),
    **dict.fromkeys((".csv", ".tsv", ".tab"), SourceFormat.DELIMITED),
}
_OBJECTS = re.compile(rb'(\xef\xbb\xbf)?\s*(\{.*\}\s*[\r\n]\s*\{|\[\s*\{\s*")')  # one a line, or in a list
_DUMPS = {
    "a Postgres dump": rb"PGDMP[\0-\x08]|PGCOPY\n\xff",
    "a tar archive, perhaps a dump": rb"(?s).{257}ustar(\x0000|  \0)",
    "a SQL Server backup": rb"TAPE\0|MSSQLBAK",
}
_SQL = re.compile(
    rb"""(\xef\xbb\xbf|\xff\xfe|\xfe\xff)? (\s | --[^\n]*\n | /\*.*?\*/;? | \\restrict\ \w+)*+
    ( (CREATE|DROP) \s+ (TABLE|DATABASE|SCHEMA) \s+ (IF \s+ (NOT \s+)? EXISTS \s+)? [^\s,;]+?
      \s* (\(|;\s|WITH\s|CASCADE;|/\*)
    | INSERT \s+ INTO \s+ [^\s,;]+? \s* (\(|VALUES\b) | PRAGMA \s+ \w+ \s* = | BEGIN (\s+ TRANSACTION)? ;\s
    | SET \s+ ([@\w.]+ \s* = | NAMES \s | ANSI_NULLS \s) | USE \s+ (\[ | [`\w]+ ;\s) )""",
    re.IGNORECASE | re.DOTALL | re.VERBOSE,
)
_PROSE = {".md", ".rst", ".py", ".sql", ".json", ".yaml", ".yml", ".toml", ".html", ".xml", ".pdf"}


def unzipped_name(path: Path) -> Path:
    """The path without its `.gz`."""
    return path.with_suffix("") if path.suffix.lower() == ".gz" else path


def open_bytes(path: Path) -> BufferedIOBase:
    """Opens a file for reading, through gzip if its bytes are gzipped."""
    with path.open("rb") as file:
        zipped = file.read(2) == b"\x1f\x8b"  # browsers unzip a download, or not, whatever its name says
    return gzip.open(path) if zipped else path.open("rb")


def detect_format(path: Path, *, named: bool) -> SourceFormat | None:
    """A file's format, or None if it holds no tables.

    A file that the user `named` may have any suffix. One found in a folder needs a known suffix or a
    database's or Parquet's signature, since most files there are no sources.
    """
    head, suffix = _head(path), unzipped_name(path).suffix.lower()
    by_suffix = None if path.name.lower() == "thumbs.db" else _SUFFIXES.get(suffix)
    if head.startswith(b"SQLite format 3\0"):
        return SourceFormat.SQLITE
    if head[8:12] == b"DUCK" and b"\0" in head:
        return SourceFormat.DUCKDB
    if head.startswith(b"PAR1\x15"):
        return SourceFormat.PARQUET
    if head.startswith(b"PK\x03\x04") and (named or suffix in _SUFFIXES):
        return SourceFormat.WORKBOOK
    if not (by_suffix or named) or _dump_kind(head) or (not by_suffix and _is_binary(head)):
        return None
    if by_suffix in (None, SourceFormat.DELIMITED) and _OBJECTS.match(head):
        return SourceFormat.JSON_LINES
    is_delimited = not by_suffix and suffix not in _PROSE and re.search(rb"[,;\t|].*[\r\n]", head)
    return SourceFormat.DELIMITED if is_delimited else by_suffix


def why_dump_is_unusable(path: Path) -> str | None:
    """The cause and the fix, if the file is a database's dump or the folder is one that pg_dump wrote."""
    kind = _dump_kind(_head(path / "toc.dat" if path.is_dir() else path))
    return kind and (
        f"it is {kind}, which only a database can read; restore it, and give the server's URL as a "
        "database's `url`, or the SQLite file as its `path`"
        + (". If it is an archive of tables, unpack it" if "tar" in kind else "")
    )


def _dump_kind(head: bytes) -> str | None:
    if kind := next((kind for kind, signature in _DUMPS.items() if re.match(signature, head)), None):
        return kind
    return "a dump in SQL" if _SQL.match(head.replace(b"\0", b"")) else None  # SQL Server writes UTF-16


def _is_binary(head: bytes) -> bool:
    import chardet  # slow to import, and of no use to databases

    return bool(re.search(rb"[\0-\x08]", head)) and not chardet.detect(head)["encoding"]


def _head(path: Path) -> bytes:
    try:
        with open_bytes(path) as file:
            return file.read(65_536)
    except (OSError, EOFError, zlib.error):
        return b""  # the name decides, and the reader says what is wrong
