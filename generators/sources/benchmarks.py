"""Reads the questions, queries and tables of a benchmark, in whatever files it comes."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import Any

import polars as pl
import pyarrow as pa
import sqlglot
from sqlglot import exp

from taskmill.corpora.audit.benchmark import BenchmarkTable, Item, Query, Question, Unread
from taskmill.corpora.audit.canonical_sql import is_query
from taskmill.generators.sources.expand_paths import expand_to_files, sha256_of
from taskmill.generators.sources.questions.read_records import read_records
from taskmill.generators.sources.raw_table import RawTable, UnusableSource, counted
from taskmill.generators.sources.readers.decode_text import SourceFile
from taskmill.generators.sources.readers.detect_format import DATABASES, detect_format, unzipped_name
from taskmill.generators.sources.readers.open_tables import open_tables
from taskmill.schemas.errors import InputError

MAX_TEXT_BYTES = 1 << 30
MAX_ROWS = 1_000_000  # compared of each table

_SNIFFED_RECORDS = 50
_QUESTION = re.compile(
    r"(\w+_)?(question|prompt)(_text)?|utterance|instruction|problem(_statement)?|input|nl(_query)?|text"
)
_DATABASE = ("db_id", "database", "database_id", "db", "db_name", "table_id")
_COLUMN_NODES = (exp.ColumnDef, exp.Identifier)  # SQLite's columns need no type
_CREATE = re.compile(r"\s*create\s+table\b", re.IGNORECASE)
_OTHER = re.compile(r"^\s*(create|insert|update|delete|--)", re.IGNORECASE | re.MULTILINE)  # than a query
_FENCE = re.compile(r"^\s*```\w*|```\s*$")
_WITH_DATABASE = re.compile(r"(.*\S)\s*\t([\w.-]+)\s*", re.DOTALL)  # a line of Spider's or BIRD's gold.sql
# Up to a semicolon or the name after it, a blank line before a SELECT, or a tab and a database's name.
_STATEMENT = re.compile(
    r"""(?:'[^']*'|"[^"]*"|--.*|(?!\n\s*\n(?:select|with)\b|(?<=\S)\t[\w.-]+$)[^;])*+"""
    r";?(?:\t[\w.-]+$)?",
    re.IGNORECASE | re.MULTILINE,
)


def read_benchmark(written: str) -> Iterator[Item | Unread]:
    """The items of a file, a folder or a glob. Raises at once for a wrong path, and at last for no item."""
    files = expand_to_files(written, Path(), _may_hold_items)
    return _items(written, files)


def _may_hold_items(path: Path) -> bool:
    return unzipped_name(path).suffix.lower() in (".json", ".sql") or bool(detect_format(path, named=False))


def _items(written: str, files: Sequence[Path]) -> Iterator[Item | Unread]:
    faults, found = [], False
    for path in files:
        place = str(path.relative_to(written)) if Path(written) in path.parents else path.name
        try:
            for item in _file_items(SourceFile(path), place, named=len(files) == 1):
                found |= isinstance(item, Item)
                yield item
        except (UnusableSource, OSError) as fault:
            faults.append(f"{place} cannot be read: {getattr(fault, 'strerror', fault)}.")
            yield Unread(faults[-1])
    if not found:
        fix = "Give records with a field `question` or a SELECT, a .sql file, a tables.json, or a database."
        raise InputError(f"{written}: no question, query or table was found. {faults[0] if faults else fix}")


def _file_items(file: SourceFile, place: str, named: bool) -> Iterator[Item | Unread]:
    suffix, format = unzipped_name(file.path).suffix.lower(), detect_format(file.path, named=True)
    if suffix in (".sql", ".txt", ".json", ".jsonl") and file.is_longer_than(MAX_TEXT_BYTES):
        raise UnusableSource(f"it is over {MAX_TEXT_BYTES >> 30} GB; divide it")
    if suffix in (".sql", ".txt") and format not in DATABASES:
        yield from _text_items(file.text(MAX_TEXT_BYTES), place, questions=suffix == ".txt")
        return
    items = iter(()) if format in DATABASES else _record_items(file, place)
    if first := next(items, None):
        yield from chain([first], items)
    elif listed := _strings_in(file) if suffix == ".json" else None:
        for number, text in enumerate(listed, 1):
            yield (Query if is_query(text) else Question)(f"{place}#{number}", "", text)
    elif format:
        if named and format not in DATABASES:
            yield Unread(f"{place} has no field `question` and no query, so it was compared as a table.")
        database = unzipped_name(file.path).stem if format in DATABASES else file.path.resolve().parent.name
        with ExitStack() as stack:
            for table in open_tables(file, format, stack):
                rows = _as_text(table)
                yield BenchmarkTable(
                    f"{place}:{table.name}", database, table.name, tuple(table.columns), rows
                )
    else:
        raise UnusableSource("it holds no question, query or table")


def _strings_in(file: SourceFile) -> list[str]:
    """The entries of a JSON list of texts."""
    with suppress(ValueError, RecursionError):
        if isinstance(listed := json.loads(file.text(MAX_TEXT_BYTES)), list):
            return [text for text in listed if isinstance(text, str)]
    return []


