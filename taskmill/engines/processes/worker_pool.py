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
WORKER_VARIABLES = {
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

CORES = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1  # usable ones
MAX_BUSY = 2 * CORES  # leases of one pool at a time

_lock = threading.RLock()  # held across a fork, so that the child knows every socket that it inherits
_workers: set["Worker"] = set()
_pools: list["WorkerPool"] = []


def entry_point(module: str, limits: Limits) -> str:
    """Source code that calls `module.main(limits)`."""
    return f"from {Limits.__module__} import Limits; from {module} import main; main({limits!r})"


def python_command(module: str, limits: Limits) -> list[str]:
    """The command that runs `module.main(limits)` outside the sandbox, with this process's import path."""
    path = [str(Path(entry).absolute()) for entry in sys.path if entry]
    return [sys.executable, "-P", "-c", f"import sys; sys.path += {path!r}; {entry_point(module, limits)}"]


class Worker:
    """A child process, started from `command`, that has said it is ready.

    Its environment is `WORKER_VARIABLES` plus `variables`, and it inherits `descriptors`.
    """

    def __init__(
        self, command: list[str], variables: Mapping[str, str], descriptors: Sequence[int] = ()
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
                    env={**WORKER_VARIABLES, **variables},
                    cwd="/",
                    start_new_session=True,
                )
            except OSError as error:
                ours.close()
                raise EngineError(f"Could not start {command[0]}: {error}") from error
            finally:
                theirs.close()
            _workers.add(self)
        self._await_ready()

    def _await_ready(self) -> None:
        assert self._process.stderr
        with self._process.stderr as stderr:
            try:
                self.channel.receive(time.monotonic() + START_SECONDS)
            except BaseException as error:
                self.close()
                if not isinstance(error, OSError):
                    raise
                last_line = stderr.read().decode(errors="replace").strip().rpartition("\n")[2]
                raise EngineError(f"A worker process did not start: {last_line or error}") from error

    @property
    def usable(self) -> bool:
        """Whether the worker is alive and has nothing unread.

        A dead worker has closed its socket, which makes ours readable.
        """
        if self not in _workers:
            return False
        poller = select.poll()
        poller.register(self.channel.socket, select.POLLIN)
        return not poller.poll(0)

    def close(self) -> None:
        """Ends the process, and waits for it. Does nothing in a fork of the process that started it."""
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


class WorkerPool(Generic[K, W]):
    """Reusable workers, each lent to one user at a time.

    `start` makes a worker for a key, such as its limits.
    """

    def __init__(self, start: Callable[[K], W], *, max_idle: int = MAX_BUSY) -> None:
        self._start, self._max_idle = start, max_idle
        self._reset()
        _pools.append(self)

    def _reset(self) -> None:
        self._idle: list[tuple[K, W]] = []
        self._slots = threading.Semaphore(MAX_BUSY)

    def take(self, key: K) -> W:
        """The most recently used idle worker for `key`, whose caches are the warmest, or else a new one."""
        while True:
            with _lock:
                matches = [index for index, (idle_key, _) in enumerate(self._idle) if idle_key == key]
                if not matches:
                    break
                _, worker = self._idle.pop(matches[-1])
            if worker.usable:
                return worker
            worker.close()
        return self._start(key)

    def give_back(self, key: K, worker: W) -> None:
        """Keeps a usable worker for reuse, and closes the oldest idle one if there are too many."""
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
        """Lends a worker for one call.

        Callers queue here, so that their time limit does not run while they wait.
        """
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
    """Forgets the parent's workers in a forked child, which must neither talk to them nor keep them alive."""
    for worker in _workers:
        worker.channel.socket.close()
    _workers.clear()
    for pool in _pools:
        pool._reset()
    _lock.release()


os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_disown_workers)
