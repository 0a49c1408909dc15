"""Writes a query plan as pandas code, one statement a step."""

import ast
import json
from collections.abc import Sequence

from taskmill.engines.results.records import Cell
from taskmill.generators.common.literals import python_literal as literal
from taskmill.generators.envlunch import operators as ops
from taskmill.generators.envlunch import row_conditions as cond
from taskmill.generators.envlunch.numpy_frame import Field
from taskmill.generators.envlunch.query_plan import QueryPlan
from taskmill.schemas.hashing import digest

_METHODS = {"avg": "mean", "count_distinct": "nunique"}


def to_pandas(plan: QueryPlan) -> str:
    return _PandasWriter(plan).code()


def skeleton(plan: QueryPlan) -> str:
    """A hash of the syntax tree with its methods, and without its names and literals."""
    masked = (ast.Constant, ast.UnaryOp, ast.USub, ast.expr_context)
    nodes = (node for node in ast.walk(ast.parse(to_pandas(plan))) if not isinstance(node, masked))
    shape = [node.attr if isinstance(node, ast.Attribute) else type(node).__name__ for node in nodes]
    return digest(shape)[:16]


def _list(cells: Sequence[Cell]) -> str:
    return f"[{', '.join(map(literal, cells))}]"


class _PandasWriter:
    def __init__(self, plan: QueryPlan) -> None:
        self._plan = plan
        self._frame = plan.table  # the variable that holds the rows so far

    def code(self) -> str:
        *body, show = self._plan.steps
        last = body[-1]
        # A single figure, or one for each key, is written as a scalar or a Series.
        terminal = isinstance(last, ops.GroupBy) and (len(last.aggregates) == 1 or not last.keys)
        lines = []
        for index, step in enumerate(body[:-1] if terminal else body):
            lines.append(f"df = {self._step(step, index)}")
            self._frame = "df"
        if isinstance(last, ops.GroupBy) and terminal:
            return "\n".join([*lines, f"result = {self._aggregates(last)}"])
        grouped = self._plan.find(ops.GroupBy)
        whole = grouped and show.uses == tuple(self._plan.before(len(body)).frame().fields)
        return "\n".join([*lines, "result = df" if whole else f"result = df[{self._names(show.uses)}]"])

    def _name(self, field: Field) -> str:
        return literal(self._plan.name(field))

    def _names(self, fields: Sequence[Field]) -> str:
        return _list([self._plan.name(field) for field in fields])

    def _keys(self, fields: Sequence[Field]) -> str:
        return self._name(fields[0]) if len(fields) == 1 else self._names(fields)

    def _series(self, field: Field, within: Sequence[Field] = ()) -> str:
        return f"{self._frame}{f'.groupby({self._keys(within)})' if within else ''}[{self._name(field)}]"

    def _window(self, method: str, field: Field, within: Sequence[Field]) -> str:
        """An aggregate to set against each row: a scalar, or a `transform` within groups."""
        return self._series(field, within) + (f'.transform("{method}")' if within else f".{method}()")

    def _step(self, step: ops.PlanStep, index: int) -> str:
        frame = self._frame
        match step:
            case ops.Filter(condition):
                return f"{frame}[{self._condition(condition)}]"
            case ops.Join():
                return self._merge(step, index)
            case ops.GroupBy(keys, ()):
                return f"{frame}[{self._names(keys)}].drop_duplicates()"
            case ops.GroupBy(_, (part,)):
                return f"{self._aggregates(step)}.reset_index(name={self._name(part.out)})"
            case ops.GroupBy(keys, parts):
                named = ", ".join(
                    f"{part.out.name}={self._named_aggregation(part, keys[0])}" for part in parts
                )
                return f"{frame}.groupby({self._keys(keys)}, as_index=False).agg({named})"
            case ops.TopK(field, descending, count):
                return f"{frame}.{'nlargest' if descending else 'nsmallest'}({count}, {self._name(field)})"
            case ops.AddsColumn(out):
                return f"{frame}.assign({out.name}={self._computation(step)})"
        raise ValueError(f"no pandas for {step}")

    def _merge(self, join: ops.Join, index: int) -> str:
        """Merges only the columns that later steps read, under the names that the plan gives them."""
        needed = {field for step in self._plan.steps[index + 1 :] for field in step.uses}
        theirs = self._plan.db.fields[join.table].values()
        # The two sides share one key column, unless a later step counts the rows that found a partner.
        shared = needed.isdisjoint(join.theirs)
        keys = zip(join.theirs, join.uses if shared else join.theirs, strict=True)
        names = {key.name: self._plan.name(named_as) for key, named_as in keys}
        names |= {f.name: self._plan.name(f) for f in theirs if f in needed and f not in join.theirs}
        renames = {old: new for old, new in names.items() if old != new}
        right = f"{join.table}[{_list(list(names))}]"
        if renames:
            right += f".rename(columns={json.dumps(renames, ensure_ascii=False)})"
        how = ', how="left"' if join.left else ""
        ours = self._keys(join.uses)
        on = f"on={ours}" if shared else f"left_on={ours}, right_on={self._keys(join.theirs)}"
        return f"{self._frame}.merge({right}, {on}{how})"

    def _named_aggregation(self, part: ops.Aggregate, key: Field) -> str:
        """The (column, method) pair of a named aggregation."""
        method = _METHODS.get(part.function, part.function) if part.field else "size"
        return f'({self._name(part.field or key)}, "{method}")'

    def _aggregates(self, group: ops.GroupBy) -> str:
        """One aggregate as a scalar or a Series, or several with no keys as a frame of one row."""
        if len(group.aggregates) == 1:
            return self._aggregate(group.aggregates[0], group.keys)
        cells = ", ".join(f"{self._name(part.out)}: {self._aggregate(part, ())}" for part in group.aggregates)
        return f"pd.DataFrame([{{{cells}}}])"

    def _aggregate(self, part: ops.Aggregate, keys: Sequence[Field]) -> str:
        if part.field:
            return f"{self._series(part.field, keys)}.{_METHODS.get(part.function, part.function)}()"
        return f"{self._frame}.groupby({self._keys(keys)}).size()" if keys else f"len({self._frame})"

    def _computation(self, step: ops.AddsColumn) -> str:
        match step:
            case ops.Arithmetic(_, sign, first, second):
                value = f"{self._series(first)} {sign} {self._series(second)}"
                return f"({value}).dt.days" if first.temporal else value
            case ops.DatePart(_, part, field):
                return f"{self._series(field)}.dt.{part}"
            case ops.CaseWhen(_, condition, (yes, no)):
                return f"np.where({self._condition(condition)}, {literal(yes)}, {literal(no)})"
            case ops.Rank(_, field, descending, within):
                return f'{self._series(field, within)}.rank(method="min"{", ascending=False" * descending})'
            case ops.RunningTotal(_, field, order, descending):
                ordered = f"{self._frame}.sort_values({self._name(order)}{', ascending=False' * descending})"
                return f"{ordered}[{self._name(field)}].cumsum()"
            case ops.PercentOfTotal(_, field, within):
                return f"100 * {self._series(field)} / {self._window('sum', field, within)}"
        raise ValueError(f"no pandas for {step}")

    def _condition(self, condition: cond.Condition) -> str:
        field, series = condition.field, self._series(condition.field)

        def cell(number: float) -> Cell:
            return self._plan.db.codec.decode(field, number)

        match condition:
            case cond.InList(_, (only,), negated):
                return f"{series} {'!=' if negated else '=='} {literal(cell(only))}"
            case cond.InList(_, values):
                listed = _list([cell(number) for number in values])
                dated = f'pd.to_datetime({listed}, format="ISO8601")'
                return f"{series}.isin({dated if field.temporal else listed})"
            case cond.Range(_, float(low), float(high)):
                return f"{series}.between({literal(cell(low))}, {literal(cell(high))})"
            case cond.Range(_, float(low), None, strict):
                return f"{series} {'>' if strict else '>='} {literal(cell(low))}"
            case cond.Range(_, None, float(high), strict):
                return f"{series} {'<' if strict else '<='} {literal(cell(high))}"
            case cond.Like(_, where, text):
                method = {"prefix": "startswith", "suffix": "endswith", "anywhere": "contains"}[where]
                return f"{series}.str.{method}({literal(text)})"
            case cond.IsNull(_, negated):
                return f"{series}.{'notna' if negated else 'isna'}()"
            case cond.ComparedToAverage(_, above, within):
                return f"{series} {'>' if above else '<'} {self._window('mean', field, within)}"
            case cond.IsReferenced(_, by, negated):
                return f"{'~' * negated}{series}.isin({by.table}[{literal(by.name)}])"
        raise ValueError(f"no pandas for {condition}")
