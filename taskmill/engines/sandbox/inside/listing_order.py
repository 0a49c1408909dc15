"""Has a job's folders list their newest entry first, as the in-memory ones under bubblewrap do.

A disk lists by a hash that differs from host to host, and what `find` or `os.listdir` gives would follow it.
"""

import os
import struct
from contextlib import suppress

_ENTRY_LENGTH, _ENTRY_NAME = struct.Struct("16xH"), 19  # in a record of getdents64


class ListingOrder:
    def __init__(self) -> None:
        self._ranks: dict[tuple[int, int], dict[bytes, int]] = {}  # by folder, of each name
        self._made = 0

    def note(self, path: bytes) -> None:
        """Ranks an entry that is about to be made, or has been moved here."""
        folder, _, name = path.rstrip(b"/").rpartition(b"/")
        with suppress(OSError):
            self._made += 1
            self._ranks.setdefault(_identity(folder), {})[name] = self._made

    def knows(self, folder: bytes) -> bool:
        return _identity(folder) in self._ranks

    def ordered(self, folder: bytes, listing: bytes) -> bytes:
        """What getdents64 gave for a folder, in order. A large folder comes in several parts."""
        ranks, newest = self._ranks.get(_identity(folder), {}), self._made
        entries, start = [], 0
        while start < len(listing):
            end = start + max(_ENTRY_LENGTH.unpack_from(listing, start)[0], _ENTRY_NAME)
            entries.append(listing[start:end])
            start = end

        def rank(entry: bytes) -> int:
            name = entry[_ENTRY_NAME:].partition(b"\0")[0]
            return newest + 3 - len(name) if name in (b".", b"..") else ranks.get(name, 0)

        return b"".join(sorted(entries, key=rank, reverse=True))

    def forget(self) -> None:
        self._ranks.clear()


def _identity(folder: bytes) -> tuple[int, int]:
    status = os.stat(folder)  # noqa: PTH116
    return status.st_dev, status.st_ino
