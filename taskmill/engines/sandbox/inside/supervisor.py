"""The first process of a sandbox. It forks a job on request, and afterwards kills and wipes what it left.

A job talks to the caller over descriptors of its own. No code, data or output passes through this process,
so a job inherits nothing of an earlier one.
"""

import os
import resource
import select
import shutil
import signal
import socket
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Container
from contextlib import suppress
from pathlib import Path

from taskmill.engines.processes.ipc import READY, Channel
from taskmill.engines.processes.limits import MB, Limits
from taskmill.engines.sandbox import protocol
from taskmill.engines.sandbox.inside import usage
from taskmill.engines.sandbox.protocol import Isolation

_WATCH_SECONDS, _PAUSED_WATCH_SECONDS = 0.05, 2
_WATCH_SHARE = 0.1  # of the time, at most
_OWN_MEMORY = 4 * MB  # a supervisor's, with the kernel's for the sandbox

Work = Callable[[Channel], None]


class Supervisor(ABC):
    """Serves one caller. A subclass for each back end sets the sandbox up, and finds the job's processes."""

    stopped: Container[int] = ()  # threads that a signal has stopped, where /proc does not tell

    def __init__(self, work: Work, limits: Limits, isolation: Isolation) -> None:
        self.work, self.limits, self.isolation = work, limits, isolation
        self.job: int | None = None
        self.paused = False
        self._exit_code = b""
        self._excess = 1.0  # the fullest folder's use over its limit, at the last look
        self._clock = usage.CpuClock(())
        self.folders = self.prepare()

    @abstractmethod
    def prepare(self) -> list[str]:
        """Sets the sandbox up, and returns the folders that jobs can write to."""

    @abstractmethod
    def pids(self) -> list[int]:
        """The job's processes."""

    @abstractmethod
    def signal_jobs(self, number: int) -> None:
        """Sends a signal to all the job's processes."""

    @abstractmethod
    def folder_use(self) -> list[tuple[int, int]]:
        """The bytes and the files in each of `folders`."""

    def serve(self, caller: Channel) -> None:
        """Answers requests until the caller hangs up, or a job has left something that cannot be cleared."""
        pristine, next_watch = self.state(), 0.0
        caller.send(READY)
        while True:
            while self.job and not self.await_request(caller.socket, next_watch):
                began = time.thread_time()
                self.watch()
                next_watch = self._next_watch((time.thread_time() - began) / _WATCH_SHARE)
            request, descriptors, *_ = socket.recv_fds(caller.socket, 1, 2)
            match request:
                case protocol.SPAWN:
                    self.paused = False
                    self.spawn(*descriptors)
                    next_watch = self._next_watch()
                case protocol.PAUSE | protocol.RESUME:
                    self.paused = request == protocol.PAUSE
                    self.signal_jobs(signal.SIGSTOP if self.paused else signal.SIGCONT)
                    next_watch = self._next_watch()
                    if self.paused:
                        caller.send(b"%d" % self.memory_held())
                case protocol.START_CLOCK:
                    self._clock = usage.CpuClock(self.pids())
                case protocol.STATUS:
                    caller.send(self._status())
                case protocol.KILL:
                    self.kill_jobs()
                case protocol.EXIT_CODE:
                    self.kill_jobs()
                    caller.send(self._exit_code)
                case protocol.CLEAR if self.clear() and self.state() == pristine:
                    caller.send(protocol.CLEAN)
                case _:
                    return

    def _next_watch(self, at_least: float = 0) -> float:
        return time.monotonic() + max(_PAUSED_WATCH_SECONDS if self.paused else _WATCH_SECONDS, at_least)

    def await_request(self, caller: socket.socket, deadline: float) -> bool:
        """True when the caller has sent something, or False at the deadline."""
        return (left := deadline - time.monotonic()) > 0 and bool(select.select([caller], [], [], left)[0])

    def spawn(self, channel: int, output: int) -> None:
        """Forks a job, which talks over the descriptor `channel` and prints to `output`."""
        self.job, self._exit_code = self.fork(), b""
        if self.job == 0:
            try:
                os.setsid()
                os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # in place of our line to the caller
                os.dup2(output, 1)
                os.dup2(output, 2)
                os.close(output)
                os.set_inheritable(channel, False)
                self.confine()
                self.work(Channel(socket.socket(fileno=channel)))
            finally:
                os._exit(0)
        os.close(channel)
        os.close(output)

    def fork(self) -> int:
        return os.fork()

    def confine(self) -> None:
        """Sets the limits, in the job's own process."""
        set_limit(resource.RLIMIT_AS, self.limits.memory)
        set_limit(resource.RLIMIT_FSIZE, self.limits.disk)
        set_limit(resource.RLIMIT_NOFILE, 256)

    def _status(self) -> bytes:
        # A child that is reaped during a reading can be counted twice, so a second one must agree.
        if all(self._clock.seconds(self.pids()) > self.limits.seconds for _ in range(2)):
            return protocol.SPENT
        busy = any(usage.is_busy(pid, self.stopped) for pid in self.pids())
        return protocol.BUSY if busy else protocol.WAITING

    def memory_held(self) -> int:
        """The bytes that closing the sandbox would free."""
        return _OWN_MEMORY + sum(map(usage.memory_owned, self.pids()))

    def watch(self) -> None:
        """Ends a job that has died, or has passed a total that the kernel cannot limit."""
        self.reap(os.WNOHANG)
        if self.paused:
            self.signal_jobs(signal.SIGSTOP)  # a timer can have woken it
        elif not self._exit_code and self._over_limit():
            self._exit_code = protocol.OVER_LIMIT
        if self._exit_code:
            self.kill_jobs()

    def _over_limit(self) -> bool:
        limits, before = self.limits, self._excess
        self._excess = max([1, *(max(b / limits.disk, n / limits.files) for b, n in self.folder_use())])
        # Folders that are too full already may be emptied.
        return self._excess > before or sum(map(usage.memory_touched, self.pids())) > limits.memory

    def reap(self, flags: int) -> None:
        """Waits for the children that have ended. Without WNOHANG in `flags`, for all of them."""
        with suppress(ChildProcessError):
            while (ended := os.waitpid(-1, flags))[0]:
                self.note_exit(*ended)

    def note_exit(self, pid: int, status: int) -> None:
        if pid == self.job and not self._exit_code:
            self._exit_code = b"%d" % os.waitstatus_to_exitcode(status)

    def kill_jobs(self) -> None:
        """Returns once all the job's processes are gone."""
        self.signal_jobs(signal.SIGKILL)
        self.reap(0)
        self.job = None

    def clear(self) -> bool:
        """Kills the jobs and empties the folders. False if something could not be deleted."""
        self.kill_jobs()
        self._excess = 1.0
        try:
            for folder in self.folders:
                for entry in list(os.scandir(folder)):
                    (shutil.rmtree if entry.is_dir(follow_symlinks=False) else os.unlink)(entry.path)
            for folder in self.folders:
                os.utime(folder, (0, 0))
        except (OSError, RecursionError):
            return False
        return True

    def state(self) -> object:
        """What a job can change, other than files, that a later job would inherit or could read."""
        return [Path(folder).stat().st_mode for folder in self.folders]

    def finish(self) -> None:
        """Leaves nothing behind, before the supervisor exits."""
        self.kill_jobs()


def set_limit(which: int, value: int) -> None:
    with suppress(ValueError):  # it is lower already, or this system has no such limit
        resource.setrlimit(which, (value, value))
