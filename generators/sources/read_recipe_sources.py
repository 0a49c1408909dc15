"""Finds and reads a recipe's sources. A new kind is a module and an entry in `SOURCE_KINDS`."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

from taskmill.generators.sources import agent_logs, questions, repositories
from taskmill.generators.sources.agent_logs.initial_workspace import WORKSPACE_FOLDER
from taskmill.generators.sources.duplicate_sources import find_duplicates
from taskmill.generators.sources.expand_paths import expand_to_files
from taskmill.generators.sources.raw_table import UnusableSource
from taskmill.generators.sources.read_unchanged import read_unchanged
from taskmill.generators.sources.readers.detect_format import why_dump_is_unusable
from taskmill.generators.sources.readers.table_folders import whole_tables
from taskmill.generators.sources.tables import table_sources
from taskmill.generators.sources.unread_source import ColumnValues, PendingSource
from taskmill.schemas import rollout
from taskmill.schemas.errors import InputError
from taskmill.schemas.family_registry import installed_families
from taskmill.schemas.name_patterns import NamePatterns, without_columns
from taskmill.schemas.recipe import Recipe, RecipeSources, RepositoryEntry
from taskmill.schemas.source import SkippedSource, Source, Sources


@dataclass(frozen=True)
class SourceKind:
    """How the sources under one key of a recipe are found, and how a bare file is known for one."""

    find: Callable[[Any, Path], Iterable[PendingSource]]  # given a recipe's entry, and its folder
    is_source: Callable[..., bool]  # given a file, and `named`: whether the user gave it by name


def _kind_in(module: ModuleType, kind: str) -> SourceKind:
    """One of the kinds of a module that reads several."""
    return SourceKind(partial(module.find, kind), partial(module.is_source, kind))


# By key under `sources`. A bare file goes to the first kind that it is a source of.
SOURCE_KINDS = {
    "databases": _kind_in(table_sources, "database"),
    "text2sql": _kind_in(questions, "text2sql"),
    "search": _kind_in(questions, "search"),
    "trajectories": SourceKind(agent_logs.find, agent_logs.is_source),
    "tables": _kind_in(table_sources, "table"),
    "repos": SourceKind(repositories.find, lambda file, named: False),  # a folder as a whole: see `recognise`
}


def read_sources(recipe: Recipe, base: Path) -> Sources:
    """Every source, with paths taken from `base`, and stand-ins for what `privacy` lists.

    One that cannot be used is skipped with its reason.
    """
    if not (recipe.privacy and recipe.privacy.pseudonymise):
        return _read(recipe, find_sources(recipe, base))
    # Imported here, as that package imports this module.
    from taskmill.generators.sources.privacy.key import read_key
    from taskmill.generators.sources.privacy.pseudonymise import pseudonymise

    key, found = read_key(base), find_sources(recipe, base)
    sources = _read(recipe, found)
    return pseudonymise(sources, column_readers(recipe, found, sources), recipe.privacy, key)


def find_sources(recipe: Recipe, base: Path) -> list[PendingSource]:
    """The recipe's sources, unread, with those that it excludes."""
    return _built_in() if recipe.sources is None else _find(recipe.sources, base)


def column_readers(recipe: Recipe, found: Sequence[PendingSource], read: Sources) -> dict[str, ColumnValues]:
    """By environment. An excluded file's people count too, but an excluded server is not asked."""
    unused = {server.name for server in recipe.servers} - {source.name for source in read.usable}
    unused |= {source.name for source in read.skipped}
    return {s.name: s.column_values for s in found if s.column_values and s.name not in unused}


def _read(recipe: Recipe, found: Sequence[PendingSource]) -> Sources:
    environments = NamePatterns("exclude.environments", recipe.exclude.environments)
    columns = NamePatterns("exclude.columns", recipe.exclude.columns)
    wanted = [source for source in found if not environments.match(source.name)]
    built_in = [name for family in installed_families().values() for name in family.built_in_environments]
    excluded = frozenset(filter(environments.match, built_in))
    environments.require_all_matched()
    _require_distinct_names(wanted)

    usable, skipped = [], []
    for source in sorted(wanted, key=lambda source: source.name):
        try:
            usable.append(read_unchanged(source.files, partial(source.read, columns)))
        except UnusableSource as fault:
            skipped.append(SkippedSource(source.name, source.path.name, str(fault)))
    if not usable:
        raise InputError(_nothing_usable(skipped, any_found=bool(found)))
    names = {source.name for source in usable}
    for source in found:
        if source.name in names:
            source.check()
        else:
            columns.ignore_environment(source.name)
    columns.require_all_matched()
    listed = frozenset(key for key, entries in recipe.sources or () if entries)
    return Sources(tuple(usable), tuple(skipped), find_duplicates(usable), listed, excluded)


