"""Runs bash commands over a workspace in the sandbox, and reads the workspace back."""

import json
import os
import re
import threading
import time
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from taskmill.engines.processes.limits import LIMITS, Limits
from taskmill.engines.processes.worker_pool import CORES, START_SECONDS, Pool
from taskmill.engines.sandbox import Job, Sandbox, will_isolate
from taskmill.engines.sandbox.bubblewrap import can_mount
from taskmill.engines.sandbox.supervisor import WORKSPACE
from taskmill.schemas.errors import EngineError, InputError
from taskmill.schemas.workspace import Workspace

TIMED_OUT, KILLED = 124, 137  # the exit codes that timeout(1) and a shell would give
SHELL_LIMITS = replace(LIMITS, processes=64)  # a pipeline takes a process or two for each stage

_IMPORTS = ("taskmill.engines.shell.workspace_io", "taskmill.schemas.workspace")


@dataclass(frozen=True)
class CommandResult:
    output: str  # standard output and error as they came, up to the limit
    exit_code: int


class _Kind(NamedTuple):
    limits: Limits
    isolated: bool
    mount: str


def _start(kind: _Kind) -> Sandbox:
    return Sandbox(
        "taskmill.engines.shell.worker", _IMPORTS, kind.limits, isolated=kind.isolated, mount=kind.mount
    )


_POOL = Pool(_start, max_busy=2 * CORES, max_idle=max(8, 2 * CORES))


@contextmanager
def _job(sandbox: Sandbox) -> Iterator[Job]:
    """Forks are dear, so a job serves until a request fails or `run` has it killed."""
    try:
        yield sandbox.job or sandbox.spawn()
    except BaseException:
        sandbox.kill()
        raise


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
        limits: Limits = SHELL_LIMITS,
        shifted: bool = False,
    ) -> None:
        if not can_mount(mount):
            raise InputError(
                f"A workspace cannot be mounted at {mount!r}. Choose a folder such as {WORKSPACE}."
            )
        self._workspace, self._trusted, self._shifted = workspace, trusted, shifted
        self._kind = _Kind(limits, will_isolate(trusted), mount)
        self._lock = threading.Lock()
        self._sandbox: Sandbox | None = None
        self._root = mount  # where the files really are: without isolation, in a temporary folder

    def run(self, command: str) -> CommandResult:
        """Whatever the command leaves running is killed before anything else happens in the sandbox."""
        mount, seconds = self._kind.mount, self._kind.limits.seconds
        with self._lock, _job(sandbox := self._loaded()) as job:
            if self._root != mount:
                command = re.sub(rf"(?<![\w./-]){re.escape(mount)}(?![\w.-])", lambda _: self._root, command)
            request = {"do": "run", "command": command, "shifted": self._shifted}
            notice, tidy = "", False
            try:
                job.channel.send_json(request, time.monotonic() + START_SECONDS)
                code, tidy = json.loads(job.await_reply())
            except TimeoutError:
                code, notice = TIMED_OUT, f"[stopped after {seconds:g} seconds]\n"
            except OSError:
                code, notice = KILLED, "[killed: it may have passed the limit on memory or on files]\n"
            printed = job.take_output().replace(self._root, mount)
            if not (self._trusted and tidy):  # any command but our own may have tampered with its job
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

    def _loaded(self) -> Sandbox:
        if self._sandbox is None:
            self._sandbox = _POOL.take(self._kind)
            self._if_forgotten = weakref.finalize(self, self._sandbox.close)
            with _job(self._sandbox) as job:
                self._load(job)
        return self._sandbox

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
