"""The edits that treat a file as a whole."""

import posixpath
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from taskmill.generators.shellops.file_formats.base import Record, Unclear
from taskmill.generators.shellops.filters import whole_word
from taskmill.generators.shellops.project import Collection, Scene
from taskmill.generators.shellops.record_edits import Changes, Edit, rewritten


class Delete(Edit):
    def changes(self, records: Sequence[Record], scene: Scene) -> Changes:
        return dict.fromkeys(record["path"] for record in records)

    def stage(self) -> str:
        return _on_files("rm")

    def instruction(self, subject: str) -> str:
        return f"delete {_files_of(self.collection, subject)}."


@dataclass(frozen=True)
class Gather(Edit):
    """Moves or copies files into a new folder."""

    folder: str
    move: bool
    flat: bool

    @property
    def closed(self) -> tuple[str, ...]:
        return (self.folder,)

    @property
    def alters(self) -> tuple[str, ...]:
        return ("path", "folder")

    @property
    def shape(self) -> object:
        return ["Gather", self.move, self.flat]

    def changes(self, records: Sequence[Record], scene: Scene) -> Changes:
        paths = [record["path"] for record in records]
        places = {f"{self.folder}/{posixpath.basename(path) if self.flat else path}": path for path in paths}
        if len(places) < len(paths):
            raise Unclear("two files share a name")
        gone: Changes = dict.fromkeys(paths if self.move else ())
        return gone | {place: scene.workspace[path] for place, path in places.items()}

    def stage(self) -> str:
        program = "cp --parents" if not self.flat else "mv" if self.move else "cp"
        command = f"mkdir -p {self.folder} && {program} -t {self.folder}"
        return _on_files(command, "rm") if self.move and not self.flat else _on_files(command)

    def instruction(self, subject: str) -> str:
        layout = (
            "with no subfolders" if self.flat else f"keeping whole paths (`a/b` goes to `{self.folder}/a/b`)"
        )
        return (
            f"{'move' if self.move else 'copy'} {_files_of(self.collection, subject)} into a new top-level "
            f"folder, `{self.folder}/`, {layout}. Nothing else should end up in there."
        )


class MakeExecutable(Edit):
    def changes(self, records: Sequence[Record], scene: Scene) -> Changes:
        entries = {record["path"]: scene.workspace[record["path"]] for record in records}
        return {path: entry._replace(mode=entry.mode | 0o111) for path, entry in entries.items()}

    def stage(self) -> str:
        return _on_files("chmod +x")

    def instruction(self, subject: str) -> str:
        return f"set the executable bit on {subject}."


@dataclass(frozen=True)
class Stamp(Edit):
    """Puts a line at the top of each file."""

    line: str

    @property
    def alters(self) -> tuple[str, ...]:
        return ("lines",)

    def changes(self, records: Sequence[Record], scene: Scene) -> Changes:
        def stamp(text: str, place: int) -> str:
            if not text or text.startswith(("#!", "---", "\ufeff")) or "coding" in text[:80]:
                raise Unclear("a file's first line must stay first")
            return f"{self.line}\n{text}"

        return rewritten(scene, records, stamp)

    def stage(self) -> str:
        return _on_files(f"sed -i {shlex.quote(f'1i {self.line}')}")

    def instruction(self, subject: str) -> str:
        return f"add `{self.line}` as a new first line, with no blank line after it, to {subject}."


@dataclass(frozen=True)
class Rename(Edit):
    """Renames an identifier."""

    old: str
    new: str
    whole_words: bool = True

    def changes(self, records: Sequence[Record], scene: Scene) -> Changes:
        def rename(text: str, place: int) -> str:
            return (
                whole_word(self.old).sub(self.new, text)
                if self.whole_words
                else text.replace(self.old, self.new)
            )

        return rewritten(scene, records, rename)

    def stage(self) -> str:
        edge = "\\b" if self.whole_words else ""
        return _on_files(f"sed -i 's/{edge}{self.old}{edge}/{self.new}/g'")

    def instruction(self, subject: str) -> str:
        return (
            f"rename `{self.old}` to `{self.new}` throughout {subject}, comments and strings included. "
            "Longer names that merely contain it must stay, and so must other capitalisations."
        )

    def loosened(self) -> Iterator[tuple[str, Edit]]:
        yield "sparing longer names", replace(self, whole_words=False)


def _on_files(*commands: str) -> str:
    """Runs each command once, on all the records' files."""
    runs = " && ".join(f'{command} -- "${{files[@]}}"' for command in commands)
    return f"cut -f1 | {{ mapfile -t files; {runs}; }}"


def _files_of(collection: Collection, subject: str) -> str:
    """Names the files, or a package's whole folder could be meant."""
    globs = " or ".join(f"`{glob}`" for glob in collection.parts)
    return subject if collection.key.name == "path" else f"the {globs} files of {subject}"
