"""Runs an agent's pandas code in the sandbox, with each table of a dataset as a variable."""

import re
import threading
import time
import weakref
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from taskmill.engines.processes.ipc import decode_outcome
from taskmill.engines.processes.limits import LIMITS, Limits
from taskmill.engines.processes.worker_pool import CORES, START_SECONDS, Pool
from taskmill.engines.python.arrow_ipc import Stream, table_streams
from taskmill.engines.results.records import Failure, Result
from taskmill.engines.sandbox import Job, Sandbox, will_isolate
from taskmill.schemas.errors import EngineError
from taskmill.schemas.task import Asset

MAX_CODE_LENGTH = 100_000

_IMPORTS = (
    "taskmill.engines.python.value_to_table",
    "pandas",
    "numpy",
    "pyarrow",
    "dateutil",
    "six",
    "tzdata",
)
_REFLECTION = re.compile(r"\b(globals|locals|vars|dir|eval|exec|f_globals|f_locals|__globals__)\b")
_LANES = min(2 * CORES, 3)  # sandboxes that one evaluation may use at once
_FRAME_OVERHEAD = 50_000  # bytes that even an empty data frame takes
_AFRESH = "Python starts afresh: the tables are as at first, and your variables and files are gone."
_TOO_LONG = f"The code is longer than {MAX_CODE_LENGTH:,} characters."


class _Kind(NamedTuple):
    limits: Limits
    isolated: bool
    resident: bool = False  # keeps one job, and the tables in it, from call to call: for trusted code alone


class _Interpreter(Sandbox):
    def __init__(self, kind: _Kind) -> None:
        super().__init__("taskmill.engines.python.worker", _IMPORTS, kind.limits, isolated=kind.isolated)
        self._loaded: dict[str, int] = {}  # the size of each table that the job holds

    def submit(self, code: str, tables: Mapping[str, Stream] | None, max_rows: int | None = None) -> Job:
        """Returns when the code starts.

        With `tables` the code gets new variables, and with `max_rows` the reply holds its `result`.
        """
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
    """An interpreter whose variables last from call to call, as in a notebook. It starts when first used."""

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
        if self._interpreter is None:
            tables = table_streams(self._tables)
            self._interpreter = _POOL.take(self._kind)
            self._if_forgotten = weakref.finalize(self, self._interpreter.close)
        interpreter = self._interpreter
        try:
            if not interpreter.usable:
                raise ConnectionError("the sandbox has died since the last call")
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
) -> Iterable[list[Result] | Failure]:
    """Runs the code afresh on each dataset, and gives every sensible reading of its `result`.

    Code that runs out of time on one dataset is not started on the rest: they get the same failure.
    Trusted code runs only as its outcomes are read.
    """
    kind = _Kind(limits, will_isolate(trusted), resident=trusted)
    if len(code) > MAX_CODE_LENGTH:
        return [Failure(_TOO_LONG)] * len(datasets)
    too_slow, out_of_time = Failure(_explain(TimeoutError(), limits)), threading.Event()

    def run_on(dataset: Asset) -> list[Result] | Failure:
        if out_of_time.is_set():
            return too_slow
        outcome = _evaluate_once(code, _tables_used(code, dataset), max_rows, kind)
        if outcome == too_slow:
            out_of_time.set()
        return outcome

    if trusted:
        return map(run_on, datasets)
    with ThreadPoolExecutor(_LANES) as lanes:  # a fork costs more than most answers do
        return list(lanes.map(run_on, datasets))


def _evaluate_once(
    code: str, tables: Mapping[str, Stream], max_rows: int, kind: _Kind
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


def _tables_used(code: str, dataset: Asset) -> Mapping[str, Stream]:
    """Making a data frame takes as long as using it, so tables that the code cannot name are left out."""
    tables = table_streams(dataset)
    if _REFLECTION.search(code):
        return tables
    return {name: table for name, table in tables.items() if name in code}


def _explain(error: OSError, limits: Limits) -> str:
    if isinstance(error, TimeoutError):
        return f"The code was stopped after {limits.seconds:g} seconds."
    return "Python exited before the code ended. It may have crashed or passed a limit on memory or files."


def _join(printed: str, notice: str) -> str:
    return "\n".join(filter(None, [printed.rstrip("\n"), notice]))
