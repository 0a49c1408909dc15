"""A version's manifest: what it holds, where that came from, and every file's checksum."""

import json
import re
from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    StringConstraints,
    ValidationError,
    computed_field,
    model_validator,
)

from taskmill.schemas.errors import TaskmillError
from taskmill.schemas.levels import levels_text

FORMAT = 2  # format 1 has no column `level`
MANIFEST = "manifest.json"
CARD = "README.md"
LATEST = "LATEST"
NAMES_SHOWN = 4  # in a sentence; the rest are counted
VERSION_NAME = re.compile(r"v[0-9a-f]{12}")
DATA_FILE = re.compile(r"(tasks|assets|rejections)/.+\.parquet")

Sha256 = Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{64}$")]
# No part may be empty or start with a dot, so a path cannot leave its version.
InnerPath = Annotated[str, StringConstraints(pattern=r"^\w[\w.-]*(/\w[\w.-]*)*$")]


class Record(BaseModel):
    # Unknown keys are ignored, so that a later taskmill can add some within one format.
    model_config = ConfigDict(frozen=True, from_attributes=True)


class FileEntry(Record):
    sha256: Sha256
    bytes: int
    rows: int | None = None
    ids: str | None = None  # of a task shard: each task's `id_hint`, so that one is found without reading all


class ColumnRecord(Record):
    """How one column was understood."""

    table: str
    name: str
    type: str
    role: str
    reason: str
    description: str = ""
    paths: tuple[tuple[str, ...], ...] = ()  # by which a recipe may name it


class Limits(Record):
    """What a recipe kept out of one source's tasks, as a short hash of each setting."""

    excluded: tuple[str, ...] = ()  # the patterns of `exclude.columns`
    pseudonymised: tuple[str, ...] = ()  # those of `privacy.pseudonymise`
    where: tuple[str, ...] = ()  # each table's name with its condition


class SourceRecord(Record):
    """A `Source` without its content."""

    name: str
    kind: str
    file: str
    sha256: str
    licence: str | None
    decisions: tuple[str, ...]
    encoding: str | None = None  # of its text files; several, for a folder, are joined by commas
    columns: tuple[ColumnRecord, ...] = ()  # none in a version made before they were recorded
    pseudonymised: tuple[str, ...] = ()  # the columns and JSON fields that hold stand-ins, as table.column
    key_fingerprint: str | None = None  # tells whether two builds made the same stand-ins
    limits: Limits | None = None  # true of all its tasks in the version; None if made before they were kept
    retired: bool = False  # read for an ancestor alone, whose tasks this version holds

    @property
    def built_in(self) -> bool:
        return self.file == "built-in"


class RetractedEnvironment(Record):
    """What a later build needs to know an environment again, and to tell whether it was mended."""

    name: str  # a hash of it
    sha256: str | None = None  # its source's
    columns: str | None = None  # a hash of their names and of those pseudonymised, if they were recorded
    limits: Limits = Limits()
    split: str | None = None


class Retracted(Record):
    """All that was retracted from a version's ancestors, in hashes alone."""

    environments: tuple[RetractedEnvironment, ...] = ()
    tasks: tuple[str, ...] = ()  # those of each one's prompt and program, as duplicates are known


class SkippedRecord(Record):
    name: str
    file: str
    reason: str


class SplitRecord(Record):
    by: Literal["environment", "skeleton"]
    environments: dict[str, str] = {}  # each one's split
    skeletons: dict[str, str] = {}  # those that were moved to cover a level; the others go by their hash
    notes: tuple[str, ...] = ()  # whatever a user would not expect, a sentence each


class Cause(Record):
    gate: str
    reason: str
    count: int


class Obstacle(Record):
    """Why some environments gave too few tasks of some levels and kinds."""

    environments: tuple[str, ...]
    levels: tuple[int, ...]  # this and `kinds` are empty where a family's targets do not say
    kinds: tuple[str, ...]
    gate: str
    reason: str
    detail: str = ""  # of the first environment

    @computed_field  # type: ignore[prop-decorator]
    @property
    def sentence(self) -> str:
        what = [f"level {levels_text(self.levels)}" if self.levels else "", some_names(self.kinds)]
        subject = " of ".join(filter(None, what)) or "tasks"
        example = f"{self.environments[0]}: " if self.environments[1:] else ""
        detail = f" ({example}{self.detail})" if self.detail else ""
        return f"{subject} from {some_names(self.environments)}: {self.gate}: {self.reason}{detail}"


