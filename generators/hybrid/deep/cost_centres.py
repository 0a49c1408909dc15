"""Cost centres, the rule by which each passes a cost on, and where the database says that it goes."""

import random
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from taskmill.generators.common.deep.loaded_data import LoadedData, draw_data
from taskmill.generators.common.deep.source import VISIBLE, DeepSource, choose_subject
from taskmill.generators.common.rules import expressions as x
from taskmill.generators.common.rules.base_amounts import base_amounts
from taskmill.generators.common.rules.evaluate import Evaluator
from taskmill.generators.common.rules.sample_conditions import ConditionSampler, round_figure
from taskmill.generators.common.rules.subject import Subject
from taskmill.generators.common.rules.to_english import value_text
from taskmill.schemas.rejection import Reject, Unsupported

MIN_VALUES, MAX_VALUES = 5, 100  # of one field, so that each can have a notice
MAX_FIELDS = 4
MIN_MARGIN = 1.001  # of the first over the second, so that no order of summing changes the winner
_RETAINED = (4, 5, 6, 7.5, 8, 9, 10, 12, 12.5, 14, 15, 16, 18, 20)


@dataclass(frozen=True)
class Centre:
    field: x.Field
    value: str | int

    def __str__(self) -> str:
        return f"{self.field.noun} {value_text(self.value)}"

    @property
    def test(self) -> x.OneOf:
        """Met by the centre's own records."""
        return x.OneOf(self.field, (self.value,))


@dataclass(frozen=True)
class Rule:
    """What a centre keeps of a cost, and how it finds the one that takes the rest."""

    keeps: Literal["percent", "sum", "rate"]  # a rate is for each of its own records that meets `condition`
    figure: float
    to: x.Field  # its own field means a peer, ranked on all records; another, on the centre's own
    driver: x.Expression  # `ONE` counts records
    condition: x.Expression


class Centres:
    """The centres of one subject, with random rules for them. Raises `Reject` or `Unsupported`."""

    def __init__(self, source: DeepSource, least: int, cost: float, dirt: bool, rng: random.Random) -> None:
        subjects = [each for each in source.subjects if _enough(_fields(source, each), least)]
        if not subjects:
            raise Unsupported("too few cost centres", f"no table reaches two fields with {2 * least} values")
        self.subject = subject = choose_subject(subjects, rng)
        data = draw_data(source, subject, dirt, rng) if dirt else LoadedData({VISIBLE: source.visible})
        self.visible, self.staging = data.datasets[VISIBLE], data.staging
        self.values = Evaluator(self.visible.records(subject, self.staging), {})
        self._cost, self._rng = cost, rng
        names = _fields(source, subject)
        self.fields = list(names)
        self.all = [Centre(field, value) for field, values in names.items() for value in values]
        stored = [each for each in base_amounts(subject) if each.stored and each.weight >= 1]
        self._drivers: list[x.Expression] = [x.ONE, *(each.expression for each in stored * 2)]
        conditions = ConditionSampler(subject, self.values, rng).several((0.3, 0.45, 0.7) * 4)
        self._conditions = [(each, x.fields_in(each)) for each in conditions]

    def rule(self, centre: Centre, rates: bool) -> Rule:
        """A random rule for the centre. With `rates`, what it keeps may depend on its records."""
        rng = self._rng
        partners = self._partners(centre)
        to = rng.choice(partners) if partners and rng.random() < 0.85 else centre.field
        rule = Rule(
            "percent", rng.choice(_RETAINED), to, rng.choice(self._drivers), self.condition(centre, to)
        )
        share, draw = self._cost * rng.uniform(0.02, 0.05), rng.random()
        if draw < 0.25:
            return replace(rule, keeps="sum", figure=round_figure(share))
        if draw < 0.55 and rates and (count := self.count(centre, rule)):
            return replace(rule, keeps="rate", figure=round_figure(share / count))
        return rule

    def condition(self, centre: Centre, to: x.Field) -> x.Expression:
        """A random condition that tests neither the centre nor those that it ranks."""
        conditions = [each for each, read in self._conditions if to not in read and centre.field not in read]
        if not conditions:
            raise Reject("no field divides the records", self.subject.own.table)
        return self._rng.choice(conditions)

    def _partners(self, centre: Centre) -> list[x.Field]:
        """The fields that vary among the centre's records. A store leaves no choice of region."""
        own = np.flatnonzero(self.values(centre.test))
        return [each for each in self.fields if len(set(np.nan_to_num(self.values(each)[own]).tolist())) > 1]

    def count(self, centre: Centre, rule: Rule) -> int:
        """How many of the centre's own records meet its rule's condition."""
        return int(self.values(x.all_of(centre.test, rule.condition)).sum())

    def ranking(self, centre: Centre, rule: Rule, charged: Collection[Centre]) -> list[tuple[Centre, float]]:
        """The centres that could take the cost, each with its driver's total, the highest first."""
        totals = self.values.totals(rule.driver, counted_by(centre, rule), rule.to)
        found = [(Centre(rule.to, value), total) for value, _, total in totals]
        return sorted((each for each in found if each[0] not in charged), key=lambda each: -each[1])

    def next(self, centre: Centre, rule: Rule, charged: Collection[Centre]) -> Centre | None:
        """The centre that takes the cost, or None unless one is clearly ahead."""
        (first, top), (_, second), *_ = *self.ranking(centre, rule, charged), (None, 0.0), (None, 0.0)
        return first if top > max(0, second * MIN_MARGIN) else None


def counted_by(centre: Centre, rule: Rule) -> x.Expression:
    """Met by the records on which the rule ranks centres."""
    return rule.condition if rule.to is centre.field else x.all_of(centre.test, rule.condition)


def _enough(fields: dict[x.Field, list[str | int]], least: int) -> bool:
    return len(fields) >= 2 and sum(map(len, fields.values())) >= 2 * least


def _fields(source: DeepSource, subject: Subject) -> dict[x.Field, list[str | int]]:
    """The fields whose values can be cost centres, with those values. A name is preferred to a key."""
    records = source.visible.records(subject)
    found: dict[x.Field, list[str | int]] = {}
    wholes = [each for each in subject.of_sort("category", "key") if not each.name]
    parts = [each for each in subject.of_sort("category") if each.name and each.name.endswith(_UNITS)]
    for field in (*sorted(wholes, key=lambda each: len(each.link.path)), *parts):
        codes = np.unique(records.columns[field])
        values = [records.name(code) for code in codes[~np.isnan(codes)]]
        taken = any((each.link.table, each.name) == (field.link.table, field.name) for each in found)
        plain = all(type(value) in (int, str) and str(value).isprintable() for value in values)
        if plain and not taken and MIN_VALUES <= len(values) <= MAX_VALUES and len(found) < MAX_FIELDS:
            found[field] = sorted(values)
    return found


# Categories that read as parts of a business. A notice names its field, so no grade depends on this list.
_UNITS = (
    "country",
    "city",
    "region",
    "state",
    "county",
    "district",
    "category",
    "department",
    "channel",
    "building",
)
