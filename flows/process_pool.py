"""A pool of worker processes that is replaced if one dies. They import no Prefect, and so start quickly."""

import atexit
import errno
import gc
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager, suppress
from functools import partial
from importlib import import_module
from typing import Any, Self, TypeVar

from taskmill.engines.processes.scheduling import CORES
from taskmill.schemas.errors import EngineError, TaskmillError

T = TypeVar("T")

# Takes a stage's name, how much of it is done, and its size (0 if that is unknown).
Progress = Callable[[str, int, int], None]

MAX_DEFAULT_WORKERS = 16
_THREAD_SETTINGS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "POLARS_MAX_THREADS")
# Faults of a network disk or a busy machine. A full disk and a missing file do not pass by themselves.
_TRANSIENT_ERRNOS = (errno.EIO, errno.ESTALE, errno.ETIMEDOUT, errno.EAGAIN, errno.ENOMEM, errno.ENFILE)


def default_workers() -> int:
    """One for each usable core, up to 16."""
    return min(CORES, MAX_DEFAULT_WORKERS)


def is_io_fault(error: BaseException) -> bool:
    """Whether this is an I/O fault that may pass, or was raised in place of one."""
    return any(isinstance(e, OSError) and e.errno in _TRANSIENT_ERRNOS for e in (error, error.__context__))


def is_transient(error: BaseException) -> bool:
    """Whether the same work may succeed next time: a worker died, an engine failed, or I/O did."""
    return isinstance(error, EngineError) or is_io_fault(error)


class Workers:
    """Runs functions in `count` processes, which end with this one. Any thread may use it.

    If a process dies, every unfinished job fails with `EngineError`, and the next job starts new processes.
    """

    def __init__(self, count: int | None = None, preload: Callable[[], None] | None = None) -> None:
        """`preload` imports what the jobs will need: by default, the code of shards."""
        self._preload = preload or _import_shard_code
        self.count = count or default_workers()
        self._lock = threading.Lock()
        self._killed = False
        self._start()

    def submit(self, function: Callable[..., T], /, *arguments: Any, **options: Any) -> Future[T]:
        """Queues a call. Give the job to `result` to wait for it."""
        call = partial(function, *arguments, **options)
        with self._lock, self._explaining_death():
            try:
                return self._pool.submit(_run_job, call)
            except BrokenProcessPool:
                if self._killed:
                    raise
                self._kill_processes()
                self._start()
                return self._pool.submit(_run_job, call)

    def result(self, job: Future[T]) -> T:
        with self._explaining_death():
            return job.result()

    def kill(self) -> None:
        """Ends every worker for good, with whatever it started. Jobs that are not done fail at once."""
        with self._lock:
            self._killed = True
            self._kill_processes()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        if failure:
            self.kill()
        self._pool.shutdown()

    def _start(self) -> None:
        self._pool = ProcessPoolExecutor(self.count, multiprocessing.get_context("spawn"), _set_up_worker)
        others = set(multiprocessing.active_children())
        # The pool starts a process for each job. They inherit the mask, and so start deaf to Ctrl-C.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        try:
            for _ in range(self.count):
                self._pool.submit(self._preload)
            self._pids = [child.pid for child in set(multiprocessing.active_children()) - others if child.pid]
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    def _kill_processes(self) -> None:
        while self._pids:
            pid = self._pids.pop()
            for end in (os.killpg, os.kill):  # one that has only just started leads no group yet
                with suppress(ProcessLookupError, PermissionError):
                    end(pid, signal.SIGKILL)
        if sys.version_info < (3, 11, 5):
            # These wait for ever on a job that is half written to dead workers (CPython gh-94777).
            self._pool._call_queue._reader.close()  # type: ignore[attr-defined,unused-ignore]

    @contextmanager
    def _explaining_death(self) -> Iterator[None]:
        try:
            yield
        except BrokenProcessPool:
            raise (TaskmillError if self._killed else EngineError)(
                "A worker process died, most likely for lack of memory. Try again with fewer --workers."
            ) from None


def start_validator() -> Workers:
    """One process for Great Expectations, which takes seconds to import and hundreds of megabytes."""
    return Workers(1, _import_great_expectations)


def collect_seldom() -> None:
    """Makes garbage collection rare in this process: imports and shards make many objects but few cycles."""
    gc.set_threshold(50_000, 10, 10)
    atexit.register(gc.freeze)  # or Python would walk them all again as it exits


def _run_job(call: Callable[[], T]) -> T:
    try:
        return call()
    except TaskmillError as error:
        if is_io_fault(error):  # its context would be lost on the way to the parent
            raise EngineError(str(error)) from None
        raise


def _set_up_worker() -> None:
    collect_seldom()
    os.environ.update(dict.fromkeys(_THREAD_SETTINGS, "1"))
    os.setsid()  # out of the terminal's reach: the parent decides what Ctrl-C ends
    signal.signal(signal.SIGINT, lambda *_: None)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os.killpg(0, signal.SIGKILL)


def _import_shard_code() -> None:
    import_module("taskmill.generators.builder.checkpoints")


def _import_great_expectations() -> None:
    from tqdm import tqdm

    from taskmill.corpora.release.expectations import great_expectations

    # Its progress bars would make a semaphore, which Python warns of when a failed build kills this process.
    tqdm.set_lock(threading.RLock())
    great_expectations()
