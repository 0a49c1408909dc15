"""Hidden copies of a database, on which a right program stays right and a memorised result goes wrong.

A copy keeps what an agent may fairly rely on: types, unique keys, foreign keys, and that every parent has a
child where the visible data says so. It changes which rows there are, their order, and every measure.
"""

import math
import operator
from dataclasses import dataclass, replace
from functools import reduce
from graphlib import CycleError, TopologicalSorter

import numpy as np
import polars as pl
import pyarrow as pa
from numpy.typing import NDArray

from taskmill.generators.common.repeated_tables import repeating_keys
from taskmill.schemas.database import Column, Database, ForeignKey, Role, Table
from taskmill.schemas.hashing import digest

DROPPED_SHARE = 0.3
SMALL_TABLE = 20  # rows; a smaller table loses rows only through its keys
LEAST_KEPT_SHARE = 0.35
SCALE_DISTANCE = (0.1, 0.3)  # from 1, either way
JITTER = 0.15

Mask = NDArray[np.bool_]
Frames = dict[str, pl.DataFrame]
Kept = dict[str, Mask]


def make_copies(database: Database, thinned: int, *seed: object) -> dict[str, dict[str, pa.Table]]:
    """The tables of each copy by its name: "grown", then "thinned-1" up to the count `thinned`.

    The grown copy has added rows, and comes first since it stops most cheats. A thinned one has fewer rows
    and rescaled measures. The same database and seed give the same copies.
    """
    if views := repeating_keys(database):
        return _with_view(database, views[0], thinned, seed)
    rng = np.random.default_rng(int(digest("copies", *seed), 16))
    frames = {table.name: pl.DataFrame(table.data) for table in database.tables}
    refs = [_resolve(frames, key) for key in database.foreign_keys]
    order = _parents_first(database)
    copies = {f"thinned-{number + 1}": _thin(order, frames, refs, rng) for number in range(thinned)}
    copies = {"grown": _grow(order, frames, refs, rng)} | copies
    return {
        name: {table.name: _shuffled(copy[table.name], table, rng) for table in database.tables}
        for name, copy in copies.items()
    }


def _with_view(
    database: Database, key: ForeignKey, thinned: int, seed: tuple[object, ...]
) -> dict[str, dict[str, pa.Table]]:
    """Copies in which a view still repeats its table, so that an answer may read either of them."""
    tables = {table.name: table for table in database.tables}
    view, base, mark = tables.pop(key.table), tables[key.parent], f"in {key.table}"
    reverse = ForeignKey(key.parent, key.parent_columns, key.table, key.columns)
    shown = _resolve({each.name: pl.DataFrame(each.data) for each in (view, base)}, reverse).parents >= 0
    tables[base.name] = replace(
        base,
        columns=(*base.columns, Column(mark, "boolean", Role.CATEGORY)),
        data=base.data.append_column(mark, pa.array(shown)),
    )
    keys = tuple(each for each in database.foreign_keys if each.table != view.name)
    copies = make_copies(Database(tuple(tables.values()), keys), thinned, *seed)
    for name, copy in copies.items():
        copy[view.name] = copy[base.name].filter(copy[base.name][mark]).select(view.data.column_names)
        copy[base.name] = copy[base.name].drop_columns(mark)
        copies[name] = {table.name: copy[table.name] for table in database.tables}
    return copies


@dataclass(frozen=True)
class _RowReferences:
    """A foreign key, resolved to rows."""

    key: ForeignKey
    parents: NDArray[np.intp]  # each child row's parent, or -1
    covers_parents: bool  # every parent row has a child


def _resolve(frames: Frames, key: ForeignKey) -> _RowReferences:
    child = _key_columns(frames[key.table], key.columns)
    parent, names = _key_columns(frames[key.parent], key.parent_columns), child.columns
    first_rows = parent.with_row_index("row").unique(names, keep="first")
    rows = child.join(first_rows, on=names, how="left", maintain_order="left")["row"]
    parents = rows.cast(pl.Int64).fill_null(-1).to_numpy()
    return _RowReferences(key, parents, rows.drop_nulls().n_unique() == parent.height)


def _key_columns(frame: pl.DataFrame, names: tuple[str, ...]) -> pl.DataFrame:
    """Those columns, renamed "0", "1" and so on, so that the two sides of a key have the same names."""
    return pl.DataFrame({str(index): frame[name] for index, name in enumerate(names)})


def _parents_first(database: Database) -> list[Table]:
    """The tables in topological order. A cycle of foreign keys is broken at one of its keys."""
    parents: dict[str, list[str]] = {table.name: [] for table in database.tables}
    for key in database.foreign_keys:
        parents[key.table].append(key.parent)
    tables = {table.name: table for table in database.tables}
    while True:
        try:
            return [tables[name] for name in TopologicalSorter(parents).static_order()]
        except CycleError as cycle:
            parent, child = cycle.args[1][:2]
            parents[child].remove(parent)


