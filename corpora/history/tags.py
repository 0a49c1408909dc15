"""Tags, which are names for an output folder's versions. Each is a file in tags/, outside every version."""

import re
from pathlib import Path

from taskmill.corpora.atomic_io import write_atomically
from taskmill.schemas.errors import InputError, TaskmillError
from taskmill.schemas.manifest import LATEST, MANIFEST, VERSION_NAME

TAGS = "tags"

# What a file's name, a URL and a git tag on the Hub all allow.
_NAME = re.compile(r"(?=.{1,64}$)[A-Za-z0-9](\.?[A-Za-z0-9_-])*")
_RESERVED = re.compile(rf"{VERSION_NAME.pattern}|[0-9a-f]{{40}}|main|HEAD|{LATEST}|.*\.lock")


def check_tag(name: str) -> None:
    """Raises InputError unless `name` can be a tag, both here and on the Hub."""
    if not _NAME.fullmatch(name):
        raise InputError(
            f"{name!r:.80} cannot be a tag. Use up to 64 letters, digits, '-', '_' and '.', "
            "as in 2026-03-01 or stable."
        )
    if _RESERVED.fullmatch(name):
        raise InputError(f"{name!r} cannot be a tag, since the Hub or taskmill reserves it. Choose another.")


def set_tag(out: Path, name: str, version: str) -> None:
    """Makes the tag, or moves it. Readers see the old target or the new one."""
    check_tag(name)
    if not VERSION_NAME.fullmatch(version) or not (out / version / MANIFEST).is_file():
        raise InputError(f"{out}: there is no version {version!r:.80} to tag. See `taskmill versions`.")
    write_atomically(out / TAGS / name, f"{version}\n".encode())


def tags_of(out: Path) -> dict[str, str]:
    """The version that each tag names, by tag."""
    files = sorted(file for file in (out / TAGS).glob("*") if _NAME.fullmatch(file.name) and file.is_file())
    return {file.name: _target(file) for file in files}


def tags_on(folder: Path) -> tuple[str, ...]:
    """The tags of the version in this folder."""
    return tuple(name for name, version in tags_of(folder.parent).items() if version == folder.name)


def resolve(out: Path, name: str) -> Path:
    """The folder that DIR@NAME stands for, where NAME is a tag or a version's own name."""
    version = name if VERSION_NAME.fullmatch(name) else tags_of(out).get(name)
    if version is None or not (out / version).is_dir():
        raise InputError(f"{out}: there is no version or tag {name!r:.80}. See `taskmill versions`.")
    return out / version


def _target(file: Path) -> str:
    version = file.read_text("ascii", "replace").strip()
    if not VERSION_NAME.fullmatch(version):
        raise TaskmillError(f"{file}: {version!r:.40} is not a version's name. Correct or delete the file.")
    return version
