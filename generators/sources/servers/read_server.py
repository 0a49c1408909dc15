"""Reads a recipe's server into a source."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import polars as pl
import sqlalchemy as sa
from sqlalchemy.dialects import mysql

from taskmill.generators.sources.raw_table import RawTable, UnusableSource, require_width
from taskmill.generators.sources.servers.address import server_url
from taskmill.generators.sources.servers.catalogue import ServerTable, list_tables
from taskmill.generators.sources.servers.fetch_rows import fetch, is_binary, selected, stays_text
from taskmill.generators.sources.servers.json_fields import FieldPath, common_fields, field_values
from taskmill.generators.sources.servers.sample_rows import RowCount, ServerSampler
from taskmill.generators.sources.servers.snapshot import ServerError, open_snapshot
from taskmill.generators.sources.tables.build_database import IsChosen, build_database
from taskmill.generators.sources.tables.filter_rows import referring
from taskmill.generators.sources.tables.follow_keys import load_along_keys
from taskmill.generators.sources.tables.infer_keys import Frames
from taskmill.generators.sources.tables.recipe_settings import RecipeSettings, TableNames
from taskmill.generators.sources.unread_source import PendingSource
from taskmill.schemas.database import ColumnPath, ForeignKey, Role, column_paths, pack_tables
from taskmill.schemas.hashing import digest
from taskmill.schemas.name_patterns import NamePatterns
from taskmill.schemas.recipe import Server
from taskmill.schemas.source import Source

VALUE_BYTES = 2 << 20

_ROLES: dict[type, tuple[Role, str]] = {
    sa.Enum: (Role.CATEGORY, "the server declares it an enum"),
    mysql.YEAR: (Role.YEAR, "the server declares it a year"),
}


def find_server(entry: Server, base: Path) -> PendingSource:
    """The source that an entry stands for. It does not connect, but raises for an unusable URL."""
    reader = _ServerReader(entry, server_url(entry, base))
    return PendingSource(
        entry.name,
        Path(f"{entry.name} (a server)"),
        reader.read,
        part=str(id(entry)),  # two entries are never one source
        column_values=reader.column_values,
        check=reader.settings.require_all_matched,
    )


class _ServerReader:
    def __init__(self, entry: Server, url: sa.URL) -> None:
        self._entry, self._url = entry, url
        self.settings = RecipeSettings(entry.name, entry)
        # By table and column, once it is read: the fields of JSON, and each one's name as a column.
        self._fields: dict[tuple[str, str], dict[FieldPath, str]] = {}
        self._seldom_repeat: set[tuple[str, str]] = set()  # columns, judged by the rows that were read

    def read(self, excluded: NamePatterns) -> Source:
        name, notes = self._entry.name, list[str]()
        is_excluded = partial(excluded.match_column, name)
        with open_snapshot(name, self._url) as snapshot:
            listed = [
                self._narrowed(t, is_excluded, notes) for t in list_tables(snapshot, self._entry.schemas)
            ]
            tables = [table for table in listed if table.columns]
            names = [_names(table) for table in tables]
            declared = [
                link
                for table in tables
                for link in table.foreign_keys
                if all(
                    any(each.name == side and set(columns) <= set(each.columns) for each in tables)
                    for side, columns in ((link.table, link.columns), (link.parent, link.parent_columns))
                )
            ]
            sampler = ServerSampler(snapshot, tables)
            keys = {table.name: table.primary_key for table in tables}
            links = self.settings.keys(name, names).over(declared)
            loaded, by_value = load_along_keys(
                sampler.load, {t.name: list(t.columns) for t in tables}, keys, links
            )
            frames = _in_parents_case(loaded.frames, links)
            absent: defaultdict[str, dict[tuple[str, ...], frozenset[str]]] = defaultdict(dict)
            for link in dict.fromkeys([*sampler.links, *by_value]):
                if any(table.where for table in tables if table.name == link.parent):
                    known = absent[link.parent].get(link.parent_columns, frozenset())
                    absent[link.parent][link.parent_columns] = known | sampler.absent_keys(link, frames)
        raws = [
            replace(self._raw_table(t, frames[t.name], sampler.counts[t.name]), absent_keys=absent[t.name])
            for t in tables
        ]
        # An excluded table is still on the way from a `where` to the rows that refer to it.
        narrowed = referring([t.name for t in listed if t.where], [k for t in listed for k in t.foreign_keys])
        raws += [
            RawTable(t.name, [], list, foreign_keys=t.foreign_keys, origin=t.origin)
            for t in listed
            if not t.columns and t.name in narrowed
        ]
        hidden = [
            f"{table.name}: row-level security may hide rows from this login, and tasks have only the others."
            for table in tables
            if table.hides_rows
        ]
        try:
            read = build_database(name, raws, is_excluded, self.settings)
        except UnusableSource:
            raise ServerError(
                f"{name}: the login sees no table with rows in it. Check the database in its `url`, "
                "its `schemas` and `where`, and the login's rights and row-level security."
            ) from None
        rows = pack_tables({table.name: table.data for table in read.database.tables})
        return Source(
            name,
            "database",
            f"{self._url.get_backend_name()} server",
            digest(rows.sha256, repr(read.database)),
            read.database,
            self._entry.licence,
            (*notes, *read.decisions, *hidden),
            warnings=(*read.warnings, *hidden),
        )

    def column_values(self, is_chosen: IsChosen) -> Iterator[tuple[list[ColumnPath], pl.Series]]:
        with open_snapshot(self._entry.name, self._url) as snapshot:
            for table in list_tables(snapshot, self._entry.schemas):
                for name in (name for name, column in table.columns.items() if not is_binary(column)):
                    fields = self._fields.get((table.name, name), {(): name})
                    paths = {field: _paths(table, own, (name, *field)) for field, own in fields.items()}
                    if not (chosen := [field for field in fields if is_chosen(paths[field])]):
                        continue
                    query = sa.select(selected(snapshot, table, name)).where(
                        table.clause.c[name].is_not(None)
                    )
                    if (table.name, name) not in self._seldom_repeat:  # else sorting costs more than it saves
                        query = query.distinct()
                    for batch in _in_large_batches(fetch(snapshot, table, [name], query)):
                        columns = field_values(batch[name], chosen) if chosen[0] else [batch[name]]
                        yield from zip(map(paths.__getitem__, chosen), columns, strict=True)

    def _narrowed(self, table: ServerTable, is_excluded: IsChosen, notes: list[str]) -> ServerTable:
        """The table with its `where`, and only the columns to ask for: others may need more rights."""
        if not table.columns:
            notes.append(f"{table.name}: left out, since the server cannot list its columns.")
        keyed = {*table.primary_key, *(name for link in table.foreign_keys for name in link.columns)}
        columns = {name: each for name, each in table.columns.items() if not is_excluded(_paths(table, name))}
        for name in [name for name, each in columns.items() if is_binary(each) and name not in keyed]:
            notes.append(f"{table.name}.{name}: dropped, since it holds binary values.")
            del columns[name]
        require_width(table.name, len(columns))
        key = table.primary_key if set(table.primary_key) <= set(columns) else ()
        where = self.settings.where(self._entry.name, _names(table))
        return replace(table, columns=columns, primary_key=key, where=where)

    def _raw_table(self, table: ServerTable, rows: pl.DataFrame, count: RowCount) -> RawTable:
        """The loaded rows in a fixed order, with the fields of JSON columns in those columns' place."""
        rows = (
            rows.sort([pl.nth(rows.columns.index(c)) for c in table.primary_key or rows.columns])
            if rows.height
            else rows
        )
        origins: dict[str, tuple[str, ...]] = {}
        values: list[pl.Series] = []
        for name in table.columns:
            column = rows[name] if rows.height else pl.Series()
            if column.n_unique() >= 0.99 * column.count():
                self._seldom_repeat.add((table.name, name))
            fields, named = common_fields(column), dict[FieldPath, str]()
            for field in fields:
                own = "_".join((name, *field)).replace(".", "_")
                while own.casefold() in map(str.casefold, (*table.columns, *origins)):
                    own += "_2"
                named[field], origins[own] = own, (name, *field)
            self._fields[table.name, name] = named or {(): name}
            origins |= {} if fields else {name: (name,)}
            values += field_values(column, fields) if fields else [column]
        typed = self._url.get_backend_name() != "sqlite"  # whose columns hold anything
        roles = {
            name: role
            for name, column in table.columns.items()
            for type, role in _ROLES.items()
            if isinstance(column.type, type) and name not in table.primary_key
        }
        return RawTable(
            table.name,
            list(origins),
            lambda: [values] if rows.height else [],
            table.primary_key,
            table.foreign_keys,
            typed=True,
            roles=roles,
            description=table.comment,
            descriptions={name: column.comment for name, column in table.columns.items()},
            origin=table.origin,
            column_origins=list(origins.values()),
            source_rows=count.total,
            rows_meeting_where=count.wanted if table.where else None,
            reads=table.reads,
            text_columns=frozenset(
                name for name, each in table.columns.items() if typed and stays_text(each)
            ),
        )


