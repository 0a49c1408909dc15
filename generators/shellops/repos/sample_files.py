"""Samples a few neighbouring files of a repository, to be one task's workspace."""

import posixpath
import random
import re
from collections import Counter, defaultdict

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
        faults = {path: _fault(path, entry) for path, entry in repository.files.items()}
        self._files = {path: entry for path, entry in repository.files.items() if not faults[path]}
        self._by_suffix = defaultdict(list)
        self._left_out = Counter[str]()  # of the files that a task could otherwise be about
        for path, fault in faults.items():
            suffix = posixpath.splitext(path)[1]
            if suffix not in LANGUAGES and not _PIN_FILE.search(path):
                continue
            if fault:
                self._left_out[fault] += 1
            else:
                self._by_suffix[suffix].append(path)

    @property
    def usable(self) -> bool:
        """Whether the repository has any file that a task can be about."""
        return bool(self._by_suffix)

    @property
    def shortage(self) -> tuple[str, str] | None:
        """If most files in a known language are left out: a rejection's reason and detail that say why."""
        kept = sum(map(len, self._by_suffix.values()))
        if self._left_out.total() <= kept:
            return None
        faults = self._left_out.most_common()
        counts = [f"{count:,} {fault}" for fault, count in faults]
        return f"most files {faults[0][0]}", "; ".join([*counts, f"{kept:,} can be used"])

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


def _fault(path: str, entry: Entry) -> str | None:
    """Why files like this are left out. None for plain text on which every grep and awk agree."""
    if posixpath.basename(path).startswith("."):  # `*.yml` may or may not mean one
        return "are hidden"
    if not _PLAIN_PATH.fullmatch(path):
        return "have paths with more than ASCII letters, digits, spaces and _.@+-"
    if len(entry.data) > MAX_FILE_BYTES:
        return f"are over {MAX_FILE_BYTES // 1000} kB"
    if b"\0" in entry.data or entry.data.decode(errors="ignore").encode() != entry.data:
        return "are not UTF-8 text"
    return None
