"""Writes expressions and steps as DuckDB SQL."""

from collections.abc import Sequence
from textwrap import indent

from taskmill.generators.common.literals import sql_literal, sql_name
from taskmill.generators.common.rules import expressions as x
from taskmill.generators.common.rules import steps as s


def expression_sql(node: x.Expression, terms: x.Terms) -> str:
    """An expression over the columns of a `Join`, and those of the terms that it cites."""

    def whole(part: x.Expression) -> str:
        return expression_sql(part, terms)

    def operand(part: x.Expression) -> str:
        return f"({whole(part)})" if isinstance(part, x.Arithmetic | x.Percent | x.Junction) else whole(part)

    def test(text: str, *values: x.Expression) -> str:
        return f"coalesce({text}, FALSE)" if any(x.may_be_missing(each, terms) for each in values) else text

    match node:
        case x.Field():
            return sql_name(node.alias)
        case x.Cited(name):
            return sql_name(terms[name].alias)
        case x.Constant(value):
            return sql_literal(value)
        case x.OrZero(field):
            return f"coalesce({whole(field)}, 0)"
        case x.DaysBetween(start, end):
            return f"{whole(end)}::DATE - {whole(start)}::DATE"
        case x.Arithmetic(sign, left, right):
            return f"{operand(left)} {sign} {operand(right)}"
        case x.Percent(rate, of):
            return f"{operand(of)} * {operand(rate)} / 100"
        case x.AtMost(value, ceiling):
            return f"least({whole(value)}, {whole(ceiling)})"
        case x.Revised(field, since, new, old):
            return f"CASE WHEN {whole(field)} >= {sql_literal(since)} THEN {whole(new)} ELSE {whole(old)} END"
        case x.Branch(condition, value):
            return f"WHEN {whole(condition)} THEN {whole(value)}"
        case x.Choice(branches, otherwise):
            return f"CASE {' '.join(map(whole, branches))} ELSE {whole(otherwise)} END"
        case x.Total(value, where) | x.Average(value, where):
            function = "avg" if isinstance(node, x.Average) else "sum"
            call = "count(*)" if value == x.ONE else f"{function}({whole(value)})"
            return f"{call} FILTER (WHERE {whole(where)})" if where else call
        case x.Comparison(sign, left, right):
            return test(f"{whole(left)} {sign} {whole(right)}", left, right)
        case x.OneOf(field, [value]):
            return test(f"{whole(field)} = {sql_literal(value)}", field)
        case x.OneOf(field, values):
            return test(f"{whole(field)} IN ({', '.join(map(sql_literal, values))})", field)
        case x.Missing(field):
            return f"{whole(field)} IS NULL"
        case x.Not(condition):
            return (
                f"NOT {whole(condition)}" if isinstance(condition, x.Cited) else f"NOT ({whole(condition)})"
            )
        case x.Junction(word, parts):
            return f" {word.upper()} ".join(map(operand, parts))
    raise TypeError(node)


def step_sql(step: s.Step, terms: x.Terms) -> str:
    """One step as a SELECT."""
    match step:
        case s.LatestLoads():
            return _latest_loads(step)
        case s.CurrentRows(_, table, True):
            return f"SELECT * EXCLUDE ({s.IS_CURRENT})\nFROM {sql_name(table)}\nWHERE {s.IS_CURRENT}"
        case s.CurrentRows(_, table):
            return f"SELECT DISTINCT * EXCLUDE ({s.IS_CURRENT})\nFROM {sql_name(table)}"
        case s.Join():
            return _join(step)
        case s.Derive(_, source, derived):
            added = [f"{expression_sql(t.expression, terms)} AS {sql_name(t.alias)}" for t in derived]
            return _select(["*", *added], source)
        case s.Rollup(_, source, alias, aggregate):
            column = f"{expression_sql(aggregate, terms)} AS {sql_name(alias)}"
            if isinstance(aggregate, x.Average):
                return _select([column], source)
            key = sql_name(aggregate.per.alias)
            return f"{_select([key, column], source)}\nGROUP BY {key}"
        case s.Attach(_, source, s.Rollup(name, _, alias, x.Total(per=per))):
            column = f"coalesce({sql_name(alias)}, 0) AS {sql_name(alias)}"
            joined = f"LEFT JOIN {sql_name(name)} USING ({sql_name(per.alias)})"
            return f"{_select([f'{sql_name(source)}.*', column], source)}\n{joined}"
        case s.Attach(_, source, rollup):
            return f"{_select(['*'], source)}\nCROSS JOIN {sql_name(rollup.name)}"
        case s.Summary(_, source, report, counts):
            by, value, where = (expression_sql(e, terms) for e in (report.by, report.value, report.where))
            columns = [by, *["count(*) AS records"] * counts, f"sum({value}) AS total"]
            return f"{_select(columns, source)}\nWHERE {where}\nGROUP BY {by}"
    raise TypeError(step)


def query_sql(steps: Sequence[s.Step], terms: x.Terms, select: str = "") -> str:
    """The steps as one query. It ends in `select`, or else in the last step."""
    named = steps if select else steps[:-1]
    parts = [f"{sql_name(step.name)} AS (\n{indent(step_sql(step, terms), '  ')}\n)" for step in named]
    return "WITH " + ", ".join(parts) + "\n" + (select or step_sql(steps[-1], terms))


def _select(columns: Sequence[str], source: str) -> str:
    return "SELECT " + ",\n  ".join(columns) + f"\nFROM {sql_name(source)}"


def _latest_loads(step: s.LatestLoads) -> str:
    columns, amount = "*", sql_name(step.amount)
    if step.in_cents:
        batches = f"{s.LOAD_BATCH} IN ({', '.join(map(str, step.in_cents))})"
        columns += f" REPLACE (CASE WHEN {batches} THEN {amount} / 100 ELSE {amount} END AS {amount})"
    window = f"PARTITION BY {', '.join(map(sql_name, step.key))} ORDER BY {s.LOAD_BATCH}"
    once = f"\nQUALIFY row_number() OVER ({window}{' DESC' * step.latest}) = 1"
    return _select([columns], step.table) + (once if step.key else "")


def _join(step: s.Join) -> str:
    def column(link: x.Link, name: str) -> str:
        return f"{sql_name(link.alias)}.{sql_name(name)}"

    own = step.links[0]
    columns = [f"{column(field.link, field.column)} AS {sql_name(field.alias)}" for field in step.fields]
    lines = [f"{_select(columns, step.staged.get(own.table, own.table))} AS {sql_name(own.alias)}"]
    for link in step.links:
        if link.child and link.key:
            pairs = zip(link.key.columns, link.key.parent_columns, strict=True)
            on = " AND ".join(
                f"{column(link, theirs)} = {column(link.child, ours)}" for ours, theirs in pairs
            )
            # As people write it, so that a plain JOIN is in itself no sign of a fault.
            word = "LEFT JOIN" if link.optional and link not in step.inner else "JOIN"
            table = sql_name(step.staged.get(link.table, link.table))
            lines.append(f"{word} {table} AS {sql_name(link.alias)} ON {on}")
    return "\n".join(lines)
