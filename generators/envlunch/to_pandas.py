"""Writes a chain as pandas code, one statement a step."""

import ast
import json
from collections.abc import Sequence

from taskmill.engines.results.records import Cell, Row
from taskmill.generators.envlunch import operators, row_conditions
from taskmill.generators.envlunch.numpy_frame import Field
from taskmill.generators.envlunch.program import Chain
from taskmill.schemas.hashing import digest

_METHODS = {"avg": "mean", "count_distinct": "nunique"}


def to_pandas(chain: Chain) -> str:
    return _Writer(chain).code()


def skeleton(chain: Chain) -> str:
    """A hash of the syntax tree with its methods, and without its names and literals."""
    masked = (ast.Constant, ast.UnaryOp, ast.USub, ast.expr_context)
    nodes = (node for node in ast.walk(ast.parse(to_pandas(chain))) if not isinstance(node, masked))
    shape = [node.attr if isinstance(node, ast.Attribute) else type(node).__name__ for node in nodes]
    return digest(shape)[:16]


def echo(rows: Sequence[Row]) -> str:
    return f"result = pd.DataFrame([{', '.join(_list(row) for row in rows)}])"


def literal(cell: Cell) -> str:
    return json.dumps(cell, ensure_ascii=False) if isinstance(cell, str) else repr(cell)


def _list(cells: Sequence[Cell]) -> str:
    return f"[{', '.join(map(literal, cells))}]"


