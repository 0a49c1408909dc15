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
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Generic, TypeVar

from taskmill.engines.processes.ipc import READY, Channel
from taskmill.engines.processes.scheduling import MAX_BUSY
from taskmill.schemas.errors import Interrupted

START_SECONDS = 300  # for our own work, such as importing and loading, on however busy a machine
EXIT_SECONDS = 10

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

# Held across a fork, so that the child knows every socket that it inherits. Take no other lock under it.
LOCK = threading.RLock()
_workers: dict["Worker", None] = {}  # oldest first
_pools: list["WorkerPool"] = []


def entry_point(module: str, *arguments: object) -> str:
    """Source code that calls `module.main` with these records."""
    imports = "".join(f"from {type(a).__module__} import {type(a).__name__}; " for a in arguments)
    return f"{imports}from {module} import main; main(*{arguments!r})"


def python_command(module: str, *arguments: object) -> list[str]:
    """The command that runs `module.main` outside the sandbox, with this process's import path."""
    path = [str(Path(entry).absolute()) for entry in sys.path if entry]
    return [
        sys.executable,
        "-P",
        "-c",
        f"import sys; sys.path += {path!r}; {entry_point(module, *arguments)}",
    ]


class Worker(ABC):
    """A process at the other end of `channel`, which has said that it is ready."""

    def __init__(self) -> None:
        try:
            self._connect()
            if (answer := self.channel.receive(time.monotonic() + START_SECONDS)) != READY:
                raise ConnectionError(answer.decode())
        except BaseException as error:
            self.close()
            if not isinstance(error, OSError):
                raise
            raise Interrupted(f"A worker process did not start: {self._last_words() or error}") from error

    def _connect(self) -> None:
        with LOCK:
            ours, theirs = socket.socketpair()
            self.channel = Channel(ours)
            with theirs:
                try:
                    self._start(theirs)
                except BaseException:
                    ours.close()
                    raise
            _workers[self] = None

    @abstractmethod
    def _start(self, end: socket.socket) -> None:
        """Starts the process, and gives it its end of the channel."""

    @abstractmethod
    def _await_exit(self) -> None:
        """Waits for a process that has been hung up on."""

    def _last_words(self) -> str:
        return ""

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
        with LOCK:
            if self not in _workers:
                return
            del _workers[self]
        with self.channel.socket:
            with suppress(OSError):
                self.channel.socket.shutdown(socket.SHUT_WR)
            self._await_exit()


class ChildWorker(Worker):
    """A child process, started from `command`. Its environment is `WORKER_VARIABLES` plus `variables`."""

    def __init__(self, command: list[str], variables: Mapping[str, str]) -> None:
        self._command, self._variables = command, variables
        self._process: subprocess.Popen[bytes] | None = None
        try:
            super().__init__()
        finally:
            if self._process and self._process.stderr:
                self._process.stderr.close()

    @property
    def exit_code(self) -> int | None:
        """Known once the worker is closed. The negative of a signal's number, if one ended it."""
        return self._process.returncode if self._process else None

    def _start(self, end: socket.socket) -> None:
        self._process = subprocess.Popen(
            self._command,
            stdin=end.fileno(),
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            env={**WORKER_VARIABLES, **self._variables},
            cwd="/",
            start_new_session=True,
        )

    def _await_exit(self) -> None:
        assert self._process
        with suppress(OSError):
            self.channel.socket.shutdown(socket.SHUT_RDWR)  # also wakes a thread that is waiting on it
        try:
            self._process.wait(EXIT_SECONDS)
        except subprocess.TimeoutExpired:
            os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()

    def _last_words(self) -> str:
        if not (self._process and self._process.stderr):
            return ""
        return self._process.stderr.read().decode(errors="replace").strip().rpartition("\n")[2]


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

    def take(self, key: K) -> W:
        """The most recently used idle worker for `key`, whose caches are the warmest, or else a new one."""
        while True:
            with LOCK:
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
        with LOCK:
            self._idle.append((key, worker))
            surplus = self._idle.pop(0) if len(self._idle) > self._max_idle else None
        if surplus:
            surplus[1].close()

    @contextmanager
    def lease(self, key: K) -> Iterator[W]:
        """Lends a worker for one call."""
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
    for worker in reversed(list(_workers)):
        worker.close()


def _disown_workers() -> None:
    """Forgets the parent's workers in a forked child, which must neither talk to them nor keep them alive."""
    for worker in _workers:
        worker.channel.socket.close()
    _workers.clear()
    for pool in _pools:
        pool._reset()
    LOCK.release()


os.register_at_fork(before=LOCK.acquire, after_in_parent=LOCK.release, after_in_child=_disown_workers)
