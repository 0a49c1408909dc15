"""The caller's side of a sandbox: start a job in it, hear what the job prints, and clear it away."""

import os
import select
import socket
import time
from collections.abc import Sequence
from contextlib import suppress

from taskmill.engines.processes.ipc import NO_SIGPIPE, Channel
from taskmill.engines.processes.limits import Limits
from taskmill.engines.processes.worker_pool import (
    ENVIRONMENT,
    START_SECONDS,
    Worker,
    entry_point,
    python_command,
)
from taskmill.engines.sandbox import bubblewrap, supervisor
from taskmill.engines.sandbox.availability import sandboxed
from taskmill.schemas.errors import EngineError

_PIPE_BYTES = 1 << 20  # the most that a pipe can be made to hold


class Job:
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
            if ready and not self._listen():
                poller.unregister(self._output)
        raise TimeoutError

    def take_output(self) -> str:
        """What was printed since the last time, up to the limit."""
        self._listen()
        kept, self._printed = self._printed, bytearray()
        text = kept[: self._limits.output].decode(errors="replace")
        if len(kept) > self._limits.output:
            return f"{text}\n[output cut at {self._limits.output:,} bytes]\n"
        return text

    def _listen(self) -> bool:
        """Empties the pipe, and says whether it is still open."""
        chunk = self._output.read(_PIPE_BYTES)
        if chunk and len(self._printed) <= self._limits.output:
            self._printed += chunk
        return chunk != b""

    def close(self) -> None:
        self.channel.socket.close()
        self._output.close()


class Sandbox(Worker):
    """Runs one job at a time. `module.main(limits)` warms up, then hands what a job does to `supervise`.

    Of the host's Python, the sandbox sees the standard library, `module` and `imports`.
    """

    def __init__(
        self,
        module: str,
        imports: Sequence[str],
        limits: Limits,
        *,
        isolated: bool,
        mount: str = supervisor.WORKSPACE,
    ) -> None:
        self.limits = limits
        self.job: Job | None = None
        if not isolated:
            environment = {**ENVIRONMENT, "TMPDIR": os.environ.get("TMPDIR", "/tmp")}
            super().__init__(python_command(module, limits), environment)
            return
        program = [bubblewrap.PYTHON, "-s", "-P", "-c", entry_point(module, limits)]
        with sandboxed(program, [module, *imports], limits, mount) as (command, descriptors):
            super().__init__(command, ENVIRONMENT, descriptors)

    def spawn(self) -> Job:
        ours, theirs = socket.socketpair()
        reader, writer = os.pipe()
        self.job = Job(ours, reader, self.limits)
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
