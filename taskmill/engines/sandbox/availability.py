"""Whether this machine can isolate agents' code, and what may run when it cannot."""

import os
import platform
import shutil
import socket
import subprocess
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache

from taskmill.engines.processes.limits import LIMITS, Limits
from taskmill.engines.processes.worker_pool import START_SECONDS, WORKER_VARIABLES
from taskmill.engines.sandbox import bubblewrap, seccomp
from taskmill.engines.sandbox.supervisor import WORKSPACE
from taskmill.schemas.errors import EngineError, TaskmillError

_INSTALL = "Install bubblewrap 0.8 or later (apt install bubblewrap, dnf install bubblewrap)."
_ALLOW_NAMESPACES = (
    "Allow user namespaces: on Ubuntu, sysctl kernel.apparmor_restrict_unprivileged_userns=0; "
    "in Docker, --security-opt with each of seccomp, apparmor and systempaths =unconfined."
)


@cache
def sandbox_problem() -> str | None:
    """Why bubblewrap does not work here and how to mend it, or None if it works."""
    if sys.platform != "linux" or platform.machine() not in seccomp.MACHINES:
        return "The sandbox needs Linux on x86-64 or ARM64. Use a Linux machine or virtual machine."
    if not shutil.which("bwrap"):
        return f"bwrap is not on the PATH. {_INSTALL}"
    try:
        with sandboxed([bubblewrap.PYTHON, "-S", "-c", ""], (), LIMITS) as (command, descriptors):
            trial = subprocess.run(
                command,
                pass_fds=descriptors,
                env=WORKER_VARIABLES,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=START_SECONDS,
            )
    except EngineError as error:
        return str(error)
    except (OSError, subprocess.TimeoutExpired) as error:
        return f"bubblewrap could not be started ({error}). For root, it needs setpriv from util-linux."
    if trial.returncode == 0:
        return None
    cause = trial.stderr.decode(errors="replace").strip().rpartition("\n")[2]
    fix = _INSTALL if "Unknown option" in cause else _ALLOW_NAMESPACES
    return f"bubblewrap does not work here ({cause}). {fix}"


def require_sandbox(trusted: bool) -> None:
    """Raises if untrusted code would run without isolation, unless TASKMILL_SANDBOX=none allows that.

    `trusted` means that taskmill itself wrote the code.
    """
    if not trusted and not _switched_off() and (problem := sandbox_problem()):
        raise TaskmillError(
            f"An agent's code cannot be run safely: {problem}\n"
            "To run it unprotected, with your own rights, set TASKMILL_SANDBOX=none."
        )


def will_isolate(trusted: bool) -> bool:
    """True for bubblewrap, False for a plain temporary folder. Raises if the code may run in neither."""
    require_sandbox(trusted)
    return not _switched_off() and sandbox_problem() is None


def _switched_off() -> bool:
    return os.environ.get("TASKMILL_SANDBOX") == "none"


@contextmanager
def sandboxed(
    program: Sequence[str], modules: Iterable[str], limits: Limits, mount: str = WORKSPACE
) -> Iterator[tuple[list[str], list[int]]]:
    """The command that runs `program` in bubblewrap, and the descriptors that it must inherit."""
    reader, writer = socket.socketpair()  # unlike a pipe, it can be ended while a fork holds a copy
    with reader, writer:
        writer.sendall(seccomp.program(platform.machine()))
        writer.shutdown(socket.SHUT_WR)
        yield bubblewrap.command(program, modules, limits, reader.fileno(), mount), [reader.fileno()]
