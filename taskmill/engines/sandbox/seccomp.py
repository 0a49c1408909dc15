"""The jobs' seccomp filter. Both back ends refuse the same calls, so a program fares the same in either."""

import errno
import fcntl
import os
import socket
import struct
import termios
from functools import cache

from seccompy import ArgCmp, CmpOp, Filter

from taskmill.engines.sandbox.inside.traced_calls import AT_EMPTY_PATH, HANDLERS, numbers

# To programs, this kernel is one without them, and most then take another way.
_MISSING = """
    shmget shmat shmctl semget semop semtimedop semctl msgget msgsnd msgrcv msgctl mq_open mq_unlink
    add_key request_key keyctl memfd_create memfd_secret
    bpf perf_event_open userfaultfd io_uring_setup syslog seccomp
    ptrace process_vm_readv process_vm_writev pidfd_open pidfd_getfd pidfd_send_signal ioprio_set
    migrate_pages move_pages
    unshare setns clone3 mount umount2 pivot_root chroot open_tree move_mount fsopen fspick mount_setattr
    openat2 name_to_handle_at uselib utime utimes futimesat inotify_add_watch fanotify_init
"""
_UNSUPPORTED = "setxattr lsetxattr fsetxattr removexattr lremovexattr fremovexattr fallocate"
_WITHOUT_EFFECT = "chown lchown fchown fchownat sync syncfs"  # every file is the job's own, and none lasts
_FOR_ITSELF_ALONE = "prlimit64 sched_setaffinity sched_setattr sched_setparam sched_setscheduler"
_HARMLESS_IOCTLS = (
    *(termios.TCGETS, termios.TIOCGWINSZ, termios.FIONREAD, termios.FIONBIO),
    *(termios.FIOCLEX, termios.FIONCLEX),
)
_F_SETOWN_EX, _PR_SET_SECCOMP = 15, 22
_NEW_NAMESPACES, _UNTRACED = 0x7E020000, 0x00800000  # flags of clone
_INT = 0xFFFFFFFF  # the kernel ignores the upper half of an `int`, so a rule must too

# Calls past the newest that we have reviewed are refused, and with them those of the x32 instruction set.
_NEWEST_CALL = 451
_LOAD_NUMBER, _IF_GREATER, _RETURN, _FAIL_WITH = 0x20, 0x25, 0x06, 0x00050000
_NO_LATER_CALLS = [
    (_LOAD_NUMBER, 0, 0, 0),
    (_IF_GREATER, 0, 1, _NEWEST_CALL),
    (_RETURN, 0, 0, _FAIL_WITH | errno.ENOSYS),
]


@cache
def program(*, traced: bool, loopback: bool) -> bytes:
    """The compiled filter. `traced` hands calls to a Landlock supervisor, and `loopback` allows sockets."""
    rules = Filter()
    for names, code in ((_MISSING, errno.ENOSYS), (_UNSUPPORTED, errno.ENOTSUP), (_WITHOUT_EFFECT, 0)):
        for number in numbers(names):
            rules.errno(number, code)
    _keep_from_other_processes(rules)
    for request in _HARMLESS_IOCTLS:
        rules.allow("ioctl", args=[_masked(1, request)])
    rules.errno("ioctl", errno.ENOTTY)
    if not loopback:
        for number in numbers("socket bind connect"):
            rules.errno(number, errno.ENETUNREACH)
        # A pair of any other type could send to a name on the host.
        rules.allow("socketpair", args=[_masked(0, socket.AF_UNIX), _masked(1, socket.SOCK_STREAM, 0xF)])
        rules.errno("socketpair", errno.ENETUNREACH)
    for name, flags in (("open", 1), ("openat", 2)):
        for number in numbers(name):  # older Landlock takes neither for writing
            rules.errno(number, errno.EACCES, args=[_masked(flags, os.O_TRUNC, os.O_TRUNC | os.O_ACCMODE)])
            rules.errno(number, errno.EACCES, args=[_masked(flags, os.O_ACCMODE, os.O_ACCMODE)])
    for bit in (1 << place for place in range(32) if (_NEW_NAMESPACES | _UNTRACED) >> place & 1):
        rules.errno("clone", errno.EPERM, args=[_masked(0, bit, bit)])
    if traced:
        rules.allow("newfstatat", args=[_masked(3, AT_EMPTY_PATH, AT_EMPTY_PATH)])  # that is fstat
        for number in HANDLERS:
            rules.trace(number)
    return b"".join(struct.pack("HBBI", *step) for step in _NO_LATER_CALLS) + rules.program


def _keep_from_other_processes(rules: Filter) -> None:
    for number in numbers(_FOR_ITSELF_ALONE):
        rules.errno(number, errno.EPERM, args=[ArgCmp(0, CmpOp.NE, 0)])
    rules.allow("setpriority", args=[_masked(0, os.PRIO_PROCESS), _masked(1, 0)])
    rules.errno("setpriority", errno.EPERM)
    for command in (fcntl.F_SETOWN, _F_SETOWN_EX, fcntl.F_SETLEASE, fcntl.F_NOTIFY):
        rules.errno("fcntl", errno.EPERM, args=[_masked(1, command)])
    rules.errno("prctl", errno.EINVAL, args=[_masked(0, _PR_SET_SECCOMP)])  # its filter could outrank ours


def _masked(place: int, value: int, mask: int = _INT) -> ArgCmp:
    return ArgCmp(place, CmpOp.MASKED_EQ, value, mask)
