"""A source's tables once they are read: one type and one role per column, and keys that hold."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Literal

import pyarrow as pa

from taskmill.schemas.hashing import to_json
from taskmill.schemas.task import Asset

ColumnType = Literal["integer", "real", "text", "boolean", "date", "timestamp"]

ColumnPath = tuple[str, ...]  # such as ("billing", "orders", "ship_to", "tel")

ARROW_TYPES: dict[ColumnType, pa.DataType] = {
    "integer": pa.int64(),
    "real": pa.float64(),  # always finite
    "text": pa.string(),
    "boolean": pa.bool_(),
    "date": pa.date32(),
    "timestamp": pa.timestamp("us"),
}
_TYPE_NAMES = {arrow: name for name, arrow in ARROW_TYPES.items()}


class Role(StrEnum):
    """What a person would do with a column."""

    KEY = "key"  # ids, codes, postcodes: joined on, counted or shown, never calculated with
    CATEGORY = "category"  # values that repeat: filtered and grouped by
    MEASURE = "measure"  # a quantity: compared, ranked and aggregated
    YEAR = "year"  # a whole number that is ordered and grouped by, but never added up
    DATE = "date"
    LABEL = "label"  # a name or title that mostly tells rows apart
    OTHER = "other"  # constant, empty, or long free text


@dataclass(frozen=True)
class Column:
    name: str
    type: ColumnType
    role: Role
    additive: bool = False  # a measure whose sum means something, unlike an age, a rate or a latitude
    plain_name: str = ""  # what people call it, if its source or the recipe says
    description: str = ""
    reason: str = ""  # a clause that says why it has its role
    origin: tuple[str, ...] = ()  # its name in the source, and then its keys if it is a field of JSON


@dataclass(frozen=True)
class Table:
    name: str
    columns: tuple[Column, ...]
    data: pa.Table = field(repr=False)
    primary_key: tuple[str, ...] = ()  # unique and never NULL in the rows
    description: str = ""
    origin: tuple[str, ...] = ()  # its schema, if it has one, and its name in the source


@dataclass(frozen=True)
class ForeignKey:
    """Both sides have one type, and the parent's side is unique. A few rows may still be orphans."""

    table: str
    columns: tuple[str, ...]
    parent: str
    parent_columns: tuple[str, ...]


@dataclass(frozen=True)
class Database:
    tables: tuple[Table, ...]
    foreign_keys: tuple[ForeignKey, ...] = ()


def names_of(table: Table, column: Column) -> list[ColumnPath]:
    """Each path by which a recipe may name a column."""
    return column_paths(table.name, table.origin, column.name, column.origin)


def column_paths(
    table: str, table_origin: tuple[str, ...], column: str, column_origin: tuple[str, ...]
) -> list[ColumnPath]:
    """A column's final and original names under its table's, and the paths of the JSON that holds it."""
    columns = [(column,), *(column_origin[:end] for end in range(len(column_origin), 0, -1))]
    tables = filter(None, [(table,), table_origin])
    return list(dict.fromkeys((*owner, *own) for owner in tables for own in columns))


def pack_tables(tables: Mapping[str, pa.Table]) -> Asset:
    """Stores tables as an asset of column-wise JSON, whose bytes depend on the values alone."""

    def packed(name: str, values: pa.ChunkedArray) -> dict[str, object]:
        plain = values.cast(pa.string()) if pa.types.is_temporal(values.type) else values
        return {"name": name, "type": _TYPE_NAMES[values.type], "values": plain.to_pylist()}

    document = [
        {"name": name, "columns": [packed(column, table[column]) for column in table.column_names]}
        for name, table in tables.items()
    ]
    return Asset(to_json(document).encode())


def unpack_tables(data: bytes) -> dict[str, pa.Table]:
    """The tables, by name, that `pack_tables` stored."""

    def unpacked(values: list[object], arrow: pa.DataType) -> pa.Array:
        return (
            pa.array(values, pa.string()).cast(arrow)
            if pa.types.is_temporal(arrow)
            else pa.array(values, arrow)
        )

    return {
        table["name"]: pa.table(
            {
                column["name"]: unpacked(column["values"], ARROW_TYPES[column["type"]])
                for column in table["columns"]
            }
        )
        for table in json.loads(data)
    }
