"""The supervisor without namespaces. Landlock and seccomp confine its jobs, and it traces them.

Tracing gives what a process namespace and a mount namespace would: it tells which processes are the job's,
kills them all if the supervisor dies, and lets `traced_calls` give them the same paths as under bubblewrap.
"""

import fcntl
import os
import select
import signal
import socket
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from landlockpy import AccessFS, Ruleset, Scope

from taskmill.engines.sandbox.inside import folders, libc
from taskmill.engines.sandbox.inside.listing_order import ListingOrder
from taskmill.engines.sandbox.inside.path_map import PathMap
from taskmill.engines.sandbox.inside.supervisor import Supervisor
from taskmill.engines.sandbox.inside.traced_calls import TracedCalls
from taskmill.engines.sandbox.inside.tracer import Tracer
from taskmill.engines.sandbox.protocol import PYTHON, SCRATCH_FOLDERS

_RUN_FILE = AccessFS.READ_FILE | AccessFS.EXECUTE
_WRITE_FILE = AccessFS.READ_FILE | AccessFS.WRITE_FILE | AccessFS.TRUNCATE
_WRITE_FOLDER = (_RUN_FILE | _WRITE_FILE | AccessFS.READ_DIR | AccessFS.REMOVE_DIR | AccessFS.REMOVE_FILE) | (
    AccessFS.MAKE_DIR | AccessFS.MAKE_REG | AccessFS.MAKE_SYM | AccessFS.MAKE_FIFO
)
_DEVICES = ("/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom")
_DESCRIPTOR_LINKS = ("/dev/fd", "/dev/stdin", "/dev/stdout", "/dev/stderr", "/proc")
_MACHINE_FACTS = ("/proc/cpuinfo", "/proc/meminfo")  # the rest of /proc would show the host's processes
_WAKING = {signal.SIGCHLD, signal.SIGIO}


class LandlockSupervisor(Supervisor):
    def prepare(self) -> list[str]:
        isolation, read_only = self.isolation, dict(self.isolation.read_only)
        libc.drop_capabilities()  # what we do for a job is then checked as if the job did it
        libc.adopt_orphans()
        self._root = os.path.realpath(folders.new_folder(isolation.folder))
        shown = read_only | {path: path for path in (*_DEVICES, *_DESCRIPTOR_LINKS)}
        folders.link_all(self._root, shown | {PYTHON.removesuffix("3"): "python3"})
        writable = [self._root + folder for folder in (*SCRATCH_FOLDERS, isolation.mount)]
        for folder in writable:
            Path(folder).mkdir(0o755, parents=True)
        os.chdir(writable[-1])
        sys.executable = PYTHON

        modules = sys.path[0]  # links to the modules, by which the fork server knows those that it has loaded
        self._rules = Ruleset(scoped=Scope.SIGNAL | Scope.ABSTRACT_UNIX_SOCKET)
        grants = [(folder, _WRITE_FOLDER) for folder in writable] + [(d, _WRITE_FILE) for d in _DEVICES]
        grants += [(self._root, AccessFS.READ_DIR), (modules, AccessFS.READ_DIR)]
        for path in (*read_only.values(), *_MACHINE_FACTS):
            grants += _reading(path, isolation.hidden)
        for path, access in grants:
            self._rules.allow_path(path, access)

        paths = PathMap(self._root, shown | {modules: modules}, isolation.hidden)
        self._order = ListingOrder()
        calls = TracedCalls(paths, self._order, writable, self.limits.processes)
        self._tracer = Tracer(calls.handle, self.note_exit)
        self.stopped = self._tracer.stopped
        signal.pthread_sigmask(signal.SIG_BLOCK, _WAKING)
        fcntl.fcntl(0, fcntl.F_SETOWN, os.getpid())
        fcntl.fcntl(0, fcntl.F_SETFL, os.O_ASYNC)  # the caller's requests raise SIGIO
        return writable

    def await_request(self, caller: socket.socket, deadline: float) -> bool:
        while (left := deadline - time.monotonic()) > 0:
            self._tracer.serve_stops()
            if select.select([caller], [], [], 0)[0]:
                return True
            signal.sigtimedwait(_WAKING, left)
        return False

    def fork(self) -> int:
        reader, writer = os.pipe()
        with os.fdopen(reader, "rb", buffering=0) as traced:
            try:
                if job := os.fork():
                    self._tracer.seize(job)
            finally:
                os.close(writer)
            if not job:
                traced.read()
        return job

    def confine(self) -> None:
        super().confine()
        signal.pthread_sigmask(signal.SIG_UNBLOCK, _WAKING)
        with self._rules:  # closed, or the job could add rules for the next one
            self._rules.restrict()
        libc.load_seccomp(self.isolation.seccomp)

    def pids(self) -> list[int]:
        return self._tracer.processes()

    def signal_jobs(self, number: int) -> None:
        for pid in self._tracer.threads:
            with suppress(ProcessLookupError):
                os.kill(pid, number)

    def reap(self, flags: int) -> None:
        if flags & os.WNOHANG:
            self._tracer.serve_stops()
        else:
            self._tracer.kill_all()

    def folder_use(self) -> list[tuple[int, int]]:
        return list(map(folders.measure, self.folders))

    def clear(self) -> bool:
        self._order.forget()
        return super().clear()

    def finish(self) -> None:
        super().finish()
        folders.remove(self._root)


def _reading(path: str, hidden: Sequence[str]) -> Iterator[tuple[str, AccessFS]]:
    """The grants that make all beneath a path readable, but for `hidden`. No Landlock rule denies."""
    if not any(other.startswith(f"{path}/") for other in hidden):
        yield path, _RUN_FILE | AccessFS.READ_DIR if Path(path).is_dir() else _RUN_FILE
        return
    yield path, AccessFS.READ_DIR
    for entry in os.scandir(path):
        if entry.path not in hidden and not entry.is_symlink():
            yield from _reading(entry.path, hidden)


SUPERVISOR = LandlockSupervisor
