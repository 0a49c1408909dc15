"""Finds the values in a text-to-SQL question that can be a bridge, and the others in their columns."""

import re
from collections import Counter
from dataclasses import dataclass

from sqlglot import exp

from taskmill.engines.compare.word_search import mentions
from taskmill.episodes.shared_tools import MAX_SHOWN_ROWS
from taskmill.gates.hybrid import MIN_OPEN_ANSWERS
from taskmill.generators.hybrid.bridge_wording import BridgeWording, wording_for
from taskmill.generators.hybrid.column_wording import spoken_name
from taskmill.generators.hybrid.query_runner import ValidatedQuestion
from taskmill.generators.hybrid.sqlite_to_duckdb import comparisons, stored_column
from taskmill.schemas.database import Column, Table

VALUES_PER_TASK = 8  # the bridge and its decoys
MAX_VALUE_CHARS = 60

_WORD = re.compile(r"[^\W\d_]{2}")
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\ufffd“”]|Ã.|  ")
_PLACEHOLDERS = {"null", "none", "n/a", "nil", "unknown"}


@dataclass(frozen=True)
class BridgeColumn:
    """A stored text column, and those of its values that a question's query returns or tests for."""

    table: Table
    column: Column
    values: list[str]

    @property
    def path(self) -> tuple[str, str]:
        return self.table.name, self.column.name

    @property
    def spoken(self) -> str:
        return spoken_name(self.table, self.column.name)

    @property
    def wording(self) -> BridgeWording:
        return wording_for(self.table, self.column.name)

    def all_values(self) -> list[str]:
        """Every different value that the column holds, sorted."""
        return sorted(self.table.data[self.column.name].drop_null().unique().to_pylist())


def has_bridge(sql: ValidatedQuestion) -> bool:
    """Whether any kind finds a bridge. A prompt calls it X, so a question with an X of its own has none."""
    finders = (single_value_columns, many_value_columns, predicate_columns)
    return not re.search(r"\bX\b", sql.original.question) and any(find(sql) for find in finders)


def single_value_columns(sql: ValidatedQuestion) -> list[BridgeColumn]:
    """For `sql2s`: the result's text columns that hold one value."""
    return _result_columns(sql, 1, 1)


def many_value_columns(sql: ValidatedQuestion) -> list[BridgeColumn]:
    """For `parallel`: the result's text columns that hold too many values to guess among."""
    return _result_columns(sql, MIN_OPEN_ANSWERS, MAX_SHOWN_ROWS)


def _result_columns(sql: ValidatedQuestion, fewest: int, most: int) -> list[BridgeColumn]:
    """The result's text columns with that many different values, which only the database can give."""
    names = [each.unalias().name.lower() for each in sql.tree.selects]
    found = []
    for place, selected in enumerate(each.unalias() for each in sql.tree.selects):
        if "*" in names or not isinstance(selected, exp.Column) or names.count(names[place]) > 1:
            continue
        stored = stored_column(selected, sql.runner.database)
        if stored and stored[1].type == "text" and not _chosen_by_spelling(selected, sql.tree):
            values = sorted({str(row[place]) for row in sql.rows if row[place] is not None})
            if fewest <= len(values) <= most and sum(_is_usable(value, sql) for value in values) >= fewest:
                found.append(BridgeColumn(*stored, values))
    return found if len(sql.rows) <= MAX_SHOWN_ROWS else []


def predicate_columns(sql: ValidatedQuestion) -> list[BridgeColumn]:
    """For `s2sql`: the text columns that the query tests for a string which the question spells out once."""
    tested = list(comparisons(sql.tree))
    found = {}
    for column, literal in tested:
        value, stored = literal.name, stored_column(column, sql.runner.database)
        uses = [each for each in sql.tree.find_all(exp.Literal) if value.lower() in each.name.lower()]
        alike = [other for other, each in tested if each.name == value and other.name == column.name]
        spelled = len(value) > 1 and len(mention_of(value).findall(sql.original.question)) == 1
        if stored and stored[1].type == "text" and spelled and len(uses) == len(alike):
            found[value] = BridgeColumn(*stored, [value])
    # No prompt could say fairly which columns a star over a join stands for.
    return [] if sql.tree.is_star and sql.tree.find(exp.Join) else list(found.values())


def usable_values(column: BridgeColumn, sql: ValidatedQuestion) -> list[str]:
    """The values that can be a bridge or a decoy. Of a long column, an even sample and the query's own."""
    values = column.all_values()
    sample = {*values[:: 1 + len(values) // 400], *set(column.values).intersection(values)}
    # Of a value that is also stored in another case, no one could say which rows are meant.
    spellings = Counter(map(str.casefold, values))
    return [value for value in sorted(sample) if spellings[value.casefold()] == 1 and _is_usable(value, sql)]


def is_quotable(value: str) -> bool:
    """Whether a document can quote the value: it is short, readable text, and no placeholder like "n/a"."""
    readable = _WORD.search(value) and not _UNPRINTABLE.search(value) and len(value) <= MAX_VALUE_CHARS
    return bool(readable) and value.lower() not in _PLACEHOLDERS


def mention_of(value: str) -> re.Pattern[str]:
    """A pattern for the value as a question names it, with any quotes around it."""
    bare = rf"(?<![\w-]){re.escape(value)}(?![\w-])"
    return re.compile(rf"""["'“‘`] ?{bare} ?["'”’`]|{bare}""", re.IGNORECASE)  # noqa: RUF001


def _is_usable(value: str, sql: ValidatedQuestion) -> bool:
    return is_quotable(value) and not mentions(f"{sql.original.question} {sql.original.hint}", value)


def _chosen_by_spelling(selected: exp.Column, tree: exp.Query) -> bool:
    """Whether the query picks values that stand out at sight, such as the names that start with A."""
    for column in tree.find_all(exp.Column):
        test = column.find_ancestor(exp.Predicate, exp.Ordered, exp.AggFunc, exp.Select)
        by_constant = isinstance(test, exp.Predicate) and test.find(exp.Literal) and not test.find(exp.Query)
        by_order = isinstance(test, exp.Ordered) and tree.find(exp.Limit)
        if column.name.lower() == selected.name.lower() and (by_constant or by_order):
            return True
    return False
