"""Other queries that answer a source question as well as its own does, and so must give the same rows."""

import re
from collections.abc import Iterator

from sqlglot import exp

from taskmill.engines.sql.dialects import SQLITE, SqlDialect
from taskmill.generators.hybrid.bare_columns import has_bare_star
from taskmill.schemas.rejection import Reject

_TWO_READINGS = "question has two readings"
_AS_GLOB = {"%": "*", "_": "?", "*": "[*]", "?": "[?]", "[": "[[]"}


def silent_choices(tree: exp.Query) -> Iterator[tuple[Reject, exp.Query | None]]:
    """Each choice that SQLite makes unasked: why to drop the question, and the query with the other choice.

    There is no such query where any row, or any order, could have been taken.
    """
    if tree.find(exp.GroupConcat):
        yield Reject("order is not well defined", "group_concat"), None
    if any(map(has_bare_star, tree.find_all(exp.Select))):
        yield Reject("a bare column has several values", "*"), None
    changes = (
        (_keep_remainder, Reject(_TWO_READINGS, "with or without a division's remainder")),
        (_sort_nulls_last, Reject(_TWO_READINGS, "with or without missing values first")),
        (_demand_one_value, Reject("a subquery has several values")),
    )
    for change, reject in changes:
        other = tree.copy()
        for node in reversed(list(other.walk())):
            change(node)
        if other != tree:
            yield reject, other


def with_case_mattering(tree: exp.Query, dialect: SqlDialect) -> exp.Query | None:
    """A copy whose patterns heed letter case, or None if it has none that ignores it."""
    exact = tree.copy()
    for like in list(exact.find_all(exp.Like if dialect is SQLITE else exp.ILike)):
        if dialect is not SQLITE:
            like.replace(exp.Like(**like.args))
        elif like.expression.is_string and not isinstance(like.parent, exp.Escape):
            pattern = re.sub(r"[%_*?[]", lambda found: _AS_GLOB[found[0]], like.expression.name)
            glob = exp.Glob(this=like.this, expression=exp.Literal.string(pattern))
            like.replace(exp.not_(glob) if like.args.get("negate") else glob)
    return exact if exact != tree else None


def _keep_remainder(node: exp.Expr) -> None:
    if isinstance(node, exp.Div):
        node.set("this", exp.cast(node.this, "double"))


def _sort_nulls_last(node: exp.Expr) -> None:
    if isinstance(node, exp.Ordered) and node.args.get("nulls_first"):
        node.set("nulls_first", False)


def _demand_one_value(node: exp.Expr) -> None:
    """SQLite takes a subquery's first row where one value is needed. Here it is NULL if they differ."""
    if not isinstance(node, exp.Subquery) or not isinstance(inner := node.this, exp.Query):
        return
    gives_rows = isinstance(node.parent, exp.From | exp.Join | exp.Subquery | exp.SetOperation)
    if gives_rows or node.arg_key == "query" or isinstance(inner, exp.Subquery) or len(inner.selects) != 1:
        return
    one_row = isinstance(inner.selects[0].unalias(), exp.AggFunc) and not inner.args.get("group")
    if not (one_row or (inner.args.get("limit") and inner.args["limit"].expression.name == "1")):
        only = exp.select("CASE WHEN count(DISTINCT only_value) = 1 THEN min(only_value) END").from_(
            "all_rows"
        )
        alias = exp.TableAlias(this=exp.to_identifier("all_rows"), columns=[exp.to_identifier("only_value")])
        only.set("with_", exp.With(expressions=[exp.CTE(this=inner, alias=alias)]))
        node.set("this", only)
