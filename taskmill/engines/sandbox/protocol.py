"""What a caller and the processes of a sandbox share: how the sandbox is set up, and their messages."""

from typing import Literal, NamedTuple

WORKSPACE = "/workspace"
SCRATCH_FOLDERS = ("/tmp", "/dev/shm")
PYTHON = "/opt/python/bin/python3"

Backend = Literal["bubblewrap", "landlock", "none"]


class Isolation(NamedTuple):
    """How a fork server sets each of its sandboxes up."""

    backend: Backend
    mount: str  # where a job finds its workspace
    folder: str  # on the host, for the sandboxes' files. Bubblewrap keeps them in memory instead.
    variables: dict[str, str]
    seccomp: bytes = b""  # the filter that each job gets
    loopback: bool = False
    read_only: tuple[tuple[str, str], ...] = ()  # for Landlock: a path inside, and the host's for it
    hidden: tuple[str, ...] = ()  # host paths beneath those, which a job must not see


# Requests to a supervisor that get no answer.
SPAWN, RESUME, KILL, START_CLOCK = b"s", b"r", b"k", b"t"
# PAUSE is answered with the bytes of memory that the sandbox holds, and CLEAR with CLEAN or by exiting.
PAUSE, CLEAR, CLEAN = b"p", b"c", b"clean"
# What the job is doing, and the answers. SPENT: it has used its CPU time since START_CLOCK.
STATUS, BUSY, WAITING, SPENT = b"u", b"busy", b"waiting", b"spent"
# Ends the job. The answer is its exit code, or OVER_LIMIT if the supervisor had killed it for its use.
EXIT_CODE, OVER_LIMIT = b"e", b"over limit"
