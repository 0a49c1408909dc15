"""Writes files durably and atomically, takes file locks, and turns disk errors into plain messages."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from taskmill.schemas.errors import InputError, TaskmillError
from taskmill.schemas.manifest import MANIFEST


def is_version(folder: Path) -> bool:
    """Whether the folder is itself a version of a corpus."""
    return (folder / MANIFEST).exists() and (folder / "tasks").is_dir()


def check_writable(out: Path) -> None:
    """Raises unless `out` can be an output folder, so that a command fails before it starts its work."""
    if is_version(out):
        raise InputError(f"{out}: this is a version, and versions never change. Give the folder above it.")
    nearest = next(folder for folder in (out.absolute(), *out.absolute().parents) if folder.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        cause = "Permission denied" if nearest.is_dir() else f"{nearest} is not a folder"
        raise InputError(f"{out}: cannot be written ({cause}). Choose another output folder.")


@contextmanager
def translate_write_errors(path: Path) -> Iterator[None]:
    """Turns an OSError in the block into a TaskmillError that names `path`."""
    try:
        yield
    except OSError as error:
        raise TaskmillError(
            f"{path}: cannot be written ({error.strerror}). Free some space, or choose another output folder."
        ) from None


@contextmanager
def locked(file: Path, rival: str | None = None) -> Iterator[None]:
    """Holds a lock on `file`, which ends with its process.

    It waits for another holder. Given `rival`, a word for that holder such as "build", it raises instead.
    """
    lock, folder = FileLock(file), file.parent
    with translate_write_errors(folder):
        folder.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire(blocking=rival is None)
        except Timeout:
            raise TaskmillError(
                f"{folder}: another {rival} is running in this folder. Wait for it, or choose another folder."
            ) from None
    try:
        yield
    finally:
        lock.release()


def write_file(file: Path, data: bytes) -> None:
    """Writes a file and syncs it to disk, making its folder if need be. A reader may see half of it."""
    with translate_write_errors(file):
        _write(file, data)


def write_atomically(file: Path, data: bytes) -> None:
    """Writes a file atomically: a reader sees the old bytes or all of the new.

    The next write replaces any temporary file that a kill has left.
    """
    partial = file.with_name(f".{file.name}.draft")
    with translate_write_errors(file):
        try:
            _write(partial, data)
            partial.replace(file)
        finally:
            partial.unlink(missing_ok=True)


def link_file(original: Path, file: Path) -> None:
    """Makes `file` a hard link to `original`, or a copy where the file system has no hard links."""
    with translate_write_errors(file):
        file.parent.mkdir(parents=True, exist_ok=True)
        try:
            file.hardlink_to(original)
        except OSError:
            _write(file, original.read_bytes())


def _write(file: Path, data: bytes) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    with file.open("wb") as stream:
        stream.write(data)
        stream.flush()
        os.fsync(stream.fileno())  # or a power cut could keep the rename and lose the bytes
