"""Finds where in a text-to-SQL seed a bridge can stand."""

import re
from collections import Counter
from dataclasses import dataclass

from sqlglot import exp

from taskmill.engines.compare.word_search import mentions
from taskmill.episodes.shared_tools import MAX_SHOWN_ROWS
from taskmill.gates.hybrid import FEWEST_CANDIDATES
from taskmill.generators.hybrid.query_runner import Gold
from taskmill.generators.hybrid.sqlite_to_duckdb import comparisons, source_of
from taskmill.schemas.database import Column, Table

PEERS = 8  # values that the pool tells of, the bridge among them
MAX_VALUE_CHARS = 60

_WORD = re.compile(r"[^\W\d_]{2}")
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\ufffd“”]|Ã.|  ")
_PLACEHOLDERS = {"null", "none", "n/a", "nil", "unknown"}


@dataclass(frozen=True)
class Spot:
    """A text column, and those of its values that a seed returns or tests for."""

    table: Table
    column: Column
    values: list[str]

    @property
    def place(self) -> tuple[str, str]:
        return self.table.name, self.column.name


def has_bridge(gold: Gold) -> bool:
    """A question with an X of its own has none: the prompt could not tell the two apart."""
    return not re.search(r"\bX\b", gold.seed.question) and bool(cells(gold) or sets(gold) or predicates(gold))


def cells(gold: Gold) -> list[Spot]:
    return _outputs(gold, 1, 1)


def sets(gold: Gold) -> list[Spot]:
    return _outputs(gold, FEWEST_CANDIDATES, MAX_SHOWN_ROWS)


def _outputs(gold: Gold, fewest: int, most: int) -> list[Spot]:
    """Columns of the result with that many different values, which nothing but the database gives."""
    names = [each.unalias().name.lower() for each in gold.tree.selects]
    spots = []
    for place, selected in enumerate(each.unalias() for each in gold.tree.selects):
        if "*" in names or not isinstance(selected, exp.Column) or names.count(names[place]) > 1:
            continue
        source = source_of(selected, gold.bench.database)
        if source and source[1].type == "text" and not _shows_in_values(selected, gold):
            values = sorted({str(row[place]) for row in gold.rows if row[place] is not None})
            if fewest <= len(values) <= most and sum(_fits(value, gold) for value in values) >= fewest:
                spots.append(Spot(*source, values))
    return spots if len(gold.rows) <= MAX_SHOWN_ROWS else []


def predicates(gold: Gold) -> list[Spot]:
    """String constants that the question spells out, and that the query tests one column for."""
    tested = list(comparisons(gold.tree))
    spots = {}
    for column, literal in tested:
        value, source = literal.name, source_of(column, gold.bench.database)
        uses = [each for each in gold.tree.find_all(exp.Literal) if value.lower() in each.name.lower()]
        alike = [other for other, each in tested if each.name == value and other.name == column.name]
        spelled = len(value) > 1 and len(mention_of(value).findall(gold.seed.question)) == 1
        if source and source[1].type == "text" and spelled and len(uses) == len(alike):
            spots[value] = Spot(*source, [value])
    # No prompt could say fairly which columns a star over a join stands for.
    return [] if gold.tree.is_star and gold.tree.find(exp.Join) else list(spots.values())


def fit_values(spot: Spot, gold: Gold) -> list[str]:
    """The column's values that a document can quote. Of a long column, an even sample and the spot's own."""
    values = sorted(spot.table.data[spot.column.name].drop_null().unique().to_pylist())
    sample = {*values[:: 1 + len(values) // 400], *set(spot.values).intersection(values)}
    # Of a value that is also stored in another case, no one could say which rows are meant.
    spellings = Counter(map(str.casefold, values))
    return [value for value in sorted(sample) if spellings[value.casefold()] == 1 and _fits(value, gold)]


def is_quotable(value: str) -> bool:
    readable = _WORD.search(value) and not _UNPRINTABLE.search(value) and len(value) <= MAX_VALUE_CHARS
    return bool(readable) and value.lower() not in _PLACEHOLDERS


def mention_of(value: str) -> re.Pattern[str]:
    """The value as a question names it, with any quotes around it."""
    bare = rf"(?<![\w-]){re.escape(value)}(?![\w-])"
    return re.compile(rf"""["'“‘`] ?{bare} ?["'”’`]|{bare}""", re.IGNORECASE)  # noqa: RUF001


def _fits(value: str, gold: Gold) -> bool:
    return is_quotable(value) and not mentions(f"{gold.seed.question} {gold.seed.hint}", value)


def _shows_in_values(selected: exp.Column, gold: Gold) -> bool:
    """Names that start with A, or the first in the alphabet, can be told from their peers at sight."""
    for column in gold.tree.find_all(exp.Column):
        test = column.find_ancestor(exp.Predicate, exp.Ordered, exp.AggFunc, exp.Select)
        by_constant = isinstance(test, exp.Predicate) and test.find(exp.Literal) and not test.find(exp.Query)
        by_order = isinstance(test, exp.Ordered) and gold.tree.find(exp.Limit)
        if column.name.lower() == selected.name.lower() and (by_constant or by_order):
            return True
    return False
