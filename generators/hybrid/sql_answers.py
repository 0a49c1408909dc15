"""What it takes for a SELECT to be the answer: a stated form, and a hidden copy that is fair to it."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from sqlglot import exp

from taskmill.engines.results.records import Row
from taskmill.families.hybrid import DATA, HIDDEN, gives
from taskmill.generators.hybrid.query_runner import Bench
from taskmill.generators.hybrid.sqlite_to_duckdb import comparisons, to_sql
from taskmill.schemas.rejection import Reject
from taskmill.schemas.task import Asset, Json

_AGGREGATES = {exp.Sum: "sum", exp.Avg: "average", exp.Min: "minimum", exp.Max: "maximum"}
_CLOSE = {exp.GT: exp.GTE, exp.GTE: exp.GT, exp.LT: exp.LTE, exp.LTE: exp.LT, exp.ILike: exp.Like}


@dataclass(frozen=True)
class Selection:
    """A query as the answer to a task."""

    tree: exp.Query
    expected: Json  # by the asset's name
    hidden: Asset
    cheats: dict[str, str]

    @property
    def form(self) -> str:
        """What the grader demands of the result, which a seed's own wording often leaves open."""
        columns, rows = list(map(_described, self.tree.selects)), self.expected[DATA]["rows"]
        said = [f"The result must hold these columns and no others: {'; '.join(columns)}."]
        if _repeats(rows):
            said.append("Keep rows that repeat.")
        elif self.tree.args.get("distinct"):
            said.append("Give each different row once.")
        if any("ties" in expected for expected in self.expected.values()):
            said.append(
                "Sort the rows as asked, ascending unless told otherwise; ties may come in any order."
            )
        return " ".join(said)


def with_value(tree: exp.Query, old: str, new: str) -> exp.Query:
    tree = tree.copy()
    for _, literal in list(comparisons(tree)):
        if literal.name == old:
            literal.replace(exp.Literal.string(new) if literal.is_string else exp.Literal.number(new))
    return tree


def select_for(bench: Bench, tree: exp.Query, bridge: str, ordered: bool) -> Selection:
    """Raises Reject unless the bridge matters, and some copy fails literals but no equally right query."""
    expected = bench.expected(tree, bench.data, ordered)
    if (
        _repeats(expected["rows"])
        and isinstance(tree, exp.Select)
        and not (ordered or tree.args.get("limit"))
    ):
        # How often a row repeats depends on the way of joining, which no question lays down.
        tree = tree.distinct()
        expected = bench.expected(tree, bench.data, ordered)
    if any(cell is not None and str(cell) == bridge for row in expected["rows"] for cell in row):
        raise Reject("bridge is in the output", gate="membership")
    blind = {"any_value": _without_test(tree, bridge, True), "no_value": _without_test(tree, bridge, False)}
    if any(gives(expected, bench.run(query, bench.data)) for query in blind.values()):
        raise Reject("predicate changes nothing", gate="membership")
    twins = [twin for twin in _twins(tree) if gives(expected, bench.run(twin, bench.data))]
    reason = "no copy changes the result"
    for copy in bench.copies:
        with suppress(Reject):
            hidden = bench.expected(tree, copy, ordered)
            if sorted(hidden["rows"], key=repr) == sorted(expected["rows"], key=repr):
                continue
            if all(gives(hidden, bench.run(twin, copy)) for twin in twins):
                cheats = {name: to_sql(query) for name, query in blind.items()}
                cheats["literals"] = to_sql(
                    exp.select("*").from_(exp.values(map(tuple, expected["rows"]), "t"))
                )
                return Selection(tree, {DATA: expected, HIDDEN: hidden}, copy, cheats)
            reason = "an equally right query fails"
    raise Reject(reason, gate="hidden_copy")


def _repeats(rows: list[Row]) -> bool:
    return len(set(map(tuple, rows))) < len(rows)


def _without_test(tree: exp.Query, bridge: str, outcome: bool) -> exp.Query:
    tree = tree.copy()
    for _, literal in list(comparisons(tree)):
        if literal.name == bridge and literal.parent:
            literal.parent.replace(exp.Boolean(this=outcome))
    return tree


def _twins(tree: exp.Query) -> Iterator[exp.Query]:
    """Queries one small choice away. Where the visible data cannot tell them apart, no copy may."""
    for place, node in enumerate(tree.walk()):
        if (changed := _other_choice(node)) is not None:
            twin = tree.copy()
            list(twin.walk())[place].replace(changed)
            yield changed if node is tree and isinstance(changed, exp.Query) else twin


def _other_choice(original: exp.Expr) -> exp.Expr | None:
    if not isinstance(original, (*_CLOSE, exp.Select, exp.Join, exp.Count, exp.Union)):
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
            return next(other(**node.args) for kind, other in _CLOSE.items() if isinstance(node, kind))
    return node


def _described(column: exp.Expr) -> str:
    column = column.unalias().unnest()
    if column.is_star:
        return "every column of the records asked for"
    if isinstance(column, exp.Column):
        return f"`{column.name}`"
    if isinstance(column, exp.Count):
        distinct = column.find(exp.Distinct) and column.find(exp.Column)
        return f"a count of different `{distinct.name}` values" if distinct else "a count"
    for kind, word in _AGGREGATES.items():
        if isinstance(column, kind) and isinstance(column.this, exp.Column):
            return f"the {word} of `{column.this.name}`"
    return "a computed value"
