"""The pieces that change records. Each is a set of changes in Python, a stage in bash, and an instruction."""

import shlex
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from taskmill.generators.shellops.file_formats.base import LINE_OF, Record
from taskmill.generators.shellops.file_formats.config_files import Document
from taskmill.generators.shellops.project import PATH, Collection, Field, Scene
from taskmill.schemas.workspace import Entry, file

Changes = dict[str, Entry | None]


@dataclass(frozen=True)
class Edit:
    collection: Collection

    @property
    def fields(self) -> tuple[Field, ...]:
        """The columns that `stage` reads."""
        return (PATH,)

    @property
    def alters(self) -> tuple[str, ...]:
        """Fields that differ afterwards, about which a question would have two answers."""
        return ()

    @property
    def closed(self) -> tuple[str, ...]:
        """Folders in which nothing else may appear."""
        return ()

    @property
    def unordered(self) -> tuple[str, ...]:
        """Files whose lines may come in any order."""
        return ()

    def changes(self, records: Sequence[Record], scene: Scene) -> Changes:
        raise NotImplementedError

    def stage(self) -> str:
        raise NotImplementedError

    def instruction(self, subject: str) -> str:
        raise NotImplementedError

    def loosened(self) -> Iterator[tuple[str, "Edit"]]:
        return iter(())

    @property
    def shape(self) -> object:
        return [type(self).__name__, [field.via is not None for field in self.fields]]


def _sed_each(variables: str, instruction: str) -> str:
    """Gathers an instruction for each record, then runs sed once a file. `variables` name the columns."""
    return (
        f"{{\n  declare -A edits\n  while IFS=$'\\t' read -r file {variables} _; do\n"
        f"    edits[$file]+={instruction}$'\\n'\n  done\n"
        '  for file in "${!edits[@]}"; do sed -i -E "${edits[$file]}" "./$file"; done\n}'
    )


def _line_of(field: Field) -> Field:
    return replace(field, name=LINE_OF + field.name)


def rewritten(scene: Scene, records: Sequence[Record], rewrite: Callable[[str, int], str]) -> Changes:
    """`rewrite` is given a file's text so far, and the place of a record that is in it."""
    texts: dict[str, str] = {}
    for place, record in enumerate(records):
        path = record["path"]
        texts[path] = rewrite(texts.get(path, scene.workspace[path].text), place)
    return {path: file(text, scene.workspace[path].mode) for path, text in texts.items()}


@dataclass(frozen=True)
class _OnField(Edit):
    field: Field

    @property
    def fields(self) -> tuple[Field, ...]:
        return (PATH, _line_of(self.field), self.field)

    @property
    def alters(self) -> tuple[str, ...]:
        return (self.field.name,)

    @property
    def _named(self) -> str:
        is_setting = all(isinstance(form, Document) for form in self.collection.parts.values())
        return f"`{self.field.name}`" if is_setting else f"the {self.field.noun}"


class _Assignment(_OnField):
    def _values(self, records: Sequence[Record], scene: Scene) -> Sequence[str]:
        raise NotImplementedError

    def changes(self, records: Sequence[Record], scene: Scene) -> Changes:
        values = self._values(records, scene)

        def assign(text: str, place: int) -> str:
            form = self.collection.format_of(records[place]["path"])
            assert form
            if records[place][self.field.name] == values[place]:
                return text
            return form.assign(text, records[place], self.field.name, values[place])

        scene.column(records, self.field)
        return rewritten(scene, records, assign)

    def _substitution(self, new: str) -> str:
        leads = dict.fromkeys(form.before(self.field.name) for form in self.collection.parts.values())
        lead = "|".join(leads).replace('"', '\\"')
        instruction = f'"${{line}}s~({lead})$old([^[:alnum:]]|\\$)~\\1{new}\\2~"'
        return _sed_each("line old" + " new" * (len(self.fields) > 3), instruction)


@dataclass(frozen=True)
class Set(_Assignment):
    value: str  # one of the field's choices, which hold nothing that bash or sed would read

    def _values(self, records: Sequence[Record], scene: Scene) -> Sequence[str]:
        return [self.value] * len(records)

    def stage(self) -> str:
        return self._substitution(self.value)

    def instruction(self, subject: str) -> str:
        return f"set {self._named} to `{self.value}` for {subject}."


@dataclass(frozen=True)
class Raise(_Assignment):
    amount: int  # 0 doubles it

    def _values(self, records: Sequence[Record], scene: Scene) -> Sequence[str]:
        return [str(old + (self.amount or old)) for old in map(int, scene.column(records, self.field))]

    def stage(self) -> str:
        return self._substitution(f"$((old + {self.amount}))" if self.amount else "$((old * 2))")

    def instruction(self, subject: str) -> str:
        change = f"raise {self._named} by {self.amount}" if self.amount else f"double {self._named}"
        return f"{change} for {subject}."


@dataclass(frozen=True)
class Reconcile(_Assignment):
    source: Field  # of the linked record

    @property
    def fields(self) -> tuple[Field, ...]:
        return (*super().fields, self.source)

    def _values(self, records: Sequence[Record], scene: Scene) -> Sequence[str]:
        return scene.column(records, self.source)

    def stage(self) -> str:
        return self._substitution("$new")

    def instruction(self, subject: str) -> str:
        assert self.source.via
        origin = f"the {self.source.noun} of the matching {self.source.via.parent.one}"
        return f"bring {subject} back into line: set {self._named} of each to {origin}."


@dataclass(frozen=True)
class Rekey(_OnField):
    """Renames a setting, or with no new name removes it."""

    name: str

    @property
    def shape(self) -> object:
        return [super().shape, bool(self.name)]

    def changes(self, records: Sequence[Record], scene: Scene) -> Changes:
        old = self.field.name
        new = old.removesuffix(self._key) + self.name

        def rekey(text: str, place: int) -> str:
            form = self.collection.format_of(records[place]["path"])
            assert isinstance(form, Document)
            settings = form.settings(text).items()
            return form.write(
                {new if k == old else k: value for k, value in settings if self.name or k != old}
            )

        return rewritten(scene, records, rekey)

    def stage(self) -> str:
        command = f's/{self._key}("? *[:=])/{self.name}\\1/' if self.name else "d"
        return _sed_each("line", f'"$line"{shlex.quote(command)}')

    def instruction(self, subject: str) -> str:
        if not self.name:
            return f"remove the {self._named} setting from {subject}."
        new = self.field.name.removesuffix(self._key) + self.name
        return f"rename the {self._named} setting to `{new}`, keeping its value, for {subject}."

    @property
    def _key(self) -> str:
        return self.field.name.rpartition(".")[2]


class DropLines(Edit):
    @property
    def fields(self) -> tuple[Field, ...]:
        return (PATH, _line_of(self.collection.key))

    def changes(self, records: Sequence[Record], scene: Scene) -> Changes:
        last_first = sorted(records, key=lambda record: -int(record["line"]))

        def drop(text: str, place: int) -> str:
            lines = text.split("\n")
            del lines[int(last_first[place]["line"]) - 1]
            return "\n".join(lines)

        return rewritten(scene, last_first, drop)

    def stage(self) -> str:
        return _sed_each("line", '"${line}d"')

    def instruction(self, subject: str) -> str:
        return f"delete {subject}. The other lines stay as they are, in the same order."
