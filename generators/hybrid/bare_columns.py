"""Spells out SQLite's bare columns: those that a query with aggregates neither groups by nor aggregates.

Beside one MIN or MAX, they come from the row that holds it. Otherwise they come from any row of their group.
"""

from collections.abc import Iterator

from sqlglot import exp


def grouped_by_bare_columns(tree: exp.Query) -> exp.Query:
    """A copy that groups by them too. It gives the same rows only where a group has one value of each."""
    tree = tree.copy()
    for select in list(tree.find_all(exp.Select)):
        _sort_for_lone_extreme(select)
        if bare := _bare_columns(select):
            select.group_by(*(column.copy() for column in bare), copy=False)
    return tree


def with_rows_of_extremes(tree: exp.Query) -> exp.Query:
    """A copy that takes them from the row with each group's MIN or MAX, where there is one such aggregate."""
    tree = tree.copy()
    for select in list(tree.find_all(exp.Select)):
        _sort_for_lone_extreme(select)
        extremes = {each for each in _aggregates(select) if isinstance(each, exp.Max | exp.Min)}
        if len(extremes) == 1 and _bare_columns(select):
            _keep_row_of(extremes.pop(), select)
    return grouped_by_bare_columns(tree)


def with_tied_rows(tree: exp.Query) -> exp.Query:
    """A copy that ranks where the query numbers, and so keeps all of the rows that tie for a place."""
    tree = tree.copy()
    for number in list(tree.find_all(exp.RowNumber)):
        number.replace(exp.Rank())
    return tree


def has_bare_star(select: exp.Select) -> bool:
    """Whether it shows every column beside an aggregate or a GROUP BY."""
    return select.is_star and bool(select.args.get("group") or _aggregates(select))


def _clauses(select: exp.Select) -> Iterator[exp.Expr]:
    return filter(None, [*select.expressions, select.args.get("having"), select.args.get("order")])


def _is_aggregate(node: exp.Expr) -> bool:
    if isinstance(node.parent, exp.Window) and node.arg_key == "this":
        return False
    is_total = isinstance(node, exp.Anonymous) and node.name.lower() == "total"
    return is_total or isinstance(node, exp.AggFunc | exp.Filter)


def _aggregates(select: exp.Select) -> list[exp.Expr]:
    def ends(node: exp.Expr) -> bool:
        return _is_aggregate(node) or isinstance(node, exp.Select)

    return [node for clause in _clauses(select) for node in clause.walk(prune=ends) if _is_aggregate(node)]


def _bare_columns(select: exp.Select) -> list[exp.Column]:
    keys = select.args["group"].expressions if select.args.get("group") else []
    if not (keys or _aggregates(select)):
        return []
    known = {key.sql().lower() for key in keys}
    aliases = {each.alias.lower() for each in select.expressions}
    bare: dict[str, exp.Column] = {}
    for clause in _clauses(select):
        # Only HAVING and ORDER BY can mean a result's column by its alias.
        covered = known if clause.arg_key == "expressions" else known | aliases

        def is_covered(node: exp.Expr, covered: set[str] = covered) -> bool:
            return _is_aggregate(node) or isinstance(node, exp.Select) or node.sql().lower() in covered

        if clause.alias.lower() in known or (
            clause.arg_key == "expressions" and str((clause.index or 0) + 1) in known
        ):
            continue
        for node in clause.walk(prune=is_covered):
            if isinstance(node, exp.Column) and not (is_covered(node) or node.is_star):
                bare.setdefault(node.sql().lower(), node)
    return list(bare.values())


def _sort_for_lone_extreme(select: exp.Select) -> None:
    """Rewrites `SELECT name, MAX(points)` as people would: with ORDER BY and LIMIT 1."""
    selected = [each.unalias() for each in select.expressions]
    others = [each for each in selected if not isinstance(each, exp.Column)]
    has_more = any(map(select.args.get, ("group", "having", "order", "limit")))
    if len(others) != 1 or len(selected) == 1 or has_more:
        return
    if isinstance(extreme := others[0], exp.Max | exp.Min):
        select.order_by(_best_first(extreme), copy=False)
        select.limit(1, copy=False)
        extreme.replace(extreme.this)


def _keep_row_of(extreme: exp.Expr, select: exp.Select) -> None:
    """Turns each aggregate into a window over its group, and keeps the group's row with the extreme."""
    named = {each.alias.lower(): each.unalias() for each in select.expressions if each.alias}
    named |= {str(place): each.unalias() for place, each in enumerate(select.expressions, 1)}
    group = select.args.get("group")
    keys = [named.get(key.sql().lower(), key) for key in group.expressions] if group else []

    def over(function: exp.Expr, order: exp.Order | None = None) -> exp.Window:
        return exp.Window(this=function, partition_by=[key.copy() for key in keys], order=order, over="OVER")

    first = over(exp.RowNumber(), exp.Order(expressions=[_best_first(extreme)])).eq(1)
    for aggregate in _aggregates(select):
        aggregate.replace(over(aggregate.copy()))
    having = select.args.get("having")
    select.set("qualify", exp.Qualify(this=exp.and_(first, having.this) if having else first))
    select.set("having", None)
    select.set("group", None)


def _best_first(extreme: exp.Expr) -> exp.Ordered:
    return exp.Ordered(this=extreme.this.copy(), desc=isinstance(extreme, exp.Max), nulls_first=False)
