"""Translates between the paths that a job under Landlock uses and the host's.

It is there for the job's sake. Landlock alone decides what a job may open, whatever path it comes by.
"""

import os
import posixpath
from collections.abc import Iterable, Mapping

_NOWHERE = b"/dev/null/hidden"


class PathMap:
    """The job's `/` is the folder `root`, with host paths laid over it as mounts would be."""

    def __init__(self, root: str, mounts: Mapping[str, str], hidden: Iterable[str]) -> None:
        """`mounts` has the host's path for each path inside. `hidden` are host paths to leave out of them."""
        self.root = os.fsencode(root)
        # What the job has inherited, such as loaded modules, still goes by the host's paths.
        table = {host: host for host in (root, *mounts.values())} | dict(mounts)
        self._table = {os.fsencode(inside): os.fsencode(host) for inside, host in table.items()}
        for path in hidden:
            names = [
                inside + path.removeprefix(host)
                for inside, host in table.items()
                if path.startswith(f"{host}/")
            ]
            self._table |= dict.fromkeys(map(os.fsencode, names), _NOWHERE)

    def to_host(self, path: bytes) -> bytes:
        """The host's path for one of the job's. A relative path stays as it is."""
        if not path.startswith(b"/"):
            return path
        mount, plain = self._mount_of(path), posixpath.normpath(b"/" + path.lstrip(b"/"))
        # The kernel resolves dots, since links count, unless they lead out of the mount or above the root.
        if plain != path and (self._mount_of(plain) != mount or path.startswith(b"/../") or path == b"/.."):
            mount, path = self._mount_of(plain), plain
        return self._table[mount] + path[len(mount) :] if mount else self.root + path

    def link_target(self, target: bytes) -> bytes:
        """What to store in a link, so that the kernel can follow it and `to_job` gives the target back."""
        return self.root + target if target.startswith(b"/") else target

    def to_job(self, path: bytes) -> bytes:
        """The job's path for a host path beneath the root. Any other stays as it is."""
        if path == self.root:
            return b"/"
        return path[len(self.root) :] if path.startswith(self.root + b"/") else path

    def _mount_of(self, path: bytes) -> bytes:
        while path and path not in self._table:
            path = path.rpartition(b"/")[0]
        return path
