"""Reads the workspace that a run began with: a folder as it is, or a repository at a commit."""

import os
from collections.abc import Callable, Mapping
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from taskmill.corpora.release.secret_patterns import find_secret, is_secret_path
from taskmill.engines.processes.limits import LIMITS, MB
from taskmill.engines.shell.workspace_io import TreeTooLarge, read_tree
from taskmill.episodes.rubrics.file_match import is_litter
from taskmill.generators.sources.expand_paths import local_spelling
from taskmill.generators.sources.run_git import git
from taskmill.schemas.errors import InputError
from taskmill.schemas.recipe import TrajectoryEntry
from taskmill.schemas.rejection import Reject
from taskmill.schemas.workspace import Entry, Workspace, file, link

WORKSPACE_FOLDER = "workspace"  # beside a log, it serves when the recipe gives none
MAX_BYTES, MAX_FILES = LIMITS.disk // 2, LIMITS.files // 2  # the rest is room to work in
_TOO_LARGE = "workspace too large", f"the limit is {MAX_BYTES // MB} MB and {MAX_FILES:,} files"


class InitialWorkspace(NamedTuple):
    """The files, without secrets, and a sentence for each change made while reading them."""

    workspace: Workspace | None
    decisions: tuple[str, ...]


WorkspaceReader = Callable[[str | None], InitialWorkspace]  # given the run's commit, if that is known


def given_by(entry: TrajectoryEntry, base: Path) -> WorkspaceReader | None:
    """Reads the workspace that a recipe's entry names, once for all its runs. None if it names none."""
    if entry.workspace:
        return _whatever_the_commit(_folder(entry.workspace, base))
    if entry.repo:
        return cache(partial(_from_commit, _folder(entry.repo, base)))
    return None


def beside(log: Path) -> WorkspaceReader:
    """Reads the `workspace` folder beside a log, once for all its runs, or else gives an empty workspace."""
    if (folder := log.parent / WORKSPACE_FOLDER).is_dir():
        return _whatever_the_commit(folder)
    return _empty


def _whatever_the_commit(folder: Path) -> WorkspaceReader:
    read = cache(partial(_from_folder, folder))
    return lambda commit: read()


def _empty(commit: str | None) -> InitialWorkspace:
    if commit:
        raise Reject(
            "lacks its workspace", f"the run began at commit {commit:.12}; give `repo`, a clone that has it"
        )
    return InitialWorkspace(None, ("Neither `workspace` nor `repo` was given, so it starts with no files.",))


def _folder(written: str, base: Path) -> Path:
    folder = base / local_spelling(written, base)
    if not os.path.isdir(folder):  # noqa: PTH112 - pathlib's raises on a name that is too long
        raise InputError(
            f"{folder} is not a folder. Correct the path (a recipe's paths start at its folder)."
        )
    return folder


def _from_folder(folder: Path) -> InitialWorkspace:
    try:
        tree = read_tree(folder.resolve(), max_bytes=MAX_BYTES, max_entries=MAX_FILES, skip=is_litter)
    except TreeTooLarge:
        raise Reject(*_TOO_LARGE) from None
    except OSError as error:
        raise Reject("unreadable workspace", str(error.strerror)) from None
    folders = (entry for entry in tree.values() if entry.kind == "folder")
    if any(entry.mode & 0o222 for entry in tree.files.values()) and all(f.mode & 0o200 for f in folders):
        return _without_secrets(tree)
    writable = {path: entry._replace(mode=entry.mode | 0o200) for path, entry in tree.items()}
    return _without_secrets(writable, "Took the workspace for a read-only export, and gave it write bits.")


def _from_commit(repository: Path, commit: str | None) -> InitialWorkspace:
    """The files of a commit, blob by blob: an archive or a checkout would run the repository's filters."""
    if not commit:
        raise Reject(
            "lacks its workspace", "the log does not show which commit the run began at; give `commit`"
        )
    listing = _git(repository, "ls-tree", "-r", "-z", "-l", "--end-of-options", commit)
    rows = [
        (head.split(), os.fsdecode(path))
        for head, _, path in (row.partition(b"\t") for row in listing.split(b"\0") if row)
    ]
    if any(size == b"BAD" for (*_, size), _ in rows):
        raise Reject("lacks its workspace", "the clone lacks some of that commit's files; fetch them")
    blobs = [(mode, name, int(size), path) for (mode, kind, name, size), path in rows if kind == b"blob"]
    if len(blobs) > MAX_FILES or sum(size for _, _, size, _ in blobs) > MAX_BYTES:
        raise Reject(*_TOO_LARGE)
    names = b"".join(name + b"\n" for _, name, _, _ in blobs)
    contents = _git(repository, "cat-file", "--batch", stdin=names)
    entries, end = {}, -1
    for mode, _, size, path in blobs:
        start = contents.index(b"\n", end + 1) + 1
        data = contents[start : (end := start + size)]
        entries[path] = link(os.fsdecode(data)) if mode == b"120000" else file(data, int(mode, 8) & 0o755)
    return _without_secrets(entries)


def _git(repository: Path, *arguments: str, stdin: bytes = b"") -> bytes:
    if (output := git(repository, *arguments, stdin=stdin)) is None:
        raise Reject("lacks its workspace", "git cannot read that commit from the repository")
    return output


def _without_secrets(entries: Mapping[str, Entry], *decisions: str) -> InitialWorkspace:
    secret = {path for path, entry in entries.items() if is_secret_path(path) or find_secret(entry.data)}
    if secret:
        decisions = (*decisions, f"Files left out because they look like secrets: {len(secret):,}.")
    return InitialWorkspace(Workspace(entries).changed(dict.fromkeys(secret)), decisions)
