"""Worker processes, and pools of them, that any thread or process can use and that die with their caller.

A worker talks over a socket on its standard input, and exits when that socket closes. The kernel closes it
however the caller ends. A parent-death signal would not do: it fires when the spawning *thread* ends.
"""

import atexit
import os
import select
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Generic, TypeVar

from taskmill.engines.processes.ipc import Channel
from taskmill.engines.processes.limits import Limits
from taskmill.schemas.errors import EngineError

START_SECONDS = 120  # for our own work, such as importing and loading, on however busy a machine

# The whole environment of a worker: none of the caller's variables, and one thread for every library.
ENVIRONMENT = {
    "PATH": "/usr/local/bin:/usr/bin:/bin",
    "LANG": "C.UTF-8",
    "TZ": "UTC",
    "PYTHONHASHSEED": "0",
    "OPENBLAS_NUM_THREADS": "1",
    "OMP_NUM_THREADS": "1",
    "MALLOC_ARENA_MAX": "1",
    "ARROW_DEFAULT_MEMORY_POOL": "system",  # the others reserve gigabytes of address space
    "JE_ARROW_MALLOC_CONF": "background_thread:false",
}

CORES = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1

_lock = threading.RLock()  # held across a fork, so that the child knows every socket that it inherits
_workers: set["Worker"] = set()
_pools: list["Pool"] = []


def entry_point(module: str, limits: Limits) -> str:
    """Source code that calls `module.main(limits)`."""
    return f"from {Limits.__module__} import Limits; from {module} import main; main({limits!r})"


def python_command(module: str, limits: Limits) -> list[str]:
    """Runs one of our modules outside the sandbox, finding packages where this process finds them."""
    path = [str(Path(entry).absolute()) for entry in sys.path if entry]
    return [sys.executable, "-P", "-c", f"import sys; sys.path += {path!r}; {entry_point(module, limits)}"]


class Worker:
    """A child process that has said it is ready."""

    def __init__(
        self, command: Sequence[str], environment: Mapping[str, str], descriptors: Sequence[int] = ()
    ) -> None:
        with _lock:
            ours, theirs = socket.socketpair()
            self.channel = Channel(ours)
            try:
                self._process = subprocess.Popen(
                    command,
                    stdin=theirs.fileno(),
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.PIPE,
                    pass_fds=descriptors,
                    env=environment,
                    cwd="/",
                    start_new_session=True,
                )
            except OSError as error:
                ours.close()
                raise EngineError(f"Could not start {command[0]}: {error}") from error
            finally:
                theirs.close()
            _workers.add(self)
        self._await_greeting()

    def _await_greeting(self) -> None:
        assert self._process.stderr
        with self._process.stderr as stderr:
            try:
                self.channel.receive(time.monotonic() + START_SECONDS)
            except BaseException as error:
                self.close()
                if not isinstance(error, OSError):
                    raise
                last_words = stderr.read().decode(errors="replace").strip().rpartition("\n")[2]
                raise EngineError(f"A worker process did not start: {last_words or error}") from error

    @property
    def usable(self) -> bool:
        """Open and silent. A worker that has died has closed its socket, which makes ours readable."""
        if self not in _workers:
            return False
        poller = select.poll()
        poller.register(self.channel.socket, select.POLLIN)
        return not poller.poll(0)

    def close(self) -> None:
        """Returns once the process is dead. Does nothing in a fork of the process that started it."""
        with _lock:
            if self not in _workers:
                return
            _workers.remove(self)
            with suppress(OSError):
                self.channel.socket.shutdown(socket.SHUT_RDWR)  # also wakes a thread that is waiting on it
            self.channel.socket.close()
        try:
            self._process.wait(timeout=5)
        except subprocess.TimeoutExpired:
            os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()


W = TypeVar("W", bound=Worker)
K = TypeVar("K", bound=Hashable)


class Pool(Generic[K, W]):
    """Warm workers, each lent to one user at a time. `start` makes a worker for a key, such as its limits."""

    def __init__(self, start: Callable[[K], W], *, max_busy: int, max_idle: int) -> None:
        self._start, self._max_busy, self._max_idle = start, max_busy, max_idle
        self._empty()
        _pools.append(self)

    def _empty(self) -> None:
        self._idle: list[tuple[K, W]] = []
        self._slots = threading.Semaphore(self._max_busy)

    def take(self, key: K) -> W:
        """The worker used last, whose caches are the warmest."""
        while True:
            with _lock:
                places = [place for place, (idle_key, _) in enumerate(self._idle) if idle_key == key]
                if not places:
                    break
                _, worker = self._idle.pop(places[-1])
            if worker.usable:
                return worker
            worker.close()
        return self._start(key)

    def give_back(self, key: K, worker: W) -> None:
        if not worker.usable:
            worker.close()
            return
        with _lock:
            self._idle.append((key, worker))
            surplus = self._idle.pop(0) if len(self._idle) > self._max_idle else None
        if surplus:
            surplus[1].close()

    @contextmanager
    def lease(self, key: K) -> Iterator[W]:
        """A worker for one job. Jobs queue here, so their time does not run while they wait for a core."""
        with self._slots:
            worker = self.take(key)
            try:
                yield worker
            except BaseException:
                worker.close()  # it may be in the middle of a message
                raise
            self.give_back(key, worker)


@atexit.register
def close_workers() -> None:
    """Ends every worker of this process. Pools start new ones when they are next used."""
    for worker in list(_workers):
        worker.close()


def _disown_workers() -> None:
    """A forked child must neither talk to its parent's workers nor keep them alive."""
    for worker in _workers:
        worker.channel.socket.close()
    _workers.clear()
    for pool in _pools:
        pool._empty()
    _lock.release()


os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_disown_workers)
