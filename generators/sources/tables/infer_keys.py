"""Checks declared keys against the rows, and infers those that nobody declared."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache

import polars as pl

from taskmill.generators.common.column_names import (
    CODES,
    IDENTIFIER_WORDS,
    IDS,
    NUMBERS,
    head_word,
    names_an_identifier,
    singular,
    words,
)
from taskmill.generators.sources.tables.recipe_settings import StatedKeys
from taskmill.schemas.database import ForeignKey
from taskmill.schemas.errors import InputError

DECLARED_MATCH = 0.5  # the share of rows that must find their parent
INFERRED_MATCH = 0.9

_GENERIC = IDS | CODES | NUMBERS | {"name", "index"}

Frames = dict[str, pl.DataFrame]


def is_unique(frame: pl.DataFrame) -> bool:
    return frame.n_unique() == frame.height


def primary_key(
    table: str, frame: pl.DataFrame, declared: tuple[str, ...], notes: list[str]
) -> tuple[str, ...]:
    """The declared key if it is unique and never NULL, else such a column named like an id, else ()."""

    def holds(columns: Sequence[str]) -> bool:
        return is_unique(frame[list(columns)]) and not any(frame[name].has_nulls() for name in columns)

    if declared and set(declared) <= set(frame.columns):
        if holds(declared):
            return declared
        notes.append(f"{table}: dropped the primary key ({', '.join(declared)}), which repeats or has NULLs.")
    for name in own_ids(table, frame.columns):
        if frame[name].dtype in (pl.Int64, pl.String) and holds([name]):
            notes.append(f"{table}: took {name} for the primary key.")
            return (name,)
    return ()


def own_ids(table: str, columns: Sequence[str]) -> list[str]:
    """The columns whose names suit the table's own id, the likeliest first."""
    named = [name for name in columns if names_an_identifier(name) and _stem(name) in ("", _entity(table))]
    own = [name for name in named if head_word(name) not in IDENTIFIER_WORDS]
    return own + [name for name in columns[:1] if names_an_identifier(name) or _stem(name) == _entity(table)]


@cache
def _entity(name: str) -> str:
    """What a table holds, in the singular: `orderitem` for sales.tbl_order_items."""
    return "".join(
        singular(word) for word in words(name.rpartition(".")[2] or name) if word not in ("tbl", "dim", "ref")
    )


@cache
def _stem(column: str) -> str:
    """What a column is the id of: `customer` for CustomerID, and nothing for a bare `id`."""
    stem = "".join(singular(word) for word in words(column) if word not in _GENERIC)
    return stem.removesuffix("id") if len(words(column)) == 1 and names_an_identifier(column) else stem


def suggested_links(
    columns: Mapping[str, Sequence[str]], keys: Mapping[str, tuple[str, ...]]
) -> Iterator[ForeignKey]:
    """Links that the names suggest, to each table's key or, with none yet, to what could be its key."""
    has_prefix = len(columns) > 2 and len({name.partition("_")[0] for name in columns}) == 1  # as in wp_posts
    for parent in columns:
        short = parent.partition("_")[2] if has_prefix else parent
        targets = keys[parent] or own_ids(parent, columns[parent])
        for target in targets if len(keys[parent]) < 2 else ():
            for table in columns:
                for name in columns[table]:
                    is_own_key = keys[table] == (name,)
                    fits = any(_refers(name, each, target, is_own_key) for each in {parent, short})
                    if fits and (table, name) != (parent, target):
                        yield ForeignKey(table, (name,), parent, (target,))


def _refers(name: str, parent: str, target: str, is_own_key: bool) -> bool:
    """Whether a column's name suggests that it refers to the column `target` of the table `parent`."""
    stem, entity = _stem(name), _entity(parent)
    if not stem:
        return False
    if "".join(words(name)) == "".join(words(target)):
        return stem == entity or not is_own_key
    if is_own_key:  # only a table that extends another, row for row, is keyed by the other's id
        return stem == entity and names_an_identifier(name)
    if names_an_identifier(name):  # customer_id, or billing_customer_id
        return any(_stem(" ".join(words(name)[start:])) == entity for start in range(len(words(name))))
    return stem == entity and "name" not in set(words(name)) - set(words(target))


@dataclass(frozen=True)
class KeyEvidence:
    """What speaks for foreign keys, besides their names."""

    declared: Sequence[ForeignKey]
    stated: StatedKeys
    by_value: Sequence[ForeignKey]
    filtered: Mapping[str, float]  # by table, the share of its rows that a `where` has already left

    def least_match(self, link: ForeignKey) -> float:
        """The share of its rows that must find a parent."""
        if link in self.stated.links or (link in self.declared and link.parent in self.filtered):
            return 0
        if link in self.declared:
            return DECLARED_MATCH
        return self.filtered[link.parent] / 2 if link.parent in self.filtered else INFERRED_MATCH


