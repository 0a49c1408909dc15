"""The recipe: what to read, and how many tasks of each family to make."""

import codecs
import re
from collections.abc import Iterable
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    AliasChoices,
    BaseModel,
    BeforeValidator,
    Discriminator,
    Field,
    SerializeAsAny,
    StringConstraints,
    Tag,
    create_model,
    field_validator,
    model_validator,
)

from taskmill.schemas.levels import parse_kinds, parse_levels
from taskmill.schemas.privacy import Privacy
from taskmill.schemas.sampling import checked_sampling, with_json_types
from taskmill.schemas.section import Section
from taskmill.schemas.variables import VARIABLE, is_url

MAX_COUNT = 1_000_000


def _without_escapes(path: str) -> str:
    if is_url(path) and not VARIABLE.fullmatch(path):
        raise ValueError("Give a file here. A server goes under `databases`, as {name: NAME, url: URL}")
    if re.search(r"[\x00-\x1f]", path):
        raise ValueError("In double quotes a backslash is an escape, so write the path with /")
    return path


def _codec_name(encoding: str) -> str:
    try:
        "".encode(encoding)  # unlike a look-up, this also refuses a codec such as base64
    except (LookupError, ValueError):
        raise ValueError("No such encoding is known; give one such as utf-8, cp1250 or shift_jis") from None
    return codecs.lookup(encoding).name


def licence_id(licence: str) -> str:
    """A licence as the Hub writes it: "CC-BY-4.0" -> "cc-by-4.0". Raises ValueError for other text."""
    if not re.fullmatch(r"\w[\w.+-]*", licence, re.ASCII):
        raise ValueError("give a licence's identifier on the Hub, such as cc-by-4.0, mit or other")
    return licence.lower()


PathText = Annotated[str, Field(min_length=1), AfterValidator(_without_escapes)]
EncodingName = Annotated[str, AfterValidator(_codec_name)]


class SourceEntry(Section):
    """A file, a folder or a glob. Written as plain text unless it needs a name or a licence."""

    path: PathText
    name: str | None = None
    licence: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, value: Any) -> Any:
        return {"path": value} if type(value) in (str, int) else value


class TextSourceEntry(SourceEntry):
    """An entry whose files may be text. Without an `encoding`, each file's is detected."""

    encoding: EncodingName | None = None


def _one_condition(text: str) -> str:
    """A condition is put into a query in brackets, which it must not be able to leave."""
    bare, depth = re.sub(r"""'[^']*'|"[^"]*"|`[^`]*`""", "x", text), 0
    depths = [depth := depth + (sign == "(") - (sign == ")") for sign in bare]
    if not bare.strip() or depth or min(depths) < 0 or re.search(r"""[;'"`]|--|/\*""", bare):
        raise ValueError(
            "Give one SQL condition, with its brackets and quotes closed, and no comment or semicolon"
        )
    return text


Condition = Annotated[
    str,
    BeforeValidator(
        lambda text: re.sub(r"(?i)^\s*where\s+|[;\s]+$", "", text) if isinstance(text, str) else text
    ),
    AfterValidator(_one_condition),
]
RoleName = Annotated[
    Literal["key", "category", "measure", "year", "date", "label", "other"],
    BeforeValidator(lambda role: str(role).lower()),
]


class ColumnSettings(Section):
    """What a recipe says of one column, in place of what would be inferred."""

    role: RoleName | None = None
    name: str | None = Field(None, max_length=60, validation_alias=AliasChoices("name", "plain_name"))
    description: str | None = Field(None, max_length=500)


class DataSettings(Section):
    """What a recipe says of a source's tables."""

    keys: dict[str, str] | None = None  # a foreign key's columns, and its parent's
    columns: dict[str, ColumnSettings] | None = None
    where: dict[str, Condition] | None = None  # by table: the SQL condition that its rows must meet


class DatabaseFile(DataSettings, SourceEntry):
    """SQLite or DuckDB files."""


class TableFile(DataSettings, TextSourceEntry):
    """Files of one table, or of one workbook, each."""


