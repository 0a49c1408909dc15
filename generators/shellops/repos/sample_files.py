"""Cuts a task-sized workspace out of a repository."""

import posixpath
import random
import re
from collections import defaultdict

from taskmill.generators.shellops.project import Project
from taskmill.generators.shellops.repos.index_records import discover
from taskmill.generators.shellops.repos.languages import LANGUAGES
from taskmill.schemas.workspace import Entry, Workspace, ancestors

MAX_FILE_BYTES = 40_000

_FILES = ((3, 7), (30, 45))  # the least and the most, in the standard tier and in pro
_COMPANY = 6  # files of other sorts that a pro cut also gets
_PLAIN_PATH = re.compile(r"[\w.][\w. /@+-]*", re.ASCII)  # needs no escaping in a glob, a prompt or an answer
_PIN_FILE = re.compile(r"(^|/)(requirements/[^/]*|[^/]*requirements[^/]*|constraints)\.txt$")


class Cutter:
    def __init__(self, repository: Workspace) -> None:
        self._files = {path: entry for path, entry in repository.files.items() if _is_plain(path, entry)}
        self._sorts = defaultdict(list)
        for path in self._files:
            suffix = posixpath.splitext(path)[1]
            if suffix in LANGUAGES or _PIN_FILE.search(path):
                self._sorts[suffix].append(path)

    @property
    def usable(self) -> bool:
        return bool(self._sorts)

    def project(self, rng: random.Random, pro: bool) -> Project:
        """Files of one sort that lie near each other. A rare sort gets more than its share of cuts."""
        sorts = list(self._sorts.values())
        (paths,) = rng.choices(sorts, [len(paths) ** 0.5 for paths in sorts])
        count, anchor = rng.randint(*_FILES[pro]), rng.choice(paths)
        for folder in (*(f"{folder}/" for folder in ancestors(anchor)), ""):
            if len(near := [path for path in paths if path.startswith(folder)]) >= count:
                break
        chosen = rng.sample(near, min(count, len(near)))
        others = [path for path in self._files if path not in chosen]
        chosen += rng.sample(others, min(len(others), count - len(chosen) + _COMPANY if pro else 1))
        # What a page links to comes along, or the cut would break links that are sound.
        chosen += [target for path in list(chosen) if path.endswith(".md") for target in self._targets(path)]
        return discover(Workspace({path: self._files[path] for path in chosen}), rng)

    def _targets(self, page: str) -> list[str]:
        written = re.findall(r"\]\(([^()#: ]+)", self._files[page].text)
        targets = (posixpath.normpath(posixpath.join(posixpath.dirname(page), path)) for path in written)
        return [target for target in targets if target in self._files]


def _is_plain(path: str, entry: Entry) -> bool:
    """Small UTF-8 text, on which every grep and awk agree. Not a dotfile: `*.yml` may or may not mean one."""
    if posixpath.basename(path).startswith("."):
        return False
    if not _PLAIN_PATH.fullmatch(path) or len(entry.data) > MAX_FILE_BYTES or b"\0" in entry.data:
        return False
    return entry.data.decode(errors="ignore").encode() == entry.data
