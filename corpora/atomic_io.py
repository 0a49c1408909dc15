"""Writes files durably, one writer at a time, and puts a full or forbidden disk in plain words."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from taskmill.schemas.errors import InputError, TaskmillError
from taskmill.schemas.manifest import MANIFEST


def is_version(folder: Path) -> bool:
    return (folder / MANIFEST).exists() and (folder / "tasks").is_dir()


def check_writable(out: Path) -> None:
    """Refuses a place that cannot take any output, so that a command can find out before it starts."""
    if is_version(out):
        raise InputError(f"{out}: this is a version, and versions never change. Give the folder above it.")
    nearest = next(folder for folder in (out.absolute(), *out.absolute().parents) if folder.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        cause = "Permission denied" if nearest.is_dir() else f"{nearest} is not a folder"
        raise InputError(f"{out}: cannot be written ({cause}). Choose another output folder.")


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise TaskmillError(
            f"{path}: cannot be written ({error.strerror}). Free some space, or choose another output folder."
        ) from None


@contextmanager
def locked(file: Path, rival: str | None = None) -> Iterator[None]:
    """Waits its turn or, given what to call a `rival`, refuses to. The lock ends with its process."""
    lock, folder = FileLock(file), file.parent
    with writing(folder):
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
    with writing(file):
        _write(file, data)


def write_whole(file: Path, data: bytes) -> None:
    """A reader sees the old bytes or all of the new. What a kill leaves, the next write takes over."""
    draft = file.with_name(f".{file.name}.draft")
    with writing(file):
        try:
            _write(draft, data)
            draft.replace(file)
        finally:
            draft.unlink(missing_ok=True)


def link_file(original: Path, file: Path) -> None:
    """Shares the original's bytes, or copies them where the file system has no hard links."""
    with writing(file):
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
