"""Streams a server's rows as frames: how each type of column is asked for, and what its values become."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

import polars as pl
import sqlalchemy as sa
from sqlalchemy.dialects import mysql, postgresql

from taskmill.generators.sources.raw_table import BATCH_CELLS, series_of
from taskmill.generators.sources.servers.catalogue import ServerColumn, ServerTable
from taskmill.generators.sources.servers.snapshot import Snapshot

MAX_BATCH_ROWS = 5_000

_BINARY = (sa.LargeBinary, sa.BINARY, sa.VARBINARY, mysql.TINYBLOB, mysql.MEDIUMBLOB, mysql.LONGBLOB)
_NUMBERS = (sa.Integer, sa.Numeric, sa.Float, sa.Boolean)
_MOMENTS = (sa.Date, sa.DateTime)


def is_binary(column: ServerColumn) -> bool:
    return isinstance(column.type, _BINARY)


def stays_text(column: ServerColumn) -> bool:
    """Whether a type's text is no number or date, whatever it looks like: the point (1,2), the enum '1'."""
    type = _base_type(column)
    return isinstance(type, sa.Enum) or not isinstance(type, (sa.String, sa.JSON, *_NUMBERS, *_MOMENTS))


def selected(snapshot: Snapshot, table: ServerTable, name: str) -> sa.ColumnElement[Any]:
    """The expression that gives a column as a number, a boolean, a moment or text."""
    column, type, dialect = (
        table.clause.c[name],
        _base_type(table.columns[name]),
        snapshot.connection.dialect.name,
    )
    if isinstance(type, _BINARY):  # only keys are asked for, such as a UUID in 16 bytes
        return sa.func.encode(column, "hex") if dialect == "postgresql" else sa.func.hex(column)
    if isinstance(type, mysql.BIT):
        return column.op("+")(sa.literal_column("0"))
    if isinstance(type, mysql.FLOAT):  # of which the server would send six digits
        return column.op("+")(sa.literal_column("0e0"))
    if isinstance(type, postgresql.INET):  # as text it would end in /32
        return sa.func.abbrev(column)
    if isinstance(type, postgresql.MONEY):
        return sa.cast(column, sa.Numeric(asdecimal=False))
    if isinstance(type, sa.ARRAY | postgresql.HSTORE):
        return as_text(sa.func.to_json(column))
    # Postgres's dates reach past Python's, up to `infinity`, on which its driver would fail.
    if isinstance(type, _NUMBERS) or (dialect != "postgresql" and not isinstance(type, sa.Time)):
        return column
    return as_text(column)


def as_text(expression: sa.ColumnElement[Any]) -> sa.ColumnElement[Any]:
    return sa.cast(expression, sa.String)


def fetch(
    snapshot: Snapshot, table: ServerTable, names: Sequence[str], query: sa.Select[Any]
) -> Iterator[pl.DataFrame]:
    """The rows of a query that selects these columns, in batches. The server holds the rest meanwhile."""
    options = {"yield_per": min(MAX_BATCH_ROWS, BATCH_CELLS // len(names))}
    typed = snapshot.connection.dialect.name != "sqlite"  # whose columns hold anything, whatever they declare
    with snapshot.reading(table.full_name):
        result = snapshot.connection.execute(query, execution_options=options)
        unread = getattr(result.cursor, "_result", None)
        try:
            # One column may be read to its end, where an object for each row would take most of the time.
            for rows in (result if names[1:] else result.scalars()).partitions():
                columns = zip(names, zip(*rows, strict=True) if names[1:] else [rows], strict=True)
                yield pl.DataFrame(
                    {
                        name: _series(values, table.columns[name]) if typed else series_of(values)
                        for name, values in columns
                    }
                )
        finally:
            if unread:  # or PyMySQL prints a traceback, as it tries to read the rest from a lost connection
                unread.unbuffered_active = False


def _base_type(column: ServerColumn) -> Any:
    return column.type.data_type if isinstance(column.type, postgresql.DOMAIN) else column.type


def _series(values: Sequence[Any], column: ServerColumn) -> pl.Series:
    if isinstance(_base_type(column), _MOMENTS):
        moments = list(map(_moment, values))
        return pl.Series(moments, dtype=pl.Datetime("us"))
    if isinstance(column.type, mysql.FLOAT):  # 1.1, and not 1.100000023841858
        return pl.Series(values, dtype=pl.Float32).cast(pl.String).cast(pl.Float64)
    return series_of([_number(value) if type(value) is Decimal else value for value in values])


def _number(value: Decimal) -> int | float:
    """Whole numbers stay exact, since a long one may be a key."""
    return int(value) if value.is_finite() and value == value.to_integral_value() else float(value)


def _moment(value: object) -> datetime | None:
    """A date or a time in UTC. None for what no calendar has: `infinity`, `0000-00-00`."""
    try:
        moment = value if isinstance(value, datetime) else datetime.fromisoformat(str(value))
        return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment
    except (ValueError, OverflowError):
        return None
