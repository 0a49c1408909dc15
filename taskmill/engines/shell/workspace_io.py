"""Writes a workspace to a real folder, and reads a folder into a workspace. No link is ever followed."""

# Not with pathlib: it is slow in a fresh fork, which is where this runs, and it tidies links' targets.
# ruff: noqa: PTH101, PTH102, PTH115, PTH123, PTH208, PTH211

import os
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from taskmill.schemas.workspace import Entry, Workspace, file, link

MODIFIED = 1_700_000_000  # every entry's time, so that listings do not depend on the day

RealPath = str | os.PathLike[str]


class TreeTooLarge(Exception):
    """A folder holds more bytes or entries, or longer paths, than may be read."""


def write_tree(
    workspace: Workspace, root: RealPath, *, backwards: bool = False, modified: int = MODIFIED
) -> None:
    """Writes the workspace into the empty folder `root`, with every entry dated `modified`.

    `backwards` reverses the order of writing, which is the order in which many file systems list a folder.
    """
    by_depth = sorted(sorted(workspace, reverse=backwards), key=lambda path: path.count("/"))
    by_real_path = {f"{os.fspath(root)}/{path}": workspace[path] for path in by_depth}
    for real_path, entry in by_real_path.items():
        if entry.kind == "folder":
            os.mkdir(real_path)
        elif entry.kind == "link":
            os.symlink(entry.text, real_path)
        else:
            with open(real_path, "wb") as sink:
                sink.write(entry.data)
    for real_path, entry in reversed(by_real_path.items()):  # a folder may be read-only, so it is closed last
        if entry.kind != "link":
            os.chmod(real_path, entry.mode)
        os.utime(real_path, (modified, modified), follow_symlinks=False)
    os.utime(root, (modified, modified))


def read_tree(
    root: RealPath,
    *,
    max_bytes: int,
    max_entries: int,
    unlock: bool = False,
    skip: Callable[[str], bool] = lambda path: False,
) -> Workspace:
    """Reads the files, links and folders under `root`, but for paths that `skip` names.

    Pipes, sockets and devices are left out. With `unlock`, which is for folders of our own, what its owner
    may not read is made readable for a moment. Raises TreeTooLarge past either limit.
    """
    entries: dict[str, Entry] = {}
    size = 0

    def visit(real_path: str, path: str) -> None:
        nonlocal size
        if skip(path):
            return
        status = os.lstat(real_path)
        mode = status.st_mode & 0o777
        size += status.st_size if stat.S_ISREG(status.st_mode) else 0  # before reading: it may be sparse
        if size > max_bytes or len(entries) > max_entries:
            raise TreeTooLarge(f"it holds more than {max_bytes:,} bytes or {max_entries:,} entries")
        if stat.S_ISLNK(status.st_mode):
            entries[path] = link(os.readlink(real_path))
        elif stat.S_ISREG(status.st_mode):
            with (
                _with_permission(real_path, mode, 0o400 * unlock),
                open(real_path, "rb", buffering=0) as source,
            ):
                entries[path] = file(source.readall(), mode)
        elif stat.S_ISDIR(status.st_mode):
            entries[path] = Entry("folder", mode=mode)
            with _with_permission(real_path, mode, 0o500 * unlock):
                for name in os.listdir(real_path):
                    visit(f"{real_path}/{name}", f"{path}/{name}" if path else name)

    try:
        visit(os.fspath(root), "")
    except RecursionError:
        raise TreeTooLarge("its folders nest too deeply") from None
    entries.pop("", None)
    return Workspace(entries)


@contextmanager
def _with_permission(real_path: str, mode: int, needed: int) -> Iterator[None]:
    if mode & needed == needed:
        yield
        return
    os.chmod(real_path, mode | needed)
    try:
        yield
    finally:
        os.chmod(real_path, mode)