def _cascade(kept: Kept, refs: list[_RowReferences]) -> Kept:
    """Cascades deletions until none is left: drops orphans, and parents that need a child and have none."""
    kept = dict(kept)
    while True:
        before = sum(int(rows.sum()) for rows in kept.values())
        for ref in refs:
            child, parent = ref.key.table, ref.key.parent
            kept[child] = kept[child] & np.append(kept[parent], True)[ref.parents]
            if ref.covers_parents:
                has_child = np.zeros(len(kept[parent]) + 1, bool)
                has_child[ref.parents[kept[child]]] = True
                kept[parent] = kept[parent] & has_child[:-1]
        if before == sum(int(rows.sum()) for rows in kept.values()):
            return kept


def _thin(order: list[Table], frames: Frames, refs: list[_RowReferences], rng: np.random.Generator) -> Frames:
    """Drops about DROPPED_SHARE of each table's rows, or fewer if cascades would take too many."""
    kept = {name: np.ones(frame.height, bool) for name, frame in frames.items()}
    for table in order:
        size, alive = frames[table.name].height, np.flatnonzero(kept[table.name])
        # Rows already lost to a cascade count towards the share.
        quota = len(alive) - math.ceil(size * (1 - DROPPED_SHARE)) if size >= SMALL_TABLE else 0
        for ref in (ref for ref in refs if ref.key.table == ref.key.parent == table.name):
            alive = np.setdiff1d(alive, ref.parents)  # one manager would take a whole branch along
        while (quota := min(quota, len(alive))) > 0:
            rows = kept[table.name].copy()
            rows[rng.choice(alive, quota, replace=False)] = False
            trial = _cascade(kept | {table.name: rows}, refs)
            if all(rows.mean() >= LEAST_KEPT_SHARE for rows in trial.values()):
                kept = trial
                break
            quota //= 2
    return {table.name: _rescaled(frames[table.name], table, rng).filter(kept[table.name]) for table in order}


def _rescaled(frame: pl.DataFrame, table: Table, rng: np.random.Generator) -> pl.DataFrame:
    for name in (column.name for column in table.columns if column.role is Role.MEASURE):
        factor = 1 + rng.choice([-1, 1]) * rng.uniform(*SCALE_DISTANCE)
        frame = frame.with_columns(_multiplied(frame[name], factor))
    return frame


def _multiplied(measure: pl.Series, factors: float | np.ndarray) -> pl.Series:
    """Multiplies a column, keeping its type and its number of decimals."""
    values = measure.cast(pl.Float64).to_numpy()
    decimals = next((d for d in range(9) if np.array_equal(values.round(d), values, equal_nan=True)), 12)
    scaled = pl.Series(measure.name, (values * factors).round(decimals), nan_to_null=True)
    return scaled.cast(measure.dtype, strict=False)


def _grow(order: list[Table], frames: Frames, refs: list[_RowReferences], rng: np.random.Generator) -> Frames:
    """Adds a clone of most rows, under new keys and names, so that a list of the shown keys misses some."""
    clones: Frames = {}  # a new row for every old one, in the same order
    kept: Kept = {}
    for table in order:
        frame = frames[table.name]
        outgoing = [ref for ref in refs if ref.key.table == table.name]
        clone = _cloned(frame, table, [ref.key for ref in refs], rng)
        for ref in outgoing:
            if ref.key.parent in clones:
                clone = _repointed(clone, frame, ref, clones[ref.key.parent], kept[ref.key.parent], rng)
        clones[table.name] = clone
        share = 0.9 if frame.height < SMALL_TABLE else 0.7 if frame.height < 500 else 0.5
        kept[table.name] = (rng.random(frame.height) < share) & _keeps_keys_unique(frame, clone, table)

    grown = {name: pl.concat([frame, clones[name]]) for name, frame in frames.items()}
    kept = {name: np.concatenate([np.ones(len(rows), bool), rows]) for name, rows in kept.items()}
    grown_refs = [
        _RowReferences(ref.key, _resolve(grown, ref.key).parents, ref.covers_parents) for ref in refs
    ]
    for ref, grown_ref in zip(refs, grown_refs, strict=True):
        # Keys that share a column can pull a new row two ways, and leave it an orphan.
        kept[ref.key.table] &= (grown_ref.parents >= 0) | np.tile(ref.parents < 0, 2)
    return {name: grown[name].filter(rows) for name, rows in _cascade(kept, grown_refs).items()}


