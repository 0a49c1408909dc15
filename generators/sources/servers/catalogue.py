"""Lists a server's tables and views, with their columns, declared keys and comments."""

import re
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import cached_property
from typing import Any

import sqlalchemy as sa
from sqlalchemy.engine.reflection import Inspector, ObjectKind
from sqlalchemy.exc import SAWarning
from sqlalchemy.types import TypeEngine

from taskmill.generators.sources.servers.snapshot import Snapshot
from taskmill.schemas.database import ForeignKey
from taskmill.schemas.errors import InputError

MAX_TABLES = 1_000

# Partitions, whose rows their table has, views never filled, and what extensions keep for themselves.
_POSTGRES_INTERNALS = """
    SELECT n.nspname, c.relname FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE c.relispartition OR NOT c.relispopulated
       OR c.oid IN (SELECT objid FROM pg_depend WHERE classid = 'pg_class'::regclass AND deptype = 'e')
"""
_POSTGRES_TABLES = """
    SELECT n.nspname, c.relname, c.relrowsecurity AND row_security_active(c.oid),
           (SELECT string_agg(inhparent::regclass::text, ' ') FROM pg_inherits WHERE inhrelid = c.oid)
    FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE c.relkind IN ('r', 'p') AND NOT c.relispartition
"""
_SERVERS_OWN = {"information_schema", "mysql", "performance_schema", "sys"}


@dataclass(frozen=True)
class ServerColumn:
    name: str
    type: TypeEngine[Any]
    nullable: bool
    comment: str


@dataclass(frozen=True)
class ServerTable:
    """A table or a view."""

    name: str  # as tasks have it: its own, or `schema_table` where two schemas use that
    schema: str
    own_name: str
    columns: dict[str, ServerColumn]
    primary_key: tuple[str, ...]
    foreign_keys: tuple[ForeignKey, ...]
    comment: str
    where: str | None = None  # the recipe's
    reads: tuple[str, ...] = ()  # the tables that a view shows, or that a table inherits from
    hides_rows: bool = False  # from this login, by row-level security

    @property
    def origin(self) -> tuple[str, str]:
        return self.schema, self.own_name

    @property
    def full_name(self) -> str:
        return ".".join(self.origin)

    @cached_property
    def clause(self) -> sa.TableClause:
        """Its columns have no types, so that values arrive as the driver gives them."""
        return sa.table(self.own_name, *map(sa.column, self.columns), schema=self.schema)

    @property
    def conditions(self) -> list[sa.ColumnElement[bool]]:
        return [sa.literal_column(f"({self.where})")] if self.where else []


def list_tables(snapshot: Snapshot, schemas: Sequence[str] | None) -> list[ServerTable]:
    """The tables and views of these schemas, in order. With none given, of all that hold users' data."""
    with snapshot.reading(), warnings.catch_warnings():
        warnings.simplefilter("ignore", SAWarning)  # about unknown types, which are read as text
        inspector = sa.inspect(snapshot.connection)
        is_postgres = inspector.dialect.name == "postgresql"
        internal = set(snapshot.rows(_POSTGRES_INTERNALS) if is_postgres else ())
        chosen = _schemas(snapshot, inspector, schemas)
        listed = {
            schema: [n for n in _names(inspector, schema) if (schema, n) not in internal] for schema in chosen
        }
    if (count := sum(map(len, listed.values()))) > MAX_TABLES:
        raise InputError(
            f"{snapshot.source} has {count:,} tables and views, and at most {MAX_TABLES:,} are read. "
            "Name fewer schemas under `schemas`."
        )
    names = _distinct_names([(schema, name) for schema in listed for name in listed[schema]])
    with snapshot.reading(), warnings.catch_warnings():
        warnings.simplefilter("ignore", SAWarning)
        tables = [table for schema in listed for table in _tables(inspector, schema, listed[schema], names)]
        definitions = dict(_view_definitions(inspector, tables))
        hiding = set()
        for schema, name, hides, parents in snapshot.rows(_POSTGRES_TABLES) if is_postgres else ():
            definitions[schema, name] = parents or ""
            hiding |= {(schema, name)} if hides else set()
    return [
        _reading(replace(table, hides_rows=table.origin in hiding), definitions.get(table.origin, ""), tables)
        for table in tables
    ]


