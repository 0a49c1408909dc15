"""The process in which agents' SQL runs.

Starting a DuckDB takes ten times as long as a query, so all datasets share one. Each is the temporary tables
of a connection of its own, which no other connection can name or list. On SQLite, each is a database
of its own.
"""

import os
import resource
import select
import signal
import socket
import sqlite3
import sys
import threading
from collections.abc import Collection, Iterable, Sequence
from contextlib import closing, suppress
from functools import lru_cache, partial
from typing import Any, NamedTuple

import duckdb
from cachetools import LRUCache

from taskmill.engines.processes.ipc import READY, Channel, encode_outcome
from taskmill.engines.processes.limits import Limits
from taskmill.engines.processes.skip_pandas_import import pandas_hidden
from taskmill.engines.results.cell_values import to_result
from taskmill.engines.results.records import Failure, Result
from taskmill.engines.sql.dialects import DUCKDB, SQLITE
from taskmill.engines.sql.identifiers import quote_identifier
from taskmill.engines.sql.read_only_guard import why_forbidden
from taskmill.engines.sql.sqlite_guard import ReadOnlySqlite, sqlite_problem
from taskmill.engines.sql.typed_names import sql_name
from taskmill.schemas.database import unpack_tables

MAX_DATASETS = 256

# On tables as small as a dataset's, these take longer to plan than they save.
_IDLE_OPTIMIZERS = (
    *("column_lifetime", "common_aggregate", "common_subexpressions", "common_subplan", "regex_range"),
    *("compressed_materialization", "join_filter_pushdown", "late_materialization", "reorder_filter"),
    *("partial_aggregate_pushdown", "row_group_pruner", "statistics_propagation"),
)


class _DuckDbDataset(NamedTuple):
    connection: duckdb.DuckDBPyConnection
    columns: frozenset[str]  # the names of all its tables' columns


class _DuckDbDatasets(LRUCache[str, _DuckDbDataset]):
    """A connection for each recently used dataset, by its hash, in about an eighth of the worker's memory."""

    def __init__(self, database: duckdb.DuckDBPyConnection, limits: Limits) -> None:
        super().__init__(MAX_DATASETS)
        self._database, self._limits = database, limits
        self._parse = lru_cache(maxsize=16)(
            partial(_parse, database)
        )  # a query is graded on several datasets

    def popitem(self) -> tuple[str, _DuckDbDataset]:
        """Evicts the least recently used connection, and closes it, which frees its tables."""
        sha256, dataset = super().popitem()
        dataset.connection.close()
        return sha256, dataset

    def load(self, sha256: str, data: bytes) -> None:
        """Adds a connection whose temporary tables are those packed in `data`."""
        memory = "SELECT sum(memory_usage_bytes) FROM duckdb_memory()"
        while self and self._database.execute(memory).fetchall()[0][0] > self._limits.memory // 8:
            self.popitem()
        connection, tables = self._database.cursor(), unpack_tables(data)
        for name, table in tables.items():
            connection.register("taskmill source", table.__arrow_c_stream__())
            connection.execute(f'CREATE TEMP TABLE {quote_identifier(name)} AS FROM "taskmill source"')
        connection.unregister("taskmill source")
        columns = frozenset(name for table in tables.values() for name in table.column_names)
        self[sha256] = _DuckDbDataset(connection, columns)

    def run(self, sha256: str, query: str, max_rows: int) -> Sequence[Result] | Failure:
        if isinstance(statement := self._parse(query), Failure):
            return statement
        connection, stored = self[sha256]
        connection.execute(statement)
        rows = connection.fetchmany(max_rows + 1)
        result = to_result(_headers(connection.description, stored), rows, max_rows, self._limits)
        if result.cut:
            connection.execute("SELECT 1").fetchall()  # frees what the unfinished query holds
        return [result]


