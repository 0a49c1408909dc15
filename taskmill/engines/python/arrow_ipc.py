"""Puts a dataset's tables in shared memory as Arrow streams, so that its jobs hold one copy between them."""

import fcntl
import os
import sys
import tempfile
import threading
import weakref

import pyarrow as pa
from cachetools import LRUCache, cached

from taskmill.engines.processes.limits import MB
from taskmill.engines.sandbox.inside import libc
from taskmill.schemas.database import unpack_tables
from taskmill.schemas.errors import EngineError, Interrupted
from taskmill.schemas.task import Asset

_CACHE_BYTES = 256 * MB
_LEAST_BYTES = MB  # that a dataset counts for, since it also takes a descriptor
_CLOSE_ON_EXEC, _ALLOW_SEALING = 1, 2
_ADD_SEALS, _ALL_SEALS = 1033, 0b1111  # no more seals, no change of size, no writing


class SharedTables:
    """A file in memory that nobody can change, and the start and length of each table's stream in it."""

    def __init__(self, key: str, tables: dict[str, pa.Table]) -> None:
        self.key, self.descriptor = key, _new_file()
        weakref.finalize(self, os.close, self.descriptor)
        self.spans: dict[str, tuple[int, int]] = {}
        with os.fdopen(self.descriptor, "wb", closefd=False) as file:
            for name, table in tables.items():
                self.spans[name] = file.tell(), file.write(_serialize(table))
            file.write(b"\0")  # an empty file cannot be mapped
            self.size = file.tell()
        if sys.platform == "linux":
            fcntl.fcntl(self.descriptor, _ADD_SEALS, _ALL_SEALS)


def _new_file() -> int:
    if sys.platform == "linux":  # not every build of Python has os.memfd_create
        return libc.call("memfd_create", b"tables", _CLOSE_ON_EXEC | _ALLOW_SEALING)
    with tempfile.TemporaryFile() as file:  # there is no sandbox here, so a seal would protect nothing
        return os.dup(file.fileno())


def _size(tables: SharedTables) -> int:
    """Capped, so that a dataset larger than the whole cache is still kept while it is the newest."""
    return min(max(tables.size, _LEAST_BYTES), _CACHE_BYTES)


_lock = threading.Lock()  # held across a fork, or the child could inherit it locked for ever
os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release)


@cached(LRUCache(_CACHE_BYTES, _size), key=lambda dataset: dataset.sha256, lock=_lock)
def shared_tables(dataset: Asset) -> SharedTables:
    """The tables of a packed dataset. Recent datasets are cached."""
    try:
        tables = unpack_tables(dataset.data)
    except (ValueError, KeyError, TypeError) as error:
        raise EngineError(f"Dataset {dataset.sha256[:12]} could not be loaded: {error!r}") from error
    try:
        return SharedTables(dataset.sha256, tables)
    except OSError as error:
        raise Interrupted(f"There is no room for a dataset: {error}") from error


def _serialize(table: pa.Table) -> pa.Buffer:
    """A table as an Arrow stream of one batch, with dates and text in the types that pandas holds them in."""
    held_as = {pa.date32(): pa.timestamp("us"), pa.string(): pa.large_string()}
    schema = pa.schema(field.with_type(held_as.get(field.type, field.type)) for field in table.schema)
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, schema) as writer:
        writer.write_table(table.cast(schema).combine_chunks())
    return sink.getvalue()
