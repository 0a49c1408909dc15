"""Reads Parquet and JSON Lines files, each as one table."""

import json
import re
from collections.abc import Iterator
from typing import Any

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from taskmill.generators.sources.raw_table import (
    MAX_COLUMNS,
    RawTable,
    UnusableSource,
    in_batches,
    series_of,
    unusable_column,
)
from taskmill.generators.sources.readers.decode_text import SourceFile
from taskmill.generators.sources.readers.detect_format import unzipped_name
from taskmill.generators.sources.readers.lenient_json import MAX_JSON_BYTES, next_value_start, parse_values
from taskmill.generators.sources.readers.saved_frames import pandas_columns, period_texts

_ONE_A_LINE = "write one whole object on each line"


def read_parquet(file: SourceFile) -> list[RawTable]:
    """The file's one table, with what pandas keeps only in its metadata."""
    with pq.ParquetFile(file.path) as parquet:
        names, rows = parquet.schema_arrow.names, parquet.metadata.num_rows
        ranges, periods = pandas_columns(parquet.schema_arrow)
    # A file that another program cut from the frame still has the whole frame's metadata.
    ranges = {name: numbers for name, numbers in ranges.items() if len(numbers) == rows and name not in names}

    def scan() -> Iterator[list[pl.Series]]:
        done = 0
        with pq.ParquetFile(file.path) as parquet:
            for batch in parquet.iter_batches(batch_size=20_000):
                index = [pl.Series(numbers[done : done + len(batch)]) for numbers in ranges.values()]
                yield index + [
                    period_texts(values, periods[name]) if name in periods else _series(values)
                    for name, values in zip(names, batch.columns, strict=True)
                ]
                done += len(batch)

    return [RawTable(file.path.stem, [*ranges, *names], scan, typed=True)]


def from_arrow(batch: pa.RecordBatch) -> list[pl.Series]:
    """A batch's columns as series. Times become text, and nested values an unusable column."""
    return [_series(column) for column in batch.columns]


def _series(values: pa.Array) -> pl.Series:
    arrow_type = values.type
    if pa.types.is_dictionary(arrow_type):
        return _series(values.dictionary_decode())
    if isinstance(arrow_type, pa.BaseExtensionType):
        is_uuid = arrow_type.extension_name == "arrow.uuid"
        return series_of(values.to_pylist()) if is_uuid else unusable_column(len(values))
    if pa.types.is_nested(arrow_type) or pa.types.is_interval(arrow_type) or pa.types.is_duration(arrow_type):
        return unusable_column(len(values))
    if pa.types.is_time(arrow_type):
        return pl.Series(values).dt.to_string("%H:%M:%S%.f")
    if pa.types.is_decimal(arrow_type) or arrow_type in (pa.float16(), pa.float32()):
        # By way of text, so that 0.1 does not become 0.10000000149.
        text = pl.Series(values.cast(pa.string()))
        return text if getattr(arrow_type, "scale", None) == 0 else text.cast(pl.Float64)
    return pl.Series(values)


def read_json_lines(file: SourceFile) -> list[RawTable]:
    """One table, with a column for every key that any record has."""
    names: dict[str, Any] = {}
    for record in _records(file):
        names.update(record)
        if len(names) > MAX_COLUMNS:
            break

    def scan() -> Iterator[list[pl.Series]]:
        for batch in in_batches(_records(file), len(names)):
            yield [series_of([record.get(name) for record in batch]) for name in names]

    return [RawTable(unzipped_name(file.path).stem, list(names), scan, typed=True)]


def _records(file: SourceFile) -> Iterator[dict[str, Any]]:
    head = file.text(4_096)
    is_document = re.match(r"\[\s*\{|\{\s*[\r\n]", head[next_value_start(head) :])
    return _in_document(file) if is_document else _by_line(file)


def _by_line(file: SourceFile) -> Iterator[dict[str, Any]]:
    for number, line in enumerate(file.lines(), 1):
        try:
            records = list(parse_values(line))
        except (ValueError, RecursionError) as error:
            raise UnusableSource(
                f"line {number} is not a JSON object ({_cause(error)}); {_ONE_A_LINE}"
            ) from None
        if not all(isinstance(record, dict) for record in records):
            raise UnusableSource(f"line {number} is not a JSON object; {_ONE_A_LINE}")
        yield from records


def _in_document(file: SourceFile) -> Iterator[dict[str, Any]]:
    """The records of a list of objects, or of objects that are each spread over lines."""
    if file.is_longer_than(MAX_JSON_BYTES):
        raise UnusableSource(f"it is one JSON document of over {MAX_JSON_BYTES >> 20} MB; {_ONE_A_LINE}")
    try:
        for value in parse_values(file.text(MAX_JSON_BYTES)):
            for record in value if isinstance(value, list) else [value]:
                if not isinstance(record, dict):
                    raise UnusableSource(f"it holds a value that is not a JSON object; {_ONE_A_LINE}")
                yield record
    except (ValueError, RecursionError) as error:
        where = f"line {error.lineno}" if isinstance(error, json.JSONDecodeError) else "it"
        raise UnusableSource(
            f"{where} is not valid JSON ({_cause(error)}); mend it, or export it again"
        ) from None


def _cause(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f"at character {error.colno}"
    return "it nests too deeply, or holds too long a number"
