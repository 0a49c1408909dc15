"""A replayed run: which files it delivered, and where the words in them came from."""

import posixpath
from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property

from taskmill.engines.compare.file_contents import archive_members, is_archive
from taskmill.engines.compare.sqlite_contents import read_database
from taskmill.episodes.rubrics.file_match import is_text
from taskmill.episodes.rubrics.setting import Setting
from taskmill.episodes.rubrics.text import occurrences, path_words, words
from taskmill.generators.vera.file_types import is_code, is_doc
from taskmill.generators.vera.job import Store
from taskmill.generators.vera.mutants import added_lines
from taskmill.generators.vera.replay import Replay
from taskmill.schemas.patch import lines_of
from taskmill.schemas.rejection import Reject
from taskmill.schemas.suite import belongs_to_tests
from taskmill.schemas.trajectory import Trajectory
from taskmill.schemas.workspace import Entry, Workspace, ancestors

MAX_DELIVERABLES = 2_000


def vocabulary(texts: Iterable[str]) -> set[str]:
    return {word for text in texts for word in words(text.casefold())}


def text_in(entry: Entry) -> str:
    """A file's words: its text, or a database's names and values."""
    if database := read_database(entry.data):
        parts = (
            part for name, table in database.tables.items() for part in (name, table.columns, *table.rows)
        )
        return "\n".join(map(str, parts))
    return entry.text if is_text(entry) else ""


