"""Reduces a query to a key that does not depend on its aliases, letter case, spacing, quoting or dialect.

A stored column is known by its name alone, so no schema is needed. Names and constants are not told apart,
since SQLite reads "France" as either.
"""

import logging
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from hashlib import blake2b

import sqlglot
from sqlglot import exp

DIALECTS = ("sqlite", "duckdb")

# It warns of each statement that it cannot parse, and of each function that a dialect lacks.
logging.getLogger("sqlglot").setLevel(logging.ERROR)

_QUERY = re.compile(
    r"(?:[\s(]|--.*\n|/\*(?:[^*]|\*(?!/))*\*/)*+(?:select\b|with\s[^(]{1,200}\()", re.IGNORECASE
)
_UNREADABLE = (sqlglot.errors.SqlglotError, RecursionError)
_WRAPPERS = (exp.Paren, exp.Alias, exp.Cast, exp.TsOrDsToDate, exp.TsOrDsToTimestamp, exp.Where, exp.Having)
_STEPS = (exp.Func, exp.Where, exp.Join, exp.Group, exp.Order, exp.SetOperation)
_MIRRORED = {"gt": "lt", "gte": "lte"}
_UNORDERED = ("eq", "neq", "add", "mul", "or")
_DATE_PARTS = {"%Y": "year", "%m": "month", "%d": "day"}
_DIALECT_FLAGS = ("nulls_first", "typed", "safe", "big_int", "ignore_nulls", "coalesce", "is_nvl", "is_null")


@dataclass(frozen=True)
class CanonicalQuery:
    key: str
    names: frozenset[str]  # of the stored tables and columns that it reads
    constants: frozenset[str]  # those of LIMIT aside
    steps: int  # its functions, joins and other clauses


def is_query(text: str) -> bool:
    """Whether a text starts as a SELECT does."""
    return bool(_QUERY.match(text))


def canonical(text: str) -> CanonicalQuery | None:
    """None unless the text is one query, in SQLite's dialect or DuckDB's."""
    for dialect in DIALECTS:
        with suppress(*_UNREADABLE):
            trees = [tree for tree in sqlglot.parse(text, dialect=dialect) if tree]
            trees = [tree for tree in trees if not isinstance(tree, exp.Semicolon)]
            if len(trees) == 1 and isinstance(tree := trees[0], exp.Query):
                reducer = _Reducer()
                key = reducer.relation(tree, _Scope()).key
                steps = sum(1 for _ in tree.find_all(*_STEPS))
                return CanonicalQuery(key, frozenset(reducer.names), frozenset(reducer.constants), steps)
    return None


def keys_in_any_dialect(text: str) -> set[str]:
    """The keys of a query, and of its translations to each dialect from the other."""
    texts = {text}
    for read, write in (DIALECTS, DIALECTS[::-1]):
        with suppress(*_UNREADABLE):
            texts.update(sqlglot.transpile(text, read, write)[:1])
    return {query.key for query in map(canonical, texts) if query}


@dataclass(frozen=True)
class _Relation:
    """A table or a query. What a query's column stands for takes the place of its name."""

    key: str
    columns: Sequence[tuple[str, str]] = ()


@dataclass(frozen=True)
class _Scope:
    views: Mapping[str, _Relation] = field(default_factory=dict)  # of WITH
    sources: Mapping[str, _Relation] = field(default_factory=dict)  # by alias, the innermost first
    aliases: Mapping[str, str] = field(default_factory=dict)  # of the select list, where they may be used


