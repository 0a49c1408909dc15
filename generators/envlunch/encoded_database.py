"""A database and its hidden copies as NumPy frames, with the fields and keys that plans are built from."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from taskmill.engines.results.records import Cell
from taskmill.generators.common.currencies import currency_columns
from taskmill.generators.common.repeated_tables import repeating_keys
from taskmill.generators.envlunch.numpy_frame import Field, Frame, Mask, Values
from taskmill.schemas.database import ColumnType, Database, pack_tables

EPOCH = datetime(1970, 1, 1)
DAY = 86_400_000_000.0  # microseconds
CASE_LABELS = ("high", "low")
_LARGEST_EXACT = 2**53

Tables = Mapping[str, pa.Table]


class ValueCodec:
    """Turns cells into floats and back.

    A text's code is its index among all the datasets' texts, sorted as the engines sort, so codes compare as
    their texts do. A date is microseconds since 1970, and NULL is NaN.
    """

    def __init__(self, datasets: Sequence[Tables]) -> None:
        texts = set(CASE_LABELS)
        for table in (table for tables in datasets for table in tables.values()):
            for column in table.columns:
                if column.type == pa.string():
                    texts.update(column.drop_null().unique().to_pylist())
        self.texts = sorted(texts)
        self.codes = {text: float(code) for code, text in enumerate(self.texts)}
        self._array = pa.array(self.texts)
        self._decoders: dict[ColumnType, Callable[[float], Cell]] = {
            "text": lambda code: self.texts[int(code)],
            "boolean": bool,
            "date": _date_text,
            "timestamp": _date_text,
            "integer": _number,
            "real": _number,
        }
        self.matching = lru_cache(maxsize=64)(self._matching)

    def encode(self, column: pa.ChunkedArray) -> Values:
        if column.type == pa.string():
            coded = column.combine_chunks().dictionary_encode()
            codes = np.array([*map(self.codes.__getitem__, coded.dictionary.to_pylist()), np.nan])
            return codes[coded.indices.fill_null(-1).to_numpy()]
        if pa.types.is_temporal(column.type):
            column = column.cast(pa.timestamp("us")).cast(pa.int64())
        return column.cast(pa.float64(), safe=False).to_numpy()

    def decode(self, field: Field, value: float) -> Cell:
        """The cell that an engine would return."""
        return self.decode_all(field, [value])[0]

    def decode_all(self, field: Field, values: Iterable[float]) -> list[Cell]:
        decode = self._decoders[field.type]
        return [None if math.isnan(value) else decode(value) for value in values]

    def _matching(self, where: str, text: str, ignore_case: bool) -> Mask:
        """For each code, whether its text matches. A last entry, False, stands for NULL."""
        search = {"prefix": pc.starts_with, "suffix": pc.ends_with, "anywhere": pc.match_substring}[where]
        matches = search(self._array, text, ignore_case=ignore_case)
        return np.append(matches.to_numpy(zero_copy_only=False), False)


def _date_text(value: float) -> str:
    return (EPOCH + timedelta(microseconds=int(value))).isoformat(" ").removesuffix(" 00:00:00")


def _number(value: float) -> float:
    # Twelve digits are far inside the grader's tolerance, and hide the noise of adding floats.
    return int(value) if value.is_integer() else float(f"{value:.12g}")


@dataclass(frozen=True)
class Dataset:
    """The visible data (index 0) or one hidden copy."""

    index: int
    tables: Mapping[str, Frame]
    codec: ValueCodec


@dataclass(frozen=True)
class ForeignKeyFields:
    """A foreign key from the table `child` to the table `parent`, with its columns as fields."""

    child: str
    child_fields: tuple[Field, ...]
    parent: str
    parent_fields: tuple[Field, ...]


class EncodedDatabase:
    """One environment. `datasets` and `assets` list the visible data first, then each hidden copy."""

    def __init__(self, database: Database, copies: Mapping[str, Tables]) -> None:
        versions = {"data": {table.name: table.data for table in database.tables}, **copies}
        self.original = database
        self.assets = {name: pack_tables(tables) for name, tables in versions.items()}
        self.codec = ValueCodec(list(versions.values()))
        self.fields = {
            table.name: {
                column.name: Field(
                    column.name,
                    column.type,
                    column.role,
                    table.name,
                    column.additive,
                    plain_name=column.plain_name,
                )
                for column in table.columns
                if _fits_a_float(table.data[column.name])
            }
            for table in database.tables
        }
        self.primary_keys = {t.name: self._find(t.name, t.primary_key) for t in database.tables}
        self.foreign_keys: list[ForeignKeyFields] = []
        repeating = repeating_keys(database)
        self.views = {key.table for key in repeating}  # joining one to its own table adds nothing
        for key in (key for key in database.foreign_keys if key not in repeating):
            ours, theirs = self._find(key.table, key.columns), self._find(key.parent, key.parent_columns)
            if ours and theirs and key.table != key.parent:
                self.foreign_keys.append(ForeignKeyFields(key.table, ours, key.parent, theirs))
        self.fk_fields = {field for fk in self.foreign_keys for field in fk.child_fields}
        self.currencies = {  # for each amount whose currency varies, the field that gives it
            amount: currency
            for table in database.tables
            for name, (owner, column) in currency_columns(database, table).items()
            for amount in self._find(table.name, [name])
            for currency in self._find(owner, [column])
        }
        self.datasets = [
            Dataset(index, {name: self._frame(name, data) for name, data in tables.items()}, self.codec)
            for index, tables in enumerate(versions.values())
        ]
        self.visible = self.datasets[0]

    def _find(self, table: str, columns: Sequence[str]) -> tuple[Field, ...]:
        """These columns as fields, or () if any of them was left out."""
        fields = self.fields[table]
        return tuple(fields[name] for name in columns) if all(name in fields for name in columns) else ()

    def _frame(self, table: str, data: pa.Table) -> Frame:
        fields = dict.fromkeys(self.fields[table].values())
        return Frame(fields, data.num_rows, lambda field: self.codec.encode(data[field.name]))


def _fits_a_float(column: pa.ChunkedArray) -> bool:
    """Whether a float holds every value exactly. Other columns stay in the data, but no plan uses them."""
    if column.type not in (pa.int64(), pa.float64()):
        return True
    return all(abs(bound or 0) < _LARGEST_EXACT / 4 for bound in pc.min_max(column).as_py().values())
