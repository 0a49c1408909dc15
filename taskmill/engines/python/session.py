"""Runs an agent's pandas code in the sandbox, with each table of a dataset as a variable."""

import re
import socket
import time
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib.util import find_spec

from taskmill.engines.processes.ipc import NO_SIGPIPE, decode_outcome
from taskmill.engines.processes.limits import LIMITS, Limits
from taskmill.engines.processes.scheduling import MAX_BUSY, Killed, run_queued
from taskmill.engines.processes.worker_pool import START_SECONDS, WorkerPool
from taskmill.engines.python.arrow_ipc import SharedTables, shared_tables
from taskmill.engines.results.format_as_text import shortened
from taskmill.engines.results.records import Failure, Result
from taskmill.engines.sandbox.availability import choose_backend
from taskmill.engines.sandbox.client import Sandbox
from taskmill.engines.sandbox.job import Crashed, OutOfTime
from taskmill.engines.sandbox.launch import SandboxSpec
from taskmill.engines.sandbox.session import SandboxSession
from taskmill.schemas.errors import Interrupted
from taskmill.schemas.task import Asset

MAX_CODE_LENGTH = 100_000

_WORKER = "taskmill.engines.python.worker"
_IMPORTS = ("taskmill.engines.python.value_to_table", "pandas", "numpy", "pyarrow", "dateutil")
_OPTIONAL_IMPORTS = tuple(filter(find_spec, ("six", "tzdata", "pytz")))  # some versions of pandas need them
_REFLECTION = re.compile(r"\b(globals|locals|vars|dir|eval|exec|f_globals|f_locals|__globals__)\b")
_MAX_SANDBOXES = min(MAX_BUSY, 3)  # sandboxes that one evaluation may use at once
_MAX_MAPPINGS = 200  # each keeps one of the job's 256 descriptors
_RESTARTED = "Python starts afresh: the tables are as at first, and your variables and files are gone."
_TOO_LONG = f"The code is longer than {MAX_CODE_LENGTH:,} characters."
_CRASHED = "Python exited before the code ended. It may have crashed or passed a limit on memory or files."
_MAX_ERROR_CHARS = 1_500  # so that all of it is within the end that a cut reply keeps


def _spec(limits: Limits, trusted: bool) -> SandboxSpec:
    return SandboxSpec(_WORKER, _IMPORTS + _OPTIONAL_IMPORTS, limits, choose_backend(trusted))


class _Interpreter(Sandbox):
    """A sandbox that runs pandas code, and remembers which tables its job has loaded."""

    def __init__(self, key: tuple[SandboxSpec, bool]) -> None:
        super().__init__(key[0])
        self._loaded: set[str] = set()  # the keys of the tables that the job holds
        self._mapped: list[int] = []  # the size of each file that it has mapped for them

    def load(self, tables: SharedTables, names: Iterable[str]) -> None:
        """Makes the named tables the only variables of the job, which is started if need be."""
        if self.job is None:
            self._loaded, self._mapped = set(), []
        job = self.job or self.spawn()
        variables = {name: f"{tables.key}/{name}" for name in names}
        missing = {key: tables.spans[name] for name, key in variables.items() if key not in self._loaded}
        deadline = time.monotonic() + START_SECONDS
        try:
            job.send_json({"load": missing, "variables": variables}, deadline)
            if missing:
                socket.send_fds(job.socket, [b"\0"], [tables.descriptor], NO_SIGPIPE)
                self._loaded.update(missing)
                self._mapped.append(tables.size)
            job.receive(deadline, max_bytes=0)
        except OSError as error:
            raise Interrupted(f"The tables could not be loaded into pandas: {error}") from error

    def execute(self, code: str, max_rows: int | None = None) -> bytes:
        """Runs code within the limits. The reply is its error's text or, with `max_rows`, its `result`."""
        assert self.job
        return self.job.call({"code": code, "max_rows": max_rows})

    @property
    def full(self) -> bool:
        """Whether the job holds so many tables that it should be replaced."""
        return len(self._mapped) > _MAX_MAPPINGS or sum(self._mapped) > self.limits.memory // 8