def _in_large_batches(batches: Iterator[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """The batches' rows, about `VALUE_BYTES` at a time, as each batch has a fixed cost for its reader."""
    held, size = list[pl.DataFrame](), 0.0
    for batch in batches:
        if held and (size >= VALUE_BYTES or batch.schema != held[0].schema):
            yield pl.concat(held, rechunk=True)
            held, size = [], 0.0
        held.append(batch)
        size += batch.estimated_size()
    if held:
        yield pl.concat(held, rechunk=True)


def _in_parents_case(frames: Frames, links: Sequence[ForeignKey]) -> Frames:
    """Spells each key as its parent does. A server's join may ignore case, and a task's does not."""
    frames = dict(frames)
    for link in (link for link in links if frames[link.table].height and frames[link.parent].height):
        for column, target in zip(link.columns, link.parent_columns, strict=True):
            ours, theirs = frames[link.table][column], frames[link.parent][target].drop_nulls().unique()
            if ours.dtype == theirs.dtype == pl.String and theirs.str.to_lowercase().is_unique().all():
                spelt = ours.str.to_lowercase().replace_strict(
                    theirs.str.to_lowercase(), theirs, default=ours
                )
                frames[link.table] = frames[link.table].with_columns(spelt)
    return frames


def _names(table: ServerTable) -> TableNames:
    return TableNames(table.name, table.origin, {name: (name,) for name in table.columns}, table.primary_key)


def _paths(table: ServerTable, name: str, origin: tuple[str, ...] = ()) -> list[ColumnPath]:
    return column_paths(table.name, table.origin, name, origin or (name,))
