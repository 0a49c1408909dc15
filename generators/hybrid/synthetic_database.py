"""Fills a schema template with random rows, and writes questions on it that need a join and an aggregate.

These are the paper's Build and Bridge steps.
"""

import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta

import pyarrow as pa
from sqlglot import exp

from taskmill.generators.common.english import plural
from taskmill.generators.hybrid.fake_names import FakeNames
from taskmill.generators.hybrid.levels import QueryLevel
from taskmill.generators.hybrid.schema_templates import SchemaTemplate
from taskmill.schemas.database import ARROW_TYPES, Column, ColumnType, Database, ForeignKey, Role, Table

SUBJECTS, PARTIES = 16, 12
EVENTS = (30, 48)  # the fewest and the most of each subject
YEARS = (2031, 2032, 2033)  # later than any source question's, so that the two are never confused

_Filled = tuple[str, ColumnType, Role, Sequence[object]]  # a column with its values


@dataclass(frozen=True)
class WrittenQuery:
    """A query, and the same in English."""

    words: str
    tree: exp.Select


@dataclass(frozen=True)
class SyntheticDatabase:
    """A filled schema template, which writes queries on itself."""

    schema: SchemaTemplate
    database: Database
    typical: list[str]  # subjects that are first or last in nothing: position, number of rows or total

    def ask_which(self, level: QueryLevel, rng: random.Random) -> WrittenQuery:
        """A query for one subject, as in "the coin with the highest total price ..."."""
        schema = self.schema
        events, measure = plural(schema.event), exp.column(schema.measure, "e")
        rankings = [
            (f"the highest total {schema.measure} over its {events}", exp.Sum(this=measure), True),
            (f"the highest average {schema.measure} over its {events}", exp.Avg(this=measure), True),
            (f"the lowest average {schema.measure} over its {events}", exp.Avg(this=measure), None),
            (f"the highest {schema.measure} on any one of its {events}", exp.Max(this=measure), True),
            (f"the largest number of {events}", exp.Count(this=exp.Star()), True),
        ]
        words, figure, descending = rng.choice(rankings)
        rows, key = _some_events(schema, level, rng), exp.column(schema.key, "s")
        order = exp.Ordered(this=figure, desc=descending)
        tree = rows.tree.select(key).group_by(key).order_by(order).limit(1)
        return WrittenQuery(f"the {schema.subject} with {words}, {rows.words}", tree)

    def ask_about(self, subject: str, level: QueryLevel, rng: random.Random) -> WrittenQuery:
        """A query for a figure over one subject's events. Its words call the subject X."""
        schema, rows = self.schema, _some_events(self.schema, level, rng)
        measure, party = exp.column(schema.measure, "e"), exp.column(f"{schema.party}_name", "p")
        by_party = rows.tree.select(party).group_by(party)
        figures = [
            ("What is the total", rows.tree, exp.Sum),
            ("What is the average", rows.tree, exp.Avg),
            ("What is the maximum", rows.tree, exp.Max),
            (f"By {schema.party}, leaving out those with none, what is the total", by_party, exp.Sum),
        ]
        opening, tree, aggregate = rng.choice(figures)
        value = exp.Literal.number(subject) if subject.isdecimal() else exp.Literal.string(subject)
        tree = tree.select(aggregate(this=measure)).where(exp.column(schema.key, "s").eq(value))
        owner = f"the {schema.subject} whose {schema.key.replace('_', ' ')} is X"
        asked = f"{opening} {schema.measure} of the {plural(schema.event)} recorded for {owner}"
        return WrittenQuery(f"{asked}, {rows.words}?", tree)


