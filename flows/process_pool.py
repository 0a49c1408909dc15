"""One long-lived pool of worker processes. They import no Prefect, so they start quickly."""

import atexit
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

from taskmill.schemas.errors import TaskmillError

T = TypeVar("T")

# Takes a stage's name, how much of it is done, and its size (0 if that is unknown).
Progress = Callable[[str, int, int], None]

MAX_DEFAULT_WORKERS = 16
_THREAD_SETTINGS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "POLARS_MAX_THREADS")


def default_workers() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, MAX_DEFAULT_WORKERS)


class Workers:
    def __init__(self, count: int | None = None) -> None:
        self.count = count or default_workers()
        self._pool = ProcessPoolExecutor(self.count, multiprocessing.get_context("spawn"), _settle_in)
        others = set(multiprocessing.active_children())
        # The pool starts a process for each job. They inherit the mask, and so start deaf to Ctrl-C.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        try:
            for _ in range(self.count):
                self._pool.submit(_warm_up)
            self._pids = [child.pid for child in set(multiprocessing.active_children()) - others if child.pid]
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    def submit(self, function: Callable[..., T], /, *arguments: Any, **options: Any) -> Future[T]:
        with _alive():
            return self._pool.submit(function, *arguments, **options)

    def result(self, job: Future[T]) -> T:
        with _alive():
            return job.result()

    def start(self, function: Callable[..., T], /, *arguments: Any) -> Callable[[], T]:
        return partial(self.result, self.submit(function, *arguments))

    def kill(self) -> None:
        """Ends every worker, with whatever it started. Jobs that are not done fail at once."""
        while self._pids:
            pid = self._pids.pop()
            for end in (os.killpg, os.kill):  # one that has only just started leads no group yet
                with suppress(ProcessLookupError, PermissionError):
                    end(pid, signal.SIGKILL)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        if failure:
            self.kill()
            if sys.version_info < (3, 11, 5):
                # These wait for ever on a job that is half written to dead workers (CPython gh-94777).
                self._pool._call_queue._reader.close()  # type: ignore[attr-defined,unused-ignore]
        self._pool.shutdown()


@contextmanager
def _alive() -> Iterator[None]:
    try:
        yield
    except BrokenProcessPool:
        raise TaskmillError(
            "A worker process died, most likely for lack of memory. Try again with fewer --workers."
        ) from None


def collect_seldom() -> None:
    """Imports and walks make millions of objects but few cycles, so looking for those is mostly wasted."""
    gc.set_threshold(50_000, 10, 10)
    atexit.register(gc.freeze)  # or Python would walk them all again as it exits


def _settle_in() -> None:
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


def _warm_up() -> None:
    import_module("taskmill.generators.builder.checkpoints")
