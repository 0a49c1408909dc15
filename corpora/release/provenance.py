"""The manifest's record of the recipe, skipped sources and libraries, with local paths cut to file names."""

import platform
import re
from importlib.metadata import version
from pathlib import PurePath
from typing import Any

from taskmill.schemas.manifest import SkippedRecord
from taskmill.schemas.privacy import masked_condition
from taskmill.schemas.recipe import Recipe
from taskmill.schemas.source import SkippedSource
from taskmill.schemas.task import Json
from taskmill.schemas.variables import VARIABLE

_TOOLS = (
    "taskmill",
    "duckdb",
    "sqlglot",
    "pandas",
    "polars",
    "pyarrow",
    "faker",
    "chardet",
    "great-expectations",
)
_PATH_KEYS = ("path", "tables", "workspace", "repo")

# The folders of an absolute path. Their names may hold spaces, but neither start nor end with one.
_FOLDERS = re.compile(r"""(?<![^\s'"`(\[=])/(?:[^\s/'"`:]+(?: [^\s/'"`:]+){0,3}/)+""")


def without_paths(message: str) -> str:
    """Cuts each absolute path in a message down to its file's name."""
    return _FOLDERS.sub("", message)


def recipe_record(recipe: Recipe) -> Json:
    """The recipe as JSON, with each source's path cut down to its last part, and no server's URL."""
    record = recipe.model_dump(mode="json", exclude_none=True)
    for entries in record.get("sources", {}).values():
        entries[:] = map(_by_name, entries)
        for entry in entries if recipe.privacy or recipe.servers else ():  # a condition may name a person
            entry |= (
                {"where": {table: masked_condition(text) for table, text in entry["where"].items()}}
                if "where" in entry
                else {}
            )
    return record


def skipped_record(source: SkippedSource) -> SkippedRecord:
    return SkippedRecord(
        name=source.name, file=PurePath(source.file).name, reason=without_paths(source.reason)
    )


def tool_versions() -> dict[str, str]:
    """The versions of Python and of the libraries that can change a corpus."""
    return {"python": platform.python_version()} | {tool: version(tool) for tool in _TOOLS}


def _by_name(entry: dict[str, Any]) -> dict[str, Any]:
    if "url" in entry and not VARIABLE.fullmatch(entry["url"]):  # its host and user are private too
        return entry | {"url": "withheld"}
    return entry | {key: PurePath(entry[key]).name or "." for key in _PATH_KEYS if key in entry}
