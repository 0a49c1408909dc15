"""The Linux calls that `os` lacks."""

import ctypes
import os

_LIBC = ctypes.CDLL(None, use_errno=True)
_PR_SET_DUMPABLE, _PR_SET_SECCOMP, _PR_SET_CHILD_SUBREAPER, _PR_SET_NO_NEW_PRIVS = 4, 22, 36, 38
_SECCOMP_MODE_FILTER, _BPF_INSTRUCTION_BYTES = 2, 8
_CAPABILITY_VERSION_3 = 0x20080522


class _BpfProgram(ctypes.Structure):
    _fields_ = (("length", ctypes.c_ushort), ("instructions", ctypes.c_char_p))


def call(name: str, *arguments: object) -> int:
    """Calls a function of the C library, and raises OSError if it fails."""
    result = getattr(_LIBC, name)(*(ctypes.c_long(a) if isinstance(a, int) else a for a in arguments))
    if result == -1:
        raise OSError(code := ctypes.get_errno(), f"{name}: {os.strerror(code)}")
    return result


def adopt_orphans() -> bool:
    """Makes this process the parent of whatever its children leave running. False if this system cannot."""
    return hasattr(_LIBC, "prctl") and not _LIBC.prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def set_inspectable(allowed: bool) -> None:
    """Whether other processes of the user may read this one's memory and descriptors."""
    call("prctl", _PR_SET_DUMPABLE, allowed, 0, 0, 0)


def drop_capabilities() -> None:
    """Gives every capability up for good. Root is then a plain user, who happens to own many files."""
    call("prctl", _PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    call("capset", (ctypes.c_uint32 * 2)(_CAPABILITY_VERSION_3, 0), (ctypes.c_uint32 * 6)())


def load_seccomp(program: bytes) -> None:
    """Puts this process and its future children under a compiled filter."""
    described = _BpfProgram(len(program) // _BPF_INSTRUCTION_BYTES, program)
    call("prctl", _PR_SET_SECCOMP, _SECCOMP_MODE_FILTER, ctypes.byref(described), 0, 0)
