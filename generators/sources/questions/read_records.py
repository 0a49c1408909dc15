"""Reads the records of a seed file one by one, so that a broken record costs no other."""

import json
import re
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import count
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from taskmill.generators.sources.raw_table import Unusable
from taskmill.generators.sources.readers.decode_text import SourceFile
from taskmill.generators.sources.readers.detect_format import Format, any_format
from taskmill.generators.sources.readers.lenient_json import MAX_JSON_BYTES, past_gap
from taskmill.generators.sources.readers.open_tables import open_tables

MAX_FAULTS = 1_000  # places where the JSON does not parse; each costs a pass over the text

Record = dict[str, Any] | None  # None stands for what is no JSON object

_DECODER = json.JSONDecoder(strict=False)  # people leave line breaks in their SQL
_OBJECT = re.compile(r'\{\s*"')


def read_records(file: SourceFile, max_bytes: int = MAX_JSON_BYTES) -> Iterator[Record]:
    """From a JSON list, JSON Lines or a table. Field names come in lower case, joined by underscores."""
    try:
        for record in _records(file, max_bytes):
            yield record and {re.sub(r"[\s-]+", "_", key.strip().lower()): record[key] for key in record}
    except (OSError, EOFError, UnicodeError, zlib.error, pa.ArrowException):
        raise Unusable("it is truncated, corrupt or not readable; copy or export it again") from None


def _records(file: SourceFile, max_bytes: int) -> Iterator[Record]:
    format = any_format(file.path)
    if format is Format.PARQUET:  # the table reader would drop the nested columns
        with pq.ParquetFile(file.path) as parquet:
            for batch in parquet.iter_batches(batch_size=200):
                yield from batch.to_pylist()
    elif format is not Format.WORKBOOK and _is_json(file.text(4_096)):
        yield from _json_records(file.text(max_bytes))
    elif format:
        with ExitStack() as stack:
            for table in open_tables(file, format, stack):
                for columns in table.scan():
                    yield from (
                        dict(zip(table.columns, row, strict=False)) for row in zip(*columns, strict=True)
                    )


def _is_json(head: str) -> bool:
    return head.startswith(("[", "{"), past_gap(head)) or bool(re.search(r'(?m)^\s*\{\s*"', head))


def _json_records(text: str) -> Iterator[Record]:
    place, faults = 0, count(1)
    while (place := past_gap(text, place)) < len(text):
        if text[place] in "[]":
            place += 1
            continue
        try:
            value, place = _DECODER.raw_decode(text, place)
        except (ValueError, RecursionError):
            _count(faults)
            yield None
            place = _next_record(text, place + 1, faults)
        else:
            yield from _unwrapped(value)


def _count(faults: Iterator[int]) -> None:
    if next(faults) > MAX_FAULTS:
        raise Unusable(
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
            _count(faults)
            continue
        if _asks(value):
            return start
    return len(text)


def _unwrapped(value: Any) -> Iterator[Record]:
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
    elif not _asks(value) and (inner := _inner_records(value)):
        yield from (record if isinstance(record, dict) else None for record in inner)
    else:
        yield value


def _inner_records(wrapper: dict[str, Any]) -> list[Any]:
    for group in (list(wrapper.values()), *(each for each in wrapper.values() if isinstance(each, list))):
        if any(map(_asks, group)):
            return group
    return []


def _asks(value: Any) -> bool:
    """Whether a value is a record. MuSiQue's sub-questions are objects with a question too."""
    return (
        isinstance(value, dict)
        and "question" in map(str.lower, value)
        and "paragraph_support_idx" not in value
    )
