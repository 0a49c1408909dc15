"""A dataset's tables in the form that the pandas interpreter loads."""

from collections.abc import Mapping
from typing import NamedTuple

import pyarrow as pa

from taskmill.engines.processes.limits import MB
from taskmill.schemas.database import unpack_tables
from taskmill.schemas.errors import EngineError
from taskmill.schemas.task import Asset

_CACHE_BYTES = 128 * MB


class Stream(NamedTuple):
    key: str  # tells this table from every other, in any dataset
    data: bytes  # Arrow IPC


# By hash, the least recently used first. Each step on it is atomic, so there is no lock for a fork to strand.
_cache: dict[str, Mapping[str, Stream]] = {}


def table_streams(dataset: Asset) -> Mapping[str, Stream]:
    streams = _cache.pop(dataset.sha256, None)
    if streams is None:
        streams = _convert(dataset)
        _make_room()
    _cache[dataset.sha256] = streams
    return streams


def _make_room() -> None:
    used = 0
    for sha256, streams in reversed(_cache.copy().items()):
        used += sum(len(stream.data) for stream in streams.values())
        if used > _CACHE_BYTES:
            _cache.pop(sha256, None)


def _convert(dataset: Asset) -> Mapping[str, Stream]:
    try:
        tables = unpack_tables(dataset.data)
    except (ValueError, KeyError, TypeError) as error:
        raise EngineError(f"Dataset {dataset.sha256[:12]} could not be loaded: {error!r}") from error
    return {name: Stream(f"{dataset.sha256}/{name}", _serialize(table)) for name, table in tables.items()}


def _serialize(table: pa.Table) -> bytes:
    """Dates go as timestamps, which pandas holds as datetime64."""
    schema = pa.schema(
        field.with_type(pa.timestamp("us")) if field.type == pa.date32() else field for field in table.schema
    )
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, schema) as writer:
        writer.write_table(table.cast(schema))
    return sink.getvalue().to_pybytes()
