"""The workspace that a run began with: a folder as it is, or a repository at a commit."""

import os
import subprocess
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

from taskmill.corpora.release.secret_patterns import find_secret, is_secret_path
from taskmill.engines.processes.limits import LIMITS, MB
from taskmill.engines.shell.workspace_io import TreeTooLarge, read_tree
from taskmill.episodes.rubrics.file_match import is_litter
from taskmill.generators.sources.expand_paths import spelled
from taskmill.schemas.errors import InputError
from taskmill.schemas.rejection import Reject
from taskmill.schemas.workspace import Entry, Workspace, file, link

MAX_BYTES, MAX_FILES = LIMITS.disk // 2, LIMITS.files // 2  # the rest is room to work in
_TOO_LARGE = "workspace too large", f"the limit is {MAX_BYTES // MB} MB and {MAX_FILES:,} files"


class Start(NamedTuple):
    workspace: Workspace | None
    decisions: tuple[str, ...]


Reader = Callable[[], Start]


def place(written: str, base: Path) -> Path:
    folder = base / spelled(written, base)
    if not os.path.isdir(folder):  # noqa: PTH112 - pathlib's raises on a name that is too long
        raise InputError(
            f"{folder} is not a folder. Correct the path (a recipe's paths start at its folder)."
        )
    return folder


def from_folder(folder: Path) -> Start:
    try:
        tree = read_tree(folder.resolve(), max_bytes=MAX_BYTES, max_entries=MAX_FILES, skip=is_litter)
    except TreeTooLarge:
        raise Reject(*_TOO_LARGE) from None
    except OSError as error:
        raise Reject("unreadable workspace", str(error.strerror)) from None
    if any(entry.mode & 0o222 for entry in tree.files.values()) and all(
        e.mode & 0o200 for e in tree.values() if e.kind == "folder"
    ):
        return _without_secrets(tree)
    writable = {path: entry._replace(mode=entry.mode | 0o200) for path, entry in tree.items()}
    return _without_secrets(writable, "Took the workspace for a read-only export, and gave it write bits.")


def from_commit(repository: Path, commit: str) -> Start:
    """Blobs are read one by one: an archive or a checkout would run the repository's own filters."""
    listing = _git(repository, "ls-tree", "-r", "-z", "-l", "--end-of-options", commit)
    rows = [
        (head.split(), os.fsdecode(path))
        for head, _, path in (row.partition(b"\t") for row in listing.split(b"\0") if row)
    ]
    blobs = [(mode, name, int(size), path) for (mode, kind, name, size), path in rows if kind == b"blob"]
    if len(blobs) > MAX_FILES or sum(size for _, _, size, _ in blobs) > MAX_BYTES:
        raise Reject(*_TOO_LARGE)
    contents = _git(
        repository, "cat-file", "--batch", given=b"".join(name + b"\n" for _, name, _, _ in blobs)
    )
    entries, end = {}, -1
    for mode, _, size, path in blobs:
        start = contents.index(b"\n", end + 1) + 1
        data = contents[start : (end := start + size)]
        entries[path] = link(os.fsdecode(data)) if mode == b"120000" else file(data, int(mode, 8) & 0o755)
    return _without_secrets(entries)


def _git(repository: Path, *arguments: str, given: bytes = b"") -> bytes:
    variables = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    command = ["git", "-c", "safe.directory=*", "-c", "protocol.allow=never", *arguments]
    try:
        return subprocess.run(
            command, cwd=repository, env=variables, input=given, capture_output=True, check=True
        ).stdout
    except (OSError, subprocess.CalledProcessError):
        raise Reject("lacks its workspace", "git cannot read that commit from the repository") from None


def _without_secrets(entries: Mapping[str, Entry], *decisions: str) -> Start:
    secret = {path for path, entry in entries.items() if is_secret_path(path) or find_secret(entry.data)}
    if secret:
        decisions = (*decisions, f"Files left out because they look like secrets: {len(secret):,}.")
    return Start(Workspace(entries).changed(dict.fromkeys(secret)), decisions)
