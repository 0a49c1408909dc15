"""Finds the entries of a recipe that a source came from, and what the recipe keeps out of its tasks."""

from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import PurePath

from taskmill.schemas.hashing import digest
from taskmill.schemas.manifest import Limits, SourceRecord
from taskmill.schemas.recipe import Recipe
from taskmill.schemas.source import Source
from taskmill.schemas.task import Json

_KEYS = {"database": "databases", "table": "tables", "repo": "repos", "trajectory": "trajectories"}


def short_hash(*texts: str) -> str:
    """Stands in a manifest for a name or a setting, which may itself be private."""
    return digest(*texts)[:12]


def pattern_hashes(patterns: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted({short_hash(pattern.casefold()) for pattern in patterns}))


def source_record(source: Source, recipe: Recipe) -> SourceRecord:
    """The manifest's record of a source that was read by this recipe."""
    record = SourceRecord.model_validate(source)
    limits = Limits(
        excluded=pattern_hashes(recipe.exclude.columns),
        pseudonymised=pattern_hashes(recipe.privacy.pseudonymise if recipe.privacy else ()),
        where=tuple(sorted(row_conditions(record, recipe))),
    )
    return record.model_copy(update={"limits": limits})


def row_conditions(source: SourceRecord, recipe: Recipe) -> dict[str, str]:
    """The tables that a source's `where` names, by a hash of each with its condition."""
    entries = entries_of_kind(source, recipe.model_dump(include={"sources"}, exclude_none=True))
    own = [entry for entry in entries if names_source(entry, source)]
    tables = {column.table.casefold() for column in source.columns}
    return {
        short_hash(table.casefold(), *condition.split()): table
        for entry in own or [entry for entry in entries if _may_hold(entry, source)]
        for table, condition in entry.get("where", {}).items()
        if own or any(fnmatchcase(name, table.casefold().rpartition(".")[2]) for name in tables)
    }


def entries_of_kind(source: SourceRecord, recipe: Json) -> list[Json]:
    """The list under a recipe's `sources` that a source of this kind is in."""
    return recipe.get("sources", {}).get(_KEYS.get(source.kind, source.kind), [])


def names_source(entry: Json, source: SourceRecord) -> bool:
    """Whether an entry stands for this source alone, and not for a folder or a glob that holds it."""
    if "name" in entry:
        return entry["name"] == source.name
    return PurePath(entry["path"]).name in (source.name, source.file)


def _may_hold(entry: Json, source: SourceRecord) -> bool:
    path = PurePath(entry.get("path", ""))
    return "name" not in entry and (not path.suffix or fnmatchcase(source.file, path.name))
