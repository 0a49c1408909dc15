"""Writes expressions and steps as pandas code."""

from textwrap import indent

from taskmill.generators.common.literals import python_literal as literal
from taskmill.generators.common.rules import expressions as x
from taskmill.generators.common.rules import steps as s

_OPERATORS = (x.Arithmetic, x.Percent, x.Junction, x.Comparison)


def expression_code(node: x.Expression, terms: x.Terms) -> str:
    """An expression over the frame `rows`, which has the columns of a `Join` and of the cited terms."""

    def whole(part: x.Expression) -> str:
        return expression_code(part, terms)

    def operand(part: x.Expression) -> str:
        return f"({whole(part)})" if isinstance(part, _OPERATORS) else whole(part)

    match node:
        case x.Field():
            return _column(node.alias)
        case x.Cited(name):
            return _column(terms[name].alias)
        case x.Constant(value):
            return literal(value)
        case x.OrZero(field):
            return f"{whole(field)}.fillna(0)"
        case x.DaysBetween(start, end):
            return f"({whole(end)}.dt.normalize() - {whole(start)}.dt.normalize()).dt.days"
        case x.Arithmetic(sign, left, right) | x.Comparison(sign, left, right):
            return f"{operand(left)} {sign} {operand(right)}"
        case x.Percent(rate, of):
            return f"{operand(of)} * {operand(rate)} / 100"
        case x.AtMost(value, ceiling):
            return f"np.fmin({whole(value)}, {whole(ceiling)})"
        case x.Revised(field, since, new, old):
            return f"np.where({whole(field)} >= {literal(since)}, {whole(new)}, {whole(old)})"
        case x.Choice([x.Branch(condition, value)], otherwise):
            return f"np.where({whole(condition)}, {whole(value)}, {whole(otherwise)})"
        case x.Choice(branches, otherwise):
            conditions = ", ".join(whole(branch.condition) for branch in branches)
            values = ", ".join(whole(branch.value) for branch in branches)
            return f"np.select([{conditions}], [{values}], {whole(otherwise)})"
        case x.OneOf(field, values):
            return f"{whole(field)}.isin([{', '.join(map(literal, values))}])"
        case x.Missing(field):
            return f"{whole(field)}.isna()"
        case x.Not(condition):
            return f"~{operand(condition)}"
        case x.Junction(word, parts):
            return (" & " if word == "and" else " | ").join(map(operand, parts))
    raise TypeError(node)


def step_code(step: s.Step, terms: x.Terms) -> str:
    """One step as a function of no arguments, which returns a DataFrame.

    A `Rollup` has none. Its `Attach` does its work, since two functions would each compute all earlier steps.
    """
    return f"def {step.name}():\n" + indent("\n".join(_body(step, terms)), "    ")


def _body(step: s.Step, terms: x.Terms) -> list[str]:
    match step:
        case s.LatestLoads():
            return _latest_loads(step)
        case s.CurrentRows(_, table, filtered):
            dropped = f".drop(columns={literal(s.IS_CURRENT)})"
            current = f"{table}[{table}[{literal(s.IS_CURRENT)}]]{dropped}"
            return [f"return {current}" if filtered else f"return {table}{dropped}.drop_duplicates()"]
        case s.Join():
            return _join(step)
        case s.Derive(_, source, derived):
            added = [f"{_column(t.alias)} = {expression_code(t.expression, terms)}" for t in derived]
            return [f"rows = {source}()", *added, "return rows"]
        case s.Attach(_, source, s.Rollup(_, _, alias, aggregate)):
            return [f"rows = {source}()", *_aggregate(alias, aggregate, terms), "return rows"]
        case s.Summary(_, source, report, counts):
            totals = ", ".join([*['records="size"'] * counts, 'total="sum"'])
            by, amount = (expression_code(each, terms) for each in (report.by, report.value))
            return [
                *_rows(source, report.where, terms),
                f"return {amount}.groupby({by}).agg({totals}).reset_index()",
            ]
    raise TypeError(step)


def _aggregate(alias: str, aggregate: x.Total | x.Average, terms: x.Terms) -> list[str]:
    values = f"pd.Series({expression_code(aggregate.value, terms)}, rows.index)"
    values = values if aggregate.value == x.ONE else expression_code(aggregate.value, terms)
    where = f".where({expression_code(aggregate.where, terms)})" if aggregate.where else ""
    if isinstance(aggregate, x.Average):
        return [f"{_column(alias)} = {values}{where}.mean()"]
    totals = f'counted.groupby({_column(aggregate.per.alias)}).transform("sum").fillna(0)'
    return [f"counted = {values}{where}", f"{_column(alias)} = {totals}"]


def _column(name: str) -> str:
    return f"rows[{literal(name)}]"


def _rows(source: str, where: x.Expression | None, terms: x.Terms) -> list[str]:
    return [
        f"rows = {source}()",
        *([f"rows = rows[{expression_code(where, terms)}].copy()"] if where else []),
    ]


def _latest_loads(step: s.LatestLoads) -> list[str]:
    lines = [f"rows = {step.table}.sort_values({literal(s.LOAD_BATCH)})"]
    if step.in_cents:
        amount, batches = _column(step.amount), f"{_column(s.LOAD_BATCH)}.isin({list(step.in_cents)})"
        lines.append(f"{amount} = np.where({batches}, {amount} / 100, {amount})")
    key, keep = ", ".join(map(literal, step.key)), "last" if step.latest else "first"
    return [*lines, f'return rows.drop_duplicates([{key}], keep="{keep}")' if step.key else "return rows"]


def _join(step: s.Join) -> list[str]:
    def frame(link: x.Link) -> str:
        source = f"{step.staged[link.table]}()" if link.table in step.staged else link.table
        return f"{source}.add_prefix({literal(link.alias + '.')})"

    def names(link: x.Link, columns: tuple[str, ...]) -> str:
        return f"[{', '.join(literal(f'{link.alias}.{column}') for column in columns)}]"

    lines = [f"rows = {frame(step.links[0])}"]
    for link in step.links:
        if link.child and link.key:
            how = ', how="left"' if link.optional and link not in step.inner else ""
            ours, theirs = names(link.child, link.key.columns), names(link, link.key.parent_columns)
            lines.append(f"rows = rows.merge({frame(link)}, left_on={ours}, right_on={theirs}{how})")
    columns = [f"    {literal(f.alias)}: {_column(f'{f.link.alias}.{f.column}')}," for f in step.fields]
    return [*lines, "return pd.DataFrame({", *columns, "})"]
