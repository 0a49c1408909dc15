"""The base class of the edits, and those that change records within a file: values, settings and lines."""

import shlex
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from taskmill.generators.shellops.file_formats.base import LINE_OF, Record
from taskmill.generators.shellops.file_formats.config_files import ConfigFormat
from taskmill.generators.shellops.plan_piece_base import Piece
from taskmill.generators.shellops.project import PATH, Collection, RecordField, WorkspaceView
from taskmill.schemas.workspace import Entry, file

Changes = dict[str, Entry | None]  # each path's new entry, or None to remove it


@dataclass(frozen=True)
class Edit(Piece):
    """A change to the workspace, made for the records that a query selects from `collection`."""

    collection: Collection

    @property
    def fields(self) -> tuple[RecordField, ...]:
        """The columns that the stage from `to_bash` reads."""
        return (PATH,)

    @property
    def alters(self) -> tuple[str, ...]:
        """The names of the fields that it changes. A question about one would have two answers."""
        return ()

    @property
    def closed(self) -> tuple[str, ...]:
        """Folders in which nothing else may appear."""
        return ()

    @property
    def unordered(self) -> tuple[str, ...]:
        """Files whose lines may come in any order."""
        return ()

    def changes(self, records: Sequence[Record], view: WorkspaceView) -> Changes:
        """The oracle's result: what the edit does to the workspace, given the selected records."""
        raise NotImplementedError

    def to_bash(self) -> str:
        """A pipeline stage that reads a line of `fields` for each record, and makes the same changes."""
        raise NotImplementedError

    def instruction(self, subject: str) -> str:
        """A sentence to follow "Please". `subject` names the records, as in "the paid orders"."""
        raise NotImplementedError

    def relaxations(self) -> Iterator[tuple[str, "Edit"]]:
        """Each part of the instruction that could be overlooked: its name, and the edit without it."""
        return iter(())

    @property
    def shape(self) -> object:
        return [self.stored_name, [field.via is not None for field in self.fields]]


def _sed_each(variables: str, instruction: str) -> str:
    """A stage that gathers a sed instruction for each record, then runs sed once on each file.

    `variables` names the columns after the path, for `instruction` to use.
    """
    return (
        f"{{\n  declare -A edits\n  while IFS=$'\\t' read -r file {variables} _; do\n"
        f"    edits[$file]+={instruction}$'\\n'\n  done\n"
        '  for file in "${!edits[@]}"; do sed -i -E "${edits[$file]}" "./$file"; done\n}'
    )


def _line_of(field: RecordField) -> RecordField:
    """The column that holds the number of the line on which the field is written."""
    return replace(field, name=LINE_OF + field.name)


def rewritten(view: WorkspaceView, records: Sequence[Record], rewrite: Callable[[str, int], str]) -> Changes:
    """The changes made by calling `rewrite(text, index)` for each record, on its file's text so far."""
    texts: dict[str, str] = {}
    for index, record in enumerate(records):
        path = record["path"]
        texts[path] = rewrite(texts.get(path, view.workspace[path].text), index)
    return {path: file(text, view.workspace[path].mode) for path, text in texts.items()}


@dataclass(frozen=True)
class _FieldEdit(Edit):
    field: RecordField

    @property
    def fields(self) -> tuple[RecordField, ...]:
        return (PATH, _line_of(self.field), self.field)

    @property
    def alters(self) -> tuple[str, ...]:
        return (self.field.name,)

    @property
    def _field_wording(self) -> str:
        is_setting = all(isinstance(fmt, ConfigFormat) for fmt in self.collection.formats.values())
        return f"`{self.field.name}`" if is_setting else f"the {self.field.noun}"


class _Assignment(_FieldEdit):
    """Gives a field of each record a new value, from `_values`."""

    def _values(self, records: Sequence[Record], view: WorkspaceView) -> Sequence[str]:
        raise NotImplementedError

    def changes(self, records: Sequence[Record], view: WorkspaceView) -> Changes:
        values = self._values(records, view)

        def assign(text: str, index: int) -> str:
            fmt = self.collection.format_of(records[index]["path"])
            assert fmt
            if records[index][self.field.name] == values[index]:
                return text
            return fmt.assign(text, records[index], self.field.name, values[index])

        view.column(records, self.field)  # raises if a record lacks the field
        return rewritten(view, records, assign)

    def _substitution(self, new: str) -> str:
        """A stage that replaces each old value with the bash expression `new`."""
        formats = self.collection.formats.values()
        prefixes = dict.fromkeys(fmt.value_prefix(self.field.name) for fmt in formats)
        prefix = "|".join(prefixes).replace('"', '\\"')
        instruction = f'"${{line}}s~({prefix})$old([^[:alnum:]]|\\$)~\\1{new}\\2~"'
        return _sed_each("line old" + " new" * (len(self.fields) > 3), instruction)


