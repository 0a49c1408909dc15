"""Reads a recipe's server into a source."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import polars as pl
import sqlalchemy as sa

from taskmill.generators.sources.raw_table import RawTable, UnusableSource, require_width
from taskmill.generators.sources.servers.address import server_url
from taskmill.generators.sources.servers.catalogue import ServerTable, list_tables
from taskmill.generators.sources.servers.fetch_rows import fetch, is_binary, selected
from taskmill.generators.sources.servers.json_fields import FieldPath, common_fields, field_values
from taskmill.generators.sources.servers.sample_rows import RowCount, ServerSampler
from taskmill.generators.sources.servers.snapshot import ServerError, open_snapshot
from taskmill.generators.sources.tables.build_database import IsChosen, build_database
from taskmill.generators.sources.tables.follow_keys import load_along_keys
from taskmill.generators.sources.tables.recipe_settings import RecipeSettings, TableNames
from taskmill.generators.sources.unread_source import PendingSource
from taskmill.schemas.database import ColumnPath, Role, column_paths, pack_tables
from taskmill.schemas.hashing import digest
from taskmill.schemas.name_patterns import NamePatterns
from taskmill.schemas.recipe import Server
from taskmill.schemas.source import Source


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
        self._fields: dict[tuple[str, str], list[FieldPath]] = {}  # of JSON, by table and column, once read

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
            frames = load_along_keys(sampler.load, {t.name: list(t.columns) for t in tables}, keys, links)[
                0
            ].frames
        raws = [self._raw_table(table, frames[table.name], sampler.counts[table.name]) for table in tables]
        try:
            read = build_database(name, raws, is_excluded, self.settings)
        except UnusableSource:
            raise ServerError(
                f"{name}: the login sees no table with rows in it. Check the database in its `url`, "
                "its `schemas` and `where`, and the login's rights."
            ) from None
        rows = pack_tables({table.name: table.data for table in read.database.tables})
        return Source(
            name,
            "database",
            f"{self._url.get_backend_name()} server",
            digest(rows.sha256, repr(read.database)),
            read.database,
            self._entry.licence,
            (*notes, *read.decisions),
            warnings=read.warnings,
        )

    def column_values(self, is_chosen: IsChosen) -> Iterator[tuple[list[ColumnPath], pl.Series]]:
        with open_snapshot(self._entry.name, self._url) as snapshot:
            for table in list_tables(snapshot, self._entry.schemas):
                for name in (name for name, column in table.columns.items() if not is_binary(column)):
                    fields = self._fields.get((table.name, name), [()])
                    if not (chosen := [field for field in fields if is_chosen(_paths(table, name, field))]):
                        continue
                    query = sa.select(selected(snapshot, table, name)).where(
                        table.clause.c[name].is_not(None)
                    )
                    for batch in fetch(snapshot, table, [name], query.distinct()):
                        columns = field_values(batch[name], chosen) if chosen[0] else [batch[name]]
                        yield from zip((_paths(table, name, field) for field in chosen), columns, strict=True)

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
        origins: list[tuple[str, ...]] = []
        values: list[pl.Series] = []
        for name in table.columns:
            column = rows[name] if rows.height else pl.Series()
            if fields := common_fields(column):
                self._fields[table.name, name] = fields
            origins += [(name, *field) for field in fields or [()]]
            values += field_values(column, fields) if fields else [column]
        roles = {
            name: (Role.CATEGORY, "the server declares it an enum")
            for name, column in table.columns.items()
            if isinstance(column.type, sa.Enum) and name not in table.primary_key
        }
        return RawTable(
            table.name,
            ["_".join(origin) for origin in origins],
            lambda: [values] if rows.height else [],
            table.primary_key,
            table.foreign_keys,
            typed=True,
            roles=roles,
            description=table.comment,
            descriptions={name: column.comment for name, column in table.columns.items()},
            origin=table.origin,
            column_origins=origins,
            source_rows=count.total,
            rows_meeting_where=count.wanted if table.where else None,
        )


def _names(table: ServerTable) -> TableNames:
    return TableNames(table.name, table.origin, {name: (name,) for name in table.columns}, table.primary_key)


def _paths(table: ServerTable, column: str, field: FieldPath = ()) -> list[ColumnPath]:
    return column_paths(table.name, table.origin, "_".join((column, *field)), (column, *field))
