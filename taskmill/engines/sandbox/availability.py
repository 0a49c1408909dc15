"""Which back end isolates agents' code on this machine, and what may run when none does."""

import os
import platform
import sys
import time
from contextlib import closing
from typing import get_args

from taskmill.engines.processes.limits import LIMITS
from taskmill.engines.processes.scheduling import ATTEMPTS
from taskmill.engines.processes.worker_pool import START_SECONDS
from taskmill.engines.sandbox.client import Sandbox
from taskmill.engines.sandbox.launch import SandboxSpec
from taskmill.engines.sandbox.protocol import Backend
from taskmill.schemas.errors import EngineError, InputError, TaskmillError

SANDBOX_VARIABLE = "TASKMILL_SANDBOX"

_TRIAL = "taskmill.engines.sandbox.trial_worker"
_MACHINES = ("x86_64", "aarch64")
_SERVE = "Run `taskmill serve CORPUS` on a machine that has a sandbox, and load its address."
_FIXES: dict[Backend, str] = {
    "bubblewrap": "Install bubblewrap 0.6 or later (apt install bubblewrap), and allow user namespaces.",
    "landlock": "It needs Linux 5.13 or later with Landlock on. A container must allow it, and ptrace.",
}

_problems: dict[Backend, str | None] = {}


def backend_problem(backend: Backend) -> str | None:
    """Why a back end does not work here and how to mend it, or None if it works. It is tried once."""
    if backend not in _problems:
        _problems[backend] = _try_out(backend)
    return _problems[backend]


def _try_out(backend: Backend) -> str | None:
    if sys.platform != "linux" or platform.machine() not in _MACHINES:
        return f"{backend} needs Linux on x86-64 or ARM64."
    for _ in range(ATTEMPTS):  # a passing fault must not decide it for the life of the process
        try:
            with closing(Sandbox(SandboxSpec(_TRIAL, (), LIMITS, backend))) as sandbox:
                cause = sandbox.spawn().receive(time.monotonic() + START_SECONDS).decode()
        except (EngineError, OSError) as error:
            cause = str(error).removeprefix("A worker process did not start: ")
        if not cause:
            return None
    return f"{backend} does not work here ({cause}). {_FIXES[backend]}"


def _candidates() -> list[Backend]:
    """The back ends to try, in order: both, or the one that TASKMILL_SANDBOX names."""
    setting = os.environ.get(SANDBOX_VARIABLE, "").strip().lower()
    named: list[Backend] = [backend for backend in get_args(Backend) if backend == setting]
    if setting and not named:
        raise InputError(f"{SANDBOX_VARIABLE}: {setting!r} is none of {', '.join(get_args(Backend))}.")
    return named or list(_FIXES)


def sandbox_problem() -> str | None:
    """Why agents' code cannot be isolated here and what to do instead, or None if it can."""
    backends = [backend for backend in _candidates() if backend in _FIXES] or list(_FIXES)
    if any(backend_problem(backend) is None for backend in backends):
        return None
    return "\n".join([f"{_SERVE} Or mend a sandbox here:", *(f"- {backend_problem(b)}" for b in backends)])


def choose_backend(trusted: bool) -> Backend:
    """The first back end that works. Without one, only `trusted` code, which taskmill wrote, may run."""
    for backend in _candidates():
        if backend == "none" or backend_problem(backend) is None:
            return backend
    if trusted:
        return "none"
    raise TaskmillError(
        f"An agent's code cannot be run safely on this machine. {sandbox_problem()}\n"
        f"To run it unprotected, with your own rights, set {SANDBOX_VARIABLE}=none."
    )
