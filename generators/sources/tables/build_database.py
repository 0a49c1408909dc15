"""Turns raw tables into a database: names, exclusions, rows, types, keys, `where`, then roles."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import polars as pl
import pyarrow as pa

from taskmill.generators.sources.raw_table import RawTable, UnusableSource, counted
from taskmill.generators.sources.tables.describe_columns import ColumnFacts, describe_column, one_line
from taskmill.generators.sources.tables.downsample import Loaded, load_tables, whole_keys
from taskmill.generators.sources.tables.filter_rows import drop_orphans, out_of_reach, rows_meeting
from taskmill.generators.sources.tables.follow_keys import load_along_keys, orphan_warnings
from taskmill.generators.sources.tables.infer_keys import (
    Frames,
    KeyEvidence,
    foreign_keys,
    has_parent,
    primary_key,
)
from taskmill.generators.sources.tables.infer_types import TypedColumn, infer_types
from taskmill.generators.sources.tables.recipe_settings import RecipeSettings, TableNames
from taskmill.generators.sources.tables.total_rows import total_rows
from taskmill.schemas.database import ARROW_TYPES, ColumnPath, Database, ForeignKey, Table, column_paths
from taskmill.schemas.errors import InputError

IsChosen = Callable[[list[ColumnPath]], bool]  # given the paths to one column


@dataclass(frozen=True)
class BuiltDatabase:
    database: Database
    decisions: tuple[str, ...]  # a sentence for each change made on the way
    warnings: tuple[str, ...]  # those of them that a user should see without asking


@dataclass(frozen=True)
class _RenamedTable:
    """A raw table under its final names, without its excluded columns."""

    name: str
    raw: RawTable
    positions: dict[str, int]  # each kept column's position in the raw table

    @cached_property
    def names(self) -> TableNames:
        origins = {name: _origin(self.raw, name, place) for name, place in self.positions.items()}
        return TableNames(self.name, _table_origin(self.raw), origins, self.resolve(self.raw.primary_key))

    def scan(self) -> Iterator[pl.DataFrame]:
        for batch in self.raw.scan():
            yield pl.DataFrame({name: batch[place] for name, place in self.positions.items()})

    def resolve(self, written: Sequence[str]) -> tuple[str, ...]:
        """The final names of some columns; nothing if one of them is gone."""
        names = {self.raw.columns[place].casefold(): name for name, place in self.positions.items()}
        found = tuple(names.get(name.casefold(), "") for name in written)
        return found if all(found) else ()


def build_database(
    source: str, raws: Sequence[RawTable], is_excluded: IsChosen, settings: RecipeSettings
) -> BuiltDatabase:
    """The database that the raw tables of the source with this name make."""
    notes: list[str] = []
    names = _final_names([raw.name for raw in raws], "table")
    named = {name: _rename(name, raw, is_excluded, notes) for name, raw in zip(names, raws, strict=True)}
    stated = settings.keys(source, [table.names for table in named.values()])
    declared = stated.over(link for name in named for link in _declared_links(name, named))
    conditions = {
        name: text for name, table in named.items() if (text := settings.where(source, table.names))
    }
    loaded, by_value = _load(named, declared)
    sampled = _note_samples(named, loaded, notes)

    typed = {
        name: found
        for name in named
        if (found := _type_table(name, named[name].raw, loaded.frames[name], notes))
    }
    frames = {name: pl.DataFrame({c: found.values for c, found in typed[name].items()}) for name in typed}
    keys = {
        name: primary_key(name, frame, named[name].names.primary_key, notes) for name, frame in frames.items()
    }
    declared = _among(frames, declared)
    filtered = {name: loaded.share(name) for name in conditions if named[name].raw.source_rows is not None}
    stated = replace(stated, links=tuple(_among(frames, stated.links)))
    links = foreign_keys(
        frames, keys, KeyEvidence(declared, stated, _among(frames, by_value), filtered), notes
    )
    warnings = _apply_where(source, named, frames, links, conditions, notes) if conditions else []
    frames = {name: frame for name, frame in frames.items() if frame.height}
    if not frames:
        raise UnusableSource("it has no rows, or no column that can be used; give a source with data in it")
    links, keys = _among(frames, links), {name: keys[name] for name in frames}
    warnings += orphan_warnings(
        frames, keys, links, _among(frames, declared), [n for n in sampled if n in frames]
    )

    ids = {name: frames[name][key[0]] for name, key in keys.items() if len(key) == 1}
    tables = []
    for name, frame in frames.items():
        facts = _facts(source, name, named, typed[name], keys, links, settings)
        others = [values for other, values in ids.items() if other != name]
        columns = tuple(describe_column(name, values, facts[values.name], others) for values in frame)
        schema = pa.schema([(column.name, ARROW_TYPES[column.type]) for column in columns])
        data, raw = frame.to_arrow().cast(schema).combine_chunks(), named[name].raw
        tables.append(Table(name, columns, data, keys[name], one_line(raw.description), _table_origin(raw)))
    return BuiltDatabase(Database(tuple(tables), tuple(links)), (*notes, *warnings), tuple(warnings))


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
    return column_paths(table, _table_origin(raw), name, _origin(raw, name, place))


def _origin(raw: RawTable, name: str, place: int) -> tuple[str, ...]:
    return raw.column_origins[place] if raw.column_origins else (_one_line(raw.columns[place]) or name,)


def _table_origin(raw: RawTable) -> tuple[str, ...]:
    """An export named `crm.users` is the table `users` of the schema `crm`."""
    return raw.origin or (tuple(raw.name.split(".", 1)) if "." in raw.name.strip(".") else ())


def _load(
    named: Mapping[str, _RenamedTable], declared: Sequence[ForeignKey]
) -> tuple[Loaded, list[ForeignKey]]:
    def load(links: Sequence[ForeignKey]) -> Loaded:
        loaded = load_tables({name: table.scan for name, table in named.items()}, links)
        return Loaded(
            loaded.frames, {name: named[name].raw.source_rows or loaded.sizes[name] for name in named}
        )

    columns = {name: list(table.positions) for name, table in named.items()}
    return load_along_keys(load, columns, {name: named[name].names.primary_key for name in named}, declared)


def _note_samples(named: Mapping[str, _RenamedTable], loaded: Loaded, notes: list[str]) -> list[str]:
    """Notes the rows that a server's `where` or sampling left out, and gives the tables that were sampled."""
    sampled = []
    for name, table in named.items():
        rows = loaded.sizes[name]
        if table.raw.rows_meeting_where is not None:
            notes.append(_where_note(name, table.raw.rows_meeting_where, rows))
            rows = table.raw.rows_meeting_where
        if table.positions and loaded.frames[name].height < rows:
            notes.append(f"{name}: sampled {loaded.frames[name].height:,} of {rows:,} rows, along the keys.")
            sampled.append(name)
    return sampled


