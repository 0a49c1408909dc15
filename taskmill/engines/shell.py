"""Runs bash commands over a workspace in the sandbox, and reads the workspace back."""

import os
import re
import threading
import time
import weakref
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from taskmill.engines.limits import LIMITS, Limits
from taskmill.engines.sandbox import Job, Sandbox, will_isolate
from taskmill.engines.sandbox.bubblewrap import can_mount
from taskmill.engines.sandbox.supervisor import WORKSPACE
from taskmill.engines.workers import CORES, START_SECONDS, Pool
from taskmill.schemas.errors import EngineError, InputError
from taskmill.schemas.workspace import Workspace

TIMED_OUT, KILLED = 124, 137  # the exit codes that timeout(1) and a shell would give

_IMPORTS = ("taskmill.engines.folders", "taskmill.schemas.workspace")


@dataclass(frozen=True)
class Ran:
    output: str  # standard output and error as they came, up to the limit
    exit_code: int


class _Kind(NamedTuple):
    limits: Limits
    isolated: bool
    mount: str


def _start(kind: _Kind) -> Sandbox:
    return Sandbox(
        "taskmill.engines.shell_worker", _IMPORTS, kind.limits, isolated=kind.isolated, mount=kind.mount
    )


_POOL = Pool(_start, max_busy=2 * CORES, max_idle=max(8, 2 * CORES))


class ShellSession:
    """Files last from command to command. Processes, variables and the current folder do not.

    The sandbox is taken when the first command runs. `shifted` gives the same files another listing order,
    other times, and another time zone and locale, to show that a result depends on none of them.
    """

    def __init__(
        self,
        workspace: Workspace,
        *,
        trusted: bool,
        mount: str = WORKSPACE,
        limits: Limits = LIMITS,
        shifted: bool = False,
    ) -> None:
        if not can_mount(mount):
            raise InputError(
                f"A workspace cannot be mounted at {mount!r}. Choose a folder such as {WORKSPACE}."
            )
        self._workspace, self._shifted = workspace, shifted
        self._kind = _Kind(limits, will_isolate(trusted), mount)
        self._lock = threading.Lock()
        self._sandbox: Sandbox | None = None
        self._root = mount  # where the files really are: without isolation, in a temporary folder

    def run(self, command: str) -> Ran:
        """Returns when the command has ended, or was ended, and all that it started is dead."""
        mount, limits = self._kind.mount, self._kind.limits
        with self._lock:
            sandbox, job = self._wake()
            if self._root != mount:
                command = re.sub(rf"(?<![\w./-]){re.escape(mount)}(?![\w.-])", lambda _: self._root, command)
            try:
                request = {"do": "run", "command": command, "shifted": self._shifted}
                job.channel.send_json(request, time.monotonic() + START_SECONDS)
                ran = Ran("", int(job.await_reply()))
            except TimeoutError:
                ran = Ran(f"[stopped after {limits.seconds:g} seconds]\n", TIMED_OUT)
            except OSError:
                ran = Ran("[killed: it may have passed the limit on memory or on files]\n", KILLED)
            printed = job.take_output().replace(self._root, mount)
            if ran.output:
                sandbox.kill()
                printed += "\n" if printed and not printed.endswith("\n") else ""
            sandbox.pause()
            return replace(ran, output=printed + ran.output)

    def snapshot(self) -> Workspace | None:
        """The tree as it is now. None if commands have made it too large or too deep to read."""
        with self._lock:
            if self._sandbox is None:
                return self._workspace
            self._sandbox.kill()  # whatever a command did to the job that ran it, a new one reads the files
            sandbox, job = self._wake()
            deadline = time.monotonic() + START_SECONDS
            try:
                job.channel.send_json({"do": "snapshot"}, deadline)
                packed = job.channel.receive(deadline)
            except TimeoutError as error:
                raise EngineError("The sandbox did not give its files back.") from error
            except OSError as error:
                if not sandbox.usable:
                    raise EngineError("The sandbox was lost, with its files.") from error
                packed = b""  # the sandbox ends every job while there are too many files
                sandbox.kill()
            sandbox.pause()
            return Workspace.unpack(packed) if packed else None

    def close(self) -> None:
        """Returns once the files are wiped."""
        with self._lock:
            sandbox, self._sandbox = self._sandbox, None
            if sandbox:
                self._if_forgotten.detach()
                sandbox.clear()
                _POOL.give_back(self._kind, sandbox)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _wake(self) -> tuple[Sandbox, Job]:
        if self._sandbox is None:
            self._sandbox = _POOL.take(self._kind)
            self._if_forgotten = weakref.finalize(self, self._sandbox.close)
            self._load(self._sandbox.spawn())
        self._sandbox.resume()
        return self._sandbox, self._sandbox.job or self._sandbox.spawn()

    def _load(self, job: Job) -> None:
        deadline = time.monotonic() + START_SECONDS
        try:
            job.channel.send_json({"do": "load", "shifted": self._shifted}, deadline)
            job.channel.send(self._workspace.pack(), deadline)
            self._root = os.fsdecode(job.channel.receive(deadline))
        except OSError as error:
            limits = self._kind.limits
            raise EngineError(
                f"The workspace could not be laid out. It may hold at most {limits.disk:,} bytes "
                f"and {limits.files:,} files."
            ) from error
