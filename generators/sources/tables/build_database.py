"""Turns raw tables into a database: names, exclusions, rows, types, keys, then roles."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import polars as pl
import pyarrow as pa

from taskmill.generators.sources.raw_table import RawTable, UnusableSource, counted
from taskmill.generators.sources.tables.downsample import load_tables
from taskmill.generators.sources.tables.infer_keys import foreign_keys, primary_key, suggested_links
from taskmill.generators.sources.tables.infer_roles import ColumnProfile, infer_role, is_additive, points_into
from taskmill.generators.sources.tables.infer_types import TypedColumn, infer_types
from taskmill.generators.sources.tables.total_rows import total_rows
from taskmill.schemas.database import (
    ARROW_TYPES,
    Column,
    ColumnPath,
    ColumnType,
    Database,
    ForeignKey,
    Role,
    Table,
    column_paths,
)

IsChosen = Callable[[list[ColumnPath]], bool]  # given the paths to one column

_TYPES: dict[type[pl.DataType], ColumnType] = {
    pl.Int64: "integer",
    pl.Float64: "real",
    pl.String: "text",
    pl.Boolean: "boolean",
    pl.Date: "date",
    pl.Datetime: "timestamp",
}


@dataclass(frozen=True)
class _RenamedTable:
    """A raw table under its final names, without its excluded columns."""

    raw: RawTable
    positions: dict[str, int]  # each kept column's position in the raw table

    def scan(self) -> Iterator[pl.DataFrame]:
        for batch in self.raw.scan():
            yield pl.DataFrame({name: batch[place] for name, place in self.positions.items()})

    def resolve(self, written: Sequence[str]) -> tuple[str, ...]:
        """The final names of some columns; nothing if one of them is gone."""
        names = {self.raw.columns[place].casefold(): name for name, place in self.positions.items()}
        found = tuple(names.get(name.casefold(), "") for name in written)
        return found if all(found) else ()


def build_database(raws: Sequence[RawTable], is_excluded: IsChosen) -> tuple[Database, list[str]]:
    """The database that the raw tables make, and a sentence for each change made on the way."""
    notes: list[str] = []
    names = _final_names([raw.name for raw in raws], "table")
    named = {name: _rename(name, raw, is_excluded, notes) for name, raw in zip(names, raws, strict=True)}
    declared = [link for name in named for link in _declared_links(name, named)]
    keys = {name: table.resolve(table.raw.primary_key) for name, table in named.items()}
    suggested = suggested_links({name: list(table.positions) for name, table in named.items()}, keys)
    loaded = load_tables({name: table.scan for name, table in named.items()}, [*declared, *suggested], notes)

    typed = {
        name: found for name in named if (found := _type_table(name, named[name].raw, loaded[name], notes))
    }
    if not typed:
        raise UnusableSource("it has no rows, or no column that can be used; give a source with data in it")
    frames = {name: pl.DataFrame({c: found.values for c, found in typed[name].items()}) for name in typed}
    keys = {name: primary_key(name, frame, keys[name], notes) for name, frame in frames.items()}
    present = [
        link
        for link in declared
        if set(link.columns) <= set(typed.get(link.table, ()))
        and set(link.parent_columns) <= set(typed.get(link.parent, ()))
    ]
    links = foreign_keys(frames, keys, present, notes)
    ids = {name: frames[name][key[0]] for name, key in keys.items() if len(key) == 1}
    tables = tuple(
        _finish_table(name, named[name].raw, frames[name], typed[name], keys[name], links, ids)
        for name in frames
    )
    return Database(tables, tuple(links)), notes


def column_values(
    raws: Sequence[RawTable], is_chosen: IsChosen
) -> Iterator[tuple[list[ColumnPath], pl.Series]]:
    """The chosen columns' values in every row, in batches, each with the paths to its column."""
    for table, raw in zip(_final_names([raw.name for raw in raws], "table"), raws, strict=True):
        names = enumerate(_final_names(raw.columns, "column"))
        chosen = {
            place: paths for place, name in names if is_chosen(paths := _paths(table, raw, name, place))
        }
        for batch in raw.scan() if chosen else ():
            yield from ((paths, batch[place]) for place, paths in chosen.items())


def _paths(table: str, raw: RawTable, name: str, place: int) -> list[ColumnPath]:
    return column_paths(table, (), name, (_one_line(raw.columns[place]) or name,))


