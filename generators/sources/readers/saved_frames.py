"""What pandas and R save beside a frame's columns: row numbers, and pandas' metadata in Parquet."""

import re
from dataclasses import replace
from itertools import takewhile

import polars as pl
import pyarrow as pa

from taskmill.generators.sources.raw_table import RawTable
from taskmill.schemas.database import Role

# Names that only a saved index has, and those that it has when they lead the table.
_INDEX = re.compile(r"__index_level_\d+__|__null_dask_index__|Unnamed: 0(\.\d+)*")
_LEADING_INDEX = re.compile(r"|Unnamed: \d+|level_\d+|\.\.\.1|row[._]?names")
_REASON = "it holds the row numbers that pandas or R saved"


def with_index_roles(table: RawTable) -> RawTable:
    """The table with its saved row numbers set aside. An index of dates, names or years is data."""
    names = [name.strip() for name in table.columns]
    leading = list(takewhile(lambda name: name == "index" or _is_index_name(name), names))
    places = [place for place, name in enumerate(names) if place < len(leading) or _INDEX.fullmatch(name)]
    if not places or len(leading) == len(names) or not (batch := next(iter(table.scan()), None)):
        return table
    roles = {
        names[place] or f"column_{place + 1}": (Role.OTHER, _REASON)
        for place in places
        if _are_row_numbers(batch[place], may_be_a_measure=names[place] == "index")
    }
    return replace(table, roles={**roles, **table.roles})


def _is_index_name(name: str) -> bool:
    return bool(_INDEX.fullmatch(name) or _LEADING_INDEX.fullmatch(name))


def _are_row_numbers(values: pl.Series, *, may_be_a_measure: bool) -> bool:
    """Whether they are whole numbers, and no years. Joined frames repeat theirs, but also start low."""
    if values.dtype != pl.String and not values.dtype.is_numeric():
        return False
    numbers = values.cast(pl.Float64, strict=False).drop_nulls()
    if len(numbers) <= len(values) / 2 or not ((numbers % 1 == 0) & (numbers >= 0)).all():
        return False
    if may_be_a_measure and numbers.is_duplicated().any() and not (numbers == 0).any():
        return False
    return not numbers.is_between(1850, 2100).all()


def pandas_columns(schema: pa.Schema) -> tuple[dict[str, range], dict[str, str]]:
    """From a Parquet file's metadata: a named index that counts up, and each column of periods' dtype.

    pandas stores no values for the first, and bare numbers for the second.
    """
    try:
        saved = schema.pandas_metadata or {}
        ranges = {
            str(index["name"]): range(index["start"], index["stop"], index["step"])
            for index in saved.get("index_columns", ())
            if isinstance(index, dict) and index["name"] is not None
        }
        types = {column["field_name"]: str(column["numpy_type"]) for column in saved.get("columns", ())}
    except (ValueError, KeyError, TypeError):  # another program's metadata; the columns are still sound
        return {}, {}
    return ranges, {name: dtype for name, dtype in types.items() if dtype.startswith("period[")}


def period_texts(values: pa.Array, dtype: str) -> pl.Series:
    """Periods as pandas shows them, such as 2024-01 or 2024Q1."""
    import pandas as pd  # slow to import

    ordinals = getattr(values, "storage", values).fill_null(pd.NaT.value).to_numpy()
    periods = pd.arrays.PeriodArray(ordinals, dtype=pd.api.types.pandas_dtype(dtype))
    return pl.Series([None if period is pd.NaT else str(period) for period in periods], dtype=pl.String)
