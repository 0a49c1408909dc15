"""Prepares a SELECT as a task's answer: its expected results, a fair hidden copy, and cheats."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from sqlglot import exp

from taskmill.engines.results.records import Row
from taskmill.families.hybrid import DATA, HIDDEN
from taskmill.generators.common.plain_names import plain_name
from taskmill.generators.hybrid.column_wording import spoken_name, total_of
from taskmill.generators.hybrid.other_readings import with_case_mattering
from taskmill.generators.hybrid.query_runner import QueryRunner
from taskmill.generators.hybrid.seed_text import replace_constant
from taskmill.generators.hybrid.sqlite_to_duckdb import comparisons, stored_column
from taskmill.schemas.database import Database
from taskmill.schemas.rejection import Reject
from taskmill.schemas.task import Asset, Json

_SORTED = "Sort the rows as asked, ascending unless told otherwise; ties may come in any order."
_AGGREGATES: dict[type[exp.Expr], str] = {exp.Avg: "average", exp.Min: "minimum", exp.Max: "maximum"}
_NEAR = {exp.GT: exp.GTE, exp.GTE: exp.GT, exp.LT: exp.LTE, exp.LTE: exp.LT, exp.ILike: exp.Like}


@dataclass(frozen=True)
class SelectAnswer:
    """A query that answers a task, with all that the grader needs for it."""

    tree: exp.Query
    columns: list[str]  # those of its result, in words
    expected: Json  # its results on the data and on the hidden copy, by the asset's name
    hidden: Asset
    cheats: dict[str, str]  # queries that must fail, by name

    @property
    def form(self) -> str:
        """The prompt's sentences on the result's columns, repeats and order, which questions leave open."""
        sentences = [f"The result must hold these columns and no others: {'; '.join(self.columns)}."]
        if _has_repeats(self.expected[DATA]["rows"]):
            sentences.append("Keep rows that repeat.")
        elif self.tree.args.get("distinct"):
            sentences.append("Give each different row once.")
        if any("ties" in expected for expected in self.expected.values()):
            sentences.append(_SORTED)
        return " ".join(sentences)


def with_value(tree: exp.Query, old: str, new: str) -> exp.Query:
    """A copy of the query that tests for `new` wherever this one tests for `old`."""
    tree = tree.copy()
    for _, literal in list(comparisons(tree)):
        if literal.name == old:
            replace_constant(
                literal, exp.Literal.string(new) if literal.is_string else exp.Literal.number(new)
            )
    return tree


def select_answer(runner: QueryRunner, tree: exp.Query, bridge: str, ordered: bool) -> SelectAnswer:
    """The query as an answer, with the first hidden copy that changes its result and is fair.

    A copy is fair if it fails no similar query that is right on the visible data. Raises `Reject` if there is
    none, or if the result shows the bridge or does not depend on it.
    """
    expected = runner.expected(tree, ordered)
    # How often a row repeats depends on the way of joining, which no question lays down.
    may_drop_repeats = not ordered and not tree.args.get("limit")
    if may_drop_repeats and isinstance(tree, exp.Select) and _has_repeats(expected["rows"]):
        tree = tree.distinct()
        expected = runner.expected(tree, ordered)
    if any(cell is not None and str(cell) == bridge for row in expected["rows"] for cell in row):
        raise Reject("bridge is in the output", gate="membership")
    cheats = {"any_value": _without_test(tree, bridge, True), "no_value": _without_test(tree, bridge, False)}
    if any(runner.gives(expected, query) for query in cheats.values()):
        raise Reject("predicate changes nothing", gate="membership")
    cheats["literals"] = exp.select("*").from_(exp.values(map(tuple, expected["rows"]), "t"))
    similar = [*_near_equivalents(tree), *filter(None, [with_case_mattering(tree, runner.dialect)])]
    near = [query for query in similar if runner.gives(expected, query)]
    reason = "no copy changes the result"
    for copy in runner.hidden_copies:
        with suppress(Reject):
            hidden = runner.expected(tree, ordered, copy)
            if sorted(hidden["rows"], key=repr) == sorted(expected["rows"], key=repr):
                continue
            if all(runner.gives(hidden, query, copy) for query in near):
                texts = {name: runner.sql(query) for name, query in cheats.items()}
                columns = [_described(each, runner.database) for each in tree.selects]
                return SelectAnswer(tree, columns, {DATA: expected, HIDDEN: hidden}, copy, texts)
            reason = "an equally right query fails"
    raise Reject(reason, gate="hidden_copy")


def _has_repeats(rows: list[Row]) -> bool:
    return len(set(map(tuple, rows))) < len(rows)


def _without_test(tree: exp.Query, bridge: str, outcome: bool) -> exp.Query:
    """A copy of the query with TRUE or FALSE in place of each test for the bridge."""
    tree = tree.copy()
    for _, literal in list(comparisons(tree)):
        if literal.name == bridge and literal.parent:
            literal.parent.replace(exp.Boolean(this=outcome))
    return tree


def _near_equivalents(tree: exp.Query) -> Iterator[exp.Query]:
    """Queries that differ in one small choice, such as `>=` for `>`, a LEFT JOIN or DISTINCT."""
    for place, node in enumerate(tree.walk()):
        if (changed := _small_change(node)) is not None:
            query = tree.copy()
            list(query.walk())[place].replace(changed)
            yield changed if node is tree and isinstance(changed, exp.Query) else query


def _small_change(original: exp.Expr) -> exp.Expr | None:
    if not isinstance(original, (*_NEAR, exp.Select, exp.Join, exp.Count, exp.Union)):
        return None
    node = original.copy()
    match node:
        case exp.Select():
            node.set("distinct", None if node.args.get("distinct") else exp.Distinct())
        case exp.Union():
            node.set("distinct", not node.args.get("distinct"))
        case exp.Join():
            node.set("kind", None)
            node.set("side", None if node.side else "LEFT")
        case exp.Count(this=exp.Distinct() as distinct):
            node.set("this", distinct.expressions[0])
        case exp.Count(this=exp.Column() as column):
            node.set("this", exp.Distinct(expressions=[column]))
        case exp.Count():
            return None
        case _:
            return next(other(**node.args) for type, other in _NEAR.items() if isinstance(node, type))
    return node


def _described(column: exp.Expr, database: Database) -> str:
    """A column of the result in words, as in "the total price"."""
    column = column.unalias().unnest()
    if isinstance(column, exp.Window) and not column.args.get("order"):  # an aggregate beside a bare column
        column = column.this
    if column.is_star:
        return "every column of the records asked for"
    if isinstance(column, exp.Column):
        return f"the {_spoken(column, database)}"
    if isinstance(column, exp.Count):
        distinct = column.find(exp.Distinct) and column.find(exp.Column)
        return f"a count of different {_spoken(distinct, database)} values" if distinct else "a count"
    if isinstance(column, (exp.Sum, *_AGGREGATES)) and isinstance(column.this, exp.Column):
        name, word = _spoken(column.this, database), _AGGREGATES.get(type(column))
        return f"the {word} {name}" if word else f"the {total_of(name)}"
    return "a computed value"


def _spoken(column: exp.Column, database: Database) -> str:
    stored = stored_column(column, database)
    return spoken_name(stored[0], stored[1].name) if stored else plain_name(column.name)
