"""The supervisor under bubblewrap, which holds the fork server. Each sandbox has namespaces within those.

It is process 1 there: it ignores a job's signals, every other process is the job's, and its exit kills all.
"""

import fcntl
import os
import resource
import socket
import struct
from contextlib import suppress
from pathlib import Path

from taskmill.engines.sandbox.inside import libc, usage
from taskmill.engines.sandbox.inside.supervisor import Supervisor, set_limit
from taskmill.engines.sandbox.protocol import SCRATCH_FOLDERS

_NEW_MOUNTS, _NEW_IPC, _NEW_USERS, _NEW_PIDS, _NEW_NETWORK = 1 << 17, 1 << 27, 1 << 28, 1 << 29, 1 << 30
_NO_SUID, _NO_DEVICES, _NO_PROGRAMS = 2, 4, 8
_SET_INTERFACE_FLAGS, _INTERFACE_UP = 0x8914, 1


class NamespaceSupervisor(Supervisor):
    def prepare(self) -> list[str]:
        user, group, loopback = os.getuid(), os.getgid(), self.isolation.loopback
        # Without loopback a job has no sockets, and the fork server's network is empty as it is.
        libc.call("unshare", _NEW_USERS | _NEW_MOUNTS | _NEW_PIDS | _NEW_IPC | _NEW_NETWORK * loopback)
        identity = {"setgroups": "deny", "uid_map": f"{user} {user} 1", "gid_map": f"{group} {group} 1"}
        for name, text in identity.items():
            Path("/proc/self", name).write_text(text)
        if os.fork():  # only a child enters the new process namespace
            os._exit(0)
        libc.call("mount", b"proc", b"/proc", b"proc", _NO_SUID | _NO_DEVICES | _NO_PROGRAMS, None)
        writable, options = [*SCRATCH_FOLDERS, self.isolation.mount], b"mode=755,size=%d" % self.limits.disk
        for folder in writable:
            Path(folder).mkdir(parents=True, exist_ok=True)
            libc.call("mount", b"tmpfs", os.fsencode(folder), b"tmpfs", _NO_SUID | _NO_DEVICES, options)
        os.chdir(self.isolation.mount)
        if loopback:
            with socket.socket() as probe:
                fcntl.ioctl(probe, _SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", _INTERFACE_UP))
        libc.drop_capabilities()
        libc.set_inspectable(False)
        return writable

    def confine(self) -> None:
        super().confine()
        set_limit(resource.RLIMIT_NPROC, self.limits.processes)
        libc.load_seccomp(self.isolation.seccomp)

    def pids(self) -> list[int]:
        return [pid for pid in usage.all_pids() if pid != 1]

    def signal_jobs(self, number: int) -> None:
        with suppress(ProcessLookupError):
            os.kill(-1, number)  # everything in this process namespace but ourselves

    def folder_use(self) -> list[tuple[int, int]]:
        disks = map(os.statvfs, self.folders)
        return [
            ((disk.f_blocks - disk.f_bfree) * disk.f_frsize, disk.f_files - disk.f_ffree) for disk in disks
        ]

    def memory_held(self) -> int:
        return super().memory_held() + sum(size for size, _ in self.folder_use())

    def state(self) -> object:
        return super().state(), Path("/proc/net/dev").read_bytes()  # closed connections linger


SUPERVISOR = NamespaceSupervisor
