"""The caller's side of a job: sends it a call, reads what it prints, and holds it to its time limits."""

import os
import select
import socket
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from taskmill.engines.processes.ipc import Channel
from taskmill.engines.processes.limits import MB, STALL_SECONDS
from taskmill.engines.processes.scheduling import CORES, KILL_CODES, Killed, release_slot
from taskmill.engines.processes.worker_pool import START_SECONDS
from taskmill.engines.sandbox import protocol
from taskmill.schemas.errors import EngineError

if TYPE_CHECKING:
    from taskmill.engines.sandbox.client import Sandbox

_PIPE_BYTES = 1 << 20  # the most that a pipe can be made to hold
_FULL_PIPE_BYTES = 1 << 15  # half of the usual size, since its pages may be part empty
_FIRST_LOOK_SECONDS, _LONGEST_GAP_SECONDS = 0.05, 0.4
_ENDING_SHARE = 10  # the end of a cut output is kept too, in a tenth of the limit


class OutOfTime(Exception):
    """The code used its CPU time or its time to wait, or printed too much. The message follows "it was"."""


class Crashed(Exception):
    """The agent's code ended its job, or passed a limit for which the supervisor ended it."""


class _Watch:
    """Looks at a running call now and then, and adds up the time for which it wants no core.

    Only gaps that were meant count, so neither a busy machine nor a caller that was held up costs a job time.
    """

    def __init__(self, sandbox: "Sandbox") -> None:
        self._sandbox, self._limits = sandbox, sandbox.limits
        self._started, self._waited, self._gap = time.monotonic(), 0.0, _FIRST_LOOK_SECONDS
        self.due = self._started + self._gap
        sandbox.tell(protocol.START_CLOCK)

    def look(self, waits_for_us: Callable[[], bool]) -> None:
        """Raises OutOfTime at a limit, and EngineError if the call is getting nowhere near one."""
        if self._status() == protocol.WAITING and not waits_for_us():
            release_slot()
            self._waited += self._gap
        elif time.monotonic() - self._started > STALL_SECONDS:
            raise EngineError(f"The machine is too busy: a call was not done in {STALL_SECONDS} s.")
        if self._waited >= self._limits.waiting_seconds:
            raise OutOfTime(f"stopped after {self._limits.waiting_seconds:g} seconds of waiting")
        self._gap = min(2 * self._gap, _LONGEST_GAP_SECONDS)
        self.due = time.monotonic() + self._gap

    def look_at_end(self) -> None:
        """Raises OutOfTime if a finished call went past its CPU time between two looks."""
        if (time.monotonic() - self._started) * CORES > self._limits.seconds:
            self._status()

    def _status(self) -> bytes:
        if (status := self._sandbox.ask(protocol.STATUS)) == protocol.SPENT:
            raise OutOfTime(f"stopped after {self._limits.seconds:g} seconds of CPU time")
        return status


class Job(Channel):
    """The channel to a process in a sandbox, with a pipe from its standard output and error."""

    def __init__(self, sandbox: "Sandbox", end: socket.socket, output: int) -> None:
        super().__init__(end)
        self._sandbox, self._limits = sandbox, sandbox.limits
        os.set_blocking(output, False)
        self._output = os.fdopen(output, "rb", buffering=0)
        self._printed = bytearray()  # the beginning, and past the limit the end
        self._bytes_read = 0  # in this call
        self._watch: _Watch | None = None

    def call(self, request: object) -> bytes:
        """Sends a request that runs an agent's code, and returns the reply.

        Raises OutOfTime or Crashed for the code's fault, Killed for what may be, and EngineError for ours.
        """
        self._watch, self._bytes_read = _Watch(self._sandbox), 0
        try:
            self.send_json(request)
            reply = self.receive(max_bytes=self._limits.reply)
            self._watch.look_at_end()
        except OSError as error:
            if self._sandbox.end_job() in KILL_CODES:
                self._sandbox.rule_out_memory_shortage()
                raise Killed("The job was killed.") from error
            raise Crashed from error
        finally:
            self._watch = None
        self._sandbox.rule_out_full_disk()
        return reply

    def _prepare(self, event: int, deadline: float | None) -> None:
        if self._watch:
            poller = select.poll()
            poller.register(self.socket, event)
            poller.register(self._output, select.POLLIN)
            while True:
                ready = dict(poller.poll(max(self._watch.due - time.monotonic(), 0) * 1000))
                if self._output.fileno() in ready and not self._drain_output():
                    poller.unregister(self._output)
                if self._bytes_read > self._limits.printed:
                    raise OutOfTime(f"stopped after printing {self._limits.printed // MB} MB")
                if time.monotonic() >= self._watch.due:
                    self._watch.look(self._has_filled_pipe)
                if self.socket.fileno() in ready:
                    break
            deadline = time.monotonic() + START_SECONDS
        super()._prepare(event, deadline)

    def _has_filled_pipe(self) -> bool:
        before = self._bytes_read
        self._drain_output()
        return self._bytes_read - before >= _FULL_PIPE_BYTES

    def take_output(self) -> tuple[str, str]:
        """What was printed since the last time, up to the limit; and if it was cut there, the end of it."""
        self._drain_output()
        kept, self._printed, limit = self._printed, bytearray(), self._limits.output
        text, ending = (part.decode(errors="replace") for part in (kept[:limit], kept[limit:]))
        return (f"{text}\n[output cut at {limit:,} bytes]\n" if ending else text), ending

    def _drain_output(self) -> bool:
        """Reads what the pipe holds, and says whether it is still open."""
        chunk, limit = None if self._output.closed else self._output.read(_PIPE_BYTES), self._limits.output
        self._printed += chunk or b""
        self._bytes_read += len(chunk or b"")
        del self._printed[limit : -(limit // _ENDING_SHARE)]
        return chunk != b""

    def close(self) -> None:
        self._drain_output()
        self.socket.close()
        self._output.close()
