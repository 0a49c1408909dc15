"""Reaches every text of a source: the fields of its tables, and all the strings of anything else."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import fields, is_dataclass, replace
from typing import Any, TypeVar

import polars as pl

from taskmill.corpora.personal_data.fields import Field, fields_of
from taskmill.schemas.database import Column, Database, Table, names_of
from taskmill.schemas.rejection import Reject
from taskmill.schemas.source import Source
from taskmill.schemas.trajectory import SourceTask
from taskmill.schemas.workspace import Entry, Workspace

T = TypeVar("T")

# Other records refer to these, or they are ours.
_KEPT = frozenset(
    {
        "name",
        "kind",
        "file",
        "sha256",
        "id",
        "database",
        "type",
        "role",
        "origin",
        "primary_key",
        "foreign_keys",
        "pseudonymised",
        "key_fingerprint",
        "commit",
        "licence",
        "encoding",
    }
)


def table_fields(source: Source) -> Iterator[tuple[Table, Column, Field]]:
    for table in source.content.tables if isinstance(source.content, Database) else ():
        for column in table.columns:
            for field in fields_of(names_of(table, column), pl.Series(table.data[column.name])):
                yield table, column, field


def with_texts(value: T, change: Callable[[str], str]) -> T:
    """A copy with `change` applied to each string and text file in it, but for names and tables' rows."""
    inner: Any = value
    if isinstance(value, str):
        is_unicode = value.isascii() or value.encode(errors="replace").decode() == value
        inner = change(value) if is_unicode else value
    elif isinstance(value, Entry):
        inner = (
            value._replace(data=with_texts(value.text, change).encode(errors="surrogateescape"))
            if b"\0" not in value.data
            else value
        )
    elif isinstance(value, SourceTask):
        pass  # its assets are known by their hashes
    elif isinstance(value, Mapping):
        inner = {with_texts(key, change): with_texts(each, change) for key, each in value.items()}
        inner = Workspace(inner) if isinstance(value, Workspace) else inner
    elif type(value) in (tuple, list):
        inner = type(inner)(with_texts(each, change) for each in inner)
    elif isinstance(value, Reject):
        inner = type(value)(
            value.reason,
            with_texts(value.detail, change),
            gate=value.gate,
            example=with_texts(value.example, change),
        )
    elif is_dataclass(value) and not isinstance(value, type):
        own = [field.name for field in fields(value) if field.name not in _KEPT]
        inner = replace(value, **{name: with_texts(getattr(value, name), change) for name in own})
    return inner


def texts_of(value: object) -> list[str]:
    """The distinct strings that `with_texts` would change."""
    found: dict[str, str] = {}
    with_texts(value, lambda text: found.setdefault(text, text))
    return list(found)