class Server(DataSettings):
    """A database on a server."""

    name: str = Field(min_length=1)
    url: str = Field(min_length=1, repr=False)  # for SQLAlchemy; it may hold ${VARIABLES}
    schemas: tuple[str, ...] | None = None  # left out: all but the server's own
    licence: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _with_a_name(cls, value: Any) -> Any:
        """A bare URL is an entry too. By default it is named after its database, or its variable."""
        entry = {"url": value} if isinstance(value, str) else value
        if not isinstance(entry, dict):
            return entry
        entry = {"url" if key == "path" else key: each for key, each in entry.items()}
        if isinstance(entry.get("schemas"), str):
            entry["schemas"] = [name.strip() for name in entry["schemas"].split(",")]
        last = re.sub(r"[?;].*", "", str(entry.get("url")).rpartition("@")[2])
        database = re.search(r"^[^=]*/(\w[\w-]*)(?:\.\w+)?$", last.partition("//")[2] or last)
        found = database or re.fullmatch(r"\$\{(\w+?)(?:_URL)?\}", last)
        return {"name": found[1].lower() if found else "database"} | entry


def _package_name(requirement: str) -> str:
    if not re.fullmatch(
        r"[A-Za-z0-9][\w.-]* ?(\[[\w., -]*\])? ?([(<>=!~][\w.,*+()<>=!~ ]+)?(;.*)?", requirement
    ):
        raise ValueError(
            "give a package's name, such as pytest or pytest>=8, not a path, an address or an option"
        )
    return requirement


class TestSettings(Section):
    """How to run a project's tests."""

    __test__ = False  # or pytest would collect it

    test: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)] | None = None
    # Left out, they are taken from the project's own files.
    requirements: tuple[Annotated[str, AfterValidator(_package_name)], ...] | None = None

    @field_validator("requirements", mode="before")
    @classmethod
    def _from_one(cls, value: Any) -> Any:
        return [value] if isinstance(value, str) else value


class RepositoryEntry(TestSettings, SourceEntry):
    """A repository. With `test`, it also gives tasks that are graded by its tests."""


class TableFolder(DataSettings):
    """A folder of tables, read as one database."""

    name: str = Field(min_length=1)
    tables: PathText
    licence: str | None = None
    encoding: EncodingName | None = None  # of all its text files


class TrajectoryEntry(TestSettings, TextSourceEntry):
    """Recorded runs, and the workspace that they began with: a folder, or a repository at a commit."""

    workspace: PathText | None = None
    repo: PathText | None = None
    commit: str | None = None  # if the log does not show it
    mount: str | None = None  # where the run had its workspace, if the log does not show it
    check: str | None = None  # a command that succeeds once the job is done
    answer: str | None = None  # the value that the request asks for; "" for none
    scratch: tuple[str, ...] = ()  # globs over the files that are no part of the job
    slow: tuple[str, ...] = ()  # globs over commands that are answered from the record

    @model_validator(mode="after")
    def _has_one_workspace(self) -> "TrajectoryEntry":
        if self.workspace and self.repo:
            raise ValueError("give either `workspace` or `repo`, not both")
        if self.commit and not self.repo:
            raise ValueError("`commit` needs `repo`, the repository that has it")
        return self


def _database_form(entry: Any) -> str:
    if is_url(str(entry.get("path") if isinstance(entry, dict) else entry)):
        return "<server>"
    keys = entry if isinstance(entry, dict) else getattr(type(entry), "model_fields", ())
    return "<server>" if "url" in keys else "<folder>" if "tables" in keys else "<file>"


# Told apart before they are checked, so that a mistake is reported for the form that was meant.
DatabaseEntry = Annotated[
    Annotated[DatabaseFile, Tag("<file>")]
    | Annotated[TableFolder, Tag("<folder>")]
    | Annotated[Server, Tag("<server>")],
    Discriminator(_database_form),
]


class RecipeSources(Section):
    """A recipe's `sources`: the entries of each kind of source."""

    databases: tuple[DatabaseEntry, ...] = ()
    tables: tuple[TableFile, ...] = ()
    text2sql: tuple[TextSourceEntry, ...] = ()
    search: tuple[TextSourceEntry, ...] = ()
    repos: tuple[RepositoryEntry, ...] = ()
    trajectories: tuple[TrajectoryEntry, ...] = ()


class Exclude(Section):
    environments: tuple[str, ...] = ()
    columns: tuple[str, ...] = ()


