"""Follows a job's processes with ptrace, and hands over the system calls that its seccomp filter marks."""

import ctypes
import errno
import os
import signal
import struct
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from taskmill.engines.sandbox.inside import libc, usage

_CONTINUE, _UNTIL_RETURN, _EVENT_MESSAGE, _SEIZE, _LISTEN = 7, 24, 0x4201, 0x4206, 0x4208
_GET_REGISTERS, _SET_REGISTERS, _GENERAL_REGISTERS, _ARM_CALL_NUMBER = 0x4204, 0x4205, 1, 0x404
_EXEC_EVENT, _SECCOMP_EVENT, _STOP_EVENT = 4, 7, 128
# Mark calls' returns; follow fork, vfork, clone and exec; stop at seccomp's marks; kill all when we exit.
_OPTIONS = 0b11111 | 1 << _SECCOMP_EVENT | 1 << 20
_CALL_RETURNED = signal.SIGTRAP | 0x80
_THREADS_TOO = 0x40000000
_RED_ZONE = 256  # bytes below the stack pointer that code may be using
_PATH_MAX = 4096


class _Layout(NamedTuple):
    """A processor's general registers: how many there are, and the places of those that a call uses."""

    size: int
    number: int
    arguments: tuple[int, ...]
    result: int
    stack: int


_IS_ARM = os.uname().machine == "aarch64"
_LAYOUT = (
    _Layout(34, 8, (0, 1, 2, 3, 4, 5), 0, 31) if _IS_ARM else _Layout(27, 15, (14, 13, 12, 7, 9, 8), 10, 19)
)


class Call:
    """A system call of a thread that is stopped at its start.

    A handler lets it go ahead, with or without `replace`d arguments, or else `answer`s in the kernel's place.
    """

    def __init__(self, thread: int, tracer: "Tracer") -> None:
        self.thread, self.tracer = thread, tracer
        self._registers = (ctypes.c_int64 * _LAYOUT.size)()
        _transfer(_GET_REGISTERS, thread, self._registers)
        self.number: int = self._registers[_LAYOUT.number]
        self.arguments: list[int] = [self._registers[place] for place in _LAYOUT.arguments]
        self.on_return: Callable[[int], int] | None = None  # given the kernel's result, gives the job's
        self._free = self._registers[_LAYOUT.stack] - _RED_ZONE
        self._replaced = self._answered = False

    def integer(self, place: int) -> int:
        """An argument of C's type `int`, whose upper half may hold anything."""
        return ctypes.c_int32(self.arguments[place]).value

    def text(self, place: int) -> bytes:
        """The string that an argument points to."""
        text, ended, _ = self.read(self.arguments[place], _PATH_MAX).partition(b"\0")
        if not ended:
            raise OSError(errno.ENAMETOOLONG, "")
        return text

    def pointers(self, place: int) -> list[int]:
        """The array of pointers that an argument points to, without the null that ends it."""
        found: list[int] = []
        while 0 not in (
            page := memoryview(self.read(self.arguments[place] + 8 * len(found), 4096)).cast("q")
        ):
            found += page
        return found + page.tolist()[: page.tolist().index(0)]

    def read(self, address: int, size: int) -> bytes:
        """The thread's memory from an address, up to `size` bytes or the end of what is mapped."""
        return self._in_memory(lambda memory: os.pread(memory, size, address))

    def write(self, address: int, data: bytes) -> None:
        self._in_memory(lambda memory: b"%d" % os.pwrite(memory, data, address))

    def _in_memory(self, access: Callable[[int], bytes]) -> bytes:
        try:
            with open(f"/proc/{self.thread}/mem", "r+b", buffering=0) as memory:  # noqa: PTH123
                if data := access(memory.fileno()):
                    return data
        except (OSError, OverflowError):
            pass
        raise OSError(errno.EFAULT, "")

    def store(self, data: bytes) -> int:
        """Puts data and a null on the unused part of the thread's stack, and returns its address."""
        self._free = (self._free - len(data) - 8) & ~7
        self.write(self._free, data + bytes(8))
        return self._free

    def replace(self, place: int, data: bytes) -> None:
        """Makes an argument point to other data, for the length of this call."""
        self._registers[_LAYOUT.arguments[place]], self._replaced = self.store(data), True

    def answer(self, result: int) -> None:
        """Skips the call, which returns `result`: an errno's negative for a failure."""
        self._registers[_LAYOUT.result], self._answered = result, True

    def begin(self) -> bool:
        """Applies what the handler chose. True if `end` must be called when the call returns."""
        if self._answered and _IS_ARM:
            _transfer(_SET_REGISTERS, self.thread, ctypes.c_int(-1), _ARM_CALL_NUMBER)
        elif self._answered:
            self._registers[_LAYOUT.number] = -1
        if self._answered or self._replaced:
            _transfer(_SET_REGISTERS, self.thread, self._registers)
        return not self._answered and (self._replaced or self.on_return is not None)

    def end(self) -> None:
        """Puts the arguments back, since a program may count on their registers, and edits the result."""
        _transfer(_GET_REGISTERS, self.thread, self._registers)
        result = self._registers[_LAYOUT.result]
        for place, value in zip(_LAYOUT.arguments, self.arguments, strict=True):
            self._registers[place] = value
        self._registers[_LAYOUT.result] = self.on_return(result) if self.on_return else result
        _transfer(_SET_REGISTERS, self.thread, self._registers)


