"""Moves workspaces to and from real folders. No link is ever followed."""

# Not with pathlib: it is dear in a fresh fork, which is where this runs, and it tidies links' targets.
# ruff: noqa: PTH101, PTH102, PTH115, PTH123, PTH208, PTH211

import os
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from taskmill.schemas.workspace import Entry, Workspace, file, link

MODIFIED = 1_700_000_000  # every entry's time, so that listings do not depend on the day

Place = str | os.PathLike[str]


class TreeTooLarge(Exception):
    """A folder holds more bytes or entries, or longer paths, than may be read."""


def write_tree(
    workspace: Workspace, root: Place, *, backwards: bool = False, modified: int = MODIFIED
) -> None:
    """Fills an empty folder. The order of writing decides the order in which many file systems list it."""
    by_depth = sorted(sorted(workspace, reverse=backwards), key=lambda path: path.count("/"))
    places = {f"{os.fspath(root)}/{path}": workspace[path] for path in by_depth}
    for place, entry in places.items():
        if entry.kind == "folder":
            os.mkdir(place)
        elif entry.kind == "link":
            os.symlink(entry.text, place)
        else:
            with open(place, "wb") as sink:
                sink.write(entry.data)
    for place, entry in reversed(places.items()):  # a folder may be read-only, so it is closed last
        if entry.kind != "link":
            os.chmod(place, entry.mode)
        os.utime(place, (modified, modified), follow_symlinks=False)
    os.utime(root, (modified, modified))


def read_tree(
    root: Place,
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

    def visit(place: str, path: str) -> None:
        nonlocal size
        if skip(path):
            return
        status = os.lstat(place)
        mode = status.st_mode & 0o777
        size += status.st_size if stat.S_ISREG(status.st_mode) else 0  # before reading: it may be sparse
        if size > max_bytes or len(entries) > max_entries:
            raise TreeTooLarge(f"it holds more than {max_bytes:,} bytes or {max_entries:,} entries")
        if stat.S_ISLNK(status.st_mode):
            entries[path] = link(os.readlink(place))
        elif stat.S_ISREG(status.st_mode):
            with _allowed(place, mode, 0o400 * unlock), open(place, "rb", buffering=0) as source:
                entries[path] = file(source.readall(), mode)
        elif stat.S_ISDIR(status.st_mode):
            entries[path] = Entry("folder", mode=mode)
            with _allowed(place, mode, 0o500 * unlock):
                for name in os.listdir(place):
                    visit(f"{place}/{name}", f"{path}/{name}" if path else name)

    try:
        visit(os.fspath(root), "")
    except RecursionError:
        raise TreeTooLarge("its folders nest too deeply") from None
    entries.pop("", None)
    return Workspace(entries)


@contextmanager
def _allowed(place: str, mode: int, needed: int) -> Iterator[None]:
    if mode & needed == needed:
        yield
        return
    os.chmod(place, mode | needed)
    try:
        yield
    finally:
        os.chmod(place, mode)
