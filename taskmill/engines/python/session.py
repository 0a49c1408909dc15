"""Runs an agent's pandas code in the sandbox, with each table of a dataset as a variable."""

import re
import threading
import time
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec

from taskmill.engines.processes.ipc import decode_outcome
from taskmill.engines.processes.limits import LIMITS, Limits
from taskmill.engines.processes.worker_pool import MAX_BUSY, START_SECONDS, WorkerPool
from taskmill.engines.python.arrow_ipc import SerializedTables, serialized_tables
from taskmill.engines.results.records import Failure, Result
from taskmill.engines.sandbox import will_isolate
from taskmill.engines.sandbox.client import Sandbox, SandboxJob, SandboxSession, SandboxSpec
from taskmill.schemas.errors import EngineError
from taskmill.schemas.task import Asset

MAX_CODE_LENGTH = 100_000

_WORKER = "taskmill.engines.python.worker"
_IMPORTS = ("taskmill.engines.python.value_to_table", "pandas", "numpy", "pyarrow", "dateutil")
_OPTIONAL_IMPORTS = tuple(filter(find_spec, ("six", "tzdata")))  # pandas needs them on some systems only
_REFLECTION = re.compile(r"\b(globals|locals|vars|dir|eval|exec|f_globals|f_locals|__globals__)\b")
_MAX_SANDBOXES = min(MAX_BUSY, 3)  # sandboxes that one evaluation may use at once
_FRAME_OVERHEAD = 50_000  # bytes that even an empty data frame takes
_RESTARTED = "Python starts afresh: the tables are as at first, and your variables and files are gone."
_TOO_LONG = f"The code is longer than {MAX_CODE_LENGTH:,} characters."


def _spec(limits: Limits, trusted: bool, keeps_job: bool = False) -> SandboxSpec:
    imports = _IMPORTS + _OPTIONAL_IMPORTS
    return SandboxSpec(_WORKER, imports, limits, will_isolate(trusted), keeps_job=keeps_job)


class _Interpreter(Sandbox):
    """A sandbox that runs pandas code, and remembers which tables its job has loaded."""

    def __init__(self, spec: SandboxSpec) -> None:
        super().__init__(spec)
        self._loaded: dict[str, int] = {}  # the size of each table that the job holds

    def submit(self, code: str, tables: SerializedTables | None, max_rows: int | None = None) -> SandboxJob:
        """Sends code to the job, starting one if need be, and returns the job once the code is running.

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
        """Whether the job holds so many tables that it should be replaced."""
        return sum(self._loaded.values()) > self.limits.memory // 16


_POOL = WorkerPool(_Interpreter, max_idle=max(8, MAX_BUSY))


class PythonSession(SandboxSession[_Interpreter]):
    """An interpreter whose variables last from call to call, as in a notebook. It starts when first used.

    `setup` is code that runs before the agent's, and again after a restart.
    """

    def __init__(self, tables: Asset, *, trusted: bool, limits: Limits = LIMITS, setup: str = "") -> None:
        super().__init__(_POOL, _spec(limits, trusted))
        self._tables, self._setup = tables, setup

    def run(self, code: str) -> str:
        """Runs the code, and returns what it printed followed by its error, if any."""
        if len(code) > MAX_CODE_LENGTH:
            return _TOO_LONG
        with self._lock:
            try:
                return self._run(code)
            except BaseException:
                self.close()
                raise

    def _run(self, code: str) -> str:
        tables = None if self._sandbox else serialized_tables(self._tables)
        interpreter = self._sandbox or self._borrow()
        try:
            if not interpreter.usable:
                raise ConnectionError("the sandbox has died since the last call")
            interpreter.resume()
            if tables is not None and self._setup:
                interpreter.submit(self._setup, tables).await_reply()
                tables = None
            job = interpreter.submit(code, tables)
            error_text = job.await_reply()[: self._spec.limits.output].decode(errors="replace")
        except OSError as error:
            printed = interpreter.job.take_output() if interpreter.job else ""
            self.close()
            return _join(printed, f"{_explain(error, self._spec.limits)} {_RESTARTED}")
        interpreter.pause()
        return _join(job.take_output(), error_text)


def evaluate(
    code: str, datasets: Sequence[Asset], *, max_rows: int, trusted: bool, limits: Limits = LIMITS
) -> Iterable[list[Result] | Failure]:
    """Runs the code afresh on each dataset. Gives, for each, the tables that its `result` can stand for.

    Code that runs out of time on one dataset is not started on the rest: they get the same failure. Trusted
    code runs only as its outcomes are read.
    """
    spec = _spec(limits, trusted, keeps_job=trusted)
    if len(code) > MAX_CODE_LENGTH:
        return [Failure(_TOO_LONG)] * len(datasets)
    too_slow, out_of_time = Failure(_explain(TimeoutError(), limits)), threading.Event()

    def run_on(dataset: Asset) -> list[Result] | Failure:
        if out_of_time.is_set():
            return too_slow
        outcome = _evaluate_once(code, _tables_used(code, dataset), max_rows, spec)
        if outcome == too_slow:
            out_of_time.set()
        return outcome

    if trusted:
        return map(run_on, datasets)
    with ThreadPoolExecutor(_MAX_SANDBOXES) as threads:  # a fork costs more than most answers do
        return list(threads.map(run_on, datasets))


def _evaluate_once(
    code: str, tables: SerializedTables, max_rows: int, spec: SandboxSpec
) -> list[Result] | Failure:
    with _POOL.lease(spec) as interpreter:
        try:
            reply = interpreter.submit(code, tables, max_rows).await_reply()
        except OSError as error:
            interpreter.clear()
            return Failure(_explain(error, spec.limits))
        if not spec.keeps_job or interpreter.full:
            interpreter.clear()
    return decode_outcome(reply, max_rows, spec.limits)


def _tables_used(code: str, dataset: Asset) -> SerializedTables:
    """The tables that the code might name.

    Making a data frame takes as long as using it, so others are left out.
    """
    tables = serialized_tables(dataset)
    if _REFLECTION.search(code):
        return tables
    return {name: table for name, table in tables.items() if name in code}


def _explain(error: OSError, limits: Limits) -> str:
    if isinstance(error, TimeoutError):
        return f"The code was stopped after {limits.seconds:g} seconds."
    return "Python exited before the code ended. It may have crashed or passed a limit on memory or files."


def _join(printed: str, notice: str) -> str:
    return "\n".join(filter(None, [printed.rstrip("\n"), notice]))