class Tracer:
    """Traces a process and all that it starts. `handle` gets each marked call, and `on_exit` each end."""

    def __init__(self, handle: Callable[[Call], None], on_exit: Callable[[int, int], None]) -> None:
        self._handle, self._on_exit = handle, on_exit
        self.threads: set[int] = set()
        self.stopped: set[int] = set()  # by a signal, and not for us
        self._ended: set[int] = set()  # their parents may not have reaped them yet
        self._returning: dict[int, Call] = {}

    def seize(self, pid: int) -> None:
        libc.call("ptrace", _SEIZE, pid, 0, _OPTIONS)
        self.threads.add(pid)

    def processes(self) -> list[int]:
        return [thread for thread in self.threads if usage.field(thread, "status", b"Tgid") == thread]

    def traces(self, thread: int) -> bool:
        """Whether a thread is the job's, even one so new that it has not stopped for us yet."""
        return thread in self.threads or usage.field(thread, "status", b"TracerPid") == os.getpid()

    def count(self) -> int:
        """The process ids that the job takes up."""
        self._ended = {pid for pid in self._ended if self.traces(usage.field(pid, "status", b"PPid"))}
        return len(self.threads) + len(self._ended)

    def serve_stops(self) -> None:
        """Lets every thread that is stopped for us go on. All are collected first, so that none starves."""
        changes = []
        with suppress(ChildProcessError):
            while (change := os.waitpid(-1, os.WNOHANG | _THREADS_TOO))[0]:
                changes.append(change)
        for thread, status in changes:
            if os.WIFSTOPPED(status):
                self.threads.add(thread)
                try:
                    self._serve(thread, os.WSTOPSIG(status), status >> 16)
                except (OSError, struct.error):  # it has been killed meanwhile, or has spoilt its memory
                    with suppress(ProcessLookupError):
                        os.kill(thread, signal.SIGKILL)
            else:
                self._forget(thread)
                self._ended.add(thread)
                self._on_exit(thread, status)

    def kill_all(self) -> None:
        """Waits for threads that were sent SIGKILL, and kills any that were being forked just then."""
        with suppress(ChildProcessError):
            while True:
                thread, status = os.waitpid(-1, _THREADS_TOO)
                if os.WIFSTOPPED(status):
                    os.kill(thread, signal.SIGKILL)
                else:
                    self._on_exit(thread, status)
        for known in (self.threads, self.stopped, self._ended, self._returning):
            known.clear()

    def _serve(self, thread: int, number: int, event: int) -> None:
        resume, delivered = _CONTINUE, 0
        self.stopped.discard(thread)
        if event == _SECCOMP_EVENT:
            call = Call(thread, self)
            try:
                self._handle(call)
            except OSError as error:
                call.answer(-(error.errno or errno.EIO))
            except (ValueError, TypeError, OverflowError, struct.error):  # arguments that make no sense
                call.answer(-errno.EINVAL)
            if call.begin():
                self._returning[thread], resume = call, _UNTIL_RETURN
        elif number == _CALL_RETURNED:
            self._returning.pop(thread).end()
        elif event == _EXEC_EVENT:  # the thread that called has taken its process's id
            libc.call("ptrace", _EVENT_MESSAGE, thread, 0, ctypes.byref(former := ctypes.c_long()))
            self._forget(former.value)
            self._forget(thread)
            self.threads.add(thread)
        elif event == _STOP_EVENT and number != signal.SIGTRAP:
            self.stopped.add(thread)
            resume = _LISTEN
        elif not event:
            delivered = number
        libc.call("ptrace", resume, thread, 0, delivered)

    def _forget(self, thread: int) -> None:
        self.threads.discard(thread)
        self.stopped.discard(thread)
        self._returning.pop(thread, None)


def _transfer(
    request: int, thread: int, data: ctypes.Array | ctypes.c_int, kind: int = _GENERAL_REGISTERS
) -> None:
    vector = (ctypes.c_size_t * 2)(ctypes.addressof(data), ctypes.sizeof(data))
    libc.call("ptrace", request, thread, kind, vector)
