"""What the machine says of its memory."""

import os
import re
from contextlib import suppress
from functools import cache
from pathlib import Path

# Where each version of control groups is mounted, by its name in /proc/self/cgroup, and its limit's file.
_CONTROL_GROUPS = {
    "": ("/sys/fs/cgroup", "memory.max"),
    "memory": ("/sys/fs/cgroup/memory", "memory.limit_in_bytes"),
}


@cache
def usable_memory() -> int:
    """The bytes that this process may use: the machine's, or the limit of its container or batch job."""
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    for name, group in re.findall(r"^\d+:(|memory):/(.*)$", _text("/proc/self/cgroup"), re.MULTILINE):
        root, file = _CONTROL_GROUPS[name]
        texts = (_text(Path(root, folder, file)).strip() for folder in (group, *Path(group).parents))
        limits += map(int, filter(str.isdigit, texts))
    return min(limits)


def out_of_memory_kills() -> int:
    """How many processes the kernel has killed for want of memory since it started."""
    return sum(map(int, re.findall(r"^oom_kill (\d+)", _text("/proc/vmstat"), re.MULTILINE)))


def _text(file: str | Path) -> str:
    with suppress(OSError):
        return Path(file).read_text()
    return ""
