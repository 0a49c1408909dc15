"""Writes expressions and steps as SQL."""

from collections.abc import Mapping, Sequence
from textwrap import indent
from types import MappingProxyType

import pyarrow as pa

from taskmill.engines.sql.dialects import DUCKDB, SQLITE, SqlDialect
from taskmill.generators.common.literals import sql_literal, sql_name
from taskmill.generators.common.rules import expressions as x
from taskmill.generators.common.rules import steps as s

# The tables that cleaning steps read. SQLite has no EXCLUDE or REPLACE, so its steps must list their columns.
Tables = Mapping[str, pa.Table]
_NO_TABLES: Tables = MappingProxyType({})


def expression_sql(node: x.Expression, terms: x.Terms, dialect: SqlDialect = DUCKDB) -> str:
    """An expression over the columns of a `Join`, and those of the terms that it cites."""

    def whole(part: x.Expression) -> str:
        return expression_sql(part, terms, dialect)

    def literal(value: object) -> str:
        return sql_literal(value, dialect)

    def operand(part: x.Expression) -> str:
        return f"({whole(part)})" if isinstance(part, x.Arithmetic | x.Percent | x.Junction) else whole(part)

    def test(text: str, *values: x.Expression) -> str:
        may_be_null = any(x.may_be_missing(each, terms) for each in values)
        return f"coalesce({text}, {literal(False)})" if may_be_null else text

    match node:
        case x.Field():
            return sql_name(node.alias)
        case x.Cited(name):
            return sql_name(terms[name].alias)
        case x.Constant(value):
            return literal(value)
        case x.OrZero(field):
            return f"coalesce({whole(field)}, 0)"
        case x.DaysBetween(start, end) if dialect is SQLITE:
            return f"CAST(julianday(date({whole(end)})) - julianday(date({whole(start)})) AS INTEGER)"
        case x.DaysBetween(start, end):
            return f"{whole(end)}::DATE - {whole(start)}::DATE"
        case x.Arithmetic(sign, left, right):
            return f"{operand(left)} {sign} {operand(right)}"
        case x.Percent(rate, of):
            return f"{operand(of)} * {operand(rate)} / {hundred(dialect)}"
        case x.AtMost(value, ceiling) if dialect is SQLITE:
            least = f"min({whole(value)}, {whole(ceiling)})"  # unlike `least`, it is NULL if either is
            may_be_null = x.may_be_missing(node, terms)
            return f"coalesce({least}, {whole(value)}, {whole(ceiling)})" if may_be_null else least
        case x.AtMost(value, ceiling):
            return f"least({whole(value)}, {whole(ceiling)})"
        case x.Revised(field, since, new, old):
            return f"CASE WHEN {whole(field)} >= {literal(since)} THEN {whole(new)} ELSE {whole(old)} END"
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
            return test(f"{whole(field)} = {literal(value)}", field)
        case x.OneOf(field, values):
            return test(f"{whole(field)} IN ({', '.join(map(literal, values))})", field)
        case x.Missing(field):
            return f"{whole(field)} IS NULL"
        case x.Not(condition):
            return (
                f"NOT {whole(condition)}" if isinstance(condition, x.Cited) else f"NOT ({whole(condition)})"
            )
        case x.Junction(word, parts):
            return f" {word.upper()} ".join(map(operand, parts))
    raise TypeError(node)


def hundred(dialect: SqlDialect) -> str:
    """100, written so that an integer divided by it keeps its remainder."""
    return "100.0" if dialect is SQLITE else "100"


def step_sql(step: s.Step, terms: x.Terms, dialect: SqlDialect = DUCKDB, tables: Tables = _NO_TABLES) -> str:
    """One step as a SELECT."""
    match step:
        case s.LatestLoads() if dialect is SQLITE:
            return _latest_loads_in_sqlite(step, tables[step.table].column_names)
        case s.CurrentRows(_, table, True) if dialect is SQLITE:
            return f"{_select(['*'], table)}\nWHERE {s.IS_CURRENT}"
        case s.CurrentRows(_, table) if dialect is SQLITE:
            kept = ", ".join(sql_name(name) for name in tables[table].column_names if name != s.IS_CURRENT)
            return _select([f"DISTINCT {kept}"], table)
        case s.LatestLoads():
            return _latest_loads(step)
        case s.CurrentRows(_, table, True):
            return f"SELECT * EXCLUDE ({s.IS_CURRENT})\nFROM {sql_name(table)}\nWHERE {s.IS_CURRENT}"
        case s.CurrentRows(_, table):
            return f"SELECT DISTINCT * EXCLUDE ({s.IS_CURRENT})\nFROM {sql_name(table)}"
        case s.Join():
            return _join(step)
        case s.Derive(_, source, derived):
            added = [
                f"{expression_sql(t.expression, terms, dialect)} AS {sql_name(t.alias)}" for t in derived
            ]
            return _select(["*", *added], source)
        case s.Rollup(_, source, alias, aggregate):
            column = f"{expression_sql(aggregate, terms, dialect)} AS {sql_name(alias)}"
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
            by, value, where = (
                expression_sql(e, terms, dialect) for e in (report.by, report.value, report.where)
            )
            columns = [by, *["count(*) AS records"] * counts, f"sum({value}) AS total"]
            return f"{_select(columns, source)}\nWHERE {where}\nGROUP BY {by}"
    raise TypeError(step)


def query_sql(
    steps: Sequence[s.Step],
    terms: x.Terms,
    select: str = "",
    *,
    dialect: SqlDialect = DUCKDB,
    tables: Tables = _NO_TABLES,
) -> str:
    """The steps as one query. It ends in `select`, or else in the last step."""
    named = steps if select else steps[:-1]
    parts = [
        f"{sql_name(step.name)} AS (\n{indent(step_sql(step, terms, dialect, tables), '  ')}\n)"
        for step in named
    ]
    return "WITH " + ", ".join(parts) + "\n" + (select or step_sql(steps[-1], terms, dialect, tables))


def _select(columns: Sequence[str], source: str) -> str:
    return "SELECT " + ",\n  ".join(columns) + f"\nFROM {sql_name(source)}"


def _latest_loads(step: s.LatestLoads) -> str:
    columns = f"* REPLACE ({_in_units(step, DUCKDB)})" if step.in_cents else "*"
    return _select([columns], step.table) + (f"\nQUALIFY {_load_number(step)} = 1" if step.key else "")


def _latest_loads_in_sqlite(step: s.LatestLoads, names: Sequence[str]) -> str:
    scaled = [_in_units(step, SQLITE) if name == step.amount else sql_name(name) for name in names]
    columns = scaled if step.in_cents else ["*"]
    if not step.key:
        return _select(columns, step.table)
    numbered = indent(_select(["*", f"{_load_number(step)} AS nth_load"], step.table), "  ")
    return "SELECT " + ",\n  ".join(columns) + f"\nFROM (\n{numbered}\n)\nWHERE nth_load = 1"


def _in_units(step: s.LatestLoads, dialect: SqlDialect) -> str:
    amount, batches = sql_name(step.amount), f"{s.LOAD_BATCH} IN ({', '.join(map(str, step.in_cents))})"
    return f"CASE WHEN {batches} THEN {amount} / {hundred(dialect)} ELSE {amount} END AS {amount}"


def _load_number(step: s.LatestLoads) -> str:
    window = f"PARTITION BY {', '.join(map(sql_name, step.key))} ORDER BY {s.LOAD_BATCH}"
    return f"row_number() OVER ({window}{' DESC' * step.latest})"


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
