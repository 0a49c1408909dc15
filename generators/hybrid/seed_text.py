"""Writes a query as text. For SQLite, a source question's query keeps the text that it came in."""

import re
from contextlib import suppress

import sqlglot
from sqlglot import exp

from taskmill.engines.sql.dialects import SQLITE, SqlDialect

_TEXT, _SPAN = "source text", "source span"  # keys of a node's `meta`, which its copies keep
_FIRST_SELECT = re.compile(r"\s*select\b", re.I)


def with_text(tree: exp.Query, text: str) -> exp.Query:
    """The tree, which now remembers the text that it was parsed from."""
    tree.meta[_TEXT] = text
    return tree


def replace_constant(old: exp.Literal | exp.Column, new: exp.Expr) -> None:
    """Puts a constant in place of another, or of a double-quoted string, in the tree and so in its text."""
    place = (old.this if isinstance(old, exp.Column) else old).meta
    if span := place.get(_SPAN) or ("start" in place and (place["start"], place["end"] + 1)):
        new.meta[_SPAN] = span
    old.replace(new)


def to_sql(tree: exp.Expr, dialect: SqlDialect) -> str:
    """The query's text in this dialect."""
    if dialect is SQLITE:
        if text := _as_written(tree):
            return text
        tree = tree.transform(_for_sqlite)
    return tree.sql(dialect, comments=False, unsupported_level=sqlglot.ErrorLevel.IGNORE)


def _as_written(tree: exp.Expr) -> str | None:
    """The source's text with the tree's constants, if nothing else has changed but for an added DISTINCT."""
    if not (text := tree.meta.get(_TEXT)):
        return None
    replaced = {each.meta[_SPAN]: each for each in tree.find_all(exp.Literal) if _SPAN in each.meta}
    for start, end in sorted(replaced, reverse=True):
        text = text[:start] + replaced[start, end].sql(SQLITE, comments=False) + text[end:]
    opening = _FIRST_SELECT.match(text) if tree.args.get("distinct") else None
    for option in [text, *([f"{opening[0]} DISTINCT{text[opening.end() :]}"] if opening else [])]:
        with suppress(sqlglot.errors.SqlglotError):
            if sqlglot.parse_one(option, dialect=SQLITE).unnest() == tree:
                return option.strip()
    return None


def _for_sqlite(node: exp.Expr) -> exp.Expr:
    """Rewrites what our own queries hold, and sqlglot would leave for SQLite to fail on or misread."""
    if isinstance(node, exp.Year | exp.Month):
        pattern = exp.Literal.string("%Y" if isinstance(node, exp.Year) else "%m")
        return exp.cast(exp.TimeToStr(this=node.this, format=pattern), "int")
    if isinstance(node, exp.Ordered) and node.args.get("nulls_first") is None:
        node.set("nulls_first", not node.args.get("desc"))  # SQLite's own order, which needs no words
    if isinstance(node, exp.Select) and (kept := node.args.get("qualify")) and node.args.get("limit"):
        # QUALIFY becomes a test outside the LIMIT, so the rows that meet it must come first.
        keys = node.args["order"].expressions if node.args.get("order") else []
        node.set("order", exp.Order(expressions=[exp.Ordered(this=kept.this.copy(), desc=True), *keys]))
    return node
