"""A source that was found but is not yet read: what every kind of source gives `read_sources`."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from taskmill.generators.sources.exclusions import Patterns
from taskmill.generators.sources.expand_paths import expand
from taskmill.generators.sources.readers.detect_format import unzipped_name
from taskmill.schemas.errors import InputError
from taskmill.schemas.recipe import SourceEntry
from taskmill.schemas.source import Source


@dataclass(frozen=True)
class Found:
    name: str
    path: Path
    read: Callable[[Patterns], Source]  # given the excluded columns; raises Unusable
    part: str = ""  # tells apart the sources that one file holds


def named_files(
    entry: SourceEntry, base: Path, is_meant: Callable[[Path], bool], noun: str
) -> list[tuple[str, Path]]:
    """An entry's files, each under the entry's name or else its own stem."""
    files = expand(entry.path, base, is_meant)
    if not files:
        raise InputError(
            f"{base / entry.path} holds no {noun}. Correct the path, or list it under another kind."
        )
    require_one_if_named(entry, len(files))
    return [(entry.name or unzipped_name(file).stem, file) for file in files]


def require_one_if_named(entry: SourceEntry, count: int) -> None:
    if entry.name and count > 1:
        raise InputError(
            f"{entry.path} holds {count} sources, but {entry.name!r} can name only one. "
            "Remove the name, or list each source by itself."
        )
