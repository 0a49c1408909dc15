"""Process 1 of a sandbox. It forks a job on request, and afterwards kills and wipes whatever the job left.

A job talks to the caller over descriptors of its own. No code, data or output passes through this process,
so a job inherits nothing of an earlier one. Process 1 ignores a job's signals, and its exit kills them all.
"""

import ctypes
import gc
import os
import re
import resource
import select
import shutil
import signal
import socket
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from taskmill.engines.processes.ipc import Channel
from taskmill.engines.processes.limits import Limits

WORKSPACE = "/workspace"
SCRATCH_FOLDERS = ("/tmp", "/dev/shm")

# Requests. PAUSE is echoed once it is done, and CLEAR is answered with CLEAN or by exiting.
SPAWN, PAUSE, RESUME, KILL, CLEAR = b"s", b"p", b"r", b"k", b"c"
CLEAN = b"clean"

_WATCH_SECONDS, _PAUSED_WATCH_SECONDS = 0.05, 1
_PR_SET_DUMPABLE, _PR_SET_CHILD_SUBREAPER = 4, 36
_PRCTL = ctypes.CDLL(None, use_errno=True).prctl if sys.platform == "linux" else None
_RESOURCES = [getattr(resource, name) for name in dir(resource) if name.startswith("RLIMIT_")]

Work = Callable[[Channel], None]


def supervise(work: Work, limits: Limits) -> NoReturn:
    """Serves the caller on standard input until it hangs up. `work` is what each job does."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # process 1 receives only signals that it handles
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    gc.freeze()  # a collection in a job would otherwise copy every page that it shares with us
    supervisor = _IsolatedSupervisor(work, limits) if os.getpid() == 1 else _Supervisor(work, limits)
    try:
        with suppress(ConnectionError):
            supervisor.serve(Channel(socket.socket(fileno=0)))
    finally:
        supervisor.finish()
    os._exit(0)


def adopt_orphans() -> bool:
    """Makes a job the parent of whatever its children leave running. False if this system cannot."""
    return _PRCTL is not None and not _PRCTL(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


class _Supervisor:
    """Forks, signals and cleans up after jobs.

    Without bubblewrap, a job is a process group in a temporary folder.
    """

    def __init__(self, work: Work, limits: Limits) -> None:
        self.work, self.limits = work, limits
        self.job: int | None = None
        self.folders = self.prepare()

    def prepare(self) -> list[str]:
        """Sets the process up, and returns the folders that jobs can write to."""
        import tempfile  # it brings `random`, which reseeds in every fork

        folder = os.environ["HOME"] = os.environ["TMPDIR"] = tempfile.mkdtemp(prefix="taskmill-")
        tempfile.tempdir = None
        os.chdir(folder)
        return [folder]

    def serve(self, caller: Channel) -> None:
        """Answers requests until the caller hangs up, or a job has left something that cannot be cleared."""
        pristine, request = self.state(), CLEAR
        caller.send(b"ready")
        while True:
            interval = _PAUSED_WATCH_SECONDS if request == PAUSE else _WATCH_SECONDS
            while self.job and not select.select([caller.socket], [], [], interval)[0]:
                self.watch()
            request, descriptors, *_ = socket.recv_fds(caller.socket, 1, 2)
            if request == SPAWN:
                self.spawn(*descriptors)
            elif request == PAUSE:
                self.signal_jobs(signal.SIGSTOP)
                caller.send(PAUSE)
            elif request == RESUME:
                self.signal_jobs(signal.SIGCONT)
            elif request == KILL:
                self.kill_jobs()
            elif request == CLEAR and self.clear() and self.state() == pristine:
                caller.send(CLEAN)
            else:
                return

    def spawn(self, channel: int, output: int) -> None:
        """Forks a job, which talks over the descriptor `channel` and prints to `output`."""
        self.job = os.fork()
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

    def confine(self) -> None:
        """Sets the resource limits, in the job's own process."""
        _limit(resource.RLIMIT_AS, self.limits.memory)
        _limit(resource.RLIMIT_FSIZE, self.limits.disk)
        _limit(resource.RLIMIT_NOFILE, 256)

    def signal_jobs(self, number: int) -> None:
        for send in (os.kill, os.killpg):  # a job that has only just been forked leads no group yet
            with suppress(ProcessLookupError, PermissionError):
                if self.job:
                    send(self.job, number)

    def kill_jobs(self) -> None:
        self.signal_jobs(signal.SIGKILL)
        self.job = None
        with suppress(ChildProcessError):
            while True:
                os.wait()

    def clear(self) -> bool:
        """Kills the jobs and empties the folders. False if something could not be deleted."""
        self.kill_jobs()
        try:
            for folder in self.folders:
                for entry in list(os.scandir(folder)):
                    (shutil.rmtree if entry.is_dir(follow_symlinks=False) else os.unlink)(entry.path)
                os.utime(folder, (0, 0))
        except (OSError, RecursionError):
            return False
        return True

    def watch(self) -> None:
        """Polls a running job. Without a process namespace, nothing tells which processes are the job's."""

    def state(self) -> object:
        """What a job can change, other than files, that a later job would inherit or could read."""
        return [Path(folder).stat().st_mode for folder in self.folders]

    def finish(self) -> None:
        """Kills the jobs and deletes the temporary folder, before the supervisor exits."""
        self.kill_jobs()
        for parent, folders, _ in os.walk(self.folders[0]):
            for folder in (Path(parent, name) for name in folders):
                if not folder.is_symlink():
                    folder.chmod(0o700)  # or a plain user could not empty it
        shutil.rmtree(self.folders[0], ignore_errors=True)


