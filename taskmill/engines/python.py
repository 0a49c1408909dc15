"""Runs an agent's pandas code in the sandbox, with each table of a dataset as a variable."""

import re
import threading
import time
import weakref
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

import pyarrow as pa

from taskmill.engines.limits import LIMITS, Limits
from taskmill.engines.results import Failure, Result
from taskmill.engines.sandbox import Job, Sandbox, will_isolate
from taskmill.engines.wire import decode_outcome
from taskmill.engines.workers import CORES, START_SECONDS, Pool
from taskmill.schemas.database import unpack_tables
from taskmill.schemas.errors import EngineError
from taskmill.schemas.task import Asset

MAX_CODE_LENGTH = 100_000

_IMPORTS = ("taskmill.engines.readings", "pandas", "numpy", "pyarrow", "dateutil", "six", "tzdata")
_REFLECTION = re.compile(r"\b(globals|locals|vars|dir|eval|exec|f_globals|f_locals|__globals__)\b")
_FRAME_OVERHEAD = 50_000  # bytes that even an empty data frame takes
_AFRESH = "Python starts afresh: the tables are as at first, and your variables and files are gone."
_TOO_LONG = f"The code is longer than {MAX_CODE_LENGTH:,} characters."


class _Kind(NamedTuple):
    limits: Limits
    isolated: bool
    resident: bool = False  # keeps one job, and the tables in it, from call to call: for trusted code alone


class _Table(NamedTuple):
    key: str
    stream: bytes  # Arrow IPC


class _Interpreter(Sandbox):
    def __init__(self, kind: _Kind) -> None:
        super().__init__("taskmill.engines.python_worker", _IMPORTS, kind.limits, isolated=kind.isolated)
        self._loaded: dict[str, int] = {}  # the size of each table that the job holds

    def submit(self, code: str, tables: Mapping[str, _Table] | None, max_rows: int | None = None) -> Job:
        """Returns when the code starts. With `tables` it gets new variables, and with `max_rows` it is graded."""
        if self.job is None:
            self._loaded = {}
        job = self.job or self.spawn()
        missing = {key: stream for key, stream in (tables or {}).values() if key not in self._loaded}
        variables = None if tables is None else {name: table.key for name, table in tables.items()}
        deadline = time.monotonic() + (self.limits.seconds if tables is None else START_SECONDS)
        request = {"code": code, "load": list(missing), "variables": variables, "max_rows": max_rows}
        try:
            job.channel.send_json(request, deadline)
            for key, stream in missing.items():
                job.channel.send(stream, deadline)
                self._loaded[key] = len(stream) + _FRAME_OVERHEAD
            job.channel.receive(deadline, max_bytes=len(b"running"))
        except OSError as error:
            if tables is None:
                raise  # earlier code has run in this job, and may have broken it
            raise EngineError(f"The tables could not be loaded into pandas: {error}") from error
        return job

    @property
    def full(self) -> bool:
        return sum(self._loaded.values()) > self.limits.memory // 16


_POOL = Pool(_Interpreter, max_busy=2 * CORES, max_idle=max(8, 2 * CORES))


class PythonSession:
    """An interpreter whose variables last from call to call, as in a notebook. It starts at the first `run`."""

    def __init__(self, tables: Asset, *, trusted: bool, limits: Limits = LIMITS) -> None:
        self._tables, self._kind = tables, _Kind(limits, will_isolate(trusted))
        self._lock = threading.Lock()
        self._interpreter: _Interpreter | None = None

    def run(self, code: str) -> str:
        """What the code printed, then its error if it had one."""
        if len(code) > MAX_CODE_LENGTH:
            return _TOO_LONG
        with self._lock:
            try:
                return self._run(code)
            except BaseException:
                self._release()
                raise

    def _run(self, code: str) -> str:
        tables = None
        if self._interpreter is None or not self._interpreter.usable:
            self._release()
            tables = _arrow_tables(self._tables)
            self._interpreter = _POOL.take(self._kind)
            self._if_forgotten = weakref.finalize(self, self._interpreter.close)
        interpreter = self._interpreter
        try:
            interpreter.resume()
            job = interpreter.submit(code, tables)
            error_text = job.await_reply()[: self._kind.limits.output].decode(errors="replace")
        except OSError as error:
            printed = interpreter.job.take_output() if interpreter.job else ""
            self._release()
            return _join(printed, f"{_explain(error, self._kind.limits)} {_AFRESH}")
        interpreter.pause()
        return _join(job.take_output(), error_text)

    def close(self) -> None:
        """Returns once every process that the code started is dead."""
        with self._lock:
            self._release()

    def _release(self) -> None:
        interpreter, self._interpreter = self._interpreter, None
        if interpreter:
            self._if_forgotten.detach()
            interpreter.clear()
            _POOL.give_back(self._kind, interpreter)


def evaluate(
    code: str, datasets: Sequence[Asset], *, max_rows: int, trusted: bool, limits: Limits = LIMITS
) -> list[list[Result] | Failure]:
    """Runs the code afresh on each dataset, and gives every sensible reading of its `result`.

    Code that runs out of time on one dataset is not tried on the rest: they get the same failure.
    """
    kind = _Kind(limits, will_isolate(trusted), resident=trusted)
    if len(code) > MAX_CODE_LENGTH:
        return [Failure(_TOO_LONG)] * len(datasets)
    outcomes: list[list[Result] | Failure] = []
    for dataset in datasets:
        outcomes.append(_evaluate_once(code, _tables_used(code, dataset), max_rows, kind))
        if outcomes[-1] == Failure(_explain(TimeoutError(), limits)):
            break
    return outcomes + outcomes[-1:] * (len(datasets) - len(outcomes))


def _evaluate_once(
    code: str, tables: Mapping[str, _Table], max_rows: int, kind: _Kind
) -> list[Result] | Failure:
    with _POOL.lease(kind) as interpreter:
        try:
            reply = interpreter.submit(code, tables, max_rows).await_reply()
        except OSError as error:
            interpreter.clear()
            return Failure(_explain(error, kind.limits))
        if not kind.resident or interpreter.full:
            interpreter.clear()
    return decode_outcome(reply, max_rows, kind.limits)


def _tables_used(code: str, dataset: Asset) -> Mapping[str, _Table]:
    """Making a data frame takes about as long as using it, so tables that the code cannot name are left out."""
    tables = _arrow_tables(dataset)
    if _REFLECTION.search(code):
        return tables
    return {name: table for name, table in tables.items() if name in code}


@lru_cache(maxsize=64)
def _arrow_tables(dataset: Asset) -> Mapping[str, _Table]:
    try:
        tables = unpack_tables(dataset.data)
    except (ValueError, KeyError, TypeError) as error:
        raise EngineError(f"Dataset {dataset.sha256[:12]} could not be loaded: {error!r}") from error
    return {name: _Table(f"{dataset.sha256}/{name}", _stream(table)) for name, table in tables.items()}


def _stream(table: pa.Table) -> bytes:
    """Dates go as timestamps, which pandas holds as datetime64."""
    schema = pa.schema(
        field.with_type(pa.timestamp("us")) if field.type == pa.date32() else field for field in table.schema
    )
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, schema) as writer:
        writer.write_table(table.cast(schema))
    return sink.getvalue().to_pybytes()


def _explain(error: OSError, limits: Limits) -> str:
    if isinstance(error, TimeoutError):
        return f"The code was stopped after {limits.seconds:g} seconds."
    return "Python exited before the code finished. It may have crashed, or used too much memory or too many files."


def _join(printed: str, notice: str) -> str:
    return "\n".join(filter(None, [printed.rstrip("\n"), notice]))
