"""Puts a version into an output folder, so that readers see all of it or none."""

import os
import shutil
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path

from taskmill.corpora.atomic_io import check_writable, locked, translate_write_errors, write_atomically
from taskmill.corpora.read.corpus import load
from taskmill.corpora.verify import check_files
from taskmill.schemas.errors import TaskmillError
from taskmill.schemas.manifest import LATEST, Hold

SPOOL = ".spool"  # in an output folder: the shards of a build that has not been released


@dataclass(frozen=True)
class Released:
    """A version in an output folder."""

    version: str
    folder: Path
    new: bool  # False: the output folder already held this version, whole
    holds: tuple[Hold, ...] = ()  # with any, it was written but is not the latest


def build_lock(out: Path) -> AbstractContextManager[None]:
    """Keeps other builds out of `out`. Raises if one is running there."""
    return locked(out / ".build.lock", rival="build")


@contextmanager
def staging(out: Path) -> Iterator[Path]:
    """An empty hidden folder in `out`, for one writer at a time. Whatever is not published is removed."""
    check_writable(out)
    work = out / ".staging"
    with locked(out / ".release.lock"):
        try:
            shutil.rmtree(work, ignore_errors=True)  # left by a writer that was killed
            with translate_write_errors(out):
                (work / "next").mkdir(parents=True)
            yield work / "next"
        finally:
            shutil.rmtree(work, ignore_errors=True)


def reuse(out: Path, version: str, holds: tuple[Hold, ...] = ()) -> Released | None:
    """As `publish`, for a version that `out` already has, undamaged and with these holds; otherwise None.

    Call it while staging.
    """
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
    """Renames a staged folder to `out/version`, and makes it the latest unless it is held."""
    folder = out / version
    with translate_write_errors(folder):
        if os.path.lexists(folder):  # damaged or held, or it would have been reused
            folder.rename(staged.with_name("damaged"))
        staged.rename(folder)
    if not holds:
        _set_latest(out, version)
    return Released(version, folder, new=True, holds=holds)


def _set_latest(out: Path, version: str) -> None:
    write_atomically(out / LATEST, f"{version}\n".encode())
