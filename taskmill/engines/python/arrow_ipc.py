"""Converts a dataset's tables to Arrow IPC streams, which the pandas worker loads."""

import os
import threading
from collections.abc import Mapping
from typing import NamedTuple

import pyarrow as pa
from cachetools import LRUCache, cached

from taskmill.engines.processes.limits import MB
from taskmill.schemas.database import unpack_tables
from taskmill.schemas.errors import EngineError
from taskmill.schemas.task import Asset

_CACHE_BYTES = 128 * MB


class SerializedTable(NamedTuple):
    key: str  # tells this table from every other, in any dataset
    data: bytes  # Arrow IPC


SerializedTables = Mapping[str, SerializedTable]  # by name


def _size(tables: SerializedTables) -> int:
    """Capped, so that a dataset larger than the whole cache is still kept while it is the newest."""
    return min(sum(len(table.data) for table in tables.values()), _CACHE_BYTES)


_lock = threading.Lock()  # held across a fork, or the child could inherit it locked for ever
os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release)


@cached(LRUCache(_CACHE_BYTES, _size), key=lambda dataset: dataset.sha256, lock=_lock)
def serialized_tables(dataset: Asset) -> SerializedTables:
    """Each table of a packed dataset as an Arrow stream. Recent datasets are cached."""
    try:
        tables = unpack_tables(dataset.data)
    except (ValueError, KeyError, TypeError) as error:
        raise EngineError(f"Dataset {dataset.sha256[:12]} could not be loaded: {error!r}") from error
    return {
        name: SerializedTable(f"{dataset.sha256}/{name}", _serialize(table)) for name, table in tables.items()
    }


def _serialize(table: pa.Table) -> bytes:
    """A table as an Arrow stream. Dates become timestamps, which pandas holds as datetime64."""
    schema = pa.schema(
        field.with_type(pa.timestamp("us")) if field.type == pa.date32() else field for field in table.schema
    )
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, schema) as writer:
        writer.write_table(table.cast(schema))
    return sink.getvalue().to_pybytes()
