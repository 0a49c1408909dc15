"""The caller's side of a sandbox: starts one, runs jobs in it, reads their output, and cleans up."""

import os
import select
import socket
import threading
import time
import weakref
from contextlib import suppress
from typing import Generic, NamedTuple, Self, TypeVar

from taskmill.engines.processes.ipc import NO_SIGPIPE, Channel
from taskmill.engines.processes.limits import Limits
from taskmill.engines.processes.worker_pool import (
    START_SECONDS,
    Worker,
    WorkerPool,
    entry_point,
    python_command,
)
from taskmill.engines.sandbox import bubblewrap, supervisor
from taskmill.engines.sandbox.availability import sandboxed
from taskmill.schemas.errors import EngineError

_PIPE_BYTES = 1 << 20  # the most that a pipe can be made to hold


class SandboxSpec(NamedTuple):
    """What a sandbox runs, and within what bounds. A pool reuses a sandbox only for an equal spec."""

    module: str  # its `main(limits)` warms up, then calls `supervise` with what a job does
    imports: tuple[str, ...]  # all that the sandbox can import, besides `module` and the standard library
    limits: Limits
    isolated: bool  # in bubblewrap; otherwise in a plain temporary folder
    mount: str = supervisor.WORKSPACE  # where the workspace lies
    keeps_job: bool = (
        False  # one job, with what it has loaded, serves call after call: for trusted code alone
    )


class SandboxJob:
    """A process in a sandbox, with a channel to it and a pipe from its standard output and error."""

    def __init__(self, end: socket.socket, output: int, limits: Limits) -> None:
        self.channel, self._limits = Channel(end), limits
        os.set_blocking(output, False)
        self._output = os.fdopen(output, "rb", buffering=0)
        self._printed = bytearray()

    def await_reply(self) -> bytes:
        """The job's next message. Raises TimeoutError at the limit, or ConnectionError if it dies."""
        deadline = time.monotonic() + self._limits.seconds
        poller = select.poll()
        for source in (self.channel.socket, self._output):
            poller.register(source, select.POLLIN)
        while (left := deadline - time.monotonic()) > 0:
            ready = dict(poller.poll(left * 1000))
            if self.channel.socket.fileno() in ready:
                return self.channel.receive(deadline, self._limits.reply)
            if ready and not self._drain_output():
                poller.unregister(self._output)
        raise TimeoutError

    def take_output(self) -> str:
        """What was printed since the last time, up to the limit."""
        self._drain_output()
        kept, self._printed = self._printed, bytearray()
        text = kept[: self._limits.output].decode(errors="replace")
        if len(kept) > self._limits.output:
            return f"{text}\n[output cut at {self._limits.output:,} bytes]\n"
        return text

    def _drain_output(self) -> bool:
        """Reads what the pipe holds, and says whether it is still open."""
        chunk = self._output.read(_PIPE_BYTES)
        if chunk and len(self._printed) <= self._limits.output:
            self._printed += chunk
        return chunk != b""

    def close(self) -> None:
        self.channel.socket.close()
        self._output.close()


class Sandbox(Worker):
    """A handle on a running supervisor, which forks one job at a time and cleans up after it."""

    def __init__(self, spec: SandboxSpec) -> None:
        module, self.limits = spec.module, spec.limits
        self.job: SandboxJob | None = None
        if not spec.isolated:
            super().__init__(
                python_command(module, self.limits), {"TMPDIR": os.environ.get("TMPDIR", "/tmp")}
            )
            return
        program = [bubblewrap.PYTHON, "-s", "-P", "-c", entry_point(module, self.limits)]
        with sandboxed(program, [module, *spec.imports], self.limits, spec.mount) as (command, descriptors):
            super().__init__(command, {}, descriptors)

    def spawn(self) -> SandboxJob:
        """Has the supervisor fork a new job, which becomes `self.job`."""
        ours, theirs = socket.socketpair()
        reader, writer = os.pipe()
        self.job = SandboxJob(ours, reader, self.limits)
        try:
            socket.send_fds(self.channel.socket, [supervisor.SPAWN], [theirs.fileno(), writer])
        except OSError as error:
            raise EngineError(f"The sandbox was lost before it ran anything: {error}") from error
        finally:
            theirs.close()
            os.close(writer)
        return self.job

    def pause(self) -> None:
        """Stops the job and all that it started, so that nothing runs between an agent's turns."""
        self._request(supervisor.PAUSE)
        # A stop that came late could catch the next call's code in a fork, and its child would stay stopped.
        with suppress(OSError):
            self.channel.receive(time.monotonic() + START_SECONDS)

    def resume(self) -> None:
        """Lets a paused job go on."""
        self._request(supervisor.RESUME)

    def kill(self) -> None:
        """Kills the job's processes. Its files stay, for the next job."""
        self._drop_job()
        self._request(supervisor.KILL)

    def clear(self) -> None:
        """Kills the job's processes and wipes its files. On any doubt the sandbox is closed instead."""
        self._drop_job()
        self._request(supervisor.CLEAR)
        with suppress(OSError):
            if self.channel.receive(time.monotonic() + START_SECONDS) == supervisor.CLEAN:
                return
        self.close()

    def close(self) -> None:
        super().close()
        self._drop_job()

    def _request(self, request: bytes) -> None:
        with suppress(OSError):  # a sandbox that has died takes its job along, and that is noticed
            self.channel.socket.send(request, NO_SIGPIPE)

    def _drop_job(self) -> None:
        job, self.job = self.job, None
        if job:
            job.close()


S = TypeVar("S", bound=Sandbox)


class SandboxSession(Generic[S]):
    """Base of the sessions that borrow a sandbox from `pool` on first use, and keep it until closed."""

    def __init__(self, pool: WorkerPool[SandboxSpec, S], spec: SandboxSpec) -> None:
        self._pool, self._spec = pool, spec
        self._lock = threading.RLock()
        self._sandbox: S | None = None

    def close(self) -> None:
        """Gives the sandbox back. Returns once its processes are dead and its files are wiped."""
        with self._lock:
            sandbox, self._sandbox = self._sandbox, None
            if sandbox:
                self._if_never_closed.detach()
                sandbox.clear()
                self._pool.give_back(self._spec, sandbox)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _borrow(self) -> S:
        self._sandbox = self._pool.take(self._spec)
        self._if_never_closed = weakref.finalize(self, self._sandbox.close)
        return self._sandbox