class _SqliteDatasets(LRUCache[str, ReadOnlySqlite]):
    """The same for SQLite, whose tables take about as many bytes as their packed form."""

    def __init__(self, limits: Limits) -> None:
        super().__init__(MAX_DATASETS)
        self._limits = limits
        self._sizes: dict[str, int] = {}
        with closing(sqlite3.connect(":memory:")) as connection:
            connection.execute(f"PRAGMA hard_heap_limit = {limits.memory // 2}")  # for the whole process

    def popitem(self) -> tuple[str, ReadOnlySqlite]:
        sha256, dataset = super().popitem()
        dataset.close()
        del self._sizes[sha256]
        return sha256, dataset

    def load(self, sha256: str, data: bytes) -> None:
        if problem := sqlite_problem():
            raise RuntimeError(problem)
        while self and sum(self._sizes.values()) > self._limits.memory // 8:
            self.popitem()
        self[sha256], self._sizes[sha256] = ReadOnlySqlite(data), len(data)

    def run(self, sha256: str, query: str, max_rows: int) -> Sequence[Result] | Failure:
        dataset = self[sha256]
        with closing(dataset.execute(query)) as cursor:
            headers = _headers(cursor.description or (), dataset.columns)
            return [to_result(headers, cursor, max_rows, self._limits)]


def _headers(description: Iterable[Sequence[Any]], stored: Collection[str]) -> list[str]:
    return [sql_name(name) if name in stored else name for name, *_ in description]


def open_locked(limits: Limits, without_optimizers: Iterable[str] = ()) -> duckdb.DuckDBPyConnection:
    """An in-memory DuckDB with one thread, no files, no extensions, and settings that cannot be changed."""
    database = duckdb.connect(
        config={
            "threads": 1,
            "memory_limit": f"{limits.memory // 2}B",
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "allow_community_extensions": False,
            "python_enable_replacements": False,
        }
    )
    known = {name for (name,) in database.execute("FROM duckdb_optimizers()").fetchall()}
    database.execute("SET disabled_optimizers = ?", [",".join(known.intersection(without_optimizers))])
    database.execute(
        "SET GLOBAL TimeZone = 'UTC'; SET temp_directory = '';"
        "SET enable_external_access = false; SET lock_configuration = true"
    )
    return database


def _parse(database: duckdb.DuckDBPyConnection, query: str) -> duckdb.Statement | Failure:
    reason = why_forbidden(database, query)
    return Failure(reason) if reason else database.extract_statements(query)[0]


def _serve(channel: Channel, limits: Limits) -> None:
    engines: dict[str, _DuckDbDatasets | _SqliteDatasets] = {
        DUCKDB: _DuckDbDatasets(open_locked(limits, _IDLE_OPTIMIZERS), limits),
        SQLITE: _SqliteDatasets(limits),
    }
    channel.send(READY)
    while True:
        dialect, sha256, query, max_rows = channel.receive_json()
        if sha256 not in (datasets := engines[dialect]):
            channel.send(b"missing")
            try:
                datasets.load(sha256, channel.receive())
            except Exception as error:
                channel.send(repr(error).encode())
                return
        channel.send(b"running")
        signal.setitimer(signal.ITIMER_PROF, limits.seconds)  # counts CPU time, and its signal ends us
        try:
            reply = encode_outcome(datasets.run(sha256, query, max_rows), limits)
        except (MemoryError, duckdb.OutOfMemoryException, duckdb.FatalException, duckdb.InternalException):
            return  # later queries get a sound worker; the caller reports this one as a crash
        except Exception as error:  # the engine's own, a limit of ours, or a value that Python cannot hold
            reply = encode_outcome(Failure(str(error)), limits)
        signal.setitimer(signal.ITIMER_PROF, 0)
        channel.send(reply)


def _exit_on_hangup(end: socket.socket) -> None:
    """Ends the process when the caller hangs up, even while the main thread is deep in a query."""
    poller = select.poll()
    poller.register(end, select.POLLHUP)
    poller.poll()
    os._exit(0)


def main(limits: Limits) -> None:
    """The worker's entry point: serves the socket on standard input, and never returns."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if sys.platform == "linux":  # macOS does not enforce it
        resource.setrlimit(resource.RLIMIT_AS, (limits.memory, limits.memory))
    signal.signal(signal.SIGPROF, signal.SIG_DFL)  # a profiled caller may have passed another setting on
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGPROF])
    end = socket.socket(fileno=0)
    threading.Thread(target=_exit_on_hangup, args=[end], daemon=True).start()
    with pandas_hidden(), suppress(ConnectionError):
        _serve(Channel(end), limits)
    os._exit(0)
