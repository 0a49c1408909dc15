"""Samples a few neighbouring files of a repository, to be one task's workspace."""

import posixpath
import random
import re
from collections import defaultdict

from taskmill.generators.shellops.project import Project
from taskmill.generators.shellops.repos.index_records import index_records
from taskmill.generators.shellops.repos.languages import LANGUAGES
from taskmill.schemas.workspace import Entry, Workspace, ancestors

MAX_FILE_BYTES = 40_000

_FILE_COUNTS = ((3, 7), (30, 45))  # the least and the most, in the standard tier and in pro
_PRO_EXTRA_FILES = 6  # files of any type that a pro workspace also gets
_PLAIN_PATH = re.compile(r"[\w.][\w. /@+-]*", re.ASCII)  # needs no escaping in a glob, a prompt or an answer
_PIN_FILE = re.compile(r"(^|/)(requirements/[^/]*|[^/]*requirements[^/]*|constraints)\.txt$")


class RepositorySampler:
    """Draws small projects from a repository's plain text files."""

    def __init__(self, repository: Workspace) -> None:
        self._files = {path: entry for path, entry in repository.files.items() if _is_plain(path, entry)}
        self._by_suffix = defaultdict(list)
        for path in self._files:
            suffix = posixpath.splitext(path)[1]
            if suffix in LANGUAGES or _PIN_FILE.search(path):
                self._by_suffix[suffix].append(path)

    @property
    def usable(self) -> bool:
        """Whether the repository has any file that a task can be about."""
        return bool(self._by_suffix)

    def project(self, rng: random.Random, pro: bool) -> Project:
        """A project of files that share a suffix and lie near each other, with a few other files.

        A rare suffix is drawn more often than its share of the files.
        """
        groups = list(self._by_suffix.values())
        (paths,) = rng.choices(groups, [len(paths) ** 0.5 for paths in groups])
        count, anchor = rng.randint(*_FILE_COUNTS[pro]), rng.choice(paths)
        for folder in (*(f"{folder}/" for folder in ancestors(anchor)), ""):
            if len(near := [path for path in paths if path.startswith(folder)]) >= count:
                break
        chosen = rng.sample(near, min(count, len(near)))
        others = [path for path in self._files if path not in chosen]
        chosen += rng.sample(others, min(len(others), count - len(chosen) + _PRO_EXTRA_FILES if pro else 1))
        # What a page links to comes along, or sampling would break links that are sound.
        chosen += [target for path in list(chosen) if path.endswith(".md") for target in self._targets(path)]
        return index_records(Workspace({path: self._files[path] for path in chosen}), rng)

    def _targets(self, page: str) -> list[str]:
        """The repository's files that a Markdown page links to."""
        written = re.findall(r"\]\(([^()#: ]+)", self._files[page].text)
        targets = (posixpath.normpath(posixpath.join(posixpath.dirname(page), path)) for path in written)
        return [target for target in targets if target in self._files]


def _is_plain(path: str, entry: Entry) -> bool:
    """Whether the file is small UTF-8 text with a simple path, on which every grep and awk agree.

    A dotfile is not, since `*.yml` may or may not mean one.
    """
    if posixpath.basename(path).startswith("."):
        return False
    if not _PLAIN_PATH.fullmatch(path) or len(entry.data) > MAX_FILE_BYTES or b"\0" in entry.data:
        return False
    return entry.data.decode(errors="ignore").encode() == entry.data
