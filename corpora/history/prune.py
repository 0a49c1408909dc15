"""Deletes an output folder's old versions."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from taskmill.corpora.history.tags import TAGS, tags_on
from taskmill.corpora.history.versions_and_diff import Version, versions
from taskmill.corpora.read.corpus import load
from taskmill.corpora.release.commit_version import staging
from taskmill.corpora.report import report_file
from taskmill.schemas.errors import InputError, TaskmillError
from taskmill.schemas.manifest import LATEST

_DATE = re.compile(r"\d{4}-\d\d-\d\d(\.\d+)?")  # as a nightly build is tagged


@dataclass(frozen=True)
class Pruned:
    """What was deleted or, in a dry run, would be."""

    deleted: tuple[str, ...]
    kept: dict[str, str]  # why, by version
    freed: int  # bytes; a file that a remaining version shares frees none


def prune(out: Path, keep: int, *, dated: bool = False, dry_run: bool = False) -> Pruned:
    """Deletes every version but `LATEST`, the tagged ones and the newest `keep`.

    With `dated`, a tag that is a date spares nothing.
    """
    if not (out / LATEST).is_file():
        raise InputError(f"{out}: not an output folder, having no {LATEST}. Give the folder that holds it.")
    if dry_run:
        return _plan(out, keep, dated)
    with staging(out) as trash:  # no build can release meanwhile, and what is left there is removed
        pruned = _plan(out, keep, dated)
        for name in pruned.deleted:
            try:
                for file in [report_file(out, name), *(out / TAGS / tag for tag in tags_on(out / name))]:
                    file.unlink(missing_ok=True)
                (out / name).rename(trash / name)  # at once, so that no reader meets half a version
            except OSError as error:
                raise TaskmillError(
                    f"{error.filename}: cannot be deleted ({error.strerror}). Check its permissions."
                ) from None
    return pruned


def _plan(out: Path, keep: int, dated: bool) -> Pruned:
    load(out)  # with LATEST damaged, there is no telling which version is in use
    found = versions(out)
    reasons = {version.name: _why_kept(version, age < keep, dated) for age, version in enumerate(found[::-1])}
    deleted = tuple(version.name for version in found if not reasons[version.name])
    kept = {name: reason for name, reason in reasons.items() if reason}
    return Pruned(deleted, kept, _bytes_freed(out / name for name in deleted))


def _why_kept(version: Version, recent: bool, dated: bool) -> str | None:
    if version.latest:
        return LATEST
    if tags := [tag for tag in version.tags if not (dated and _DATE.fullmatch(tag))]:
        return f"tagged {', '.join(tags)}"
    if version.problem:  # perhaps a newer taskmill's
        return "its manifest cannot be read, so its age is unknown"
    return "recent" if recent else None


def _bytes_freed(folders: Iterable[Path]) -> int:
    files = [file.lstat() for folder in folders for file in folder.rglob("*") if file.is_file()]
    links = Counter(file.st_ino for file in files)
    return sum({file.st_ino: file.st_size for file in files if links[file.st_ino] == file.st_nlink}.values())
