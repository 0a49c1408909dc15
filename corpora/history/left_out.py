"""Refuses to extend a version that holds what the recipe now leaves out, since its tasks would all stay."""

import json
import shlex
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from taskmill.corpora.read.corpus import Corpus
from taskmill.corpora.read.task_data import holds_tables, main_assets, seed_source
from taskmill.corpora.release.source_limits import pattern_hashes, row_conditions, source_record
from taskmill.schemas.database import ColumnPath
from taskmill.schemas.errors import TaskmillError
from taskmill.schemas.manifest import Limits, Manifest, SourceRecord, some_names
from taskmill.schemas.name_patterns import NamePatterns
from taskmill.schemas.recipe import Recipe
from taskmill.schemas.rejection import PROPOSE
from taskmill.schemas.source import Sources

CAUSES_SHOWN = 3

Columns = dict[str, set[ColumnPath]]  # by table.column, the paths by which a recipe may name it


def require_nothing_left_out(parent: Corpus, recipe: Recipe, sources: Sources) -> None:
    """Raises, with the command that mends it, if the parent holds data that the recipe would keep out."""
    now = {source.name: source_record(source, recipe) for source in sources.usable}
    causes = _causes(parent, recipe, now)
    held = _with_data(parent) if causes else set()
    if not (causes := {name: cause for name, cause in sorted(causes.items()) if name in held}):
        return
    shown = " ".join(f"{name}: {cause}." for name, cause in list(causes.items())[:CAUSES_SHOWN])
    more = f" And {len(causes) - CAUSES_SHOWN} more." if len(causes) > CAUSES_SHOWN else ""
    raise TaskmillError(
        f"The extension is held: {parent.version} has data that the recipe now leaves out, and extending "
        f"would keep it. {shown}{more}\nLATEST has not moved, and --accept does not change that. "
        f"Take the data out, and then build again:\n  {retract_command(Path(parent.location).parent, causes)}"
    )


def retract_command(out: Path | str, environments: Iterable[str]) -> str:
    """The command line that retracts these environments."""
    options = [word for name in environments for word in ("--environment", name)]
    return shlex.join(["taskmill", "retract", str(out), *options])


def limits_kept(corpus: Corpus, source: SourceRecord) -> Limits:
    """The limits that all of a source's tasks were made under. Where none are recorded, its assets tell."""
    if limits := _known_limits(corpus.manifest, source):
        return limits
    columns = _held_columns(corpus, {source.name})[source.name]
    patterns = _stored_patterns(corpus.manifest, "exclude", "columns")
    return Limits(excluded=pattern_hashes(p for p in patterns if not _matching(source.name, columns, [p])))


def _causes(parent: Corpus, recipe: Recipe, now: dict[str, SourceRecord]) -> dict[str, str]:
    """Why each environment's tasks, if it has any, go against the recipe."""
    manifest, causes = parent.manifest, {}
    private = recipe.privacy.pseudonymise if recipe.privacy else ()
    changed = {}
    for source in manifest.sources:
        kept = _known_limits(manifest, source) or Limits()
        added = _not_in(kept.excluded, recipe.exclude.columns), _not_in(kept.pseudonymised, private)
        if any(added):
            changed[source.name] = source, kept, *added
        conditions = row_conditions(now[source.name], recipe) if source.name in now else {}
        if tables := tuple(table for key, table in conditions.items() if key not in kept.where):
            causes[source.name] = f"its tasks were made before the `where` of {some_names(tables)}"
    held = _held_columns(parent, changed) if changed else {}
    before = _stored_patterns(manifest, "privacy", "pseudonymise")
    for name, (source, kept, excluded, pseudonymised) in changed.items():
        already = _matching(name, held[name], set(before) - set(_not_in(kept.pseudonymised, before)))
        real = _matching(name, held[name], pseudonymised) - already
        if pseudonymised and name in now:  # in free text too, where a column's values were mentioned
            real |= set(now[name].pseudonymised) - set(source.pseudonymised)
        if real:
            causes[name] = f"its tasks have the real values of {some_names(sorted(real))}, now pseudonymised"
        if columns := _matching(name, held[name], excluded):
            causes[name] = f"its tasks have {some_names(sorted(columns))}, now under exclude.columns"
    environments = NamePatterns("exclude.environments", recipe.exclude.environments)
    for name in filter(environments.match, environments_of(manifest)):
        causes[name] = "it is now under exclude.environments"
    return causes


def environments_of(manifest: Manifest) -> set[str]:
    """The names of a version's sources, and of the environments that have none, as built-in projects."""
    tried = (name for family in manifest.families.values() for name in family.shards)
    return {*(source.name for source in manifest.sources), *manifest.splits.environments, *tried}


def _with_data(corpus: Corpus) -> set[str]:
    """The sources and environments that a task, or a rejection's detail or example, was made from."""
    names = set()
    for path in corpus.manifest.shards():
        for row in corpus.table(path, ["environment", "evidence"]).to_pylist():
            names |= {row["environment"], seed_source(json.loads(row["evidence"]))}
    for path in corpus.manifest.parquet("rejections/"):
        for row in corpus.table(path, ["environment", "detail", "candidate"]).to_pylist():
            if row["detail"] or row["candidate"]:
                names |= {row["environment"], row["detail"].partition("#")[0]}
    return names


def _known_limits(manifest: Manifest, source: SourceRecord) -> Limits | None:
    """Without a record, the recipe tells only if this one build made all the tasks."""
    built = not manifest.parent and all(PROPOSE in family.gates for family in manifest.families.values())
    patterns = _stored_patterns(manifest, "exclude", "columns")
    return source.limits or (Limits(excluded=pattern_hashes(patterns)) if built else None)


def _stored_patterns(manifest: Manifest, section: str, key: str) -> list[str]:
    return manifest.recipe.get(section, {}).get(key, [])


def _not_in(hashes: tuple[str, ...], patterns: Iterable[str]) -> list[str]:
    return [pattern for pattern in patterns if pattern_hashes([pattern])[0] not in hashes]


def _matching(environment: str, columns: Columns, patterns: Iterable[str]) -> set[str]:
    chosen = NamePatterns("", patterns)
    return {name for name, paths in columns.items() if chosen.match_column(environment, paths)}


def _held_columns(corpus: Corpus, environments: Container[str]) -> defaultdict[str, Columns]:
    """By environment, the columns that the manifest records and those in the assets, of every generation."""
    found: defaultdict[str, Columns] = defaultdict(lambda: defaultdict(set))
    for source in corpus.manifest.sources:
        for column in source.columns:
            found[source.name][f"{column.table}.{column.name}"].update(column.paths)
    for environment, data in main_assets(corpus, environments):
        for table in json.loads(data) if holds_tables(data) else ():
            for stored in table["columns"]:
                for path in {(table["name"], stored["name"], *keys) for keys in _fields(stored["values"])}:
                    found[environment][".".join(path)].add(path)
    return found


def _fields(values: list[object]) -> Iterator[ColumnPath]:
    """The empty path, which is the column itself, and that of each field of the JSON in its text."""
    yield ()
    for value in values:
        if isinstance(value, str) and value.startswith(("{", "[")):
            with suppress(ValueError, RecursionError):
                yield from _keys(json.loads(value))


def _keys(value: object) -> Iterator[ColumnPath]:
    if isinstance(value, list):
        for item in value:
            yield from _keys(item)
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from ((key, *rest) for rest in ((), *_keys(item)))