@dataclass(frozen=True)
class Recording:
    run: Trajectory
    replay: Replay
    setting: Setting
    store: Store  # is the setting's

    @property
    def start(self) -> Workspace:
        return self.replay.start

    @cached_property
    def end(self) -> Workspace:
        """What the run left, without its scratch work."""
        left = self.replay.end
        gone = {
            path: None for path, entry in self.start.items() if entry.kind == "folder" and path not in left
        }
        return self.start.changed(gone | {path: left.get(path) for path in self.deliverables})

    @property
    def edits_tests(self) -> bool:
        """Whether the job's own code lies where tests do, so that checks must not put the originals back."""
        return any(map(belongs_to_tests, self.code))

    @cached_property
    def request(self) -> str:
        later = (f"Later, the user added:\n{text}" for text in self.run.follow_ups)
        return "\n\n".join([self.run.task, *later])

    @cached_property
    def typed(self) -> str:
        return "\n".join(step.command for step in self.replay.steps)

    @cached_property
    def request_words(self) -> set[str]:
        return vocabulary([self.request])

    @cached_property
    def input_words(self) -> set[str]:
        return vocabulary([*self.start, *map(text_in, self.start.values())])

    @cached_property
    def typed_words(self) -> set[str]:
        return vocabulary([self.typed.replace("\\n", " ").replace("\\t", " ")])

    def labels(self, text: str) -> set[str]:
        """The words of a text that the agent typed, and that no original file has."""
        found = (vocabulary([text]) & self.typed_words) - self.input_words
        return found if text.strip() in self.typed else {word for word in found if not word.isdigit()}

    def authored(self, text: str) -> set[str]:
        """Those of its labels that the request lacks too. No other agent could know them."""
        return self.labels(text) - self.request_words

    def added(self, path: str) -> list[str]:
        """The lines that the run put into a text file."""
        lines = lines_of(self.end.get(path))
        return [
            lines[place].rstrip("\r\n") for place in added_lines(self.start.get(path), self.end.get(path))
        ]

    def removed(self, path: str) -> list[str]:
        lines = lines_of(self.start.get(path))
        return [
            lines[place].rstrip("\r\n") for place in added_lines(self.end.get(path), self.start.get(path))
        ]

    def spells(self, text: str, path: str) -> bool:
        """Whether a text has this path, or the file's own name."""
        name = posixpath.basename(path)
        said = path_words(text, self.run.mount)
        return path in said or name in said or (" " in name and bool(occurrences(text, [name])))

    def covers(self, text: str, path: str) -> bool:
        """Whether a text has this path, a folder around it, or a glob that matches it."""
        globs = (word for word in path_words(text, self.run.mount) if "*" in word and word.strip("*"))
        return any(self.spells(text, each) for each in (path, *ancestors(path))) or any(
            fnmatchcase(path, glob) or fnmatchcase(path, f"*/{glob}") for glob in globs
        )

    @cached_property
    def changed(self) -> list[str]:
        """The files and links that the run changed, but for what the recipe calls scratch."""
        return [
            path
            for path, entry in self.replay.end.changes_since(self.start).items()
            if (entry or self.start[path]).kind != "folder" or (entry and self._is_empty_folder(path))
            if not any(
                fnmatchcase(each, glob) for glob in self.run.scratch for each in (path, *ancestors(path))
            )
        ]

    @cached_property
    def deliverables(self) -> list[str]:
        """The changed files that are no scratch work. Raises `Reject` if that cannot be told."""
        found = [path for path in self.changed if path in self.start or self._is_called_for(path)]
        edits = "\n".join(self.replay.steps[place].command for place in self.replay.changing(found))
        written = "\n".join(
            line
            for path in found
            if is_code(path, self.replay.end.get(path))
            for line in self.replay.end[path].text.splitlines()
        )
        for path in self.changed:
            stem = posixpath.splitext(posixpath.basename(path))[0]
            if path in found:
                continue
            if is_code(path, self.replay.end[path]):
                module = posixpath.basename(posixpath.dirname(path)) if stem == "__init__" else stem
                found += [path] * bool(belongs_to_tests(path) or occurrences(written, [module]))
            elif not self.spells(edits, path) or not found or self._made_with(path, found):
                found.append(path)
        if len(found) > MAX_DELIVERABLES:
            raise Reject("too many files change", f"the limit is {MAX_DELIVERABLES:,}; give `scratch`")
        return sorted(path for path in found if not self._is_backup(path))

    def _is_empty_folder(self, path: str) -> bool:
        """Whether the request has this folder, which has nothing in it to stand for it."""
        return self.spells(self.request, path) and not any(
            each.startswith(f"{path}/") for each in self.replay.end
        )

    def _is_called_for(self, path: str) -> bool:
        if is_code(path, entry := self.replay.end[path]) and entry.data not in self._packed:
            return self.spells(f"{self.request}\n{self.run.reply}", path)
        return self.covers(self.request, path) or self.spells(self.run.reply or "", path)

    def _made_with(self, path: str, others: list[str]) -> bool:
        """Whether a file was last written no earlier than all the others, and so cannot have fed them."""
        return self.replay.changing([path])[-1] >= self.replay.changing(others)[-1]

    @cached_property
    def _packed(self) -> set[bytes]:
        """What the original archives hold."""
        archives = (
            archive_members(path, entry.data) for path, entry in self.start.files.items() if is_archive(path)
        )
        return {data for each in archives if each for data in each.values()} - {b""}

    def _is_backup(self, path: str) -> bool:
        """A copy of a file that the run edited, of which no one speaks."""
        if path in self.start or self._is_called_for(path):
            return False
        edited = (old for old in self.changed if old in self.start and old in self.replay.end)
        return any(self.start[old].data == self.replay.end[path].data for old in edited)

    @cached_property
    def tests(self) -> list[str]:
        """The deliverables that are tests of the others."""
        return [
            path
            for path in self.deliverables
            if belongs_to_tests(path) and self.code and path not in self.code
        ]

    @cached_property
    def code(self) -> list[str]:
        """The deliverables in which the agent wrote code. One that was only moved is not among them."""
        originals = {entry.data for entry in self.start.values()} - {b""} | self._packed
        written = [
            path
            for path in self.deliverables
            if is_code(path, self.end.get(path)) and self.end[path].data not in originals
        ]
        return [path for path in written if not belongs_to_tests(path)] or written

    @cached_property
    def docs(self) -> list[str]:
        """The original pages of documentation that the run changed along with other files."""
        pages = [
            path for path in self.deliverables if is_doc(path) and path in self.start and path in self.end
        ]
        return pages if len(pages) < len(self.deliverables) else []