def foreign_keys(
    frames: Frames, keys: Mapping[str, tuple[str, ...]], evidence: KeyEvidence, notes: list[str]
) -> list[ForeignKey]:
    """The stated, declared and inferred foreign keys that hold. Gives both sides one type, in `frames`."""
    inferred = _inferred(frames, keys, evidence)
    links = []
    for link in evidence.stated.over(evidence.declared):
        fault = _why_broken(frames, link, evidence.least_match(link))
        if link in evidence.stated.links:
            if link.parent not in evidence.filtered and not fault:
                fault = _why_broken(frames, link, 1e-9)
            if fault:
                raise InputError(
                    f"`keys`: {describe(link)} is no foreign key, as {fault}. Correct or remove it."
                )
        elif link.table == link.parent and any(_same_side(link, o) and o.parent != o.table for o in inferred):
            fault = "its name and its values belong to another table"
        if fault:
            notes.append(f"Dropped the foreign key {describe(link)}: {fault}.")
        else:
            links.append(link)
    by_value = [
        link for link in evidence.by_value if not _why_broken(frames, link, evidence.least_match(link))
    ]
    for found, basis in ((inferred, "names and values"), (by_value, "values")):
        linked = {(link.table, name) for link in links for name in link.columns}
        for link in filter(evidence.stated.allows, found):
            is_new = (link.table, link.columns[0]) not in linked and _reversed(link) not in links
            if is_new and not _is_polymorphic(frames, link):
                notes.append(f"Inferred the foreign key {describe(link)} from {basis}.")
                links.append(link)
    _unify_types(frames, links, notes)
    return links


def has_parent(frames: Frames, link: ForeignKey) -> pl.Series:
    """For each child row, whether its parent is there. One whose key is NULL needs none."""
    child, parent = _comparable(frames, link)
    found = child.join(
        parent.unique().with_columns(found=True), on=child.columns, how="left", maintain_order="left"
    )
    return found.select(
        pl.col("found").is_not_null() | pl.any_horizontal(pl.col(child.columns).is_null())
    ).to_series()


def _inferred(frames: Frames, keys: Mapping[str, tuple[str, ...]], evidence: KeyEvidence) -> list[ForeignKey]:
    """The foreign keys that both names and values bear out."""
    columns = {name: frame.columns for name, frame in frames.items()}
    undeclared = replace(evidence, declared=(), stated=StatedKeys())
    held = [
        link
        for link in dict.fromkeys(suggested_links(columns, keys))
        if keys[link.parent] == link.parent_columns
        and not _why_broken(frames, link, undeclared.least_match(link))
    ]

    def is_named_after_parent(link: ForeignKey) -> bool:
        return _stem(link.columns[0]).endswith(_entity(link.parent))

    # Where a column fits two parents, the one it is named after wins; failing that, neither.
    return [
        link
        for link in held
        if all(
            is_named_after_parent(link) > is_named_after_parent(rival)
            for rival in held
            if rival != link and _same_side(link, rival)
        )
    ]


def _is_polymorphic(frames: Frames, link: ForeignKey) -> bool:
    """Whether a column such as `owner_type`, beside `owner_id`, names another table as some rows' parent."""
    others = {_entity(name) for name in frames} - {_entity(link.parent)}
    return any(
        _entity(re.split(r"[:\\]", value)[-1]) in others
        for column in frames[link.table]
        if column.dtype == pl.String and words(column.name) == (*words(link.columns[0])[:-1], "type")
        for value in column.drop_nulls().unique(maintain_order=True).head(100)
    )


def _why_broken(frames: Frames, link: ForeignKey, least: float) -> str | None:
    """Why a foreign key does not hold, or None if a share of `least` of its rows find a parent."""
    child, parent = (side.drop_nulls() for side in _comparable(frames, link))
    if child.is_empty():
        return "it is NULL in every row"
    if not is_unique(parent):
        return "the parent's side is not unique"
    matched = child.join(parent, on=child.columns, how="semi").height
    if matched < least * child.height:
        return f"{child.height - matched:,} of {child.height:,} rows have no parent"
    return None


def _comparable(frames: Frames, link: ForeignKey) -> tuple[pl.DataFrame, pl.DataFrame]:
    """A link's two sides, with the same names and types."""
    sides = frames[link.table][list(link.columns)], frames[link.parent][list(link.parent_columns)]
    types = [_common_type(a, b) for a, b in zip(sides[0].dtypes, sides[1].dtypes, strict=True)]
    child, parent = (
        pl.DataFrame({str(place): side[:, place].cast(dtype) for place, dtype in enumerate(types)})
        for side in sides
    )
    return child, parent


def _common_type(one: pl.DataType, other: pl.DataType) -> pl.DataType:
    if one == other:
        return one
    if one.is_temporal() and other.is_temporal():
        return pl.Datetime("us")
    return pl.Float64() if one.is_numeric() and other.is_numeric() else pl.String()


def _unify_types(frames: Frames, links: Sequence[ForeignKey], notes: list[str]) -> None:
    """Casts columns in `frames` until both sides of each foreign key have one type."""
    pairs = [
        ((link.table, column), (link.parent, target))
        for link in links
        for column, target in zip(link.columns, link.parent_columns, strict=True)
    ]

    def dtype(side: tuple[str, str]) -> pl.DataType:
        return frames[side[0]][side[1]].dtype

    while pair := next((pair for pair in pairs if dtype(pair[0]) != dtype(pair[1])), None):
        common = _common_type(*map(dtype, pair))
        for table, column in pair:
            if dtype((table, column)) != common:
                frames[table] = frames[table].with_columns(frames[table][column].cast(common))
                notes.append(f"{table}.{column}: took the type of the key on the other side of its link.")


def _same_side(one: ForeignKey, other: ForeignKey) -> bool:
    return (one.table, one.columns) == (other.table, other.columns)


def _reversed(link: ForeignKey) -> ForeignKey:
    return ForeignKey(link.parent, link.parent_columns, link.table, link.columns)


def describe(link: ForeignKey) -> str:
    return f"{link.table}({', '.join(link.columns)}) -> {link.parent}({', '.join(link.parent_columns)})"