@dataclass(frozen=True)
class SetValue(_Assignment, stored_as="Set"):
    """Sets a field to the same value in every record."""

    value: str  # one of the field's choices, which hold nothing that bash or sed would read

    def _values(self, records: Sequence[Record], view: WorkspaceView) -> Sequence[str]:
        return [self.value] * len(records)

    def to_bash(self) -> str:
        return self._substitution(self.value)

    def instruction(self, subject: str) -> str:
        return f"set {self._field_wording} to `{self.value}` for {subject}."


@dataclass(frozen=True)
class IncreaseValue(_Assignment, stored_as="Raise"):
    """Adds to a number, or doubles it."""

    amount: int  # 0 doubles it

    def _values(self, records: Sequence[Record], view: WorkspaceView) -> Sequence[str]:
        return [str(old + (self.amount or old)) for old in map(int, view.column(records, self.field))]

    def to_bash(self) -> str:
        return self._substitution(f"$((old + {self.amount}))" if self.amount else "$((old * 2))")

    def instruction(self, subject: str) -> str:
        change = (
            f"raise {self._field_wording} by {self.amount}"
            if self.amount
            else f"double {self._field_wording}"
        )
        return f"{change} for {subject}."


@dataclass(frozen=True)
class CopyFromParent(_Assignment, stored_as="Reconcile"):
    """Sets a field to the value that the record's parent has, as when pins are made to match constraints."""

    source: RecordField  # the parent's field

    @property
    def fields(self) -> tuple[RecordField, ...]:
        return (*super().fields, self.source)

    def _values(self, records: Sequence[Record], view: WorkspaceView) -> Sequence[str]:
        return view.column(records, self.source)

    def to_bash(self) -> str:
        return self._substitution("$new")

    def instruction(self, subject: str) -> str:
        assert self.source.via
        origin = f"the {self.source.noun} of the matching {self.source.via.parent.noun}"
        return f"bring {subject} back into line: set {self._field_wording} of each to {origin}."


@dataclass(frozen=True)
class RenameSetting(_FieldEdit, stored_as="Rekey"):
    """Renames a setting to `name` within its section, or removes it if `name` is empty."""

    name: str

    @property
    def shape(self) -> object:
        return [super().shape, bool(self.name)]

    def changes(self, records: Sequence[Record], view: WorkspaceView) -> Changes:
        old = self.field.name
        new = old.removesuffix(self._key) + self.name

        def rename(text: str, index: int) -> str:
            fmt = self.collection.format_of(records[index]["path"])
            assert isinstance(fmt, ConfigFormat)
            settings = fmt.settings(text).items()
            kept = {new if key == old else key: value for key, value in settings if self.name or key != old}
            return fmt.write(kept)

        return rewritten(view, records, rename)

    def to_bash(self) -> str:
        command = f's/{self._key}("? *[:=])/{self.name}\\1/' if self.name else "d"
        return _sed_each("line", f'"$line"{shlex.quote(command)}')

    def instruction(self, subject: str) -> str:
        if not self.name:
            return f"remove the {self._field_wording} setting from {subject}."
        new = self.field.name.removesuffix(self._key) + self.name
        return f"rename the {self._field_wording} setting to `{new}`, keeping its value, for {subject}."

    @property
    def _key(self) -> str:
        return self.field.name.rpartition(".")[2]


class DeleteLines(Edit, stored_as="DropLines"):
    """Deletes each record's line from its file."""

    @property
    def fields(self) -> tuple[RecordField, ...]:
        return (PATH, _line_of(self.collection.key))

    def changes(self, records: Sequence[Record], view: WorkspaceView) -> Changes:
        last_first = sorted(records, key=lambda record: -int(record["line"]))

        def drop(text: str, index: int) -> str:
            lines = text.split("\n")
            del lines[int(last_first[index]["line"]) - 1]
            return "\n".join(lines)

        return rewritten(view, last_first, drop)

    def to_bash(self) -> str:
        return _sed_each("line", '"${line}d"')

    def instruction(self, subject: str) -> str:
        return f"delete {subject}. The other lines stay as they are, in the same order."
