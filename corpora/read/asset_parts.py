"""Decodes an asset into its files, columns or documents: JSON's escapes would hide things from a search."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from taskmill.schemas.workspace import Workspace


@dataclass(frozen=True)
class Part:
    place: str  # such as "the file 'a.txt'"
    content: str | bytes = field(repr=False)  # of a column: its strings, a line each
    column: tuple[str, str] | None = None  # a table's name and a column's
    values: list[object] = field(default_factory=list, repr=False)  # a column's distinct values


def asset_parts(data: bytes) -> list[Part]:
    with suppress(ValueError):
        return [Part(f"the file {path!r}", entry.data) for path, entry in Workspace.unpack(data).items()]
    try:
        document = json.loads(data)
    except ValueError:
        return [Part("its data", data)]
    with suppress(KeyError, TypeError):
        return [
            _column(table["name"], column["name"], [*dict.fromkeys(column["values"])])
            for table in document
            for column in table["columns"]
        ]
    return [Part("its documents", "\n".join(strings_in(document)))]


def strings_in(value: object) -> Iterator[str]:
    """Every string among the values of some JSON."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from strings_in(item)


def _column(table: str, name: str, values: list[object]) -> Part:
    text = "\n".join([value for value in values if type(value) is str])
    return Part(f"the column {table}.{name}", text, (table, name), values)