def _apply_where(
    source: str,
    named: Mapping[str, _RenamedTable],
    frames: Frames,
    links: Sequence[ForeignKey],
    conditions: Mapping[str, str],
    notes: list[str],
) -> list[str]:
    """Leaves in `frames` what meets the conditions and refers to nothing else. Gives the warnings."""
    before = dict(frames)
    for name, condition in conditions.items():
        if (left := named[name].raw.rows_meeting_where) is None and name in frames:
            frames[name] = rows_meeting(source, name, before, condition)
            notes.append(_where_note(name, left := frames[name].height, before[name].height))
        if left == 0 and named[name].raw.source_rows != 0:
            raise InputError(
                f"{source}: its `where` leaves no row of {name}. Correct the condition, or exclude the table."
            )

    def had_parent(link: ForeignKey, rows: pl.DataFrame) -> pl.Series:
        if (raw := named[link.parent].raw).rows_meeting_where is None:
            return has_parent(before | {link.table: rows}, link)
        return ~whole_keys(rows, link.columns).is_in(
            list(raw.absent_keys.get(link.parent_columns, ()))
        ).fill_null(False)

    drop_orphans(frames, links, conditions, had_parent, notes)
    final = {table.raw.name.casefold(): name for name, table in named.items()}

    def ties(parents_of: Callable[[RawTable], Iterable[str]]) -> list[ForeignKey]:
        parents = [(name, each.casefold()) for name in named for each in parents_of(named[name].raw)]
        return [ForeignKey(name, (), final[parent], ()) for name, parent in parents if parent in final]

    warnings = []
    for view, table in out_of_reach(conditions, links, ties(lambda raw: raw.reads)).items():
        if named[view].raw.reads and frames.pop(view, None) is not None:
            warnings.append(
                f"{view} was left out: it may count rows that the `where` of {table} leaves out, and no key "
                "says which. To keep it, give it a `where` of its own, such as `true`."
            )
    declared = ties(lambda raw: [link.parent for link in raw.foreign_keys])
    return warnings + [
        f"The `where` of {parent} does not reach {table}, since a key between them is excluded or does not "
        f"hold. Give {table} a `where` of its own."
        for table, parent in out_of_reach(conditions, links, declared).items()
        if table in frames
    ]


def _where_note(table: str, kept: int, rows: int) -> str:
    return f"{table}: {kept:,} of {counted(rows, 'row')} meet its `where`."


def _among(frames: Frames, links: Iterable[ForeignKey]) -> list[ForeignKey]:
    """The links whose columns are all still there."""

    def has(table: str, columns: Sequence[str]) -> bool:
        return table in frames and set(columns) <= set(frames[table].columns)

    return [link for link in links if has(link.table, link.columns) and has(link.parent, link.parent_columns)]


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
    return _RenamedTable(table, raw, positions)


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
    typed = (
        infer_types(frame, raw.decimal_mark, typed=raw.typed, day_zero=raw.day_zero) if frame.height else {}
    )
    for name in frame.columns if frame.height else ():
        if written[name] in raw.text_columns and frame[name].dtype == pl.String:
            typed[name] = TypedColumn(frame[name].replace("", None))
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


def _facts(
    source: str,
    table: str,
    named: Mapping[str, _RenamedTable],
    typed: Mapping[str, TypedColumn],
    keys: Mapping[str, tuple[str, ...]],
    links: Sequence[ForeignKey],
    settings: RecipeSettings,
) -> dict[str, ColumnFacts]:
    """By column. A view, which has a table's key row for row, takes what is said of that table's columns."""
    keyed = set(keys[table]).union(
        *(link.columns for link in links if link.table == table),
        *(link.parent_columns for link in links if link.parent == table),
    )
    same_rows = [
        link.parent
        for link in links
        if link.table == table and link.columns == keys[table] == link.parent_columns
    ]
    facts = {}
    for name, column in typed.items():
        own, *_ = owners = [named[each] for each in (table, *same_rows) if name in named[each].positions]
        comments = (each.raw.descriptions.get(each.raw.columns[each.positions[name]]) for each in owners)
        said = settings.column(source, [path for each in owners for path in each.names.paths(name)])
        comment = next(filter(None, comments), "")
        facts[name] = ColumnFacts(
            own.names.columns[name], name in keyed, column.unit, comment, own.raw.roles.get(name), said
        )
    return facts
