"""Reads a source again if its files change meanwhile, so that its rows and its checksum are of one state."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TypeVar

from taskmill.generators.sources.raw_table import UnusableSource
from taskmill.generators.sources.readers.sqlite_duckdb import journal_files

T = TypeVar("T")

ATTEMPTS = 3


def read_unchanged(files: Iterable[Path], read: Callable[[], T]) -> T:
    """What `read` gives or raises in a call during which neither the files nor their journals changed."""
    for _ in range(ATTEMPTS):
        before = {file: _state(file) for file in files}
        try:
            result = read()
        except Exception:  # half of a file can fail in any way
            if not (changed := _changed(before)):
                raise
        else:
            if not (changed := _changed(before)):
                return result
    raise UnusableSource(
        f"{changed[0].name} changed while it was read, {ATTEMPTS} times running; "
        "build once it is written, or from a copy"
    )


def _changed(before: dict[Path, object]) -> list[Path]:
    return [file for file, state in before.items() if _state(file) != state]


def _state(file: Path) -> object:
    """Differs after any write or replacement: a program can set a file's mtime back, but not its ctime."""
    try:
        statuses = [each.stat() for each in (file, *journal_files(file))]
    except OSError:
        return None
    return [(each.st_ino, each.st_size, each.st_mtime_ns, each.st_ctime_ns) for each in statuses]
