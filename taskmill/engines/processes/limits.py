"""The limits on time, memory, files and output that an agent's code runs under."""

from dataclasses import dataclass

MB = 1 << 20
STALL_SECONDS = 900  # a call that has reached no limit by then is getting no share of the machine


@dataclass(frozen=True)
class Limits:
    """The most that one call, process or sandbox may use. docs/security.md lists the defaults."""

    seconds: float = 10  # of CPU time, for one call
    memory: int = 2048 * MB  # bytes of address space for a process, and of memory for a whole sandbox
    processes: int = 32  # processes and threads in one sandbox
    disk: int = 64 * MB  # bytes in each folder that a sandbox can write to
    files: int = 20_000  # in each such folder
    output: int = 20_000  # bytes of printed text kept from one call
    printed: int = 256 * MB  # bytes that one call may print, which the caller has to read
    cell: int = 100_000  # characters in one cell of a result
    reply: int = 16 * MB  # bytes in a whole result, as JSON

    @property
    def waiting_seconds(self) -> float:
        """How long one call may sleep or block in all. Time spent queued for a core is not part of it."""
        return 3 * self.seconds


LIMITS = Limits()