def some_names(names: Sequence[str]) -> str:
    """The names, for a sentence. Of many, only the first few."""
    more = len(names) - NAMES_SHOWN
    return ", ".join(names[:NAMES_SHOWN]) + f" and {more:,} more" if more > 1 else ", ".join(names)


class Shortfall(Record):
    missing: int
    reasons: tuple[Cause, ...] = ()  # the commonest first
    levels: dict[int, int] = {}  # how many are missing of each level that the recipe names
    kinds: dict[str, int] = {}  # and of each kind
    obstacles: tuple[Obstacle, ...] = ()


class FamilyRecord(Record):
    wanted: int
    accepted: int
    gates: tuple[str, ...]  # in the order in which they ran
    shortfall: Shortfall | None = None
    shards: dict[str, int] = {}  # by environment: the first shard number that no version has used


class Expectation(Record):
    """The result of one expectation. Only those that compare with the parent can be unmet in a version."""

    description: str
    type: str  # Great Expectations' name for it
    column: str
    success: bool
    unexpected: int  # rows; for an expectation of a whole column, 1 if it is unmet
    warning: str | None = None  # what drifted, in a sentence


class Hold(Record):
    """One reason why a version was written without becoming `LATEST`."""

    family: str
    environment: str
    gate: str
    sentence: str


class Manifest(Record):
    format: int = FORMAT
    version: str
    digest: Sha256
    created: str
    parent: str | None = None  # the name of the version that this one extends
    inherited: tuple[str, ...] = ()  # the files taken from the parent, which may since have been pruned
    holds: tuple[Hold, ...] = ()
    removed: int | None = None  # in a retraction, how many of the parent's tasks it lacks
    retracted: Retracted = Retracted()
    recipe: dict[str, Any]
    sources: tuple[SourceRecord, ...]
    skipped: tuple[SkippedRecord, ...]
    splits: SplitRecord
    families: dict[str, FamilyRecord]
    tools: dict[str, str]
    expectations: tuple[Expectation, ...] = ()
    files: dict[InnerPath, FileEntry]  # all but the manifest itself

    @model_validator(mode="after")
    def _named_by_digest(self) -> Self:
        if self.version != version_name(self.digest):
            raise ValueError("the version's name does not match its digest")
        return self

    def parquet(self, prefix: str) -> list[str]:
        return [path for path in self.files if path.startswith(prefix) and DATA_FILE.fullmatch(path)]

    def own(self, prefix: str) -> list[str]:
        """The Parquet files that this version added to its parent's."""
        inherited = set(self.inherited)
        return [path for path in self.parquet(prefix) if path not in inherited]

    def shards(self, family: str | None = None, split: str | None = None) -> list[str]:
        paths = self.parquet(f"tasks/{family}/" if family else "tasks/")
        return [path for path in paths if not split or path.rpartition("/")[2].startswith(f"{split}-")]

    def rows(self, paths: list[str]) -> int:
        return sum(self.files[path].rows or 0 for path in paths)

    def to_bytes(self) -> bytes:
        return f"{self.model_dump_json(indent=1)}\n".encode()


def version_name(digest: str) -> str:
    return f"v{digest[:12]}"


def id_hint(task_id: str) -> str:
    return task_id[-6:]


def parse_manifest(data: bytes, where: str) -> Manifest:
    try:
        document = json.loads(data)
    except (ValueError, RecursionError):
        raise damaged(where, "not valid JSON") from None
    if not isinstance(document, dict) or "format" not in document:
        raise damaged(where, "not a taskmill manifest")
    if document["format"] not in range(1, FORMAT + 1):
        raise TaskmillError(
            f"{where}: format {document['format']!r:.20} is unknown; "
            f"this taskmill reads formats up to {FORMAT}. Upgrade taskmill."
        )
    try:
        return Manifest.model_validate(document)
    except ValidationError as error:
        first = error.errors()[0]
        if first["loc"][-1:] == ("[key]",):
            raise damaged(where, f"{first['input']!r:.80} is not a path inside the version") from None
        raise damaged(where, ": ".join([*map(str, first["loc"]), first["msg"]])) from None


class DamagedFile(TaskmillError):
    """A file of a version is not what was released."""


def damaged(where: str, cause: str) -> DamagedFile:
    return DamagedFile(f"{where}: {cause}. Restore the file, or build or pull the version again.")
