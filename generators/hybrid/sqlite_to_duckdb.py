"""Takes a seed's SQL from SQLite's dialect to DuckDB's, as a tree."""

from collections.abc import Iterator

import sqlglot
from sqlglot import exp

from taskmill.schemas.database import Column, Database, Table
from taskmill.schemas.rejection import Reject

_CHANGING = (exp.Rand, exp.CurrentDate, exp.CurrentTime, exp.CurrentTimestamp)


def parse(query: str, database: Database) -> exp.Query:
    """The query as SQLite reads it, with its constants cleaned as the database's values were."""
    try:
        trees = [tree for tree in sqlglot.parse(query, dialect="sqlite") if tree]
    except (sqlglot.errors.SqlglotError, RecursionError):
        raise Reject("SQL does not parse", gate="seed") from None
    tree = trees[0].unnest() if len(trees) == 1 else None
    if not isinstance(tree, exp.Select | exp.SetOperation):
        raise Reject("SQL is not one SELECT", gate="seed")
    _unquote_strings(tree, database)
    if tree.find(*_CHANGING) or any(text.name.lower() == "now" for text in tree.find_all(exp.Literal)):
        raise Reject("SQL reads the clock or chance", gate="seed")
    for column, literal in list(comparisons(tree)):
        source = source_of(column, database)
        if source and source[1].type == "text":
            literal.replace(exp.Literal.string(literal.name.strip()))
    return tree


def for_duckdb(tree: exp.Query) -> exp.Query:
    """Bare columns join GROUP BY and LIKE ignores case, as SQLite has it. NULL sorts as DuckDB has it."""
    tree = tree.copy()
    for select in tree.find_all(exp.Select):
        _complete_grouping(select)
    for like in list(tree.find_all(exp.Like)):
        like.replace(exp.ILike(**like.args))
    for key in tree.find_all(exp.Ordered):
        key.set("nulls_first", False)
    return tree


def to_sql(tree: exp.Query) -> str:
    return tree.sql("duckdb", comments=False, unsupported_level=sqlglot.ErrorLevel.IGNORE)


def comparisons(tree: exp.Query) -> Iterator[tuple[exp.Column, exp.Literal]]:
    """Each constant that a column is tested to equal, or not to."""
    for literal in tree.find_all(exp.Literal):
        test = literal.parent
        if isinstance(test, exp.EQ | exp.NEQ | exp.In):
            other = test.expression if test.this is literal else test.this
            if isinstance(other, exp.Column):
                yield other, literal


def source_of(column: exp.Column, database: Database) -> tuple[Table, Column] | None:
    """The stored column that a name stands for."""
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


def _unquote_strings(tree: exp.Query, database: Database) -> None:
    """SQLite takes a double-quoted name for a string when no column has it."""
    aliases = {alias.alias.lower() for alias in tree.find_all(exp.Alias)}
    for column in list(tree.find_all(exp.Column)):
        quoted = column.this.args.get("quoted") and not column.table
        compared = isinstance(column.parent, exp.Predicate) and column.arg_key != "this"
        if quoted and compared and column.name.lower() not in aliases and not source_of(column, database):
            column.replace(exp.Literal.string(column.name))


def _complete_grouping(select: exp.Select) -> None:
    if not (group := select.args.get("group")):
        return
    known = {key.sql().lower() for key in group.expressions} | {
        each.alias.lower() for each in select.expressions
    }
    for clause in filter(None, [*select.expressions, select.args.get("having"), select.args.get("order")]):
        for column in clause.find_all(exp.Column):
            grouped = any(part.sql().lower() in known for part in _enclosing(column, select))
            if column.find_ancestor(exp.AggFunc, exp.Select) is select and not grouped:
                known.add(column.sql().lower())
                group.append("expressions", column.copy())


def _enclosing(node: exp.Expr, top: exp.Expr) -> Iterator[exp.Expr]:
    part: exp.Expr | None = node
    while part is not None and part is not top:
        yield part
        part = part.parent