def _one_line(name: str) -> str:
    name = unicodedata.normalize("NFC", name.encode(errors="replace").decode()).replace("\xa0", " ")
    name = re.sub(r"^[\s^]*\^(?=.*\$\s*$)", "", name)  # polars takes ^...$ for a pattern
    return re.sub(r"\s*[\x00-\x1f\x7f\x85\u2028\u2029]+\s*", " ", name.replace("\ufeff", "")).strip()


def _final_names(written: Sequence[str], noun: str) -> list[str]:
    """Names as written, but never blank, on one line, and distinct in any case."""
    reserved = {_one_line(name).casefold() for name in written}
    names: dict[str, str] = {}
    for place, original in enumerate(map(_one_line, written), 1):
        name = base = original or f"{noun}_{place}"
        copy = 1
        while name.casefold() in names or (name != original and name.casefold() in reserved):
            copy += 1
            name = f"{base}_{copy}"
        names[name.casefold()] = name
    return list(names.values())


def _rename(table: str, raw: RawTable, is_excluded: IsChosen, notes: list[str]) -> _RenamedTable:
    """The table with its final column names, less the excluded columns."""
    if table != raw.name:
        notes.append(f"{table}: renamed from {raw.name!r}.")
    positions = {}
    for place, name in enumerate(_final_names(raw.columns, "column")):
        # A second `ssn` is as private as the first, whatever it was renamed to.
        if not is_excluded(_paths(table, raw, name, place)):
            positions[name] = place
    return _RenamedTable(raw, positions)


def _declared_links(name: str, named: dict[str, _RenamedTable]) -> Iterator[ForeignKey]:
    """A table's declared foreign keys under the final names, less those whose columns are gone."""
    by_written = {table.raw.name.casefold(): final for final, table in named.items()}
    for link in named[name].raw.foreign_keys:
        if parent := by_written.get(link.parent.casefold()):
            columns = named[name].resolve(link.columns)
            targets = named[parent].resolve(link.parent_columns or named[parent].raw.primary_key)
            if columns and len(set(columns)) == len(set(targets)) and (name, columns) != (parent, targets):
                yield ForeignKey(name, columns, parent, targets)


def _type_table(table: str, raw: RawTable, frame: pl.DataFrame, notes: list[str]) -> dict[str, TypedColumn]:
    """A table's usable columns with their types, without its rows of totals."""
    notes += [f"{table}: {note}." for note in raw.notes]
    if frame.height and not raw.typed and (totals := total_rows(frame, raw.decimal_mark)):
        notes.append(f"{table}: dropped {counted(len(totals), 'row')} holding the sums or means of others.")
        frame = frame.filter(~pl.int_range(frame.height, eager=True).is_in(totals))
    written = dict(zip(_final_names(raw.columns, "column"), raw.columns, strict=True))
    typed = infer_types(frame, raw.decimal_mark, typed=raw.typed) if frame.height else {}
    for name in frame.columns if frame.height else ():
        if name not in typed:
            notes.append(f"{table}.{name}: dropped, since it holds binary, nested or interval values.")
        elif not written[name].strip() and not typed[name].values.count():
            del typed[name]  # a margin or a spacer, not a column
        else:
            renamed = [f"renamed from {written[name]!r}"] if name != written[name] else []
            notes += [f"{table}.{name}: {note}." for note in renamed + typed[name].notes]
    if not typed and (raw.columns or not raw.notes):
        notes.append(f"{table}: dropped, since it has no rows or no columns to use.")
    return typed


def _finish_table(
    name: str,
    raw: RawTable,
    frame: pl.DataFrame,
    typed: dict[str, TypedColumn],
    key: tuple[str, ...],
    links: Sequence[ForeignKey],
    ids: dict[str, pl.Series],
) -> Table:
    """The table with a role for each column. `ids` holds every table's one-column primary key."""
    keyed = set(key).union(
        *(link.columns for link in links if link.table == name),
        *(link.parent_columns for link in links if link.parent == name),
    )
    columns = []
    for values in frame:
        profile = ColumnProfile(values.drop_nulls(), values.name in keyed, typed[values.name].unit)
        role = raw.roles[values.name][0] if values.name in raw.roles else infer_role(profile)
        if role is Role.MEASURE and any(points_into(profile, ids[other]) for other in ids if other != name):
            role = Role.KEY
        additive = role is Role.MEASURE and is_additive(profile)
        columns.append(Column(values.name, _TYPES[type(values.dtype)], role, additive))
    schema = pa.schema([(column.name, ARROW_TYPES[column.type]) for column in columns])
    return Table(name, tuple(columns), frame.to_arrow().cast(schema).combine_chunks(), key)
