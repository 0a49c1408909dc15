"""Reads a source again if its files change meanwhile, so that its rows and its checksum are of one state."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TypeVar

from taskmill.generators.sources.raw_table import UnusableSource
from taskmill.generators.sources.readers.sqlite_duckdb import journal_files

T = TypeVar("T")

ATTEMPTS = 3


def read_unchanged(files: Iterable[Path], read: Callable[[], T]) -> T:
    """What `read` gives or raises in a call during which neither the files nor their journals changed.

    `files` is iterated before and after each call, so one that lists a folder shows files that come and go.
    """
    for _ in range(ATTEMPTS):
        before = _states(files)
        try:
            result = read()
        except Exception:  # half of a file can fail in any way
            if not (change := _change(before, _states(files))):
                raise
        else:
            if not (change := _change(before, _states(files))):
                return result
    raise UnusableSource(
        f"{change} while it was read, {ATTEMPTS} times running; build once it is written, or from a copy"
    )


def _states(files: Iterable[Path]) -> dict[Path, object]:
    return {file: _state(file) for file in files}


def _change(before: dict[Path, object], after: dict[Path, object]) -> str | None:
    """The first difference, such as `a.csv changed`."""
    for file in before | after:
        if before.get(file) != after.get(file):
            verb = "changed" if file in before and file in after else "came" if file in after else "went"
            return f"{file.name} {verb}"
    return None


def _state(file: Path) -> object:
    """Differs after any write or replacement: a program can set a file's mtime back, but not its ctime."""
    try:
        statuses = [each.stat() for each in (file, *journal_files(file))]
    except OSError:
        return None
    return [(each.st_ino, each.st_size, each.st_mtime_ns, each.st_ctime_ns) for each in statuses]