def fill(
    schema: SchemaTemplate, subjects: Sequence[str], names: FakeNames, rng: random.Random
) -> SyntheticDatabase:
    """A database with these subjects. All their rows are drawn alike, before one is chosen as the bridge."""
    owners = [number for number in range(1, len(subjects) + 1) for _ in range(rng.randint(*EVENTS))]
    rng.shuffle(owners)
    amounts = [rng.randint(5, 400) for _ in owners]
    days = sorted(date(YEARS[0], 1, 1) + timedelta(rng.randrange(365 * len(YEARS))) for _ in owners)
    key: _Filled = (schema.key, "text", Role.LABEL, subjects)
    if subjects[0].isdecimal():
        key = (schema.key, "integer", Role.KEY, list(map(int, subjects)))
    groups = [schema.groups[number % len(schema.groups)] for number in range(PARTIES)]
    extras = [rng.randint(1, 60) for _ in subjects]
    tables = (
        _table(schema.subject, key, (schema.extra, "integer", Role.OTHER, extras)),
        _table(
            schema.party,
            (f"{schema.party}_name", "text", Role.LABEL, [names.word() for _ in groups]),
            (schema.group, "text", Role.CATEGORY, rng.sample(groups, PARTIES)),
        ),
        _table(
            schema.event,
            (f"{schema.subject}_id", "integer", Role.KEY, owners),
            (f"{schema.party}_id", "integer", Role.KEY, [rng.randint(1, PARTIES) for _ in owners]),
            (f"{schema.event}_date", "date", Role.DATE, days),
            (schema.channel, "text", Role.CATEGORY, rng.choices(schema.channels, k=len(owners))),
            (schema.measure, "integer", Role.MEASURE, amounts),
        ),
    )
    *parents, events = tables
    keys = tuple(ForeignKey(events.name, each.primary_key, each.name, each.primary_key) for each in parents)
    return SyntheticDatabase(schema, Database(tables, keys), _typical(subjects, owners, amounts))


def _some_events(schema: SchemaTemplate, level: QueryLevel, rng: random.Random) -> WrittenQuery:
    """The events `e` that pass the level's filters, with their subjects `s` and parties `p`."""
    group, channel, number = rng.choice(schema.groups), rng.choice(schema.channels), rng.choice(YEARS)
    dated, year = _busiest_year(schema) if level.nested else (str(number), exp.Literal.number(number))
    day, first = exp.column(f"{schema.event}_date", "e"), rng.choice((1, 7))
    tests = {
        f"that are dated {dated}": exp.Year(this=day).eq(year),
        f"that fall in months {first} to {first + 5}": exp.Month(this=day.copy()).between(first, first + 5),
        f"whose {schema.channel} is “{channel}”": exp.column(schema.channel, "e").eq(channel),
        f"whose {schema.party}'s {schema.group} is “{group}”": exp.column(schema.group, "p").eq(group),
    }
    fixed = list(tests)[:1] if level.nested else []
    drawn = rng.sample([each for each in tests if each not in fixed], level.filters - len(fixed))
    chosen = sorted([*fixed, *drawn], reverse=True)
    rows = exp.Select().from_(exp.table_(plural(schema.event), alias="e"))
    for noun, alias in ((schema.subject, "s"), (schema.party, "p")):
        same = exp.column(f"{noun}_id", "e").eq(exp.column(f"{noun}_id", alias))
        rows = rows.join(exp.table_(plural(noun), alias=alias), on=same)
    words = f"counting only {plural(schema.event)} {' and '.join(chosen)}"
    return WrittenQuery(words, rows.where(*(tests[each] for each in chosen)))


def _busiest_year(schema: SchemaTemplate) -> tuple[str, exp.Expr]:
    """The year with the most events, in words and as a subquery."""
    events, year = plural(schema.event), exp.Year(this=exp.column(f"{schema.event}_date"))
    most = exp.Ordered(this=exp.Count(this=exp.Star()), desc=True)
    query = exp.select(year).from_(events).group_by(year.copy()).order_by(most).limit(1)
    return f"in the year with the largest number of {events} in the whole database", query.subquery()


def _typical(subjects: Sequence[str], owners: Sequence[int], amounts: Sequence[int]) -> list[str]:
    rows, totals = Counter(owners), Counter[int]()
    for owner, amount in zip(owners, amounts, strict=True):
        totals[owner] += amount
    extremes = {tally.most_common()[end][0] for tally in (rows, totals) for end in (0, -1)}
    return [subject for number, subject in enumerate(subjects[1:-1], 2) if number not in extremes]


def _table(noun: str, *filled: _Filled) -> Table:
    """The noun's table: a primary key that counts up, then these columns."""
    columns: list[_Filled] = [(f"{noun}_id", "integer", Role.KEY, range(1, len(filled[0][3]) + 1)), *filled]
    data = pa.table({name: pa.array(values, ARROW_TYPES[type]) for name, type, _, values in columns})
    return Table(plural(noun), tuple(Column(*column[:3]) for column in columns), data, (f"{noun}_id",))
