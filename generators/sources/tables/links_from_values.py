"""Finds foreign keys whose names give no hint, from values that could hardly match by chance."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import polars as pl

from taskmill.generators.common.column_names import head_word, names_an_identifier
from taskmill.generators.sources.tables.downsample import Loaded, key_texts
from taskmill.generators.sources.tables.infer_keys import INFERRED_MATCH, is_unique, own_ids
from taskmill.schemas.database import ForeignKey

MIN_MATCHES = 10  # distinct values
MIN_NUMBER_MATCHES = 20
PROBES = 2_000  # of a column's distinct values
SPARSE = 0.1  # the share of its range that a key of numbers fills, below which a match says enough

_CODE = r"^(\S*\d\S*|\S+@\S+)$"
_DIGEST = r"^([\da-f]{32}|[\da-f]{40}|[\da-f]{64})$"
_DATE_OR_NUMBER = r"^[-+$]?[\d.,:/]*%?$|^\d{4}-\d\d(-\d\d.*)?$"


@dataclass(frozen=True)
class _Values:
    """A column that could be one side of a key."""

    table: str
    column: str
    distinct: pl.Series  # as text
    unique: bool
    numbers: pl.Series | None  # sorted, if all are whole numbers


def links_from_values(loaded: Loaded, keys: Mapping[str, tuple[str, ...]]) -> list[ForeignKey]:
    """For each column, the one key of another table that its values come from, if there is one."""
    if len(loaded.frames) < 2:
        return []
    own = {
        name: keys[name] or tuple(c for c in own_ids(name, frame.columns) if is_unique(frame[[c]]))[:1]
        for name, frame in loaded.frames.items()
    }
    columns = [each for name, frame in loaded.frames.items() for each in _candidates(name, frame, own[name])]
    parents = [
        each
        for each in columns
        if each.unique and (own[each.table] == (each.column,) or each.numbers is None)
    ]
    if not parents:
        return []
    index = pl.concat(pl.DataFrame({"value": p.distinct, "parent": place}) for place, p in enumerate(parents))
    probes = pl.concat(pl.DataFrame({"value": _probes(c), "child": place}) for place, c in enumerate(columns))
    fits: defaultdict[int, list[tuple[float, _Values]]] = defaultdict(list)
    for place, other, matches in probes.join(index, on="value").group_by("child", "parent").len().iter_rows():
        child, parent = columns[place], parents[other]
        is_own_key = own[child.table] == (child.column,)
        share = matches / len(_probes(child))
        # Of a parent that was sampled or filtered, only so many values can be there.
        kept = loaded.share(parent.table)
        enough = matches >= MIN_MATCHES and share >= (INFERRED_MATCH if kept == 1 else kept / 2)
        if enough and _could_refer(child, parent, is_own_key, matches, loaded, own):
            fits[place].append((share / kept if kept == 1 else min(1, 2 * share / kept), parent))

    def preference(fit: tuple[float, _Values]) -> tuple[object, ...]:
        score, parent = fit
        return (
            -score,
            len(parent.distinct) if parent.distinct.head(200).str.contains(_DIGEST).all() else 0,
            own[parent.table] != (parent.column,),
            -loaded.sizes[parent.table],
            parent.table,
            parent.column,
        )

    links = []
    for place in sorted(fits):
        child = columns[place]
        ranked = sorted(fits[place], key=preference)
        # Numbers that fit two keys say nothing. Codes that do are in a table and in a view or a copy of it.
        if child.numbers is None or len(ranked) == 1:
            links.append(ForeignKey(child.table, (child.column,), ranked[0][1].table, (ranked[0][1].column,)))
    return links


def _candidates(table: str, frame: pl.DataFrame, key: tuple[str, ...]) -> Iterator[_Values]:
    """The columns of codes, such as UUIDs and emails, and of whole numbers under a name that suits a key."""
    for column in frame:
        if not (column.dtype == pl.String or column.dtype.is_numeric()):
            continue
        is_keyed = key == (column.name,) or names_an_identifier(column.name) or head_word(column.name) == "by"
        first = key_texts(column.drop_nulls().head(200)).drop_nulls()
        are_codes = (first.str.contains(_CODE) & ~first.str.contains(_DATE_OR_NUMBER)).sum() > 0.9 * len(
            first
        )
        if not (is_keyed or (are_codes and first.str.len_chars().sum() >= 5 * len(first))):
            continue
        texts = key_texts(column).drop_nulls()
        distinct = texts.unique().sort()
        numbers = distinct.cast(pl.Int64, strict=False).sort()
        if len(distinct) >= MIN_MATCHES:
            unique = len(distinct) == len(texts)
            yield _Values(table, column.name, distinct, unique, None if numbers.has_nulls() else numbers)


def _probes(column: _Values) -> pl.Series:
    return column.distinct.gather_every(len(column.distinct) // PROBES + 1)


def _could_refer(
    child: _Values,
    parent: _Values,
    is_own_key: bool,
    matches: int,
    loaded: Loaded,
    own: Mapping[str, tuple[str, ...]],
) -> bool:
    if child.table == parent.table or (child.numbers is None) != (parent.numbers is None):
        return False
    # A warehouse hashes each table's numbers 1, 2, 3 into its key, so all tables share the first digests.
    if child.distinct.head(200).str.contains(_DIGEST).all():
        return not child.unique and 2 * len(child.distinct) > len(parent.distinct)
    if child.unique:  # the smaller table extends the larger, or a column points at a table's own key
        points_at_key = not is_own_key and own[parent.table] == (parent.column,)
        if not points_at_key and loaded.sizes[child.table] >= loaded.sizes[parent.table]:
            return False
    if child.numbers is None or parent.numbers is None:
        return True
    low, high = parent.numbers[0], parent.numbers[-1]
    if loaded.sizes[parent.table] < SPARSE * (high - low):
        return True
    # Any small numbers are among a run of ids, so these must also stretch from its start to its end.
    margin = (high - low) / 10
    spans = abs(child.numbers[0] - low) <= margin and abs(child.numbers[-1] - high) <= margin
    return spans and matches >= MIN_NUMBER_MATCHES and not is_own_key and not child.unique
