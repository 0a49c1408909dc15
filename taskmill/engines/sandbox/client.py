"""The caller's side of a sandbox: starts one, has it fork jobs, and pauses, kills and clears them."""

import os
import shutil
import socket
import time
from contextlib import suppress

from taskmill.engines.processes.ipc import NO_SIGPIPE
from taskmill.engines.processes.limits import MB
from taskmill.engines.processes.machine_memory import out_of_memory_kills
from taskmill.engines.processes.worker_pool import EXIT_SECONDS, START_SECONDS, Worker
from taskmill.engines.sandbox import protocol
from taskmill.engines.sandbox.job import Job
from taskmill.engines.sandbox.launch import FORK_SERVERS, SandboxSpec
from taskmill.schemas.errors import Interrupted


class Sandbox(Worker):
    """A handle on a running supervisor, which forks one job at a time and cleans up after it.

    No job can end its supervisor, so the loss of one raises Interrupted.
    """

    def __init__(self, spec: SandboxSpec) -> None:
        self.limits = spec.limits
        self.job: Job | None = None
        self._memory_kills = out_of_memory_kills()
        self._server = FORK_SERVERS.join(spec, self)
        super().__init__()

    def _start(self, end: socket.socket) -> None:
        self._server.fork_supervisor(end)

    def _await_exit(self) -> None:
        with suppress(OSError):
            while True:  # until it closes its end
                self.channel.receive(time.monotonic() + EXIT_SECONDS)

    def spawn(self) -> Job:
        """Has the supervisor fork a new job, which becomes `self.job`."""
        try:
            ours, theirs = socket.socketpair()
            with theirs:
                reader, writer = os.pipe()
                self.job = Job(self, ours, reader)
                with suppress(OSError):  # Linux alone has modes on pipes
                    os.fchmod(writer, 0o622)  # or root's sandbox, which is nobody's, cannot open /dev/stdout
                try:
                    socket.send_fds(
                        self.channel.socket, [protocol.SPAWN], [theirs.fileno(), writer], NO_SIGPIPE
                    )
                finally:
                    os.close(writer)
        except OSError as error:
            raise Interrupted(f"The sandbox could not start a job: {error}") from error
        return self.job

    def tell(self, request: bytes) -> None:
        with suppress(OSError):  # a sandbox that has died takes its job along, and that is noticed
            self.channel.socket.send(request, NO_SIGPIPE)

    def ask(self, request: bytes) -> bytes:
        self.tell(request)
        try:
            return self.channel.receive(time.monotonic() + START_SECONDS)
        except OSError as error:
            raise Interrupted(f"The sandbox was lost: {error}") from error

    def pause(self) -> int:
        """Stops the job and all that it started until `resume`. Returns the bytes that they hold."""
        return int(self.ask(protocol.PAUSE))

    def resume(self) -> None:
        self.tell(protocol.RESUME)

    def kill(self) -> None:
        """Kills the job's processes. Its files stay, for the next job."""
        self._drop_job()
        self.tell(protocol.KILL)

    def end_job(self) -> int | None:
        """Like `kill`, but returns the job's exit code: None if the supervisor had ended it at a limit."""
        answer = self.ask(protocol.EXIT_CODE)
        self._drop_job()
        return None if answer == protocol.OVER_LIMIT else int(answer or 0)

    def clear(self) -> None:
        """Kills the job's processes and wipes its files. On any doubt the sandbox is closed instead."""
        self._drop_job()
        with suppress(Interrupted):
            if self.ask(protocol.CLEAR) == protocol.CLEAN:
                return
        self.close()

    def close(self) -> None:
        super().close()
        self._drop_job()
        self._server.users.discard(self)

    def rule_out_memory_shortage(self) -> None:
        """For when a process was killed. Raises Interrupted if the kernel may have done it, to get memory."""
        before, self._memory_kills = self._memory_kills, out_of_memory_kills()
        if self._memory_kills > before:
            raise Interrupted("The machine ran out of memory.")

    def rule_out_full_disk(self) -> None:
        """Raises Interrupted if the sandbox's files are on a disk of the host that is full, or are gone."""
        with suppress(OSError):
            if not self._server.folder or shutil.disk_usage(self._server.folder).free >= MB:
                return
        raise Interrupted(f"There is no room in {self._server.folder}. Set TMPDIR to a larger folder.")

    def _drop_job(self) -> None:
        job, self.job = self.job, None
        if job:
            job.close()
