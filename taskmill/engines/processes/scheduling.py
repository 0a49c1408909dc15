"""Queues calls of agents' code for the cores, and repeats those that the machine broke off."""

import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from typing import TypeVar

from taskmill.schemas.errors import Interrupted

CORES = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1  # usable ones
MAX_BUSY = 2 * CORES  # calls at a time; a call spends part of its time on messages
ATTEMPTS = 3
KILL_CODES = (-signal.SIGKILL, -signal.SIGTERM)  # how the kernel, a scheduler or a person ends a process

_PAUSE_SECONDS = 0.1  # before a second attempt, and longer before a third

T = TypeVar("T")


class Killed(Interrupted):
    """A job got a signal that we did not send. Only if that recurs at every attempt is it the code's own."""


class _Slots:
    """`MAX_BUSY` places to run in, given out in order of arrival. A thread holds one at most."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._free = threading.Semaphore(MAX_BUSY)
        self._first_in_line = threading.Lock()  # or a thread could take back the place that it has just left
        self._holder = threading.local()

    def acquire(self) -> None:
        with self._first_in_line:
            self._free.acquire()
        self._holder.holds = True

    def release(self) -> None:
        """Frees this thread's place, if it has one."""
        if self._holder.__dict__.pop("holds", False):
            self._free.release()


_slots = _Slots()
os.register_at_fork(after_in_child=_slots.reset)


def run_queued(work: Callable[[], T]) -> T:
    """Runs `work` when its turn comes, and again if it raises Interrupted, up to `ATTEMPTS` times in all.

    Raises Killed only if every attempt did.
    """
    faults: list[Interrupted] = []
    for attempt in range(ATTEMPTS):
        if attempt:
            time.sleep(attempt * _PAUSE_SECONDS)
        _slots.acquire()
        try:
            return work()
        except Interrupted as fault:
            faults.append(fault)
        finally:
            _slots.release()
    raise next((fault for fault in faults if not isinstance(fault, Killed)), faults[0])


def release_slot() -> None:
    """Lets the next call start, since this thread's is asleep."""
    _slots.release()
