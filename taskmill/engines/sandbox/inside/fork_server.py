"""The process that imports what jobs need, once, and forks a supervisor for each sandbox.

Sandboxes share its memory, pandas above all. It never sees an agent's code or data.
"""

import gc
import os
import resource
import signal
import socket
from contextlib import suppress
from importlib import import_module
from typing import NoReturn

from taskmill.engines.processes.ipc import READY, Channel
from taskmill.engines.processes.limits import Limits
from taskmill.engines.sandbox.inside import folders, usage
from taskmill.engines.sandbox.inside.supervisor import Supervisor, Work
from taskmill.engines.sandbox.protocol import Isolation

_SUPERVISORS = {"bubblewrap": "in_namespaces", "landlock": "under_landlock", "none": "in_plain_folder"}


def serve_sandboxes(work: Work, limits: Limits, isolation: Isolation) -> NoReturn:
    """Makes a sandbox for each socket that the caller sends on standard input. `work` is what jobs do."""
    backend: type[Supervisor] = import_module(f"{__package__}.{_SUPERVISORS[isolation.backend]}").SUPERVISOR
    os.environ.pop("PWD", None)
    os.environ.update(isolation.variables)
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # process 1 receives only signals that it handles
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # the kernel reaps the supervisors
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    usage.warm_up()
    gc.freeze()  # a collection in a fork would otherwise copy every page that it shares with us
    caller = Channel(socket.socket(fileno=0))
    with suppress(ConnectionError):
        caller.send(READY)
        while descriptors := socket.recv_fds(caller.socket, 1, 1)[1]:
            with suppress(OSError):  # then the caller finds the socket closed, and tries again
                if os.fork() == 0:
                    os.dup2(descriptors[0], 0)
                    os.close(descriptors[0])
                    _supervise(backend, work, limits, isolation, caller)
            os.close(descriptors[0])
    with suppress(ChildProcessError):
        os.wait()  # for all of them, since SIGCHLD is ignored
    if isolation.folder:
        folders.remove(isolation.folder)
    os._exit(0)


def _supervise(
    backend: type[Supervisor], work: Work, limits: Limits, isolation: Isolation, caller: Channel
) -> NoReturn:
    try:
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        try:
            supervisor = backend(work, limits, isolation)
        except OSError as error:
            caller.send(str(error).encode(errors="replace"))
        else:
            try:
                supervisor.serve(caller)
            finally:
                supervisor.finish()
    finally:
        os._exit(0)