class _Writer:
    def __init__(self, chain: Chain) -> None:
        self._chain = chain
        self._frame = chain.table  # the variable that holds the rows so far

    def code(self) -> str:
        *body, show = self._chain.steps
        last = body[-1]
        # A single figure, or one for each key, is written as a scalar or a Series.
        terminal = isinstance(last, operators.Group) and (len(last.aggregates) == 1 or not last.keys)
        lines = []
        for place, step in enumerate(body[:-1] if terminal else body):
            lines.append(f"df = {self._step(step, place)}")
            self._frame = "df"
        if isinstance(last, operators.Group) and terminal:
            return "\n".join([*lines, f"result = {self._figures(last)}"])
        grouped = self._chain.find(operators.Group)
        whole = grouped and show.uses == tuple(self._chain.before(len(body)).frame().fields)
        return "\n".join([*lines, "result = df" if whole else f"result = df[{self._names(show.uses)}]"])

    def _name(self, field: Field) -> str:
        return literal(self._chain.name(field))

    def _names(self, fields: Sequence[Field]) -> str:
        return _list([self._chain.name(field) for field in fields])

    def _keys(self, fields: Sequence[Field]) -> str:
        return self._name(fields[0]) if len(fields) == 1 else self._names(fields)

    def _series(self, field: Field, within: Sequence[Field] = ()) -> str:
        return f"{self._frame}{f'.groupby({self._keys(within)})' if within else ''}[{self._name(field)}]"

    def _overall(self, method: str, field: Field, within: Sequence[Field]) -> str:
        return self._series(field, within) + (f'.transform("{method}")' if within else f".{method}()")

    def _step(self, step: operators.Step, place: int) -> str:
        frame = self._frame
        match step:
            case operators.Filter(condition):
                return f"{frame}[{self._test(condition)}]"
            case operators.Join():
                return self._merge(step, place)
            case operators.Group(keys, ()):
                return f"{frame}[{self._names(keys)}].drop_duplicates()"
            case operators.Group(_, (part,)):
                return f"{self._figures(step)}.reset_index(name={self._name(part.out)})"
            case operators.Group(keys, parts):
                named = ", ".join(f"{part.out.name}={self._pair(part, keys[0])}" for part in parts)
                return f"{frame}.groupby({self._keys(keys)}, as_index=False).agg({named})"
            case operators.Top(field, descending, count):
                return f"{frame}.{'nlargest' if descending else 'nsmallest'}({count}, {self._name(field)})"
            case operators.Computing(out):
                return f"{frame}.assign({out.name}={self._computation(step)})"
        raise ValueError(f"no pandas for {step}")

    def _merge(self, join: operators.Join, place: int) -> str:
        needed = {field for step in self._chain.steps[place + 1 :] for field in step.uses}
        theirs = self._chain.catalog.fields[join.table].values()
        names = {key.name: self._chain.name(ours) for key, ours in zip(join.theirs, join.uses, strict=True)}
        names |= {f.name: self._chain.name(f) for f in theirs if f in needed and f not in join.theirs}
        renames = {old: new for old, new in names.items() if old != new}
        right = f"{join.table}[{_list(list(names))}]"
        if renames:
            right += f".rename(columns={json.dumps(renames, ensure_ascii=False)})"
        how = ', how="left"' if join.left else ""
        return f"{self._frame}.merge({right}, on={self._keys(join.uses)}{how})"

    def _pair(self, part: operators.Aggregate, key: Field) -> str:
        method = _METHODS.get(part.function, part.function) if part.field else "size"
        return f'({self._name(part.field or key)}, "{method}")'

    def _figures(self, group: operators.Group) -> str:
        if len(group.aggregates) == 1:
            return self._figure(group.aggregates[0], group.keys)
        cells = ", ".join(f"{self._name(part.out)}: {self._figure(part, ())}" for part in group.aggregates)
        return f"pd.DataFrame([{{{cells}}}])"

    def _figure(self, part: operators.Aggregate, keys: Sequence[Field]) -> str:
        if part.field:
            return f"{self._series(part.field, keys)}.{_METHODS.get(part.function, part.function)}()"
        return f"{self._frame}.groupby({self._keys(keys)}).size()" if keys else f"len({self._frame})"

    def _computation(self, step: operators.Computing) -> str:
        match step:
            case operators.Arithmetic(_, sign, first, second):
                value = f"{self._series(first)} {sign} {self._series(second)}"
                return f"({value}).dt.days" if first.temporal else value
            case operators.DatePart(_, part, field):
                return f"{self._series(field)}.dt.{part}"
            case operators.Case(_, condition, (yes, no)):
                return f"np.where({self._test(condition)}, {literal(yes)}, {literal(no)})"
            case operators.Rank(_, field, descending, within):
                return f'{self._series(field, within)}.rank(method="min"{", ascending=False" * descending})'
            case operators.RunningTotal(_, field, order, descending):
                ordered = f"{self._frame}.sort_values({self._name(order)}{', ascending=False' * descending})"
                return f"{ordered}[{self._name(field)}].cumsum()"
            case operators.Share(_, field, within):
                return f"100 * {self._series(field)} / {self._overall('sum', field, within)}"
        raise ValueError(f"no pandas for {step}")

    def _test(self, condition: row_conditions.Condition) -> str:
        field, series = condition.field, self._series(condition.field)

        def cell(number: float) -> Cell:
            return self._chain.catalog.vocabulary.decode(field, number)

        match condition:
            case row_conditions.OneOf(_, (only,), negated):
                return f"{series} {'!=' if negated else '=='} {literal(cell(only))}"
            case row_conditions.OneOf(_, values):
                listed = _list([cell(number) for number in values])
                dated = f'pd.to_datetime({listed}, format="ISO8601")'
                return f"{series}.isin({dated if field.temporal else listed})"
            case row_conditions.Range(_, float(low), float(high)):
                return f"{series}.between({literal(cell(low))}, {literal(cell(high))})"
            case row_conditions.Range(_, float(low), None, strict):
                return f"{series} {'>' if strict else '>='} {literal(cell(low))}"
            case row_conditions.Range(_, None, float(high), strict):
                return f"{series} {'<' if strict else '<='} {literal(cell(high))}"
            case row_conditions.Like(_, where, text):
                method = {"prefix": "startswith", "suffix": "endswith", "anywhere": "contains"}[where]
                return f"{series}.str.{method}({literal(text)})"
            case row_conditions.Missing(_, negated):
                return f"{series}.{'notna' if negated else 'isna'}()"
            case row_conditions.Beyond(_, above, within):
                return f"{series} {'>' if above else '<'} {self._overall('mean', field, within)}"
            case row_conditions.Referenced(_, by, negated):
                return f"{'~' * negated}{series}.isin({by.table}[{literal(by.name)}])"
        raise ValueError(f"no pandas for {condition}")
