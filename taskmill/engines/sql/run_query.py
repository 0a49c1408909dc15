"""Runs an agent's SELECT on a dataset, in a pooled worker process that holds a locked engine."""

import signal
import time
from functools import partial

from taskmill.engines.processes.ipc import decode_outcome
from taskmill.engines.processes.limits import LIMITS, MB, STALL_SECONDS, Limits
from taskmill.engines.processes.scheduling import KILL_CODES, run_queued
from taskmill.engines.processes.worker_pool import START_SECONDS, ChildWorker, WorkerPool, python_command
from taskmill.engines.results.records import Failure, Result
from taskmill.engines.sql.dialects import DUCKDB, SqlDialect
from taskmill.schemas.errors import EngineError, Interrupted
from taskmill.schemas.task import Asset

MAX_QUERY_LENGTH = 100_000

# Planning a query is mostly allocating, so freed memory is kept at hand.
_MALLOC = {"tcache_count": 1000, "mmap_threshold": 4 * MB, "trim_threshold": 64 * MB}
_TUNABLES = ":".join(f"glibc.malloc.{name}={value}" for name, value in _MALLOC.items())


def run_query(
    tables: Asset, query: str, *, max_rows: int, limits: Limits = LIMITS, dialect: SqlDialect = DUCKDB
) -> Result | Failure:
    """Runs one SELECT over the tables that `pack_tables` packed, and returns its first `max_rows` rows.

    A stored column's name in the result is spelt as a query must type it.
    A mistake in the query, or passing a limit, gives a Failure. A fault of ours raises EngineError.
    """
    if len(query) > MAX_QUERY_LENGTH:
        return Failure(f"The query is longer than {MAX_QUERY_LENGTH:,} characters.")
    return run_queued(partial(_run_once, tables, query, max_rows, limits, dialect))


def _run_once(
    tables: Asset, query: str, max_rows: int, limits: Limits, dialect: SqlDialect
) -> Result | Failure:
    with _POOL.lease(limits) as worker:
        _submit(worker, tables, query, max_rows, dialect)
        try:
            reply = worker.channel.receive(time.monotonic() + STALL_SECONDS)
        except TimeoutError as error:
            raise EngineError(
                f"The machine is too busy: a query was not done in {STALL_SECONDS} s."
            ) from error
        except OSError as error:
            worker.close()
            if worker.exit_code in KILL_CODES:  # no query can send a signal
                raise Interrupted("The SQL worker was killed from outside.") from error
            if worker.exit_code == -signal.SIGPROF:
                return Failure(f"The query was stopped after {limits.seconds:g} seconds of CPU time.")
            return Failure("The query needed too much memory, or crashed the database.")
    outcome = decode_outcome(reply, max_rows, limits)
    return outcome if isinstance(outcome, Failure) else outcome[0]


def _submit(worker: ChildWorker, tables: Asset, query: str, max_rows: int, dialect: SqlDialect) -> None:
    """Sends the query, and the dataset if the worker lacks it. Returns once the query is running."""
    channel, deadline = worker.channel, time.monotonic() + START_SECONDS
    try:
        channel.send_json([dialect, tables.sha256, query, max_rows], deadline)
        if (answer := channel.receive(deadline)) == b"missing":
            channel.send(tables.data, deadline)
            answer = channel.receive(deadline)
    except OSError as error:
        raise Interrupted(f"The SQL worker was lost before it ran the query: {error}") from error
    if answer != b"running":
        raise EngineError(f"Dataset {tables.sha256[:12]} could not be loaded: {answer.decode()}")


def _start(limits: Limits) -> ChildWorker:
    command = python_command("taskmill.engines.sql.worker", limits)
    return ChildWorker(command, {"HOME": "/nonexistent", "GLIBC_TUNABLES": _TUNABLES})


_POOL = WorkerPool(_start)