class _Reducer:
    def __init__(self) -> None:
        self.names: set[str] = set()
        self.constants: set[str] = set()

    def relation(self, node: exp.Expr, scope: _Scope) -> _Relation:
        for view in node.ctes if isinstance(node, exp.Query) else ():
            views = {**scope.views, view.alias.casefold(): _renamed(self.relation(view.this, scope), view)}
            scope = replace(scope, views=views)
        if isinstance(node, exp.Subquery):
            return _renamed(self.relation(node.this, scope), node)
        if isinstance(node, exp.Select):
            return self._select(node, scope)
        if isinstance(node, exp.SetOperation):
            left, right = self.relation(node.this, scope), self.relation(node.expression, scope)
            ending = self._ending(node, left.columns, scope)
            key = _key(node.key, bool(node.args.get("distinct")), left.key, right.key, ending)
            return _Relation(key, left.columns)
        if isinstance(node, exp.Table) and node.name:
            return scope.views.get(node.name.casefold()) or _Relation(self._name(node.name))
        return _Relation(self._generic(node, scope))

    def _select(self, select: exp.Select, outer: _Scope) -> _Relation:
        joins, first = select.args.get("joins") or [], select.args.get("from_")
        tables = [*([first.this] if first else []), *(join.this for join in joins)]
        relations = [self.relation(table, outer) for table in tables]
        own = {table.alias_or_name.casefold(): each for table, each in zip(tables, relations, strict=True)}
        scope = _Scope(outer.views, own | {a: each for a, each in outer.sources.items() if a not in own})
        columns = [(item.alias_or_name.casefold(), self._value(item, scope)) for item in select.expressions]
        # An inner join's conditions count as WHERE's, so it is the same in any order and with commas.
        conditions, sides = self._conditions(select.args.get("where"), scope), []
        for join, relation in zip(joins, relations[1:], strict=True):
            on = self._conditions(join.args.get("on"), scope)
            on |= {_key("eq", *[self._name(name.name)] * 2) for name in join.args.get("using") or ()}
            if join.side or join.method or join.kind in ("SEMI", "ANTI"):
                sides.append(
                    (join.side, join.method, join.kind.replace("OUTER", ""), relation.key, sorted(on))
                )
            else:
                conditions |= on
        late, group = replace(scope, aliases=dict(columns)), select.args.get("group")
        grouped = {self._item(item, columns, late) for item in group.expressions} if group else set()
        if group:  # SQLite allows a column that is not grouped by, and DuckDB must be told
            bare = (isinstance(item.unalias(), exp.Column) for item in select.expressions)
            grouped |= {key for (_, key), is_bare in zip(columns, bare, strict=True) if is_bare}
        key = _key(
            sorted(key for _, key in columns),
            bool(select.args.get("distinct")),
            sorted(relation.key for relation in relations),
            sides,
            sorted(conditions),
            sorted(grouped),
            [sorted(self._conditions(select.args.get(clause), late)) for clause in ("having", "qualify")],
            self._ending(select, columns, scope),
        )
        passed_on = [column for each in relations for column in each.columns] if select.is_star else []
        return _Relation(key, [*columns, *passed_on])

    def _ending(self, query: exp.Expr, columns: Sequence[tuple[str, str]], scope: _Scope) -> str:
        """ORDER BY, LIMIT and OFFSET."""
        order, late = query.args.get("order"), replace(scope, aliases=dict(columns))
        keys = [(self._item(k.this, columns, late), bool(k.args.get("desc"))) for k in _listed(order)]
        cuts = [cut.text("expression") for name in ("limit", "offset") if (cut := query.args.get(name))]
        return _key(keys, cuts)

    def _item(self, node: exp.Expr, columns: Sequence[tuple[str, str]], scope: _Scope) -> str:
        """An entry of GROUP BY or ORDER BY, which may be the number of a column."""
        if isinstance(node, exp.Literal) and node.is_int and 0 < int(node.name) <= len(columns):
            return columns[int(node.name) - 1][1]
        return self._value(node, scope)

    def _conditions(self, node: exp.Expr | None, scope: _Scope) -> set[str]:
        """The tests that AND joins."""
        if node is None or node == exp.true():
            return set()
        if isinstance(node, _WRAPPERS):
            return self._conditions(node.this, scope)
        if isinstance(node, exp.And):
            return self._conditions(node.this, scope) | self._conditions(node.expression, scope)
        if isinstance(node, exp.Between):
            value, low, high = (self._value(node.args[name], scope) for name in ("this", "low", "high"))
            return {_key("lte", low, value), _key("lte", value, high)}
        return {self._value(node, scope)}

    def _value(self, node: exp.Expr, scope: _Scope) -> str:
        if isinstance(node, _WRAPPERS):
            return self._value(node.this, scope)
        if isinstance(node, exp.AggFunc):
            scope = replace(scope, aliases={})
        match node:
            case exp.Query():
                return self.relation(node, scope).key
            case exp.Star() | exp.Column(is_star=True):
                return "*"
            case exp.Count(this=None | exp.Literal() | exp.Star()):
                return "count(*)"
            case exp.Column():
                return self._column(node, scope)
            case exp.Literal():
                return self._constant(node.name)
            case exp.Boolean():
                return self._constant(str(int(node.this)))
            case exp.And() | exp.Between():
                return _key("and", sorted(self._conditions(node, scope)))
            case exp.Like() | exp.ILike():
                sides = [s.this if isinstance(s, exp.Lower) else s for s in (node.this, node.expression)]
                return _key("like", bool(node.args.get("negate")), *(self._value(s, scope) for s in sides))
            case exp.In() if node.expressions:
                return _key("in", self._value(node.this, scope), self._sorted(node.expressions, scope))
            case exp.Year() | exp.Month() | exp.Day():
                return _key(node.key, self._value(node.this, scope))
            case exp.Extract():
                return _key(node.name.casefold(), self._value(node.expression, scope))
            case exp.TimeToStr() if node.text("format") in _DATE_PARTS:
                return _key(_DATE_PARTS[node.text("format")], self._value(node.this, scope))
        if node.key in _UNORDERED:
            return _key(node.key, *self._sorted([node.this, node.expression], scope))
        if node.key in (*_MIRRORED, *_MIRRORED.values()):
            sides = [node.expression, node.this] if node.key in _MIRRORED else [node.this, node.expression]
            return _key(_MIRRORED.get(node.key, node.key), *(self._value(side, scope) for side in sides))
        return self._generic(node, scope)

    def _generic(self, node: exp.Expr, scope: _Scope) -> str:
        def reduced(value: object) -> object:
            if isinstance(value, list):
                return list(map(reduced, value))
            return self._value(value, scope) if isinstance(value, exp.Expr) else str(value).casefold()

        given = sorted(n for n, value in node.args.items() if value and n not in (*_DIALECT_FLAGS, "alias"))
        return _key(node.key, [(name, reduced(node.args[name])) for name in given])

    def _sorted(self, nodes: Sequence[exp.Expr], scope: _Scope) -> list[str]:
        return sorted(self._value(node, scope) for node in nodes)

    def _column(self, column: exp.Column, scope: _Scope) -> str:
        name, table = column.name.casefold(), column.table.casefold()
        if not table and name in scope.aliases:
            return scope.aliases[name]
        sources = (each for alias, each in scope.sources.items() if table in ("", alias))
        derived = (key for source in sources for own, key in source.columns if own == name)
        return next(derived, None) or self._name(column.name)

    def _name(self, text: str) -> str:
        self.names.add(atom := _atom(text))
        return atom

    def _constant(self, text: str) -> str:
        self.constants.add(atom := _atom(text))
        return atom


def _atom(text: str) -> str:
    """A name or a constant in one spelling: 5, 5.0 and '05' are alike, and so are a date and its midnight."""
    if re.fullmatch(r"\d{1,15}(\.\d*)?|\.\d+", text, re.ASCII):
        return repr(float(text))
    return " ".join(text.casefold().removesuffix(" 00:00:00").split())


def _renamed(relation: _Relation, node: exp.Expr) -> _Relation:
    """With the names that an alias such as `t(a, b)` gives its columns."""
    named = zip(node.alias_column_names, relation.columns, strict=False)
    return _Relation(relation.key, [(name.casefold(), key) for name, (_, key) in named] or relation.columns)


def _listed(clause: exp.Expr | None) -> list[exp.Expr]:
    return clause.expressions if clause else []


def _key(*parts: object) -> str:
    return blake2b(repr(parts).encode(errors="replace"), digest_size=12).hexdigest()
