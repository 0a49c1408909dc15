"""The pieces that change files. Each is a set of changes in Python, a stage in bash, and an instruction."""

import json
import posixpath
import shlex
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from taskmill.generators.shellops.clauses import whole_word
from taskmill.generators.shellops.formats.documents import Document
from taskmill.generators.shellops.formats.format import LINE_OF, Record, Unclear
from taskmill.generators.shellops.model import PATH, Collection, Field, Scene
from taskmill.generators.shellops.script import literal, tsv
from taskmill.generators.shellops.wording import plural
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


def _for_each(variables: str, command: str) -> str:
    return f"while IFS=$'\\t' read -r {variables} _; do\n    {command}\n  done"


def _line_of(field: Field) -> Field:
    return replace(field, name=LINE_OF + field.name)


def _rewritten(scene: Scene, records: Sequence[Record], rewrite: Callable[[str, int], str]) -> Changes:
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
        return _rewritten(scene, records, assign)

    def _substitution(self, new: str) -> str:
        leads = dict.fromkeys(form.before(self.field.name) for form in self.collection.parts.values())
        lead = "|".join(leads).replace('"', '\\"')
        sed = f'sed -i -E "${{line}}s~({lead})$old([^[:alnum:]]|\\$)~\\1{new}\\2~" "./$file"'
        return _for_each("file line old" + " new" * (len(self.fields) > 3), sed)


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

        return _rewritten(scene, records, rekey)

    def stage(self) -> str:
        command = f's/{self._key}("? *[:=])/{self.name}\\1/' if self.name else "d"
        return _for_each("file line", f'sed -i -E "$line"{shlex.quote(command)} "./$file"')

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
        return (_line_of(self.collection.key), PATH)

    def changes(self, records: Sequence[Record], scene: Scene) -> Changes:
        last_first = sorted(records, key=lambda record: -int(record["line"]))

        def drop(text: str, place: int) -> str:
            lines = text.split("\n")
            del lines[int(last_first[place]["line"]) - 1]
            return "\n".join(lines)

        return _rewritten(scene, last_first, drop)

    def stage(self) -> str:
        return "sort -rn | " + _for_each("line file", 'sed -i "${line}d" "./$file"')

    def instruction(self, subject: str) -> str:
        return f"delete {subject}. The other lines stay as they are, in the same order."


class Delete(Edit):
    def changes(self, records: Sequence[Record], scene: Scene) -> Changes:
        return dict.fromkeys(record["path"] for record in records)

    def stage(self) -> str:
        return _for_each("file", 'rm "./$file"')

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
        target = self.folder if self.flat else f'"{self.folder}/$(dirname "./$file")"'
        return _for_each("file", f'mkdir -p {target} && {"mv" if self.move else "cp"} "./$file" {target}/')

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
        return _for_each("file", 'chmod +x "./$file"')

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

        return _rewritten(scene, records, stamp)

    def stage(self) -> str:
        return _for_each("file", f'sed -i {shlex.quote(f"1i {self.line}")} "./$file"')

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

        return _rewritten(scene, records, rename)

    def stage(self) -> str:
        edge = "\\b" if self.whole_words else ""
        return _for_each("file", f"sed -i 's/{edge}{self.old}{edge}/{self.new}/g' \"./$file\"")

    def instruction(self, subject: str) -> str:
        return (
            f"rename `{self.old}` to `{self.new}` throughout {subject}, comments and strings included. "
            "Longer names that merely contain it must stay, and so must other capitalisations."
        )

    def loosened(self) -> Iterator[tuple[str, Edit]]:
        yield "sparing longer names", replace(self, whole_words=False)


@dataclass(frozen=True)
class Report(Edit):
    """Writes a new file: a list of values (.txt), or a count or a total for each (.csv, .json)."""

    path: str
    group: Field
    weight: Field | None = None

    @property
    def fields(self) -> tuple[Field, ...]:
        return (self.group, self.weight) if self.weight else (self.group,)

    @property
    def unordered(self) -> tuple[str, ...]:
        return (self.path,)

    @property
    def shape(self) -> object:
        return [super().shape, posixpath.splitext(self.path)[1]]

    def changes(self, records: Sequence[Record], scene: Scene) -> Changes:
        weights = map(int, scene.column(records, self.weight)) if self.weight else [1] * len(records)
        totals: Counter[str] = Counter()
        for value, weight in zip(scene.column(records, self.group), weights, strict=True):
            totals[value] += weight
        if len(totals) < 2 or any(set(value) & set(',"\\') for value in totals):
            raise Unclear("a report would be one line, or need quoting")
        if self.path.endswith(".json"):
            return {self.path: file(json.dumps(dict(sorted(totals.items())), indent=2) + "\n")}
        rows = [self._header, *(f"{value},{total}" for value, total in sorted(totals.items()))]
        return {self.path: file("".join(f"{line}\n" for line in (rows if self._is_csv else sorted(totals))))}

    def stage(self) -> str:
        add = f"{{ total[$1] += {'$2' if self.weight else '1'} }}"
        if self._is_csv:
            command = tsv(
                f'{add} END {{ print {literal(self._header)}; for (k in total) print k "," total[k] }}'
            )
        elif self.path.endswith(".json"):
            pairs = r'for (k in total) printf "%s\"%s\": %d", (n++ ? ", " : ""), k, total[k]'
            command = tsv(f'{add} END {{ printf "{{"; {pairs}; print "}}" }}')
        else:
            command = "cut -f1 | sort -u"
        return f"{command} > {self.path}"

    def instruction(self, subject: str) -> str:
        noun, many = self.group.noun, self.collection.many
        amount = f"their total {self.weight.noun}" if self.weight else f"the number of such {many}"
        paths = " Give paths from the top of the workspace, with no leading `./`." * (
            self.group.name in PATHS
        )
        if self._is_csv:
            layout = f"the header `{self._header}`, then a row for each {noun} that occurs, with {amount}"
            return f"create `{self.path}` to summarise {subject}. It needs {layout}, in any order.{paths}"
        if self.path.endswith(".json"):
            layout = f"one JSON object, from each {noun} that occurs to {amount}"
            return f"create `{self.path}` to summarise {subject}. It should be {layout}.{paths}"
        layout = "One per line, no repeats, in any order."
        return f"create `{self.path}`, listing the {plural(noun)} of {subject}. {layout}{paths}"

    @property
    def _is_csv(self) -> bool:
        return self.path.endswith(".csv")

    @property
    def _header(self) -> str:
        return f"{self.group.noun.lower().replace(' ', '_')},{'total' if self.weight else 'count'}"


PATHS = ("path", "folder", "target")  # the fields whose values are paths


def _files_of(collection: Collection, subject: str) -> str:
    return subject if collection.key.name == "path" else f"the files of {subject}"