def require_paths(recipe: Recipe, base: Path) -> None:
    """Raises `InputError` if a path under `sources` leads nowhere. It reads no source's data."""
    if recipe.sources:
        _find(recipe.sources, base)


def recognise(paths: Sequence[Path]) -> RecipeSources:
    """Bare paths as a recipe's sources. A folder is listed under each kind that it holds."""
    entries: dict[str, list[str | RepositoryEntry]] = {key: [] for key in SOURCE_KINDS}
    for path in whole_tables(paths, partial(table_sources.is_source, "table")):
        if repositories.is_project(path):  # its data files are fixtures
            entries["repos"].append(repositories.proposed_entry(path))
            continue
        if (path / rollout.SETTINGS).is_file():  # its Parquet files hold episodes, and are no source
            entries["trajectories"].append(str(path))
            continue
        files = expand_to_files(str(path), Path(), lambda file: _kind_of(file, named=False) is not None)
        workspaces = {file.parent / WORKSPACE_FOLDER for file in files if agent_logs.is_source(file)}
        keys = {_kind_of(file, named=True) for file in files if workspaces.isdisjoint(file.parents)} - {None}
        if (path / ".git").exists() or (not keys and repositories.holds_code(path)):
            keys.add("repos")
        if not keys and (cause := why_dump_is_unusable(path)):
            raise InputError(f"{path}: {cause}.")
        if not keys:
            is_empty = path.is_file() and not path.stat().st_size
            what = "is empty" if is_empty else "holds nothing that can be read"
            raise InputError(
                f"{path} {what}. Give SQLite, DuckDB, CSV, TSV, Parquet, XLSX or JSON Lines files, "
                "a repository, or an agent's logs."
            )
        for key in filter(None, keys):
            entries[key].append(repositories.proposed_entry(path) if key == "repos" else str(path))
    return RecipeSources.model_validate(entries)


def _kind_of(file: Path, *, named: bool) -> str | None:
    return next((key for key, kind in SOURCE_KINDS.items() if kind.is_source(file, named=named)), None)


def _built_in() -> list[PendingSource]:
    """The built-in worlds, for a recipe with no `sources`."""
    from taskmill.generators.sources.synthetic import built_in_worlds  # Faker is slow to import

    def read(world: Source, excluded: NamePatterns) -> Source:
        database = without_columns(world.name, world.content, excluded)
        if not database.tables:
            raise UnusableSource("all its columns are excluded; exclude fewer")
        return replace(world, content=database)

    return [PendingSource(world.name, Path(world.file), partial(read, world)) for world in built_in_worlds()]


def _find(sources: RecipeSources, base: Path) -> list[PendingSource]:
    """The sources of all entries. A file that two entries reach goes to the one with the fewer files."""
    listed = [
        (key, list(kind.find(entry, base)))
        for key, kind in SOURCE_KINDS.items()
        for entry in getattr(sources, key)
    ]
    found: dict[tuple[Path, str], PendingSource] = {}
    # Any file of records passes for a table, so a folder of tables claims its files last.
    for _, group in sorted(listed, key=lambda each: (each[0] == "tables" and len(each[1]) > 1, len(each[1]))):
        for source in group:
            found.setdefault((source.path.resolve(), source.part), source)
    return list(found.values())


def _require_distinct_names(sources: Sequence[PendingSource]) -> None:
    first: dict[str, PendingSource] = {}
    for source in sources:
        other = first.setdefault(source.name.casefold(), source)
        if other is not source:
            raise InputError(
                f"{other.path} and {source.path} are both named {source.name!r}. Give one another name "
                f"in the recipe, as in {{path: {source.path}, name: {source.name}_2}}."
            )


def _nothing_usable(skipped: Sequence[SkippedSource], *, any_found: bool) -> str:
    if not any_found:
        return (
            "The recipe's `sources` lists nothing. Add a path, or remove the key to use the built-in worlds."
        )
    if not skipped:
        return "exclude.environments leaves no source. Exclude fewer."
    causes = " ".join(f"{source.file}: {source.reason}." for source in skipped[:5])
    return f"No source can be used. {causes}" + (f" And {len(skipped) - 5} more." if skipped[5:] else "")