def _cloned(
    frame: pl.DataFrame, table: Table, keys: list[ForeignKey], rng: np.random.Generator
) -> pl.DataFrame:
    """A clone of each row, with new identifiers, jittered measures and shifted dates. Foreign keys stay."""
    pointing = {name for key in keys if key.table == table.name for name in key.columns}
    own = [column for column in table.columns if column.name not in pointing and column.type != "boolean"]
    identifying = _identifying(frame, table, [c for c in own if c.role is not Role.MEASURE], pointing)
    measures = [frame[column.name] for column in own if column.role is Role.MEASURE]
    jittered = [
        _multiplied(measure, rng.uniform(1 - JITTER, 1 + JITTER, frame.height)) for measure in measures
    ]
    movable = [column for column in own if column not in identifying and column.name not in table.primary_key]
    dates = [frame[column.name] for column in movable if column.role is Role.DATE and column.type != "text"]
    moved = _shifted(dates, rng) if dates else []
    return frame.with_columns(
        *jittered, *moved, *(_unused_values(frame[column.name]) for column in identifying)
    )


def _shifted(dates: list[pl.Series], rng: np.random.Generator) -> list[pl.Series]:
    """Shifts each row's dates together by a few days, unless that would take one out of its month."""
    days = pl.Series(rng.choice([-3, -2, -1, 1, 2, 3], len(dates[0]))).cast(pl.String) + "d"
    pairs = [(date.dt.offset_by(days), date) for date in dates]
    same_month = [(new.dt.month() == old.dt.month()).fill_null(True) for new, old in pairs]
    return [new.zip_with(reduce(operator.and_, same_month), old) for new, old in pairs]


def _identifying(
    frame: pl.DataFrame, table: Table, columns: list[Column], pointing: set[str]
) -> list[Column]:
    """The columns that tell a row from the others. Dates and years do so only where nothing else does."""
    unique = [column for column in columns if _is_unique(frame[column.name])]
    names = [c for c in columns if c.role is Role.LABEL or (c in unique and c.role in (Role.KEY, Role.OTHER))]
    key_parts = [column for column in columns if column.name in table.primary_key]
    if key_parts and not pointing.intersection(table.primary_key) and not set(key_parts).intersection(names):
        names.append(max(key_parts, key=lambda column: frame[column.name].n_unique()))
    return names or [column for column in unique if column.role in (Role.DATE, Role.YEAR)]


def _is_unique(values: pl.Series) -> bool:
    present = values.drop_nulls()
    return len(present) > 1 and present.n_unique() == len(present)


def _unused_values(values: pl.Series) -> pl.Series:
    """Maps each value to one that the column does not hold. Equal values stay equal."""
    if values.null_count() == len(values):
        return values
    if values.dtype == pl.String:
        marker = 2
        # The marker goes before an address's domain, so that patterns on the domain still match.
        while (renamed := values.str.replace(r"(@.*)?$", f"-{marker}${{1}}")).is_in(values.implode()).any():
            marker += 1
        return renamed
    ordered = values.drop_nulls().sort()
    if values.dtype.is_temporal():
        return values.dt.offset_by(f"{ordered[-1].year - ordered[0].year + 1}y")
    return values + (ordered[-1] - ordered[0] + 1)


def _repointed(
    clone: pl.DataFrame,
    frame: pl.DataFrame,
    ref: _RowReferences,
    parent_clone: pl.DataFrame,
    parent_kept: Mask,
    rng: np.random.Generator,
) -> pl.DataFrame:
    """Points half of the clones at their parent's clone; all of them, if the key is one to one."""
    one_to_one = not _key_columns(frame, ref.key.columns).drop_nulls().is_duplicated().any()
    chosen = rng.random(clone.height) < (1 if one_to_one else 0.5)
    moves = np.append(parent_kept, False)[ref.parents] & chosen
    return clone.with_columns(
        parent_clone[theirs].gather(ref.parents.clip(0)).zip_with(pl.Series(moves), clone[ours]).alias(ours)
        for ours, theirs in zip(ref.key.columns, ref.key.parent_columns, strict=True)
    )


def _keeps_keys_unique(frame: pl.DataFrame, clone: pl.DataFrame, table: Table) -> Mask:
    """Which clones can be added without repeating a unique key."""
    keys = [(c.name,) for c in table.columns if c.role is Role.KEY]
    allowed = np.ones(clone.height, bool)
    for key in filter(None, [table.primary_key, *(key for key in keys if _is_unique(frame[key[0]]))]):
        both = pl.concat([_key_columns(frame, key), _key_columns(clone, key)])
        first = both.select(pl.struct(pl.all()).is_first_distinct() | pl.any_horizontal(pl.all().is_null()))
        allowed &= first.to_series().to_numpy()[frame.height :]
    return allowed


def _shuffled(frame: pl.DataFrame, table: Table, rng: np.random.Generator) -> pa.Table:
    return frame[rng.permutation(frame.height)].to_arrow().cast(table.data.schema)
