"""Finds mistakes in a source question's SQL that run without an error, and give a wrong gold answer."""

import re
from itertools import permutations

from sqlglot import exp

from taskmill.generators.common.column_names import names_an_identifier
from taskmill.generators.hybrid.sqlite_to_duckdb import TEMPORAL, comparisons, stored_column
from taskmill.schemas.database import Database

_START_OF_DATE = re.compile(r"\d{4}(-\d\d(-\d\d( [\d:.]+)?)?)?")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", re.I)


def mistake(question: str, tree: exp.Query, database: Database) -> str | None:
    """What is wrong with the query, as in "it joins tables with no condition". None if nothing is found."""
    if any(_has_unlinked_table(select, database) for select in tree.find_all(exp.Select)):
        return "it joins tables with no condition"
    for figure in tree.find_all(exp.Sum, exp.Avg):
        stored = stored_column(figure.this, database) if isinstance(figure.this, exp.Column) else None
        if stored and _identifies_rows(stored[0].name, stored[1].name, database):
            return "it calculates with an identifier"
    for text in tree.find_all(exp.TimeToStr, exp.Substring):  # in SQLite, any text is above any number
        test = text.parent
        if isinstance(test, exp.Predicate) and any(other.is_number for other in test.iter_expressions()):
            return "it compares text with a number"
    for day in tree.find_all(exp.Column):  # SQLite would take the year, and drop the rest
        calculated = isinstance(day.parent, exp.Add | exp.Sub | exp.Sum | exp.Avg)
        if calculated and (stored := stored_column(day, database)) and stored[1].type in TEMPORAL:
            return "it calculates with a date's text"
    if any(_is_of_another_type(constant, database) for constant in tree.find_all(exp.Literal)):
        return "it compares a column with a constant of another type"
    # "Not Ada Quill" is not `first <> 'Ada' AND last <> 'Quill'`, which leaves Ada Lowe out too.
    unequal = [(c.name, each.name) for c, each in comparisons(tree) if isinstance(each.parent, exp.NEQ)]
    for (column, first), (other, last) in permutations(unequal, 2):
        if column != other and f"{first} {last}".casefold() in question.casefold() and not tree.find(exp.Or):
            return "it excludes each part of a name"
    return None


def _is_of_another_type(constant: exp.Literal, database: Database) -> bool:
    """As in `born < '8/21/1990'`, written for the text that the column held before its type was inferred."""
    test = constant.parent
    if (
        not isinstance(test, exp.Predicate)
        or isinstance(test, exp.Like)
        or not isinstance(test.this, exp.Column)
    ):
        return False
    if not (stored := stored_column(test.this, database)) or stored[1].type == "text":
        return False
    return not (_START_OF_DATE if stored[1].type in TEMPORAL else _NUMBER).fullmatch(constant.name.strip())


def _has_unlinked_table(select: exp.Select, database: Database) -> bool:
    """Whether a stored table is joined with no ON, and no test in WHERE compares it with another."""
    stored = {table.name.lower() for table in database.tables}
    where, linked = select.args.get("where"), set()
    for test in where.find_all(exp.Predicate) if where else ():
        own = [column for column in test.find_all(exp.Column) if column.parent_select is select]
        sources = {
            (c.table.lower(), found[0].name.lower()) for c in own if (found := stored_column(c, database))
        }
        linked |= {table for _, table in sources} if len(sources) > 1 else set()
    for join in select.args.get("joins") or ():
        on = join.args.get("on")
        conditioned = (on and on.find(exp.Column)) or join.args.get("using") or join.method
        if not (conditioned or _is_in_another_on(join)) and join.this.name.lower() in stored - linked:
            return True
    return False


def _is_in_another_on(join: exp.Join) -> bool:
    """Whether another join's ON may mention the table, as in `a JOIN b JOIN c ON ... AND ...`."""
    joins = join.parent.args["joins"] if join.parent else []
    named = {column.table.lower() for each in joins for column in each.find_all(exp.Column)}
    return not named.isdisjoint({"", join.this.alias_or_name.lower()})


def _identifies_rows(table: str, column: str, database: Database) -> bool:
    """By its name and by a key, since a column called `number` may hold a count."""
    keys = [key.columns for key in database.foreign_keys if key.table == table]
    keys += [each.primary_key for each in database.tables if each.name == table]
    return names_an_identifier(column) and any(column in key for key in keys)
