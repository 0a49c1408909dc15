"""What the supervisor does with the system calls that it traces under Landlock.

Most only have their paths translated. Landlock does not govern modes and times, nor, in older kernels,
truncation, signals, or moves between folders. Those calls are checked here, and made here on descriptors, so
that a job cannot swap a path after its check.
"""

import ctypes
import errno
import os
import re
import stat
import struct
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial

from seccompy import syscall_nr

from taskmill.engines.sandbox.inside import libc
from taskmill.engines.sandbox.inside.listing_order import ListingOrder
from taskmill.engines.sandbox.inside.path_map import PathMap
from taskmill.engines.sandbox.inside.tracer import Call

AT_EMPTY_PATH = 0x1000
_AT_FDCWD, _AT_NO_FOLLOW, _AT_FOLLOW = -100, 0x100, 0x400
_INTERPRETER = re.compile(rb"#![ \t]*([^\s\0]+)[ \t]*([^\n\0]*?)[ \t]*(?:\n|\Z)")
_SCRIPT_HEAD_BYTES = 256

_PATH_FIRST = "access chdir getxattr lgetxattr listxattr llistxattr lstat rmdir stat statfs unlink"
_PATH_SECOND = "execveat faccessat faccessat2 newfstatat statx unlinkat"

Place = tuple[int | None, int | None]  # of the arguments that hold a folder's descriptor, and a path from it


class TracedCalls:
    """`writable` are the host's paths of the job's folders, and `max_processes` counts threads too."""

    def __init__(
        self, paths: PathMap, order: ListingOrder, writable: Sequence[str], max_processes: int
    ) -> None:
        self._paths, self._order, self._max_processes = paths, order, max_processes
        self._writable = sorted(writable, key=len, reverse=True)

    def handle(self, call: Call) -> None:
        """Decides one call. An OSError that it raises is the call's failure."""
        HANDLERS[call.number](self, call)

    def translate(self, call: Call, place: int) -> None:
        if call.arguments[place] and (host := self._paths.to_host(path := call.text(place))) != path:
            call.replace(place, host)

    def create(self, call: Call, entry: Place, flags: int | None = None) -> None:
        """For a call that makes an entry, or that does so if its `flags` ask."""
        makes = flags is None or call.integer(flags) & os.O_CREAT
        if makes and not os.path.lexists(path := self._locate(call, entry)):
            self._order.note(path)
        self.translate(call, entry[1] or 0)

    def make_link(self, call: Call, entry: Place) -> None:
        call.replace(0, self._paths.link_target(call.text(0)))
        self.create(call, entry)

    def list_folder(self, call: Call) -> None:
        folder, address = self._locate(call, (0, None)), call.arguments[1]

        def on_return(length: int) -> int:
            if length > 0:
                call.write(address, self._order.ordered(folder, call.read(address, length)))
            return length

        if self._order.knows(folder):
            call.on_return = on_return

    def read_link(self, call: Call, place: int) -> None:
        self.translate(call, place)
        self.return_path(call, place + 1)

    def return_path(self, call: Call, place: int) -> None:
        """For a call that fills the buffer at `place`, whose size follows it, with a path."""
        address, size = call.arguments[place], call.integer(place + 1)

        def on_return(length: int) -> int:
            if not 0 < length < size:  # a failure, or a path that may be cut, and will be asked for again
                return length
            path, *ending = call.read(address, length).partition(b"\0")
            call.write(address, translated := b"".join([self._paths.to_job(path), *ending]))
            return len(translated)

        call.on_return = on_return

    def execute(self, call: Call) -> None:
        """Starts a script's interpreter in the kernel's place, which would not translate either path."""
        head = b""
        with suppress(OSError), self._own_file(call, (None, 0)) as (file, _):
            if stat.S_ISREG(os.stat(file).st_mode) and os.access(file, os.X_OK):  # noqa: PTH116
                with open(file, "rb", buffering=0) as script:  # noqa: PTH123
                    head = script.read(_SCRIPT_HEAD_BYTES)
        if not (line := _INTERPRETER.match(head)):
            return self.translate(call, 0)
        given = call.pointers(1)[1:] if call.arguments[1] else []
        words = [*map(call.store, filter(None, line.groups())), call.arguments[0], *given]
        call.replace(1, struct.pack(f"{len(words)}q", *words))
        return call.replace(0, self._paths.to_host(line[1]))

    def change_mode(self, call: Call, file: Place, mode: int) -> None:
        with self._own_file(call, file) as (path, _):
            os.chmod(path, call.integer(mode) & 0o7777)  # noqa: PTH101
        call.answer(0)

    def change_times(self, call: Call) -> None:
        times = call.arguments[2] and ctypes.create_string_buffer(call.read(call.arguments[2], 32), 32)
        file = (0, 1 if call.arguments[1] else None)
        with self._own_file(call, file, follow=not call.integer(3) & _AT_NO_FOLLOW) as (path, _):
            libc.call("utimensat", _AT_FDCWD, path, times, 0)
        call.answer(0)

    def truncate(self, call: Call) -> None:
        with self._own_file(call, (None, 0)) as (path, _):
            libc.call("truncate", path, call.arguments[1])
        call.answer(0)

    def rename(self, call: Call, old: Place, new: Place, flags: int | None = None) -> None:
        with self._own_entry(call, old) as (source, here), self._own_entry(call, new) as (target, there):
            _require(here == there, errno.EXDEV)
            libc.call("renameat2", _AT_FDCWD, source, _AT_FDCWD, target, call.integer(flags) if flags else 0)
            self._order.note(target)
        call.answer(0)

    def link(self, call: Call, old: Place, new: Place, flags: int | None = None) -> None:
        follow = bool(flags and call.integer(flags) & _AT_FOLLOW)
        with (
            self._own_file(call, old, follow) as (source, here),
            self._own_entry(call, new) as (target, there),
        ):
            _require(here == there, errno.EXDEV)
            libc.call("linkat", _AT_FDCWD, source, _AT_FDCWD, target, _AT_FOLLOW)
            self._order.note(target)
        call.answer(0)

    def start_process(self, call: Call) -> None:
        _require(call.tracer.count() < self._max_processes, errno.EAGAIN)

    def signal(self, call: Call) -> None:
        """Lets a signal go to the job's own processes alone. Any other does not exist."""
        target, tracer = call.integer(0), call.tracer
        # A group lies within one session, and the job's sessions hold none but the job.
        in_group = target < -1 and any(_group_of(thread) == -target for thread in tracer.threads)
        _require(target == 0 or in_group or (target != -1 and tracer.traces(abs(target))), errno.ESRCH)

    def _locate(self, call: Call, place: Place) -> bytes:
        """A path by which this process finds what the call's arguments name."""
        folder, path = place
        descriptor = _AT_FDCWD if folder is None else call.integer(folder)
        start = b"/proc/%d/" % call.thread + (b"cwd" if descriptor == _AT_FDCWD else b"fd/%d" % descriptor)
        if path is None:
            return start
        host = self._paths.to_host(call.text(path))
        _require(bool(host), errno.ENOENT)
        if host.startswith(b"/"):
            return re.sub(rb"^/(proc/self|dev(?=/fd))/", b"/proc/%d/" % call.thread, host)
        return b"%b/%b" % (start, host)

    @contextmanager
    def _own_file(self, call: Call, place: Place, follow: bool = True) -> Iterator[tuple[bytes, str]]:
        """A path that stays on the file that the call names, and the writable folder that the file is in."""
        with self._checked(self._locate(call, place), follow or place[1] is None) as found:
            yield found

    @contextmanager
    def _own_entry(self, call: Call, place: Place) -> Iterator[tuple[bytes, str]]:
        """The same for a name in a folder, which need not exist."""
        path = self._locate(call, place)
        parent = path.rstrip(b"/").rpartition(b"/")[0]
        with self._checked(parent, follow=True) as (held, folder):
            yield held + path[len(parent) :], folder

    @contextmanager
    def _checked(self, path: bytes, follow: bool) -> Iterator[tuple[bytes, str]]:
        descriptor = os.open(path, os.O_PATH | (0 if follow else os.O_NOFOLLOW))
        try:
            held = b"/proc/self/fd/%d" % descriptor
            real = os.fsdecode(os.readlink(held))  # noqa: PTH115
            folder = next((folder for folder in self._writable if f"{real}/".startswith(f"{folder}/")), "")
            _require(bool(folder), errno.EROFS)
            yield held, folder
        finally:
            os.close(descriptor)


