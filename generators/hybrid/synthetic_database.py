"""Build and Bridge: fills a planned database, and writes questions that need a join and an aggregate."""

import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta

import pyarrow as pa
from sqlglot import exp

from taskmill.generators.hybrid.fake_names import Names
from taskmill.generators.hybrid.schema_templates import Plan, plural
from taskmill.schemas.database import ARROW_TYPES, Column, ColumnType, Database, ForeignKey, Role, Table

SUBJECTS, PARTIES = 16, 12
EVENTS = (30, 48)  # of each subject
YEARS = (2031, 2032, 2033)  # later than any seed's, so that the two are never confused

_Filled = tuple[str, ColumnType, Role, Sequence[object]]


@dataclass(frozen=True)
class Ledger:
    plan: Plan
    database: Database
    typical: list[str]  # subjects that are first or last in nothing: position, number of rows or total


@dataclass(frozen=True)
class Asked:
    question: str
    tree: exp.Select
    filters: int


def build(plan: Plan, subjects: Sequence[str], names: Names, rng: random.Random) -> Ledger:
    """Every subject's rows are drawn alike, before any of them is chosen as the bridge."""
    owners = [number for number in range(1, len(subjects) + 1) for _ in range(rng.randint(*EVENTS))]
    rng.shuffle(owners)
    amounts = [rng.randint(5, 400) for _ in owners]
    days = sorted(date(YEARS[0], 1, 1) + timedelta(rng.randrange(365 * len(YEARS))) for _ in owners)
    numeric = subjects[0].isdecimal()
    key: _Filled = (
        (plan.key, "integer", Role.KEY, list(map(int, subjects))) if numeric else _label(plan.key, subjects)
    )
    figures: list[_Filled] = [
        (n, "integer", Role.OTHER, [rng.randint(1, 60) for _ in subjects]) for n in plan.figures
    ]
    groups = [plan.group[1 + number % len(plan.group[1:])] for number in range(PARTIES)]
    tables = (
        _table(plan.subject, key, *figures),
        _table(
            plan.party,
            _label(f"{plan.party}_name", [names.word() for _ in groups]),
            (plan.group[0], "text", Role.CATEGORY, rng.sample(groups, PARTIES)),
        ),
        _table(
            plan.event,
            (f"{plan.subject}_id", "integer", Role.KEY, owners),
            (f"{plan.party}_id", "integer", Role.KEY, [rng.randint(1, PARTIES) for _ in owners]),
            (f"{plan.event}_date", "date", Role.DATE, days),
            (plan.channel[0], "text", Role.CATEGORY, rng.choices(plan.channel[1:], k=len(owners))),
            (plan.measure, "integer", Role.MEASURE, amounts),
        ),
    )
    keys = tuple(
        ForeignKey(plural(plan.event), (f"{noun}_id",), plural(noun), (f"{noun}_id",))
        for noun in (plan.subject, plan.party)
    )
    return Ledger(plan, Database(tables, keys), _typical(subjects, owners, amounts))


def ask_which(plan: Plan, rng: random.Random) -> Asked:
    """A question whose answer is one subject."""
    events, measure = plural(plan.event), exp.column(plan.measure, "e")
    said, figure, descending = rng.choice(
        [
            (f"the highest total {plan.measure} over its {events}", exp.Sum(this=measure), True),
            (f"the highest average {plan.measure} over its {events}", exp.Avg(this=measure), True),
            (f"the lowest average {plan.measure} over its {events}", exp.Avg(this=measure), False),
            (f"the most {events}", exp.Count(this=exp.Star()), True),
        ]
    )
    counting, rows, filters = _filtered(plan, rng)
    key = exp.column(plan.key, "s")
    tree = rows.select(key).group_by(key).order_by(exp.Ordered(this=figure, desc=descending or None)).limit(1)
    return Asked(f"the {plan.subject} record with {said}, {counting}", tree, filters)


def ask_about(plan: Plan, subject: str, rng: random.Random) -> Asked:
    """A question about the subject, which it calls X."""
    counting, rows, filters = _filtered(plan, rng)
    events = f"{plural(plan.event)} recorded for the {plan.subject} whose {plan.key.replace('_', ' ')} is X"
    measure, party = exp.column(plan.measure, "e"), exp.column(f"{plan.party}_name", "p")
    summed, total = f"total {plan.measure} of the {events}", exp.Sum(this=measure)
    said, tree = rng.choice(
        [
            (f"What is the {summed}", rows.select(total.copy())),
            (
                f"What is the average {plan.measure} of the {events}",
                rows.select(exp.Avg(this=measure.copy())),
            ),
            (
                f"By {plan.party}, leaving out those with none, what is the {summed}",
                rows.select(party, total.copy()).group_by(party),
            ),
        ]
    )
    value = exp.Literal.number(subject) if subject.isdecimal() else exp.Literal.string(subject)
    return Asked(f"{said}, {counting}?", tree.where(exp.column(plan.key, "s").eq(value)), filters)


def _filtered(plan: Plan, rng: random.Random) -> tuple[str, exp.Select, int]:
    """Some of the events, with their subjects and parties: in words, as a query, and how many filters."""
    group, channel, year = rng.choice(plan.group[1:]), rng.choice(plan.channel[1:]), rng.choice(YEARS)
    tests = {
        f"that are dated {year}": exp.Year(this=exp.column(f"{plan.event}_date", "e")).eq(year),
        f"whose {plan.channel[0]} is “{channel}”": exp.column(plan.channel[0], "e").eq(channel),
        f"whose {plan.party}'s {plan.group[0]} is “{group}”": exp.column(plan.group[0], "p").eq(group),
    }
    chosen = sorted(rng.sample(sorted(tests), rng.randint(1, len(tests))))
    rows = exp.Select().from_(exp.table_(plural(plan.event), alias="e"))
    for noun, alias in ((plan.subject, "s"), (plan.party, "p")):
        same = exp.column(f"{noun}_id", "e").eq(exp.column(f"{noun}_id", alias))
        rows = rows.join(exp.table_(plural(noun), alias=alias), on=same)
    counting = f"counting only {plural(plan.event)} {' and '.join(chosen)}"
    return counting, rows.where(*map(tests.__getitem__, chosen)), len(chosen)


def _typical(subjects: Sequence[str], owners: Sequence[int], amounts: Sequence[int]) -> list[str]:
    rows, totals = Counter(owners), Counter[int]()
    for owner, amount in zip(owners, amounts, strict=True):
        totals[owner] += amount
    extremes = {
        1,
        len(subjects),
        *(tally.most_common()[end][0] for tally in (rows, totals) for end in (0, -1)),
    }
    return [subject for number, subject in enumerate(subjects, 1) if number not in extremes]


def _label(name: str, values: Sequence[str]) -> _Filled:
    return name, "text", Role.LABEL, values


def _table(noun: str, *filled: _Filled) -> Table:
    columns: list[_Filled] = [(f"{noun}_id", "integer", Role.KEY, range(1, len(filled[0][3]) + 1)), *filled]
    data = pa.table({name: pa.array(values, ARROW_TYPES[type]) for name, type, _, values in columns})
    return Table(plural(noun), tuple(Column(*column[:3]) for column in columns), data, (f"{noun}_id",))
