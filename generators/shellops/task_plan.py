"""A whole request: a query, then edits, a reduction or both. It gives the oracle, the bash and the words."""

import random
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from taskmill.generators.common.english import listed
from taskmill.generators.shellops.aggregations import Only, Reduction
from taskmill.generators.shellops.bash_builder import Script
from taskmill.generators.shellops.file_formats.base import Record
from taskmill.generators.shellops.project import PATHS, Collection, Field, Scene
from taskmill.generators.shellops.record_edits import Changes, Edit
from taskmill.generators.shellops.record_query import Query, Subject
from taskmill.schemas.workspace import Workspace

_POLITE = ("Please {}", "I need you to {}", "I'd like you to {}")
_FURTHER = ("Also {}", "While you're at it, {}")
_NUMBER_FORMS = ("Reply with just the number.", "The number alone is enough.")
_TEXT_FORMS = ("Reply with just that, as the files spell it.", "Send me only that, written as in the files.")
_PATH_FORM = "Reply with just the path, from the top of the workspace."
_AFTERWARDS = ("And a question for my notes.", "One more thing.", "I also have a question.")


@dataclass(frozen=True)
class Plan:
    """Whatever has no one defensible value raises Unclear."""

    scene: Scene
    query: Query
    edits: tuple[Edit, ...] = ()  # only the first may change what the query reads
    reduction: Reduction | None = None

    @cached_property
    def records(self) -> list[Record]:
        return self.query.records(self.scene)

    @cached_property
    def answers(self) -> list[str]:
        """The oracle's answer. More than one is a tie."""
        if self.reduction is None:
            return [""]
        columns = [self.scene.column(self.records, field) for field in self.reduction.fields]
        table = [[column[place] for column in columns] for place in range(len(self.records))]
        return self.reduction.answers(table) if table else []

    @cached_property
    def expected(self) -> Workspace:
        """The oracle's tree."""
        changes: Changes = {}
        for edit in self.edits:
            changes |= edit.changes(self.records, self.scene)
        return self.scene.workspace.changed(changes)

    @cached_property
    def collections(self) -> list[Collection]:
        queried = [query.collection for query in self.query.walk()]
        return list(dict.fromkeys([*queried, *(field.via.parent for field in self._fields if field.via)]))

    @property
    def _fields(self) -> list[Field]:
        pieces: list[Edit | Reduction] = [*self.edits, *([self.reduction] if self.reduction else [])]
        return [field for piece in pieces for field in piece.fields]

    def exploration(self) -> str:
        """A command that lists the files, and shows the start of one in each format."""
        samples = {
            (collection.folder, collection.format_of(path)): path
            for collection in self.collections
            for path in reversed(self.scene.paths(collection))
        }
        heads = shlex.join(f"./{path}" for path in dict.fromkeys(samples.values()))
        return f"find . -type f | LC_ALL=C sort | head -n 100; head -n 12 {heads}"

    def commands(self) -> list[str]:
        """The one that prints the answer, if there is a question; then the one that edits, if any."""
        commands = []
        if self.reduction:
            script = Script(self.scene)
            records = self.query.pipeline(script, self.reduction.fields)
            commands.append(script.around(f"{records} |\n  {self.reduction.stage()}"))
        if self.edits:
            script = Script(self.scene)
            # Every record is found before any file is touched.
            found = [
                f"found{n}=$({self.query.pipeline(script, e.fields)})" for n, e in enumerate(self.edits, 1)
            ]
            made = [f'grep . <<<"$found{n}" | {edit.stage()}' for n, edit in enumerate(self.edits, 1)]
            commands.append(script.around("\n".join(found + made)))
        return commands

    def loosened(self) -> Iterator[tuple[str, "Plan"]]:
        """Each clause that a careless reader might pass over, and the plan without it."""
        for name, query in self.query.loosened():
            yield name, replace(self, query=query)
        for skip in self.scene.skips:
            others = tuple(other for other in self.scene.skips if other != skip)
            yield f"skipping {skip.glob}", replace(self, scene=replace(self.scene, skips=others))
        for place, edit in enumerate(self.edits):
            for name, looser in edit.loosened():
                yield name, replace(self, edits=(*self.edits[:place], looser, *self.edits[place + 1 :]))

    @property
    def shape(self) -> object:
        """The structure, with no name or literal in it."""
        ends = [piece.shape for piece in (*self.edits, self.reduction) if piece]
        return [self.query.shape, bool(self.scene.skips), ends]

    @property
    def pieces(self) -> int:
        """How many things a solver has to get right, beyond reading one format."""
        clauses = sum(len(query.clauses) for query in self.query.walk())
        reading = sum(len(collection.parts) for collection in self.collections) - 1
        return clauses + reading + len(self.scene.skips) + len(self.edits) + bool(self.reduction)

    def request(self, rng: random.Random) -> str:
        """Why and where, then what is wanted."""
        subject = self.query.subject(rng)
        same = f"those same {self.query.collection.many}"
        asks = [subject.lead]
        for place, edit in enumerate(self.edits):
            frame = rng.choice(_FURTHER if place else _POLITE)
            asks += [
                frame.format(edit.instruction(same if place else subject.many)),
                self._whose(edit.fields),
            ]
        paragraphs = [self._background(rng), asks]
        if self.reduction and self.edits:
            paragraphs.append([rng.choice(_AFTERWARDS), *self._question(self.reduction, Subject(same), rng)])
        elif self.reduction:
            asks += self._question(self.reduction, subject, rng)
        return "\n\n".join(" ".join(filter(None, sentences)) for sentences in paragraphs)

    def _background(self, rng: random.Random) -> list[str]:
        motives = self.query.collection.motives
        places = dict.fromkeys(c.about.format(files=_files(c, self.scene)) for c in self.collections)
        skips = [skip.sentence for skip in self.scene.skips]
        notes = dict.fromkeys(collection.note for collection in self.collections)
        return [rng.choice(motives) if motives else "", *places, *skips, *notes]

    def _question(self, reduction: Reduction, subject: Subject, rng: random.Random) -> list[str]:
        shown = reduction.shown
        if shown is None or shown.role == "number":
            form = rng.choice(_NUMBER_FORMS)
        else:
            form = _PATH_FORM if shown.name in PATHS else rng.choice(_TEXT_FORMS)
        whose = "" if isinstance(reduction, Only) else self._whose(reduction.fields)
        return [rng.choice(reduction.questions(subject)), whose, form]

    def _whose(self, fields: Sequence[Field]) -> str:
        """Says where the field that groups the records comes from, if it is not their own."""
        if not fields or not fields[0].via:
            return ""
        return f"Go by the {fields[0].noun} of each {self.query.collection.one}'s {fields[0].via.field.noun}."


def _files(collection: Collection, scene: Scene) -> str:
    folder, globs = collection.folder, list(collection.parts)
    paths = scene.paths(collection, skipped_too=True)
    if len(paths) == 1:
        return f"`{paths[0]}`"
    place = f"under `{folder}/`" if folder else "anywhere in the workspace"
    return f"the {listed([f'`{glob}`' for glob in globs])} files {place}"
