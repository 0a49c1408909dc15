"""Runs bash commands over a workspace in the sandbox, and reads the workspace back."""

import json
import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from taskmill.engines.processes.limits import LIMITS, Limits
from taskmill.engines.processes.worker_pool import MAX_BUSY, START_SECONDS, WorkerPool
from taskmill.engines.sandbox import will_isolate
from taskmill.engines.sandbox.bubblewrap import can_mount
from taskmill.engines.sandbox.client import Sandbox, SandboxJob, SandboxSession, SandboxSpec
from taskmill.engines.sandbox.supervisor import WORKSPACE
from taskmill.schemas.errors import EngineError, InputError
from taskmill.schemas.workspace import Workspace

TIMED_OUT, KILLED = 124, 137  # the exit codes that timeout(1) and a shell would give
SHELL_LIMITS = replace(LIMITS, processes=64)  # a pipeline takes a process or two for each stage

_WORKER = "taskmill.engines.shell.worker"
_IMPORTS = ("taskmill.engines.shell.workspace_io", "taskmill.schemas.workspace")
_POOL = WorkerPool(Sandbox, max_idle=max(8, MAX_BUSY))


@dataclass(frozen=True)
class CommandResult:
    output: str  # standard output and error as they came, up to the limit
    exit_code: int


@contextmanager
def _job(sandbox: Sandbox) -> Iterator[SandboxJob]:
    """The sandbox's current job, or a new one.

    Forks are slow, so a job is killed only if the block raises.
    """
    try:
        yield sandbox.job or sandbox.spawn()
    except BaseException:
        sandbox.kill()
        raise


class ShellSession(SandboxSession[Sandbox]):
    """A shell over a copy of `workspace`. Files last between commands; processes, variables and `cd` do not.

    The sandbox is borrowed when the first command runs. `shifted` gives the same files another listing order,
    other times, and another time zone and locale, to show that a result depends on none of them.
    """

    def __init__(
        self,
        workspace: Workspace,
        *,
        trusted: bool,
        mount: str = WORKSPACE,
        limits: Limits = SHELL_LIMITS,
        shifted: bool = False,
    ) -> None:
        if not can_mount(mount):
            raise InputError(
                f"A workspace cannot be mounted at {mount!r}. Choose a folder such as {WORKSPACE}."
            )
        self._workspace, self._trusted, self._shifted = workspace, trusted, shifted
        super().__init__(_POOL, SandboxSpec(_WORKER, _IMPORTS, limits, will_isolate(trusted), mount))
        self._root = mount  # where the files really are: without isolation, in a temporary folder

    def run(self, command: str) -> CommandResult:
        """Runs one command in a new bash, and then kills whatever it left running."""
        mount, seconds = self._spec.mount, self._spec.limits.seconds
        with self._lock, _job(sandbox := self._sandbox or self._load_workspace()) as job:
            if self._root != mount:
                command = re.sub(rf"(?<![\w./-]){re.escape(mount)}(?![\w.-])", lambda _: self._root, command)
            request = {"do": "run", "command": command, "shifted": self._shifted}
            notice, left_nothing = "", False
            try:
                job.channel.send_json(request, time.monotonic() + START_SECONDS)
                code, left_nothing = json.loads(job.await_reply())
            except TimeoutError:
                code, notice = TIMED_OUT, f"[stopped after {seconds:g} seconds]\n"
            except OSError:
                code, notice = KILLED, "[killed: it may have passed the limit on memory or on files]\n"
            printed = job.take_output().replace(self._root, mount)
            if not (self._trusted and left_nothing):  # any command but our own may have tampered with its job
                sandbox.kill()
        gap = "\n" if notice and printed and not printed.endswith("\n") else ""
        return CommandResult(printed + gap + notice, code)

    def snapshot(self) -> Workspace | None:
        """The tree as it is now. None if commands have made it too large or too deep to read."""
        with self._lock:
            if self._sandbox is None:
                return self._workspace
            deadline = time.monotonic() + START_SECONDS
            try:
                with _job(self._sandbox) as job:
                    job.channel.send_json({"do": "snapshot"}, deadline)
                    packed = job.channel.receive(deadline)
            except OSError as error:
                if isinstance(error, TimeoutError) or not self._sandbox.usable:
                    raise EngineError("The sandbox did not give its files back.") from error
                return None  # the sandbox ends every job while there are too many files
            return Workspace.unpack(packed) if packed else None

    def _load_workspace(self) -> Sandbox:
        """Borrows a sandbox, and writes the workspace into it."""
        sandbox, limits = self._borrow(), self._spec.limits
        deadline = time.monotonic() + START_SECONDS
        with _job(sandbox) as job:
            try:
                job.channel.send_json({"do": "load", "shifted": self._shifted}, deadline)
                job.channel.send(self._workspace.pack(), deadline)
                self._root = os.fsdecode(job.channel.receive(deadline))
            except OSError as error:
                raise EngineError(
                    f"The workspace could not be laid out. It may hold at most {limits.disk:,} bytes "
                    f"and {limits.files:,} files."
                ) from error
        return sandbox