class _IsolatedSupervisor(_Supervisor):
    """The supervisor inside bubblewrap, where every other process belongs to the job."""

    def prepare(self) -> list[str]:
        # Jobs may not trace us, or open our memory or descriptors.
        if not _PRCTL or _PRCTL(_PR_SET_DUMPABLE, 0, 0, 0, 0):
            raise OSError(ctypes.get_errno(), "prctl failed")
        return [str(Path.cwd()), *SCRATCH_FOLDERS]

    def confine(self) -> None:
        super().confine()
        _limit(resource.RLIMIT_NPROC, self.limits.processes)

    def signal_jobs(self, number: int) -> None:
        with suppress(ProcessLookupError):
            os.kill(-1, number)  # everything in this process namespace but ourselves

    def watch(self) -> None:
        """Reaps orphans, and ends a job that has died or has passed a total that the kernel cannot limit."""
        ended = set()
        with suppress(ChildProcessError):
            while pid := os.waitpid(-1, os.WNOHANG)[0]:
                ended.add(pid)
        memory = sum(_memory_of(process) for process in Path("/proc").glob("[0-9]*") if process.name != "1")
        files = max(disk.f_files - disk.f_ffree for disk in map(os.statvfs, self.folders))
        if self.job in ended or memory > self.limits.memory or files > self.limits.files:
            self.kill_jobs()

    def state(self) -> object:
        return (
            super().state(),
            [os.listxattr(folder) for folder in self.folders],
            [resource.getrlimit(which) for which in _RESOURCES],
            (os.getpriority(os.PRIO_PROCESS, 0), os.sched_getscheduler(0), os.sched_getaffinity(0)),
            Path("/proc/net/dev").read_bytes(),  # closed connections linger
        )

    def finish(self) -> None:
        """Does nothing: the kernel kills the jobs and frees the files when process 1 exits."""


def _limit(which: int, value: int) -> None:
    with suppress(ValueError):  # it is lower already, or this system has no such limit
        resource.setrlimit(which, (value, value))


def _memory_of(process: Path) -> int:
    """Bytes that no file on the host backs. Pages shared since a fork count once for each process."""
    try:
        status = (process / "status").read_bytes()
    except OSError:
        return 0
    return 1024 * sum(map(int, re.findall(rb"^Rss(?:Anon|Shmem):\s+(\d+)", status, re.MULTILINE)))
