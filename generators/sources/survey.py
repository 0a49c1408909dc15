"""Reads a new recipe's tables for `taskmill init`, to see what its entries and sections should say."""

import glob
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from taskmill.generators.common.column_names import word_set, words
from taskmill.generators.sources.privacy import propose_privacy
from taskmill.generators.sources.raw_table import UnreadableTable
from taskmill.generators.sources.read_recipe_sources import read_sources
from taskmill.schemas.database import Column, Database
from taskmill.schemas.errors import InputError
from taskmill.schemas.recipe import Exclude, Recipe, RecipeSources, TableFile, TableFolder
from taskmill.schemas.source import Source, Sources

MAX_UNREADABLE = 50  # tables of one server

_DELETED = word_set("deleted del removed discarded trashed")
_PASSWORDS = word_set("password passwd pwd passphrase")
_SECRETS = word_set("pass token secret salt apikey")


@dataclass(frozen=True)
class Survey:
    recipe: Recipe  # with related exports as databases, and without the tables that a login may not read
    sources: tuple[Source, ...] = ()  # its databases and tables, less those that cannot be read
    # For `privacy`: the patterns to list, each with what was found there.
    personal: Mapping[str, str] = field(default_factory=dict)
    harmless: Mapping[str, str] = field(default_factory=dict)
    secrets: tuple[str, ...] = ()  # for `exclude.columns`


def survey(entries: RecipeSources) -> Survey:
    """Raises if a server cannot be read. A file that cannot is left for `preview` to explain."""
    related = {entry.path: found for entry in entries.tables if (found := _as_database(entry))}
    tables = tuple(entry for entry in entries.tables if entry.path not in related)
    sources, excluded = [source for _, source in related.values()], list[str]()
    for entry in entries.databases:
        sources += _read(RecipeSources(databases=(entry,)), excluded)
    sources += _read(RecipeSources(tables=tables), excluded) if tables else ()
    databases = (*entries.databases, *(folder for folder, _ in related.values()))
    listed = entries.model_copy(update={"databases": databases, "tables": tables})
    recipe = Recipe(sources=listed, exclude=Exclude(columns=tuple(excluded)))
    proposal = propose_privacy(recipe, Path(), Sources(tuple(sources)))
    secrets = tuple(dict.fromkeys(place for source in sources for place in _secrets(source.content)))
    personal = {place: what for place, what in proposal.pseudonymise.items() if place not in secrets}
    return Survey(recipe, tuple(sources), personal, proposal.harmless, secrets)


def soft_deletes(database: Database) -> dict[str, Column]:
    """By table, a column whose name and type suggest that it marks deleted rows."""
    return {
        ".".join(table.origin) or table.name: column
        for table in database.tables
        for column in reversed(table.columns)
        if column.type in ("boolean", "date", "timestamp") and not _DELETED.isdisjoint(words(column.name))
    }


def _secrets(database: Database) -> Iterator[str]:
    """Patterns for the columns of text that are named like passwords, or like tokens and hold long codes."""
    for table in database.tables:
        for column in (each for each in table.columns if each.type == "text"):
            named, values = set(words(column.name)), pl.Series(table.data[column.name]).drop_nulls()
            is_token = named & _SECRETS or ("key" in named and named & {"api", "access", "private"})
            if named & _PASSWORDS or (is_token and values.str.contains(r"^\S{16}").sum() > len(values) / 2):
                yield glob.escape(f"{table.name}.{column.name}")


def _as_database(entry: TableFile) -> tuple[TableFolder, Source] | None:
    """The folder as one database, if foreign keys tie at least half of its tables to others."""
    if not (path := Path(entry.path).expanduser()).is_dir():
        return None
    folder = TableFolder(name=path.resolve().name or "database", tables=entry.path)
    for source in _read(RecipeSources(databases=(folder,)), []):
        keys = [key for key in source.content.foreign_keys if key.table != key.parent]
        if keys and 2 * len({name for key in keys for name in (key.table, key.parent)}) >= len(
            source.content.tables
        ):
            return folder, source
    return None


def _read(entries: RecipeSources, excluded: list[str]) -> Sequence[Source]:
    """The entries' usable sources. Adds to `excluded` each table that a server's login may not read."""
    own: list[str] = []
    while True:
        recipe = Recipe(sources=entries, exclude=Exclude(columns=tuple(own)))
        try:
            return read_sources(recipe, Path()).usable
        except InputError:
            if recipe.servers:
                raise
            return ()
        except UnreadableTable as error:
            if error.pattern in own or len(own) == MAX_UNREADABLE:
                raise
            own.append(error.pattern)
            excluded.append(error.pattern)
