"""Writes small sources and reads them through the public functions."""

import sqlite3
from contextlib import closing
from pathlib import Path

from taskmill.generators.sources import read_sources, recognise
from taskmill.schemas.recipe import Recipe


def read(base, exclude=None, **sources):
    return read_sources(Recipe(sources=sources, exclude=exclude or {}, tasks={}), base)


def read_file(path):
    (source,) = read_sources(Recipe(sources=recognise([path]), tasks={}), Path()).usable
    return source


def read_text(folder, text, name="data.csv"):
    path = folder / name
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_file(path)


def write_sqlite(path, script):
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)
    return path


def values(source):
    """The only table's values, by column."""
    (table,) = source.content.tables
    return table.data.to_pydict()


def tables(source):
    return {table.name: table for table in source.content.tables}


def links(source):
    return {
        f"{link.table}({','.join(link.columns)}) {link.parent}({','.join(link.parent_columns)})"
        for link in source.content.foreign_keys
    }


def has_decision(source, words):
    return any(words in decision for decision in source.decisions)
