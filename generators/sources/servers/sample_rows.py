"""Has a server sample its huge tables along their keys, so that only the sample is sent.

A row is chosen by the hash of its key, so the same data gives the same sample, and new rows change it little.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import polars as pl
import sqlalchemy as sa

from taskmill.generators.sources.servers.catalogue import ServerTable
from taskmill.generators.sources.servers.fetch_rows import as_text, fetch, selected
from taskmill.generators.sources.servers.snapshot import Snapshot
from taskmill.generators.sources.tables import downsample
from taskmill.generators.sources.tables.downsample import (
    Loaded,
    joined,
    load_tables,
    parents_first,
    whole_keys,
)
from taskmill.generators.sources.tables.infer_keys import Frames
from taskmill.schemas.database import ForeignKey

AIM = 0.95  # of the most rows allowed, so that chance seldom takes a sample past them
MIN_FAMILIES = 0.02  # of the same: with fewer parents, a child is sampled by its own key
KEYS_A_QUERY = 10_000
_HASHING_DIALECTS = {"postgresql", "mysql", "mariadb"}

Conditions = list[sa.ColumnElement[bool]]


@dataclass(frozen=True)
class RowCount:
    total: int
    wanted: int  # those that meet `where`


class ServerSampler:
    """Loads tables along any set of keys. A server with no known hash sends every row, to be sampled here."""

    def __init__(self, snapshot: Snapshot, tables: Sequence[ServerTable]) -> None:
        self._snapshot, self._tables = snapshot, {table.name: table for table in tables}
        self.counts = {table.name: self._count(table) for table in tables}
        self.links: Sequence[ForeignKey] = ()  # those of the last load
        self._fetched: dict[str, pl.DataFrame] = {}

    def load(self, links: Sequence[ForeignKey]) -> Loaded:
        """Each table's rows: all of a small one, and of a huge one a sample and the rows that others need."""
        self.links = links
        sizes = {name: count.total for name, count in self.counts.items()}
        if self._snapshot.connection.dialect.name not in _HASHING_DIALECTS:
            scans = {
                name: partial(self._scan, name, table.conditions) for name, table in self._tables.items()
            }
            return Loaded(load_tables(scans, links).frames, sizes)
        order = parents_first(list(self._tables), [link for link in links if link.table != link.parent])
        upward = [link for link in links if order.index(link.parent) < order.index(link.table)]
        huge = {name: rows for name in order if (rows := self._rows_in_scope(name, upward))}
        family = _family_links(huge, upward)
        frames: Frames = {}
        for name in reversed(order):
            if name not in huge:
                frames[name] = self._rows(name, self._tables[name].conditions)
                continue
            frames[name] = self._sample(name, huge, family, upward)
            for link in (link for link in upward if link.parent == name):
                needed = self._missing_parents(link, frames, self._tables[name].conditions)
                frames[name] = joined([frames[name], *needed])
        return Loaded(frames, sizes)

    def _count(self, table: ServerTable) -> RowCount:
        def count(conditions: Conditions, fix: str) -> int:
            query = sa.select(sa.func.count()).select_from(table.clause).where(*conditions)
            with self._snapshot.reading(table.full_name, fix):
                return int(self._snapshot.connection.execute(query).scalar_one())

        total = count([], f'Mend it, or leave it out: exclude: {{columns: ["{table.full_name}.*"]}}')
        return RowCount(total, count(table.conditions, "Correct its `where`.") if table.where else total)

    def _rows_in_scope(self, name: str, links: Sequence[ForeignKey]) -> int:
        """How many rows a huge table is sampled from, or 0 for a table that is read whole."""
        table, wanted = self._tables[name], self.counts[name].wanted
        if wanted <= downsample.MAX_ROWS:
            return 0
        if len(scope := self._scope(name, links)) == len(table.conditions):
            return wanted
        query = sa.select(sa.func.count()).select_from(table.clause).where(*scope)
        with self._snapshot.reading(table.full_name):
            return max(1, self._snapshot.connection.execute(query).scalar_one())

    def _scope(self, name: str, links: Sequence[ForeignKey]) -> Conditions:
        """A table's `where`, and any of its parents' that leave so few rows that a sample would be wasted."""
        conditions = self._tables[name].conditions
        for link in (link for link in links if link in self._tables[name].foreign_keys):
            parent, scope = self.counts[link.parent], self._scope(link.parent, links)
            if 2 * parent.wanted < parent.total or len(scope) > len(self._tables[link.parent].conditions):
                conditions.append(self._refers_to(link, scope))
        return conditions

    def _sample(
        self,
        name: str,
        huge: Mapping[str, int],
        family: Mapping[str, ForeignKey],
        links: Sequence[ForeignKey],
    ) -> pl.DataFrame:
        """A huge table's share of its family's sample. If its link gives too few rows, one of its own."""

        def root(member: str) -> str:
            return root(family[member].parent) if member in family else member

        def in_sample(member: str) -> Conditions:
            link = family.get(member)
            own = self._refers_to(link, in_sample(link.parent)) if link else self._hashed_below(member, share)
            return [*self._scope(member, links), own]

        share = (
            AIM * downsample.MAX_ROWS / max(rows for each, rows in huge.items() if root(each) == root(name))
        )
        scope, link = self._scope(name, links), family.get(name)
        rows = self._rows(name, in_sample(name), cut_by=link.columns if link else ())
        if link:
            table = self._tables[name]
            if unset := [table.clause.c[c].is_(None) for c in link.columns if table.columns[c].nullable]:
                parentless = [*scope, sa.or_(*unset), self._hashed_below(name, share)]
                rows = joined([rows, self._rows(name, parentless, cut_by=())])
        for other in ([self._hashed_below(name, AIM * downsample.MAX_ROWS / huge[name])], []):
            if 4 * rows.height < min(share, 1) * huge[name]:
                rows = self._rows(name, [*scope, *other], cut_by=())
        return rows

    def absent_keys(self, link: ForeignKey, frames: Frames) -> set[str]:
        """The keys that the child's rows refer to, and that no row of the parent has, `where` or not."""

        def texts(rows: pl.DataFrame, columns: Sequence[str]) -> set[str]:
            return set(whole_keys(rows, columns).drop_nulls()) if rows.height else set()

        found = [frames[link.parent], *self._missing_parents(link, frames, [])]
        there = {key.lower() for rows in found for key in texts(rows, link.parent_columns)}
        return {key for key in texts(frames[link.table], link.columns) if key.lower() not in there}

    def _missing_parents(self, link: ForeignKey, frames: Frames, scope: Conditions) -> Iterator[pl.DataFrame]:
        """The parent's rows that the child's refer to, and that its own sample lacks."""
        wanted, present = (
            set(frames[name][list(columns)].cast(pl.String).drop_nulls().iter_rows())
            if frames[name].height
            else set()
            for name, columns in ((link.table, link.columns), (link.parent, link.parent_columns))
        )
        keys, sides = sorted(wanted - present), self._sides(link)[1]
        for start in range(0, len(keys), KEYS_A_QUERY):
            batch = keys[start : start + KEYS_A_QUERY]
            # With no type, each value takes its column's.
            untyped = [[sa.literal(value, sa.types.NullType()) for value in key] for key in batch]
            among = _row(sides).in_([_row(key) for key in untyped])
            for rows in self._scan(link.parent, [*scope, among]):
                # A server that ignores case also sends rows that are there under another spelling.
                own = rows[list(link.parent_columns)].cast(pl.String).iter_rows()
                yield rows.filter(pl.Series([key not in present for key in own]))
                present.update(rows[list(link.parent_columns)].cast(pl.String).iter_rows())

    def _sides(self, link: ForeignKey) -> tuple[list[sa.ColumnElement[Any]], list[sa.ColumnElement[Any]]]:
        """A link's columns: as they are, for their indexes' sake, if the server can surely compare them."""
        child, parent = self._tables[link.table], self._tables[link.parent]
        ours, theirs = [], []
        for column, target in zip(link.columns, link.parent_columns, strict=True):
            types = child.columns[column].type, parent.columns[target].type
            plain = any(
                all(isinstance(each, kind) for each in types) for kind in (sa.Integer, sa.String, sa.Uuid)
            )
            plain = plain and not any(isinstance(each, sa.Enum) for each in types)
            ours.append(child.clause.c[column] if plain else as_text(selected(self._snapshot, child, column)))
            theirs.append(
                parent.clause.c[target] if plain else as_text(selected(self._snapshot, parent, target))
            )
        return ours, theirs

    def _refers_to(self, link: ForeignKey, conditions: Conditions) -> sa.ColumnElement[bool]:
        ours, theirs = self._sides(link)
        return _row(ours).in_(sa.select(*theirs).where(*conditions).correlate(None))

    def _hash(self, name: str, columns: tuple[str, ...] = ()) -> sa.ColumnElement[str]:
        table = self._tables[name]
        key = columns or table.primary_key or tuple(table.columns)[:50]  # a function takes only so many
        parts = [as_text(selected(self._snapshot, table, column)) for column in key]
        return sa.func.md5(sa.func.concat_ws(sa.literal_column("'|'"), *parts) if parts[1:] else parts[0])

    def _hashed_below(self, name: str, share: float) -> sa.ColumnElement[bool]:
        return self._hash(name) < sa.literal_column(f"'{int(share * 16**8):08x}'") if share < 1 else sa.true()

    def _rows(self, name: str, conditions: Conditions, cut_by: tuple[str, ...] | None = None) -> pl.DataFrame:
        """With `cut_by`, at most `MAX_ROWS`: rows that agree in its columns stay or go together."""
        query = self._query(name, conditions)
        if cut_by is not None:  # one parent may have millions of children
            query = query.order_by(self._hash(name, cut_by), self._hash(name)).limit(downsample.MAX_ROWS)
        if (text := str(query.compile(self._snapshot.connection))) not in self._fetched:
            table = self._tables[name]
            self._fetched[text] = joined(list(fetch(self._snapshot, table, list(table.columns), query)))
        return self._fetched[text]

    def _scan(self, name: str, conditions: Conditions) -> Iterator[pl.DataFrame]:
        table = self._tables[name]
        return fetch(self._snapshot, table, list(table.columns), self._query(name, conditions))

    def _query(self, name: str, conditions: Conditions) -> sa.Select[Any]:
        table = self._tables[name]
        return sa.select(*(selected(self._snapshot, table, c).label(None) for c in table.columns)).where(
            *conditions
        )


def _family_links(huge: Mapping[str, int], links: Sequence[ForeignKey]) -> dict[str, ForeignKey]:
    """For each huge table, the link to the huge parent with whose rows its own are kept together."""
    family: dict[str, ForeignKey] = {}
    largest = dict(huge)  # of each table and the tables that follow it
    for name in reversed(list(huge)):
        own = [
            link
            for link in links
            if link.table == name and huge.get(link.parent, 0) >= MIN_FAMILIES * largest[name]
        ]
        if own:
            family[name] = link = max(own, key=lambda link: huge[link.parent])
            largest[link.parent] = max(largest[link.parent], largest[name])
    return family


def _row(parts: Sequence[sa.ColumnElement[Any]]) -> sa.ColumnElement[Any]:
    return sa.tuple_(*parts) if parts[1:] else parts[0]
