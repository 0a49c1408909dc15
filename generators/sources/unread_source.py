"""A source that was found but is not yet read, and how a recipe's entry names its sources."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from taskmill.generators.sources.expand_paths import expand_to_files
from taskmill.generators.sources.readers.detect_format import unzipped_name
from taskmill.schemas.database import ColumnPath
from taskmill.schemas.errors import InputError
from taskmill.schemas.name_patterns import NamePatterns
from taskmill.schemas.recipe import SourceEntry
from taskmill.schemas.source import Source

# Reads a source afresh, and yields the chosen columns in batches, each with the paths to its column.
# They are as the source has them: every row and every column counts, whatever the recipe leaves out.
ColumnValues = Callable[[Callable[[list[ColumnPath]], bool]], Iterator[tuple[list[ColumnPath], pl.Series]]]


@dataclass(frozen=True)
class PendingSource:
    """A source with its name and path, which can be excluded or checked for clashes before it is read."""

    name: str
    path: Path
    read: Callable[[NamePatterns], Source]  # given the excluded columns; raises UnusableSource
    part: str = ""  # tells apart the sources that one file holds
    # Those that `read` opens more than once, and so must not change meanwhile. They are iterated anew before
    # and after each read, so that a folder can list itself again.
    files: Iterable[Path] = ()
    column_values: ColumnValues | None = None  # if it holds tables
    check: Callable[[], None] = lambda: (
        None
    )  # once all are read: raises for a setting of its entry that fitted none


def named_files(
    entry: SourceEntry, base: Path, is_wanted: Callable[[Path], bool], noun: str
) -> list[tuple[str, Path]]:
    """An entry's files, each with the entry's name or else its own stem. Raises if there is no `noun`."""
    files = expand_to_files(entry.path, base, is_wanted)
    if not files:
        raise InputError(
            f"{base / entry.path} holds no {noun}. Correct the path, or list it under another kind."
        )
    require_one_if_named(entry, len(files))
    return [(entry.name or unzipped_name(file).stem, file) for file in files]


def require_one_if_named(entry: SourceEntry, count: int) -> None:
    """Raises if an entry with a `name` stands for several sources."""
    if entry.name and count > 1:
        raise InputError(
            f"{entry.path} holds {count} sources, but {entry.name!r} can name only one. "
            "Remove the name, or list each source by itself."
        )
