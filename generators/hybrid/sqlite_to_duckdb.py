"""Parses a source question's SQL in SQLite's dialect, and rewrites it to mean the same in DuckDB."""

from collections.abc import Iterator
from functools import partial

import sqlglot
from sqlglot import exp

from taskmill.generators.hybrid.seed_text import replace_constant, with_text
from taskmill.generators.hybrid.sqlite_idioms import TIME_FUNCTIONS, with_idioms_spelt_out
from taskmill.schemas.database import Column, ColumnType, Database, Table
from taskmill.schemas.rejection import Reject

TEMPORAL = ("date", "timestamp")
_CHANGING = (exp.Rand, exp.CurrentDate, exp.CurrentTime, exp.CurrentTimestamp)


def parse(query: str, database: Database) -> exp.Query:
    """The query as SQLite reads it, with its constants trimmed as the database's values were.

    Raises `Reject` unless it is one SELECT that gives the same result every time.
    """
    try:
        trees = [tree for tree in sqlglot.parse(query, dialect="sqlite") if tree]
    except (sqlglot.errors.SqlglotError, RecursionError):
        raise Reject("SQL does not parse") from None
    tree = trees[0].unnest() if len(trees) == 1 else None
    if not isinstance(tree, exp.Select | exp.SetOperation):
        raise Reject("SQL is not one SELECT")
    _unquote_strings(tree, database)
    if any(map(_reads_clock_or_chance, tree.walk())):
        raise Reject("SQL reads the clock or chance")
    for column, literal in list(comparisons(tree)):
        if (stored := stored_column(column, database)) and stored[1].type == "text":
            replace_constant(literal, exp.Literal.string(literal.name.strip()))
    return with_text(tree, query)


def for_duckdb(tree: exp.Query, database: Database) -> exp.Query:
    """A copy with SQLite's idioms spelt out, in which LIKE ignores case. NULL sorts last."""
    tree = with_idioms_spelt_out(tree, partial(_type_of, database))
    for like in list(tree.find_all(exp.Like)):
        like.replace(exp.ILike(**like.args))
    for key in tree.find_all(exp.Ordered):
        key.set("nulls_first", False)
    return tree


def comparisons(tree: exp.Query) -> Iterator[tuple[exp.Column, exp.Literal]]:
    """The column and the constant of each test by `=`, `<>` or `IN`."""
    for literal in tree.find_all(exp.Literal):
        test = literal.parent
        if isinstance(test, exp.EQ | exp.NEQ | exp.In):
            other = test.expression if test.this is literal else test.this
            if isinstance(other, exp.Column):
                yield other, literal


def stored_column(column: exp.Column, database: Database) -> tuple[Table, Column] | None:
    """The table and column that a name in a query stands for, or None if it is no stored column."""
    tables = {table.name.lower(): table for table in database.tables}
    select = column.parent_select
    while select:
        for named in select.find_all(exp.Table):
            table = tables.get(named.name.lower())
            meant = column.table.lower() in ("", named.alias_or_name.lower())
            if table and meant and named.parent_select is select:
                for stored in table.columns:
                    if stored.name.lower() == column.name.lower():
                        return table, stored
        select = select.parent_select
    return None


def tables_used(tree: exp.Query, database: Database) -> list[Table]:
    """The stored tables that the query reads, that of its outermost FROM first."""
    stored = {table.name.lower(): table for table in database.tables}
    sources = [*(clause.this for clause in tree.find_all(exp.From)), *tree.find_all(exp.Table)]
    names = dict.fromkeys(source.name.lower() for source in sources if isinstance(source, exp.Table))
    return [stored[name] for name in names if name in stored]


def _unquote_strings(tree: exp.Query, database: Database) -> None:
    """Makes a string of each double-quoted name that no column has, as SQLite does."""
    aliases = {alias.alias.lower() for alias in tree.find_all(exp.Alias)}
    for column in list(tree.find_all(exp.Column)):
        quoted = column.this.args.get("quoted") and not column.table
        compared = isinstance(column.parent, exp.Predicate) and column.arg_key != "this"
        if quoted and compared and column.name.lower() not in aliases and not stored_column(column, database):
            replace_constant(column, exp.Literal.string(column.name))


def _reads_clock_or_chance(node: exp.Expr) -> bool:
    if isinstance(node, exp.Literal):
        return node.name.lower() in ("now", "localtime")
    if isinstance(node, exp.Anonymous):  # a function of time reads the clock if it is given none
        return node.name.lower() == "randomblob" or (
            node.name.lower() in TIME_FUNCTIONS and not node.expressions
        )
    return isinstance(node, _CHANGING) or (isinstance(node, exp.Date) and not node.this)


def _type_of(database: Database, column: exp.Column) -> ColumnType | None:
    stored = stored_column(column, database)
    return stored[1].type if stored else None
