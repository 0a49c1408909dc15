"""Where a version's files are read from: a folder, or one commit on the Hub."""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from taskmill.corpora.history import tags
from taskmill.schemas.errors import InputError, TaskmillError
from taskmill.schemas.manifest import LATEST, MANIFEST, VERSION_NAME, FileEntry, damaged

Location = str | Path

CHECKSUM_BYTES = 2 << 30  # a few seconds of reading


class FileStore(Protocol):
    """The files of one version, by their paths within it."""

    @property
    def location(self) -> str:
        """What to give `load` for these very files, wherever `LATEST` or the Hub's branch has moved since."""

    def read(self, path: str, *, afresh: bool = False) -> bytes:
        """A file's bytes. `afresh` passes over any cached copy."""

    def paths(self) -> list[str]:
        """Every file's path, whether or not the manifest lists it."""

    def suspect_files(self, files: Mapping[str, FileEntry]) -> list[str]:
        """Those of `files` that a quick look, with no download, finds missing or unlike their entries."""


@dataclass(frozen=True)
class FolderStore:
    """A `FileStore` for a local folder."""

    root: Path

    @property
    def location(self) -> str:
        return str(self.root)

    def read(self, path: str, *, afresh: bool = False) -> bytes:
        file = self.root / path
        try:
            return file.read_bytes()
        except FileNotFoundError:
            raise damaged(str(file), "the file is missing") from None
        except OSError as error:
            raise damaged(str(file), f"cannot be read ({error.strerror})") from None

    def paths(self) -> list[str]:
        files = filter(Path.is_file, self.root.rglob("*"))
        return sorted(file.relative_to(self.root).as_posix() for file in files)

    def suspect_files(self, files: Mapping[str, FileEntry]) -> list[str]:
        """Compares every size, and the checksums of the smallest files up to CHECKSUM_BYTES in all."""
        suspects, total = [], 0
        for path, entry in sorted(files.items(), key=lambda item: item[1].bytes):
            total += entry.bytes
            if not _matches(self.root / path, entry, checksum=total <= CHECKSUM_BYTES):
                suspects.append(path)
        return suspects


def _matches(file: Path, entry: FileEntry, *, checksum: bool) -> bool:
    try:
        with file.open("rb") as stream:
            return file.stat().st_size == entry.bytes and (
                not checksum or hashlib.file_digest(stream, "sha256").hexdigest() == entry.sha256
            )
    except OSError:
        return False


def open_store(location: Location) -> FileStore:
    """The files of the version that an output folder, DIR@TAG, a version's folder or a Hub address names."""
    if str(location).startswith(("http://", "https://")):
        raise InputError(f"{location}: a server only plays tasks. Give a folder, or hf://datasets/org/name.")
    # One slash will do, since Path() folds the two of an address into one.
    if address := re.fullmatch(r"hf:/+(.*)", str(location), re.DOTALL):
        from taskmill.corpora.hub.client import open_commit  # local corpora need no Hub client

        return open_commit(address[1])
    try:
        return FolderStore(_version_folder(Path(location).expanduser()).resolve())
    except OSError as error:
        raise InputError(f"{location}: cannot be read ({error.strerror}). Check the path.") from None


def _version_folder(folder: Path) -> Path:
    out, at, name = str(folder).rpartition("@")
    if at and not folder.exists() and "/" not in name and Path(out).is_dir():
        return tags.resolve(Path(out), name)
    if not folder.is_dir():
        cause = "not a folder" if folder.exists() else "no such folder"
        raise InputError(f"{folder}: {cause}. Give a build's output folder, or hf://datasets/org/name.")
    if (folder / LATEST).exists():
        return _latest_folder(folder)
    if (folder / MANIFEST).exists() or (folder / "tasks").is_dir():
        return folder
    if any(VERSION_NAME.fullmatch(child.name) for child in folder.iterdir()):
        raise _bad_latest(folder, "the file is missing")
    raise InputError(
        f"{folder}: not a corpus, having neither {LATEST} nor {MANIFEST}. Build one there first."
    )


def read_latest(out: Path) -> str:
    """What an output folder's LATEST file says, unchecked."""
    return FolderStore(out).read(LATEST).decode(errors="replace").strip()


def _latest_folder(out: Path) -> Path:
    name = read_latest(out)
    if not VERSION_NAME.fullmatch(name):
        raise _bad_latest(out, f"{name[:40]!r} is not a version's name")
    if not (out / name).is_dir():
        raise _bad_latest(out, f"names {name}, which is missing")
    return out / name


def _bad_latest(out: Path, cause: str) -> TaskmillError:
    return TaskmillError(f"{out / LATEST}: {cause}. Give a version's own folder, or build again.")