def _record_items(file: SourceFile, place: str) -> Iterator[Item | Unread]:
    """The items of a file of records. It gives none if its first records have none, as a table's do not."""
    records = read_records(file, MAX_TEXT_BYTES)
    first = list(islice(records, _SNIFFED_RECORDS))
    if not any(any(_in_record(record, "", "")) for record in first):
        return
    sha256, broken = sha256_of([file.path]), 0
    for number, record in enumerate(chain(first, records), 1):
        broken += record is None
        yield from _in_record(record, f"{place}#{number}", "", (sha256, number))
    if broken:
        yield Unread(f"{place} has {counted(broken, 'record')} that cannot be read.")


def _in_record(
    record: Any, place: str, database: str, origin: tuple[str, int] | None = None
) -> Iterator[Item | Unread]:
    """A record's items. One with no question of its own may have several within it, as a dialogue has."""
    if isinstance(record, list):
        yield from chain.from_iterable(_in_record(each, place, database) for each in record)
    if not isinstance(record, dict):
        return
    database = next((str(record[key]) for key in _DATABASE if record.get(key)), database)
    texts = {key.lower(): _FENCE.sub("", text) for key, text in record.items() if isinstance(text, str)}
    asked = [key for key in texts if _QUESTION.fullmatch(key) and texts[key].strip()]
    asked = ["question"] if "question" in asked else asked
    asked += ["content"] if "content" in texts and texts.get("role") == "user" else []
    asked += ["query"] if not asked and texts.get("query") and not is_query(texts["query"]) else []
    for key, text in texts.items():
        if _CREATE.match(text):
            yield from _text_items(text, place, database=database)
        elif key in asked:
            yield Question(place, database, text, origin)
        if key != "question" and is_query(text):
            yield Query(place, database, text)
    yield from _described_tables(record, place, database)
    for value in record.values():
        if isinstance(value, dict) or not asked:
            yield from _in_record(value, place, database)


def _described_tables(record: dict[str, Any], place: str, database: str) -> Iterator[BenchmarkTable]:
    """The tables of a record of Spider's and BIRD's tables.json, or of WikiSQL's."""
    try:
        if names := record.get("table_names_original") or record.get("table_names"):
            columns = record.get("column_names_original") or record["column_names"]
            for number, name in enumerate(names):
                own = tuple(str(column) for table, column in columns if table == number)
                yield BenchmarkTable(f"{place}:{database}.{name}", database, str(name), own)
        elif isinstance(header := record.get("header"), list) and isinstance(record.get("rows"), list):
            cells = islice(zip_longest(*record["rows"], fillvalue=""), len(header))
            arrays = [pa.array(map(str, column), pa.string()) for column in cells]
            rows = pa.table(arrays, names=list(map(str, header[: len(arrays)])))
            name = str(record.get("name") or record.get("id") or "")
            yield BenchmarkTable(
                place, str(record.get("id") or database), name, tuple(map(str, header)), rows
            )
    except (LookupError, TypeError, ValueError):
        raise UnusableSource(f"the tables of {place or 'a record'} are malformed; export it again") from None


def _text_items(
    text: str, place: str, *, database: str = "", questions: bool = False
) -> Iterator[Item | Unread]:
    """The queries and CREATE TABLE statements of some SQL. With `questions`, other lines are questions."""
    text, unknown = re.sub(r"\r\n?", "\n", text), 0
    lines = [line for line in text.split("\n") if line.strip() and not line.lstrip().startswith("--")]
    by_line = sum(map(is_query, lines)) >= 0.9 * len(lines) or (questions and not is_query(text))
    parts = lines if by_line else [part for part in _STATEMENT.findall(text) if part.strip("; \t\r\n")]
    for number, part in enumerate(parts, 1):
        statement, own = found.groups() if (found := _WITH_DATABASE.fullmatch(part)) else (part, database)
        if is_query(statement):
            yield Query(f"{place}#{number}", own, statement.strip())
        elif table := _created_table(statement):
            columns = tuple(column.name for column in table.expressions if isinstance(column, _COLUMN_NODES))
            yield BenchmarkTable(f"{place}:{table.this.name}", own, table.this.name, columns)
        elif questions:
            yield Question(f"{place}#{number}", own, statement.strip())
        else:
            unknown += bool(re.search(r"(?is)select\b.*\bfrom\b", statement) and not _OTHER.search(statement))
    if unknown:
        yield Unread(f"{place} has {counted(unknown, 'statement')} with something before the SELECT.")


def _created_table(statement: str) -> exp.Schema | None:
    if re.search(r"(?im)^\s*create\s+table\b", statement):
        with suppress(sqlglot.errors.SqlglotError, RecursionError):
            return sqlglot.parse_one(statement, dialect="sqlite").find(exp.Schema)
    return None


def _as_text(table: RawTable) -> pa.Table | None:
    """A table's first rows, without its binary and nested columns' values."""
    batches, rows = [], 0
    for batch in table.scan():
        usable = (pl.repeat(None, len(s), eager=True) if _is_opaque(s) else s for s in batch)
        batches.append(pl.DataFrame({str(at): values.cast(pl.String) for at, values in enumerate(usable)}))
        if (rows := rows + batches[-1].height) >= MAX_ROWS:
            break
    return pl.concat(batches).to_arrow().rename_columns(list(table.columns)) if rows else None


def _is_opaque(values: pl.Series) -> bool:
    return values.dtype.is_nested() or values.dtype in (pl.Binary, pl.Duration, pl.Object)
