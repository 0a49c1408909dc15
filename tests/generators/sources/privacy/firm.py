"""Writes a firm's tables as Parquet files, and reads them with a `privacy` section."""

import polars as pl

from taskmill.generators.sources import read_sources
from taskmill.schemas.recipe import Recipe

KEY = "correct horse battery staple"


def write(folder, **tables):
    (folder / "firm").mkdir(parents=True, exist_ok=True)
    for name, columns in tables.items():
        pl.DataFrame(columns).write_parquet(folder / "firm" / f"{name}.parquet")
    return folder


def recipe(listed=None, entry=None, sources=None, **keys):
    databases = [{"name": "firm", "tables": "firm"} | (entry or {})]
    privacy = {} if listed is None else {"privacy": {"pseudonymise": listed}}
    return Recipe.model_validate({"sources": {"databases": databases} | (sources or {})} | privacy | keys)


def columns_of(sources, name="firm"):
    (source,) = (source for source in sources.usable if source.name == name)
    return {table.name: table.data.to_pydict() for table in source.content.tables}


def replaced(folder, listed, entry=None, **tables):
    return columns_of(read_sources(recipe(listed, entry), write(folder, **tables)))