# By the spec, and whether one job serves call after call with what it has loaded, as trusted code's may.
_POOL = WorkerPool(_Interpreter, max_idle=max(8, MAX_BUSY))


class PythonSession(SandboxSession[_Interpreter, str]):
    """An interpreter whose variables last from call to call, as in a notebook. It starts when first used.

    `setup` is code that runs before the agent's, and again after a restart.
    """

    def __init__(self, tables: Asset, *, trusted: bool, limits: Limits = LIMITS, setup: str = "") -> None:
        super().__init__(_POOL, (_spec(limits, trusted), False))
        self._tables, self._setup = tables, setup

    def run(self, code: str) -> str:
        """Runs the code, and returns what it printed followed by its error, if any."""
        if len(code) > MAX_CODE_LENGTH:
            return _TOO_LONG
        try:
            return self._call(code)
        except Killed:
            self.close()
            return f"{_CRASHED} {_RESTARTED}"

    def _prepare(self, sandbox: _Interpreter) -> None:
        tables = shared_tables(self._tables)
        sandbox.load(tables, tables.spans)
        if self._setup:
            sandbox.execute(self._setup)

    def _play(self, sandbox: _Interpreter, code: str) -> str:
        if not (job := sandbox.job):
            raise Interrupted("Python did not get through the earlier calls again.")
        try:
            error = sandbox.execute(code).decode(errors="replace")
        except (OutOfTime, Crashed) as failure:
            error = f"{_explain(failure)} {_RESTARTED}"
            sandbox.kill()
        printed = "".join(job.take_output()).rstrip("\n")
        return "\n".join(filter(None, [printed, shortened(error, _MAX_ERROR_CHARS)]))

    def _keeps_state(self, sandbox: _Interpreter) -> bool:
        return sandbox.job is not None


def evaluate(
    code: str, datasets: Sequence[Asset], *, max_rows: int, trusted: bool, limits: Limits = LIMITS
) -> Iterable[list[Result] | Failure]:
    """Runs the code afresh on each dataset. Gives, for each, the tables that its `result` can stand for.

    Code that runs out of time on one dataset is not started on the rest: they get the same failure. Trusted
    code runs only as its outcomes are read.
    """
    spec = _spec(limits, trusted)
    if len(code) > MAX_CODE_LENGTH:
        return [Failure(_TOO_LONG)] * len(datasets)
    too_slow: list[Failure] = []

    def attempt(dataset: Asset) -> list[Result] | Failure:
        if too_slow:
            return too_slow[0]
        tables = shared_tables(dataset)
        with _POOL.lease((spec, trusted)) as interpreter:
            interpreter.load(tables, _names_used(code, tables.spans))
            try:
                reply = interpreter.execute(code, max_rows)
            except (OutOfTime, Crashed) as error:
                interpreter.clear()
                if isinstance(error, OutOfTime):
                    too_slow.append(Failure(_explain(error)))
                return Failure(_explain(error))
            if not trusted or interpreter.full:
                interpreter.clear()
        return decode_outcome(reply, max_rows, limits)

    def run_on(dataset: Asset) -> list[Result] | Failure:
        try:
            return run_queued(partial(attempt, dataset))
        except Killed:
            return Failure(_CRASHED)

    if trusted:
        return map(run_on, datasets)
    with ThreadPoolExecutor(_MAX_SANDBOXES) as threads:  # a fork costs more than most answers do
        return list(threads.map(run_on, datasets))


def _names_used(code: str, names: Iterable[str]) -> list[str]:
    """The tables that the code might name.

    Making a data frame takes as long as using it, so others are left out.
    """
    return [name for name in names if name in code or _REFLECTION.search(code)]


def _explain(failure: OutOfTime | Crashed) -> str:
    return f"The code was {failure}." if isinstance(failure, OutOfTime) else _CRASHED
