"""A project as the grammar sees it: collections of records, read from files and linked by keys."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property, lru_cache
from typing import Literal

from taskmill.generators.shellops.file_formats.base import Format, Record, Unclear
from taskmill.schemas.workspace import Entry, Workspace


@dataclass(frozen=True)
class Field:
    name: str  # as the files spell it, with a dot for nesting
    noun: str
    role: Literal["id", "category", "number", "date"]
    # Follows the records' noun, singular or plural: "that took {} ms". Without one, nothing filters on it.
    phrase: str = ""
    choices: tuple[str, ...] = ()  # what an edit may set it to
    additive: bool = False  # a total makes sense
    renamed: str = ""  # a name that the key might be given instead
    via: "Link | None" = None  # set when it is read from a linked record

    @property
    def possessed(self) -> str:
        """The noun as it follows "its"."""
        return f"{self.via.field.noun}'s {self.noun}" if self.via else self.noun


PATH = Field("path", "file", "category", "in `{}`")
PATHS = ("path", "folder", "target")  # the fields whose values are paths


@dataclass(frozen=True)
class Comparison:
    """A field that is worth holding against one of the linked record."""

    own: str
    operator: Literal[">", "!="]
    theirs: str
    phrase: str


@dataclass(frozen=True, eq=False)
class Link:
    field: Field
    parent: "Collection"
    phrase: str  # "placed by {}", given the parents
    comparison: Comparison | None = None
    optional: bool = False  # a record with no parent is worth asking about


@dataclass(frozen=True, eq=False)
class Collection:
    one: str
    many: str
    folder: str
    parts: Mapping[str, Format]  # by a glob over file names
    fields: tuple[Field, ...]  # the first is the key that links point at
    about: str  # says where the records are, given {files}
    note: str = ""  # says what counts as one, where that is not plain
    links: tuple[Link, ...] = ()
    verbs: tuple[str, ...] = ()  # what may sensibly be done to a whole record: see edits.py
    motives: tuple[str, ...] = ()

    @property
    def key(self) -> Field:
        return self.fields[0]

    def field(self, name: str) -> Field:
        return next(field for field in self.fields if field.name == name)

    def format_of(self, path: str) -> Format | None:
        if self.folder and not path.startswith(f"{self.folder}/"):
            return None
        for glob, form in self.parts.items():
            if fnmatchcase(path.rpartition("/")[2], glob):
                return form
        return None


@dataclass(frozen=True)
class Skip:
    """Files that a request tells the reader to pass over."""

    glob: str  # over whole paths, as find's -path reads it
    sentence: str

    def covers(self, path: str) -> bool:
        return fnmatchcase(path, self.glob)


@dataclass(frozen=True, eq=False)
class Scene:
    """A workspace as a request has it read."""

    workspace: Workspace
    skips: tuple[Skip, ...] = ()

    def paths(self, collection: Collection, *, skipped_too: bool = False) -> list[str]:
        return [
            path
            for path in self.workspace.files
            if collection.format_of(path) and (skipped_too or not any(s.covers(path) for s in self.skips))
        ]

    def records(self, collection: Collection) -> list[Record]:
        if collection not in self._records:
            self._records[collection] = [
                record
                for path in self.paths(collection)
                for record in _read(collection.format_of(path), path, self.workspace[path])
            ]
        return self._records[collection]

    def column(self, records: Iterable[Record], field: Field) -> list[str]:
        """Raises Unclear unless each record has one value."""
        if field.via:
            parents = self.parents(field.via)
            records = [parents.get(record.get(field.via.field.name, ""), {}) for record in records]
        values = [record.get(field.name, "") for record in records]
        if not all(values):
            raise Unclear("a record lacks a value")
        return values

    def parents(self, link: Link) -> dict[str, Record]:
        records = self.records(link.parent)
        by_key = {record[link.parent.key.name]: record for record in records}
        if len(by_key) < len(records):
            raise Unclear("two linked records share a key")
        return by_key

    @cached_property
    def _records(self) -> dict[Collection, list[Record]]:
        return {}


@dataclass(frozen=True)
class Project:
    scene: Scene
    collections: tuple[Collection, ...]

    def children(self, parent: Collection) -> list[tuple[Collection, Link]]:
        return [(child, link) for child in self.collections for link in child.links if link.parent is parent]


@lru_cache(maxsize=2048)
def _read(form: Format, path: str, entry: Entry) -> list[Record]:
    return [{**record, "path": path} for record in form.read(path, entry.text)]