def _view_definitions(
    inspector: Inspector, tables: Sequence[ServerTable]
) -> Iterator[tuple[tuple[str, str], str]]:
    own = {schema: set(inspector.get_table_names(schema)) for schema in {table.schema for table in tables}}
    for table in tables:
        if table.columns and table.own_name not in own[table.schema]:
            yield table.origin, inspector.get_view_definition(table.own_name, table.schema) or ""


def _reading(table: ServerTable, definition: str, tables: Sequence[ServerTable]) -> ServerTable:
    """The table with those that its definition names. If that is one, whose key it shows, it refers to it."""
    text = re.sub(r"""["`]|'[^']*'""", "", definition).casefold()
    named = [
        other
        for other in tables
        if other.origin != table.origin and other.own_name.casefold() in text
        if re.search(
            rf"(?<![\w.])(?<! as )({re.escape(other.schema)}\.)?{re.escape(other.own_name)}(?![\w.(])",
            text,
            re.I,
        )
    ]
    aliases = re.findall(r"(\w*) as (\w+)", text)
    shown = {
        name for name in table.columns if all(old == new for old, new in aliases if new == name.casefold())
    }
    links = [
        ForeignKey(table.name, key, other.name, key)
        for other in named
        if len(named) == 1 and (key := other.primary_key) and set(key) <= shown
    ]
    return replace(
        table, reads=tuple(each.name for each in named), foreign_keys=(*table.foreign_keys, *links)
    )


def _schemas(snapshot: Snapshot, inspector: Inspector, wanted: Sequence[str] | None) -> list[str]:
    known = sorted(inspector.get_schema_names())
    if not wanted:
        # Elsewhere a schema is a database or a user, and the URL has said which.
        is_one = inspector.dialect.name != "postgresql" and inspector.default_schema_name
        return [str(inspector.default_schema_name)] if is_one else [n for n in known if n not in _SERVERS_OWN]
    spellings = {name.casefold(): name for name in known} | {name: name for name in known}
    for name in wanted:
        if name not in spellings and name.casefold() not in spellings:
            near = get_close_matches(name, known, n=1)
            fix = f"Did you mean {near[0]!r}?" if near else f"The login sees {', '.join(known[:20])}."
            raise InputError(f"{snapshot.source}: the server has no schema {name!r}. {fix}")
    return sorted({spellings.get(name) or spellings[name.casefold()] for name in wanted})


def _names(inspector: Inspector, schema: str) -> list[str]:
    names = {*inspector.get_table_names(schema), *inspector.get_view_names(schema)}
    with suppress(NotImplementedError):
        names.update(inspector.get_materialized_view_names(schema))
    return sorted(names)


def _distinct_names(origins: Sequence[tuple[str, str]]) -> dict[tuple[str, str], str]:
    uses = Counter(name.casefold() for _, name in origins)
    names: dict[tuple[str, str], str] = {}
    for schema, name in origins:
        final = name if uses[name.casefold()] == 1 else f"{schema}_{name}"
        while final != name and uses[final.casefold()]:
            final += "_2"
        uses[final.casefold()] += final != name
        names[schema, name] = final
    return names


def _tables(
    inspector: Inspector, schema: str, own: list[str], names: dict[tuple[str, str], str]
) -> Iterator[ServerTable]:
    if not own:
        return
    choice: dict[str, Any] = {"schema": schema, "filter_names": own, "kind": ObjectKind.ANY}
    columns, primary_keys = inspector.get_multi_columns(**choice), inspector.get_multi_pk_constraint(**choice)
    links = inspector.get_multi_foreign_keys(**choice, postgresql_ignore_search_path=True)
    comments = inspector.get_multi_table_comment(**choice) if inspector.dialect.supports_comments else {}
    for key in ((schema, name) for name in own):
        table = ServerTable(names[key], *key, {}, (), (), "")
        if key not in columns:  # a view that its server can no longer run
            yield table
            continue
        foreign_keys = tuple(
            ForeignKey(
                table.name, tuple(link["constrained_columns"]), parent, tuple(link["referred_columns"])
            )
            for link in sorted(links[key], key=lambda link: link["constrained_columns"])
            if (parent := names.get((link["referred_schema"] or schema, link["referred_table"])))
        )
        yield replace(
            table,
            columns={
                name: ServerColumn(name, c["type"], c["nullable"], c.get("comment") or "")
                for c in columns[key]
                for name in [c["name"].replace("``", "`")]  # SQLAlchemy leaves MySQL's escape in
            },
            primary_key=tuple(primary_keys[key]["constrained_columns"]),
            foreign_keys=foreign_keys,
            comment=(comments[key]["text"] or "") if key in comments else "",
        )
