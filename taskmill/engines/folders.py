"""Moves workspaces to and from real folders. No link is ever followed."""

import os
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from taskmill.schemas.workspace import Entry, Workspace, file, link

MODIFIED = 1_700_000_000  # every entry's time, so that listings do not depend on the day


class TreeTooLarge(Exception):
    """A folder holds more bytes or entries, or longer paths, than may be read."""


def write_tree(
    workspace: Workspace, root: Path, *, backwards: bool = False, modified: int = MODIFIED
) -> None:
    """Fills an empty folder. The order of writing decides the order in which many file systems list it."""
    by_depth = sorted(sorted(workspace, reverse=backwards), key=lambda path: path.count("/"))
    for path in by_depth:
        entry = workspace[path]
        if entry.kind == "folder":
            (root / path).mkdir()
        elif entry.kind == "link":
            (root / path).symlink_to(entry.text)
        else:
            (root / path).write_bytes(entry.data)
    for path in reversed(by_depth):  # a folder may be read-only, so it is closed after what it holds
        if workspace[path].kind != "link":
            (root / path).chmod(workspace[path].mode)
        os.utime(root / path, (modified, modified), follow_symlinks=False)
    os.utime(root, (modified, modified))


def read_tree(
    root: Path,
    *,
    max_bytes: int,
    max_entries: int,
    unlock: bool = False,
    skip: Callable[[str], bool] = lambda path: False,
) -> Workspace:
    """Files, links and folders; pipes, sockets and devices are left out.

    With `unlock`, what its owner may not read is opened for a moment. That is for folders of our own.
    """
    entries: dict[str, Entry] = {}
    size = 0

    def visit(place: Path, path: str) -> None:
        nonlocal size
        if skip(path):
            return
        status = place.lstat()
        mode = status.st_mode & 0o777
        size += status.st_size if stat.S_ISREG(status.st_mode) else 0  # before reading: it may be sparse
        if size > max_bytes or len(entries) > max_entries:
            raise TreeTooLarge(f"it holds more than {max_bytes:,} bytes or {max_entries:,} entries")
        if stat.S_ISLNK(status.st_mode):
            entries[path] = link(os.readlink(place))  # noqa: PTH115 - pathlib's would tidy the target
        elif stat.S_ISREG(status.st_mode):
            with _allowed(place, mode, 0o400 * unlock):
                entries[path] = file(place.read_bytes(), mode)
        elif stat.S_ISDIR(status.st_mode):
            entries[path] = Entry("folder", mode=mode)
            with _allowed(place, mode, 0o500 * unlock):
                for child in place.iterdir():
                    visit(child, f"{path}/{child.name}" if path else child.name)

    try:
        visit(root, "")
    except RecursionError:
        raise TreeTooLarge("its folders nest too deeply") from None
    entries.pop("", None)
    return Workspace(entries)


@contextmanager
def _allowed(place: Path, mode: int, needed: int) -> Iterator[None]:
    if mode & needed == needed:
        yield
        return
    place.chmod(mode | needed)
    try:
        yield
    finally:
        place.chmod(mode)