class FamilyOptions(Section):
    """A family's entry under `tasks`: `400`, or `{count: 400}`. A family adds keys by subclassing it."""

    count: int = Field(ge=0, le=MAX_COUNT, strict=True)
    levels: Annotated[tuple[int, ...], BeforeValidator(parse_levels)] = ()  # in order; empty means every one
    kinds: Annotated[tuple[str, ...], BeforeValidator(parse_kinds)] = ()  # empty means every one

    @model_validator(mode="before")
    @classmethod
    def _from_count(cls, value: Any) -> Any:
        return value if isinstance(value, dict | BaseModel) else {"count": value}


def asked_of(options: FamilyOptions) -> tuple[tuple[int, ...], tuple[str, ...]]:
    """The levels and kinds to build. A family that has its own key of either name keeps that to itself."""
    own, shared = type(options).model_fields, FamilyOptions.model_fields
    return (
        options.levels if own["levels"].metadata == shared["levels"].metadata else (),
        options.kinds if own["kinds"].metadata == shared["kinds"].metadata else (),
    )


class Endpoint(Section):
    """An OpenAI-compatible model. Its key comes from the environment, as the manifest holds the recipe."""

    base_url: str
    model: str = Field(min_length=1)
    sampling: dict[str, Any] | None = None  # in each request, over taskmill's own; null leaves a field out

    @field_validator("sampling")
    @classmethod
    def _fits_a_request(cls, sampling: dict[str, Any] | None) -> dict[str, Any] | None:
        return sampling and checked_sampling(with_json_types(sampling))

    @field_validator("base_url")
    @classmethod
    def _holds_no_secret(cls, address: str) -> str:
        if not re.fullmatch(r"https?://[^\s@?/][^\s@?]*", address):
            raise ValueError("give an address such as http://localhost:8000/v1, with no password or query")
        return address


class Splits(Section):
    by: Literal["environment", "skeleton"] = "environment"
    validation: tuple[str, ...] = ()
    test: tuple[str, ...] = ()


class Publish(Section):
    repo: str


class Cluster(Section):
    scheduler: str

    @field_validator("scheduler")
    @classmethod
    def _is_an_address(cls, address: str) -> str:
        if not re.fullmatch(r"((tcp|tls)://)?[^\s@/]+:\d{1,5}", address):
            raise ValueError("give a Dask scheduler's address, such as tcp://127.0.0.1:8786")
        return address


class Recipe(Section):
    name: str = "taskmill"
    licence: Annotated[str, AfterValidator(licence_id)] | None = None  # of the corpus, for its card
    seed: int = Field(default=0, strict=True)
    sources: RecipeSources | None = None  # None: the built-in worlds
    exclude: Exclude = Exclude()
    privacy: Privacy | None = None
    # With no family named: those that the sources suit.
    tasks: dict[str, SerializeAsAny[FamilyOptions]] = Field(default_factory=dict)
    llm: Endpoint | None = None  # for every use of a model in a build
    splits: Splits = Splits()
    publish: Publish | None = None
    allow_secrets: tuple[str, ...] = ()  # environments whose secrets are known to be harmless
    cluster: Cluster | None = Field(default=None, exclude=True)  # where it ran is no part of a version

    @field_validator("tasks", mode="before")
    @classmethod
    def _by_family(cls, tasks: Any) -> dict[str, FamilyOptions]:
        named = tasks_section(tasks if isinstance(tasks, dict) else ()).model_validate(tasks)
        return {name.removeprefix("family_"): options for name, options in named if options}

    @property
    def servers(self) -> list[Server]:
        return (
            [entry for entry in self.sources.databases if isinstance(entry, Server)] if self.sources else []
        )

    @property
    def counts(self) -> dict[str, int]:
        """The tasks asked for, by family, without the families that are asked for none."""
        return {family: options.count for family, options in self.tasks.items() if options.count}


def tasks_section(named: Iterable[str] = ()) -> type[Section]:
    """The model of `tasks`, with a key for each installed family. Raises if a `named` one is broken."""
    from taskmill.schemas import family_registry  # it imports this module

    for name in family_registry.family_entry_points().keys() & named:
        family_registry.family_named(name)
    fields: dict[str, Any] = {
        # The prefix keeps a family called `copy` or `json` clear of the model's own attributes.
        f"family_{name}": (family.options | None, Field(None, alias=name))
        for name, family in family_registry.installed_families().items()
    }
    return create_model("Tasks", __base__=Section, **fields)
