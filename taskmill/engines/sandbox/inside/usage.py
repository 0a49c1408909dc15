"""Measures what a job's processes use, from /proc. A process that has gone counts as nothing."""

# Not with pathlib, which is several times slower, and this runs many times a second in every sandbox.
# ruff: noqa: PTH123, PTH208

import os
import re
import resource
from collections.abc import Container, Iterable
from contextlib import suppress

_TICKS_A_SECOND = os.sysconf("SC_CLK_TCK")
_STATE, _OWN_TICKS, _CHILDREN_TICKS, _STARTED = 0, slice(11, 13), slice(13, 15), 19  # fields of `stat`
_NOT_WAITING = (b"R", b"D", b"t")  # on a core or queued for one, in the disk's hands, or in the tracer's


class CpuClock:
    """The CPU time of a job since the clock was made, that of its ended processes included."""

    def __init__(self, pids: Iterable[int]) -> None:
        self._last_seen: dict[tuple[int, bytes], int] = {}
        self._start = self._read(pids)

    def seconds(self, pids: Iterable[int]) -> float:
        """`pids` are the job's processes now."""
        return max(now - then for now, then in zip(self._read(pids), self._start, strict=True))

    def _read(self, pids: Iterable[int]) -> tuple[float, float]:
        """Two lower bounds. The kernel's totals miss a child that nobody waits for, and ours a brief one."""
        ticks = 0
        for pid in pids:
            if fields := _stat(f"{pid}"):
                own = self._last_seen[pid, fields[_STARTED]] = sum(map(int, fields[_OWN_TICKS]))
                ticks += own + sum(map(int, fields[_CHILDREN_TICKS]))
        reaped = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        return reaped + ticks / _TICKS_A_SECOND, sum(self._last_seen.values()) / _TICKS_A_SECOND


def warm_up() -> None:
    """Measures this process, so that its forks share the patterns that this compiles."""
    memory_touched(os.getpid()), memory_owned(os.getpid())


def all_pids() -> list[int]:
    """Every process that /proc shows. A system without /proc has none."""
    with suppress(FileNotFoundError):
        return [int(name) for name in os.listdir("/proc") if name.isdigit()]
    return []


def is_busy(pid: int, stopped: Container[int]) -> bool:
    """Whether a thread of the process wants the machine. The threads in `stopped` do not."""
    with suppress(OSError):
        threads = (thread for thread in map(int, os.listdir(f"/proc/{pid}/task")) if thread not in stopped)
        return any(f[_STATE] in _NOT_WAITING for thread in threads if (f := _stat(f"{pid}/task/{thread}")))
    return False


def memory_touched(pid: int) -> int:
    """Bytes that no file on the host backs. Pages shared since a fork count once for each process."""
    return 1024 * (field(pid, "status", b"RssAnon|RssShmem"))


def memory_owned(pid: int) -> int:
    """Bytes that the process's end would free. It takes a millisecond to learn, if it is allowed."""
    return 1024 * field(pid, "smaps_rollup", b"Private_Dirty") or memory_touched(pid)


def field(pid: int, file: str, names: bytes) -> int:
    """The sum of the numbers on those lines of a process's file whose names match a pattern."""
    return sum(map(int, re.findall(rb"^(?:%b):\s+(\d+)" % names, _read(f"{pid}/{file}"), re.MULTILINE)))


def _stat(process: str) -> list[bytes]:
    return _read(f"{process}/stat").rpartition(b")")[2].split()  # after the name, which can be any text


def _read(path: str) -> bytes:
    try:
        with open(f"/proc/{path}", "rb", buffering=0) as file:
            return file.readall()
    except OSError:
        return b""
