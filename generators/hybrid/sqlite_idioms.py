"""Spells out for DuckDB what SQLite does by itself: its functions of time, and its changes of type.

Whatever is not known here is left as it is. The query then fails in DuckDB, or is found to give other rows.
"""

import re
from collections.abc import Callable, Sequence

from sqlglot import exp

from taskmill.schemas.database import ColumnType

TIME_FUNCTIONS = ("date", "datetime", "julianday", "strftime", "time", "unixepoch")

TypeOf = Callable[[exp.Column], ColumnType | None]

_ON_TEXT = (exp.Substring, exp.Like, exp.Length, exp.StrPosition, exp.Replace, exp.Trim, exp.Upper, exp.Lower)
_ON_NUMBERS = (exp.Add, exp.Sub, exp.Mul, exp.Div, exp.Mod, exp.Sum, exp.Avg, exp.Abs)
_COMPARISONS = (exp.EQ, exp.NEQ, exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Between, exp.In)
_SHIFT = re.compile(r"([+-]?)(\d+) +(year|month|day|hour|minute|second)s?")
_START = re.compile(r"start of (year|month|day)")
_WHOLE_DATE = re.compile(r"\d{4}-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])( \d\d:\d\d(:\d\d(\.\d+)?)?)?")
_CAST_TYPES: dict[exp.DType, ColumnType] = {exp.DType.DATE: "date", exp.DType.TIMESTAMP: "timestamp"}


def with_idioms_spelt_out(tree: exp.Query, stored_type: TypeOf) -> exp.Query:
    """A copy that DuckDB reads as SQLite reads the query. `stored_type` gives a stored column's type."""
    tree = tree.copy()
    for node in reversed(list(tree.walk())):  # each after its arguments
        _convert_arguments(node, stored_type)
        if (other := _translated(node, stored_type)) is not None:
            node.replace(other)
    return tree


def _type(node: exp.Expr, stored_type: TypeOf) -> ColumnType | None:
    match node.unnest():
        case exp.Column() as column:
            return stored_type(column)
        case exp.Min(this=inner) | exp.Max(this=inner):
            return _type(inner, stored_type)
        case exp.Cast(to=to):
            return _CAST_TYPES.get(to.this)
        case exp.TimeToStr() | exp.Substring() | exp.Replace() | exp.DPipe():
            return "text"
        case exp.Predicate() | exp.Connector():
            return "boolean"
    return None


def _convert_arguments(node: exp.Expr, stored_type: TypeOf) -> None:
    """Casts each argument to the type that SQLite takes it for."""
    if isinstance(node, _ON_TEXT) and _type(node.this, stored_type) in ("date", "timestamp", "integer"):
        node.set("this", exp.cast(node.this, "text"))
    elif isinstance(node, _ON_NUMBERS):
        for operand in list(node.iter_expressions()):
            if (found := _type(operand, stored_type)) in ("text", "boolean"):
                operand.replace(exp.cast(operand, "double" if found == "text" else "int"))
    elif isinstance(node, _COMPARISONS) and _type(node.this, stored_type) in ("date", "timestamp"):
        # As text, a date can be compared with its own beginning, such as '2012' or '2012-03'.
        others = [each for each in node.iter_expressions() if each is not node.this]
        parts = [
            each for each in others if isinstance(each, exp.Literal) and not _WHOLE_DATE.fullmatch(each.name)
        ]
        if parts or any(_type(each, stored_type) == "text" for each in others):
            node.set("this", exp.cast(node.this, "text"))
        for part in parts:
            part.replace(exp.Literal.string(part.name))


def _translated(node: exp.Expr, stored_type: TypeOf) -> exp.Expr | None:
    match node:
        case exp.Date(this=value):
            return exp.cast(value, "date")
        case exp.TimeToStr(this=value) if node.text("format") in ("%J", "%s"):
            return _time_function("julianday" if node.text("format") == "%J" else "unixepoch", [value.this])
        case exp.Anonymous() if node.name.lower() in TIME_FUNCTIONS:
            return _time_function(node.name.lower(), node.expressions)
        case exp.Anonymous(expressions=[value]) if node.name.lower() == "total":
            return exp.Coalesce(this=exp.Sum(this=value), expressions=[exp.convert(0)])
        case exp.Cast(this=value) if node.to.is_type(*exp.DataType.INTEGER_TYPES):
            if _type(value, stored_type) in ("integer", "boolean") or isinstance(value, exp.TimeToStr):
                return exp.cast(value, "bigint")
            # DuckDB's cast rounds, where SQLite's drops the fraction.
            return exp.cast(exp.Anonymous(this="trunc", expressions=[exp.cast(value, "double")]), "bigint")
        case exp.Cast(this=value) if node.to.is_type(*exp.DataType.REAL_TYPES):
            return exp.cast(value, "double")  # DuckDB's DECIMAL keeps three places
    return None


def _time_function(name: str, arguments: Sequence[exp.Expr]) -> exp.Expr | None:
    pattern, arguments = (arguments[0], arguments[1:]) if name == "strftime" else (None, arguments)
    if not arguments or (moment := _modified(exp.cast(arguments[0], "timestamp"), arguments[1:])) is None:
        return None
    match name:
        case "date" | "datetime":
            return exp.cast(moment, "date" if name == "date" else "timestamp")
        case "julianday" | "unixepoch":  # DuckDB's days start half a day sooner, which no difference shows
            return exp.Anonymous(this="julian" if name == "julianday" else "epoch", expressions=[moment])
    return exp.TimeToStr(this=moment, format=pattern or exp.Literal.string("%H:%M:%S"))


def _modified(moment: exp.Expr, modifiers: Sequence[exp.Expr]) -> exp.Expr | None:
    """The moment after modifiers such as '+1 day' and 'start of month', or None if one is not known."""
    for modifier in modifiers:
        text = modifier.name.strip().lower() if modifier.is_string else ""
        if shift := _SHIFT.fullmatch(text):
            span = exp.Interval(this=exp.Literal.string(shift[2]), unit=exp.var(shift[3].upper()))
            moment = (exp.Sub if shift[1] == "-" else exp.Add)(this=moment, expression=span)
        elif start := _START.fullmatch(text):
            moment = exp.TimestampTrunc(this=moment, unit=exp.var(start[1].upper()))
        else:
            return None
    return moment