def _require(condition: bool, code: int) -> None:
    if not condition:
        raise OSError(code, os.strerror(code))


def _group_of(thread: int) -> int | None:
    with suppress(ProcessLookupError):
        return os.getpgid(thread)
    return None


_BY_NAME: dict[str, Callable[[TracedCalls, Call], None]] = {
    **dict.fromkeys(_PATH_FIRST.split(), partial(TracedCalls.translate, place=0)),
    **dict.fromkeys(_PATH_SECOND.split(), partial(TracedCalls.translate, place=1)),
    **dict.fromkeys(("clone", "fork", "vfork"), TracedCalls.start_process),
    **dict.fromkeys(("kill", "tkill", "tgkill", "rt_sigqueueinfo", "rt_tgsigqueueinfo"), TracedCalls.signal),
    "execve": TracedCalls.execute,
    "getcwd": partial(TracedCalls.return_path, place=0),
    "readlink": partial(TracedCalls.read_link, place=0),
    "readlinkat": partial(TracedCalls.read_link, place=1),
    "getdents64": TracedCalls.list_folder,
    "open": partial(TracedCalls.create, entry=(None, 0), flags=1),
    "openat": partial(TracedCalls.create, entry=(0, 1), flags=2),
    **dict.fromkeys(("creat", "mkdir", "mknod"), partial(TracedCalls.create, entry=(None, 0))),
    **dict.fromkeys(("mkdirat", "mknodat"), partial(TracedCalls.create, entry=(0, 1))),
    "symlink": partial(TracedCalls.make_link, entry=(None, 1)),
    "symlinkat": partial(TracedCalls.make_link, entry=(1, 2)),
    "chmod": partial(TracedCalls.change_mode, file=(None, 0), mode=1),
    "fchmod": partial(TracedCalls.change_mode, file=(0, None), mode=1),
    "fchmodat": partial(TracedCalls.change_mode, file=(0, 1), mode=2),
    "utimensat": TracedCalls.change_times,
    "truncate": TracedCalls.truncate,
    "rename": partial(TracedCalls.rename, old=(None, 0), new=(None, 1)),
    "renameat": partial(TracedCalls.rename, old=(0, 1), new=(2, 3)),
    "renameat2": partial(TracedCalls.rename, old=(0, 1), new=(2, 3), flags=4),
    "link": partial(TracedCalls.link, old=(None, 0), new=(None, 1)),
    "linkat": partial(TracedCalls.link, old=(0, 1), new=(2, 3), flags=4),
}


def numbers(names: str) -> Iterator[int]:
    """The numbers of those calls, named with spaces between, that this processor has."""
    for name in names.split():
        with suppress(ValueError):
            yield syscall_nr(name)


HANDLERS = {number: handler for name, handler in _BY_NAME.items() for number in numbers(name)}
