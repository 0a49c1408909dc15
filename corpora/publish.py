"""Puts a version into an output folder, so that readers see all of it or none."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from taskmill.corpora.corpus import load
from taskmill.corpora.verify import check_files
from taskmill.schemas.errors import InputError, TaskmillError
from taskmill.schemas.manifest import LATEST, MANIFEST, Hold


@dataclass(frozen=True)
class Released:
    version: str
    folder: Path
    new: bool  # False: the output folder already held this version, whole
    holds: tuple[Hold, ...] = ()  # with any, it was written but is not the latest


def check_writable(out: Path) -> None:
    """Refuses a place that cannot take a version, so that a build can find out before it starts."""
    if (out / MANIFEST).exists() and (out / "tasks").is_dir():
        raise InputError(f"{out}: this is a version, and versions never change. Give the folder above it.")
    nearest = next(folder for folder in (out.absolute(), *out.absolute().parents) if folder.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        cause = "Permission denied" if nearest.is_dir() else f"{nearest} is not a folder"
        raise InputError(f"{out}: cannot be written ({cause}). Choose another output folder.")


@contextmanager
def sole_build(out: Path) -> Iterator[None]:
    """Refuses a second build in one folder. The lock ends with its process, so it is never stale."""
    lock = FileLock(out / ".build.lock")
    with writing(out):
        out.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            raise TaskmillError(
                f"{out}: another build is running in this folder. Wait for it, or choose another folder."
            ) from None
    try:
        yield
    finally:
        lock.release()


@contextmanager
def staging(out: Path) -> Iterator[Path]:
    """An empty hidden folder in `out`, for one writer at a time. Whatever is not published is removed."""
    check_writable(out)
    work = out / ".staging"
    with writing(out):
        out.mkdir(parents=True, exist_ok=True)
        lock = FileLock(out / ".release.lock")
        lock.acquire()
    try:
        shutil.rmtree(work, ignore_errors=True)  # left by a writer that was killed
        with writing(out):
            (work / "next").mkdir(parents=True)
        yield work / "next"
    finally:
        shutil.rmtree(work, ignore_errors=True)
        lock.release()


def reuse(out: Path, version: str, holds: tuple[Hold, ...] = ()) -> Released | None:
    """Publishes a version that `out` already has, undamaged and with these holds. Call it while staging."""
    try:
        corpus = load(out / version)
    except TaskmillError:
        return None
    if corpus.version != version or corpus.manifest.holds != holds or check_files(corpus):
        return None
    if not holds:
        _set_latest(out, version)
    return Released(version, out / version, new=False, holds=holds)


def publish(staged: Path, out: Path, version: str, holds: tuple[Hold, ...] = ()) -> Released:
    folder = out / version
    with writing(folder):
        if os.path.lexists(folder):  # damaged or held, or it would have been reused
            folder.rename(staged.with_name("damaged"))
        staged.rename(folder)
    if not holds:
        _set_latest(out, version)
    return Released(version, folder, new=True, holds=holds)


def link_file(original: Path, file: Path) -> None:
    """Shares the original's bytes, or copies them where the file system has no hard links."""
    with writing(file):
        file.parent.mkdir(parents=True, exist_ok=True)
        try:
            file.hardlink_to(original)
        except OSError:
            write_file(file, original.read_bytes())


def write_file(file: Path, data: bytes) -> None:
    with writing(file):
        file.parent.mkdir(parents=True, exist_ok=True)
        with file.open("wb") as stream:
            stream.write(data)
            stream.flush()
            os.fsync(stream.fileno())  # or a power cut could keep the rename and lose the bytes


def _set_latest(out: Path, version: str) -> None:
    draft = out / ".staging" / LATEST
    write_file(draft, f"{version}\n".encode())
    with writing(out / LATEST):
        draft.replace(out / LATEST)


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise TaskmillError(
            f"{path}: cannot be written ({error.strerror}). Free some space, or choose another output folder."
        ) from None
