"""Reads a repository: a git checkout's tracked files, or a plain folder's. Never `.git`, nor a secret."""

import os
import posixpath
import stat
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from taskmill.corpora.release.secret_patterns import find_secret, is_secret_path
from taskmill.engines.processes.limits import MB
from taskmill.generators.sources.commit_history import read_commits
from taskmill.generators.sources.expand_paths import matching_paths
from taskmill.generators.sources.projects.metadata import read_metadata
from taskmill.generators.sources.projects.pins import with_wheels
from taskmill.generators.sources.projects.proposal import NoTests, propose_tests
from taskmill.generators.sources.raw_table import UnusableSource
from taskmill.generators.sources.run_git import git
from taskmill.generators.sources.unread_source import PendingSource, require_one_if_named
from taskmill.schemas.errors import InputError
from taskmill.schemas.hashing import digest
from taskmill.schemas.name_patterns import NamePatterns
from taskmill.schemas.recipe import RepositoryEntry
from taskmill.schemas.source import RepositoryDetails, Source
from taskmill.schemas.task import Asset
from taskmill.schemas.workspace import Entry, Workspace, ancestors, file, link

MAX_FILE_BYTES = MB
MAX_BYTES = 32 * MB
MAX_FILES = 200_000

_CODE = (".py", ".js", ".ts", ".go", ".rs", ".java", ".rb", ".c", ".cpp", ".sh")
_MANIFESTS = ("pyproject.toml", "setup.py", "PKG-INFO", "package.json", "go.mod", "Cargo.toml", "pom.xml")
_NOT_SOURCE = {"node_modules", "__pycache__", "site-packages", "venv"}
_OUTSIDE, _SECRET = "because they lead out of the repository", "because they look like secrets"
_NO_ROOM = f"for size, at {MAX_BYTES // MB} MB in all"


def is_project(path: Path) -> bool:
    """Whether a bare path is a software project's top folder."""
    return any(os.path.lexists(path / manifest) for manifest in _MANIFESTS)


def holds_code(path: Path) -> bool:
    """Whether there is a source code file anywhere under the path."""
    return any(name.endswith(_CODE) for _, _, names in os.walk(path) for name in names)


def proposed_entry(folder: Path) -> RepositoryEntry:
    """The recipe's entry for a bare path, with the test command that the project's files suggest, if any."""
    with suppress(UnusableSource, NoTests):
        return RepositoryEntry(path=str(folder), test=propose_tests(read_repository(folder)[0]).test)
    return RepositoryEntry(path=str(folder))


def with_requirements(entry: RepositoryEntry) -> tuple[RepositoryEntry, str]:
    """A proposed entry with its requirements too, and a sentence on what had to be left out, if anything."""
    try:
        tree, _ = read_repository(Path(entry.path))
        proposed = propose_tests(tree).requirements
    except (UnusableSource, NoTests) as cause:
        return entry, f"No `test` is proposed, so there will be no task from level 5 up: {cause}."
    kept = with_wheels(proposed, read_metadata(tree).name)
    lacking = ", ".join(each for each in proposed if each not in kept)
    return entry.model_copy(update={"requirements": kept}), lacking and f"No wheel was found for {lacking}."


def find(entry: RepositoryEntry, base: Path) -> list[PendingSource]:
    """A source for each folder that the entry's path or glob matches."""
    folders = [path for path in matching_paths(entry.path, base) if path.is_dir()]
    if not folders:
        raise InputError(
            f"{base / entry.path} is not a folder. Give a git checkout, or unpack the archive first."
        )
    require_one_if_named(entry, len(folders))
    names = [entry.name or folder.resolve().name for folder in folders]
    return [
        PendingSource(name, folder, partial(_read, name, folder, entry))
        for name, folder in zip(names, folders, strict=True)
    ]


def _read(name: str, folder: Path, entry: RepositoryEntry, excluded_columns: NamePatterns) -> Source:
    workspace, decisions = read_repository(folder)
    sha256 = Asset(workspace.pack()).sha256
    whole = not any(_NO_ROOM in decision for decision in decisions)
    details = RepositoryDetails(entry.test, entry.requirements, read_commits(folder) if whole else (), whole)
    file = folder.resolve().name
    return Source(name, "repo", file, sha256, workspace, entry.licence, decisions, repository=details)


def read_repository(folder: Path) -> tuple[Workspace, tuple[str, ...]]:
    """The files as they are in the work tree, and a decision for each reason that some were left out."""
    entries: dict[str, Entry] = {}
    left_out: Counter[str] = Counter()
    room = MAX_BYTES
    # In an order that favours no folder, in case there is not room for all.
    for path in sorted(set(_tracked(folder) or _walked(folder)), key=lambda path: digest(ascii(path))):
        entry = _entry(folder, path, room)
        if isinstance(entry, str):
            left_out[entry] += 1
        elif entry:
            entries[path] = entry
            room -= len(entry.data)
    if not any(entry.kind == "file" for entry in entries.values()):
        raise UnusableSource("it holds no file that can be used; add or commit some")
    decisions = tuple(f"Files left out {why}: {count:,}." for why, count in sorted(left_out.items()))
    return Workspace(entries), decisions


def _entry(folder: Path, path: str, room: int) -> Entry | str | None:
    """The entry, or why it is left out. None for what is not a file any more, or is a submodule."""
    if is_secret_path(path):
        return _SECRET
    place = folder / path
    try:
        if any((folder / parent).is_symlink() for parent in ancestors(path)):
            return _OUTSIDE
        status = place.lstat()
        if stat.S_ISLNK(status.st_mode):
            target = str(place.readlink())
            resolved = posixpath.normpath(posixpath.join(posixpath.dirname(path), target))
            return _OUTSIDE if resolved.startswith(("/", "..")) else link(target)
        if not stat.S_ISREG(status.st_mode):
            return None
        if status.st_size > MAX_FILE_BYTES:
            return f"for size, at {MAX_FILE_BYTES // MB} MB a file"
        if status.st_size > room:
            return _NO_ROOM
        data = place.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError:
        return "because they cannot be read"
    if find_secret(data):
        return _SECRET
    return file(data, 0o755 if status.st_mode & stat.S_IXUSR else 0o644)  # the rest is the umask's doing


def _tracked(folder: Path) -> list[str]:
    """The paths that git tracks; none in a folder that is no checkout and lies in none."""
    listing = git(folder, "ls-files", "-z")
    if not listing and os.path.lexists(folder / ".git"):
        if listing is None:
            raise UnusableSource("git cannot list its files; install git, or mend the checkout")
        raise UnusableSource("git tracks no file in it; add some with git add")
    return [os.fsdecode(path) for path in (listing or b"").split(b"\0") if path]


def _walked(folder: Path) -> Iterator[str]:
    """The paths under a plain folder, without hidden folders and installed packages."""
    count = 0
    for parent, folders, names in os.walk(folder):
        folders[:] = [n for n in folders if n == ".github" or not (n.startswith(".") or n in _NOT_SOURCE)]
        if (count := count + len(names)) > MAX_FILES:
            raise UnusableSource(f"it holds more than {MAX_FILES:,} files; name a folder further down")
        yield from (Path(parent, name).relative_to(folder).as_posix() for name in names)
