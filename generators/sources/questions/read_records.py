"""Reads the records of a question file one by one, so that a broken record costs no other."""

import json
import re
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import count
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from taskmill.generators.sources.raw_table import UnusableSource, require_width
from taskmill.generators.sources.readers.decode_text import SourceFile
from taskmill.generators.sources.readers.detect_format import SourceFormat, detect_format
from taskmill.generators.sources.readers.lenient_json import MAX_JSON_BYTES, next_value_start
from taskmill.generators.sources.readers.open_tables import open_tables

MAX_FAULTS = 1_000  # places where the JSON does not parse; each costs a pass over the text

QuestionRecord = dict[str, Any] | None  # None stands for what is no JSON object

_DECODER = json.JSONDecoder(strict=False)  # people leave line breaks in their SQL
_OBJECT = re.compile(r'\{\s*"')


def read_records(file: SourceFile, max_bytes: int = MAX_JSON_BYTES) -> Iterator[QuestionRecord]:
    """Each record of a JSON list, JSON Lines or a table; None in place of one that does not parse.

    Field names come in lower case, joined by underscores.
    """
    try:
        for record in _records(file, max_bytes):
            yield record and {re.sub(r"[\s-]+", "_", key.strip().lower()): record[key] for key in record}
    except (OSError, EOFError, UnicodeError, zlib.error, pa.ArrowException):
        raise UnusableSource("it is truncated, corrupt or not readable; copy or export it again") from None


def _records(file: SourceFile, max_bytes: int) -> Iterator[QuestionRecord]:
    format = detect_format(file.path, named=True)
    if format is SourceFormat.PARQUET:  # the table reader would drop the nested columns
        with pq.ParquetFile(file.path) as parquet:
            require_width("it", len(parquet.schema_arrow))
            for batch in parquet.iter_batches(batch_size=200):
                yield from batch.to_pylist()
    elif format is not SourceFormat.WORKBOOK and _is_json(file.text(4_096)):
        yield from _json_records(file.text(max_bytes))
    elif format:
        with ExitStack() as stack:
            for table in open_tables(file, format, stack):
                for columns in table.scan():
                    for row in zip(*columns, strict=True):
                        yield dict(zip(table.columns, row, strict=False))


def _is_json(head: str) -> bool:
    return head.startswith(("[", "{"), next_value_start(head)) or bool(re.search(r'(?m)^\s*\{\s*"', head))


def _json_records(text: str) -> Iterator[QuestionRecord]:
    place, faults = 0, count(1)
    while (place := next_value_start(text, place)) < len(text):
        if text[place] in "[]":
            place += 1
            continue
        try:
            value, place = _DECODER.raw_decode(text, place)
        except (ValueError, RecursionError):
            _count_fault(faults)
            yield None
            place = _next_record(text, place + 1, faults)
        else:
            yield from _unwrapped(value)


def _count_fault(faults: Iterator[int]) -> None:
    if next(faults) > MAX_FAULTS:
        raise UnusableSource(
            f"its JSON is broken, or nests too deeply, in over {MAX_FAULTS:,} places; export it again"
        )


def _next_record(text: str, place: int, faults: Iterator[int]) -> int:
    """Where reading can go on: at the next line of JSON Lines, or the next whole object with a question."""
    for start in (match.start() for match in _OBJECT.finditer(text, place)):
        if text[start - 1] == "\n":
            return start
        try:
            value, _ = _DECODER.raw_decode(text[start : start + 200_000])
        except (ValueError, RecursionError):
            _count_fault(faults)
            continue
        if _is_question(value):
            return start
    return len(text)


def _unwrapped(value: Any) -> Iterator[QuestionRecord]:
    """A record, or the records of a whole file that is one object: by column, by id or under a key."""
    if not isinstance(value, dict):
        yield None
    elif isinstance(value.get("question"), list | dict):
        columns = {
            name: cells if isinstance(cells, dict) else dict(enumerate(cells))
            for name, cells in value.items()
            if isinstance(cells, list | dict)
        }
        yield from ({name: cells.get(row) for name, cells in columns.items()} for row in columns["question"])
    elif not _is_question(value) and (inner := _inner_records(value)):
        yield from (record if isinstance(record, dict) else None for record in inner)
    else:
        yield value


def _inner_records(wrapper: dict[str, Any]) -> list[Any]:
    for group in (list(wrapper.values()), *(each for each in wrapper.values() if isinstance(each, list))):
        if any(map(_is_question, group)):
            return group
    return []


def _is_question(value: Any) -> bool:
    """Whether a value is a whole record, and not one of MuSiQue's sub-questions."""
    return (
        isinstance(value, dict)
        and "question" in map(str.lower, value)
        and "paragraph_support_idx" not in value
    )
