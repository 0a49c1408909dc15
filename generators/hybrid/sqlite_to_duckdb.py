"""Parses a source question's SQL in SQLite's dialect, and rewrites it to mean the same in DuckDB."""

from collections.abc import Iterator

import sqlglot
from sqlglot import exp

from taskmill.schemas.database import Column, Database, Table
from taskmill.schemas.rejection import Reject

_ON_TEXT = (exp.Substring, exp.Like, exp.Length, exp.StrPosition, exp.Replace)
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
    if tree.find(*_CHANGING) or any(text.name.lower() == "now" for text in tree.find_all(exp.Literal)):
        raise Reject("SQL reads the clock or chance")
    for column, literal in list(comparisons(tree)):
        if (stored := stored_column(column, database)) and stored[1].type == "text":
            literal.replace(exp.Literal.string(literal.name.strip()))
    return tree


def for_duckdb(tree: exp.Query, database: Database) -> exp.Query:
    """A copy in which bare columns are allowed, dates are text and LIKE ignores case. NULL sorts last."""
    tree = tree.copy()
    for column in list(tree.find_all(exp.Column)):
        stored = stored_column(column, database) if isinstance(column.parent, _ON_TEXT) else None
        if stored and stored[1].type in ("date", "timestamp"):
            column.replace(exp.cast(column, "text"))
    for select in list(tree.find_all(exp.Select)):
        _take_row_of_extreme(select)
        _complete_grouping(select)
    for like in list(tree.find_all(exp.Like)):
        like.replace(exp.ILike(**like.args))
    for key in tree.find_all(exp.Ordered):
        key.set("nulls_first", False)
    return tree


def to_sql(tree: exp.Query) -> str:
    """The query's text in DuckDB's dialect."""
    return tree.sql("duckdb", comments=False, unsupported_level=sqlglot.ErrorLevel.IGNORE)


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
            column.replace(exp.Literal.string(column.name))


def _take_row_of_extreme(select: exp.Select) -> None:
    """Rewrites `SELECT name, MAX(points)`, for which SQLite gives the row that holds the maximum."""
    selected = [each.unalias() for each in select.expressions]
    others = [each for each in selected if not isinstance(each, exp.Column)]
    if (
        len(others) != 1
        or len(selected) == 1
        or any(map(select.args.get, ("group", "having", "order", "limit")))
    ):
        return
    if isinstance(extreme := others[0], exp.Max | exp.Min) and not extreme.expressions:
        select.order_by(exp.Ordered(this=extreme.this.copy(), desc=isinstance(extreme, exp.Max)), copy=False)
        select.limit(1, copy=False)
        extreme.replace(extreme.this)


def _complete_grouping(select: exp.Select) -> None:
    """Adds to GROUP BY each column that is neither grouped nor aggregated, which only SQLite allows."""
    if not (group := select.args.get("group")):
        return
    known = {key.sql().lower() for key in group.expressions}
    known |= {each.alias.lower() for each in select.expressions}

    def is_covered(node: exp.Expr) -> bool:
        return isinstance(node, exp.AggFunc | exp.Select) or node.sql().lower() in known

    for clause in filter(None, [*select.expressions, select.args.get("having"), select.args.get("order")]):
        for node in clause.walk(prune=is_covered):
            if isinstance(node, exp.Column) and not is_covered(node):
                known.add(node.sql().lower())
                group.append("expressions", node.copy())
