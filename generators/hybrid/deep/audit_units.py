"""Audit units, the rule by which each takes hours and points to the next, and which one the data picks."""

import random
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from taskmill.generators.common.column_names import head_word, word_set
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
# These choose what reads as part of a business. A notice names its field, so no grade depends on them.
_PLACES = word_set("building category channel city country county department district region state")
_SELDOM_AUDITED = word_set("author genre grape job model plan season status technology type")
_PERCENTAGES = (4, 5, 6, 7.5, 8, 9, 10, 12, 12.5, 14, 15, 16, 18, 20)


@dataclass(frozen=True)
class Unit:
    field: x.Field
    value: str | int

    def __str__(self) -> str:
        return f"{self.field.noun} {value_text(self.value)}"

    @property
    def test(self) -> x.OneOf:
        """Met by the unit's own records."""
        return x.OneOf(self.field, (self.value,))


@dataclass(frozen=True)
class Rule:
    """How many of the hours a unit takes, and how the next one is chosen."""

    takes: Literal["percent", "sum", "rate"]  # a rate is for each of its own records that meets `condition`
    figure: float
    to: x.Field  # its own field means a peer, ranked on all records; another, on the unit's own
    driver: x.Expression  # `ONE` counts records
    condition: x.Expression


class Units:
    """The units of one subject, with random rules for them. Raises `Reject` or `Unsupported`."""

    def __init__(self, source: DeepSource, least: int, hours: float, dirt: bool, rng: random.Random) -> None:
        subjects = [each for each in source.subjects if _enough(_fields(source, each, least), least)]
        if not subjects:
            raise Unsupported("too few audit units", f"no table reaches two fields with {2 * least} values")
        self.subject = subject = choose_subject(subjects, rng)
        data = draw_data(source, subject, dirt, rng) if dirt else LoadedData({VISIBLE: source.visible})
        self.visible, self.staging = data.datasets[VISIBLE], data.staging
        self.values = Evaluator(self.visible.records(subject, self.staging), {})
        self._hours, self._rng = hours, rng
        names = _fields(source, subject, least)
        self.fields = list(names)
        self.all = [Unit(field, value) for field, values in names.items() for value in values]
        stored = [each for each in base_amounts(subject) if each.stored and each.weight > 1]
        self._drivers: list[x.Expression] = [x.ONE, *(each.expression for each in stored * 2)]
        conditions = ConditionSampler(subject, self.values, rng).several((0.3, 0.45, 0.7) * 4)
        self._conditions = [(each, x.fields_in(each)) for each in conditions]

    def first(self) -> Unit:
        """A random unit for an audit to start with."""
        return self._rng.choice([each for each in self.all if not _seldom_audited(each.field)] or self.all)

    def rule(self, unit: Unit, rates: bool) -> Rule:
        """A random rule for the unit. With `rates`, its hours may depend on its records."""
        rng = self._rng
        partners = self._partners(unit)
        to = rng.choice(partners) if partners and rng.random() < 0.85 else unit.field
        rule = Rule(
            "percent", rng.choice(_PERCENTAGES), to, rng.choice(self._drivers), self.condition(unit, to)
        )
        share, draw = self._hours * rng.uniform(0.02, 0.05), rng.random()
        if draw < 0.25:
            return replace(rule, takes="sum", figure=round_figure(share))
        if draw < 0.55 and rates and (count := self.count(unit, rule)):
            return replace(rule, takes="rate", figure=round_figure(share / count))
        return rule

    def condition(self, unit: Unit, to: x.Field) -> x.Expression:
        """A random condition that tests neither the unit nor those that it ranks."""
        conditions = [each for each, read in self._conditions if to not in read and unit.field not in read]
        if not conditions:
            raise Reject("no field divides the records", self.subject.own.table)
        return self._rng.choice(conditions)

    def _partners(self, unit: Unit) -> list[x.Field]:
        """The fields that vary among the unit's records. A store leaves no choice of region."""
        own = np.flatnonzero(self.values(unit.test))
        return [each for each in self.fields if len(set(np.nan_to_num(self.values(each)[own]).tolist())) > 1]

    def count(self, unit: Unit, rule: Rule) -> int:
        """How many of the unit's own records meet its rule's condition."""
        return int(self.values(x.all_of(unit.test, rule.condition)).sum())

    def ranking(self, unit: Unit, rule: Rule, reviewed: Collection[Unit]) -> list[tuple[Unit, float]]:
        """The units that could come next, each with its driver's total, the highest first."""
        totals = self.values.totals(rule.driver, counted_by(unit, rule), rule.to)
        found = [(Unit(rule.to, value), total) for value, _, total in totals]
        return sorted((each for each in found if each[0] not in reviewed), key=lambda each: -each[1])

    def next(self, unit: Unit, rule: Rule, reviewed: Collection[Unit]) -> Unit | None:
        """The unit that comes next, or None unless one is clearly ahead."""
        (first, top), (_, second), *_ = *self.ranking(unit, rule, reviewed), (None, 0.0), (None, 0.0)
        return first if top > max(0, second * MIN_MARGIN) else None


def counted_by(unit: Unit, rule: Rule) -> x.Expression:
    """Met by the records on which the rule ranks units."""
    return rule.condition if rule.to is unit.field else x.all_of(unit.test, rule.condition)


def _seldom_audited(field: x.Field) -> bool:
    return head_word(field.noun) in _SELDOM_AUDITED


def _enough(fields: dict[x.Field, list[str | int]], least: int) -> bool:
    return len(fields) >= 2 and sum(map(len, fields.values())) >= 2 * least


def _fields(source: DeepSource, subject: Subject, least: int) -> dict[x.Field, list[str | int]]:
    """The fields whose values can be audit units, with those values. A name is preferred to a key."""
    records = source.visible.records(subject)
    found: dict[x.Field, list[str | int]] = {}
    wholes = [each for each in subject.of_sort("category", "key") if not each.name]
    parts = [each for each in subject.of_sort("category") if each.name and head_word(each.name) in _PLACES]
    nearest = [*sorted(wholes, key=lambda each: len(each.link.path)), *parts]
    for field in sorted(nearest, key=_seldom_audited):
        if _seldom_audited(field) and _enough(found, least):
            break
        codes = np.unique(records.columns[field])
        values = [records.name(code) for code in codes[~np.isnan(codes)]]
        taken = any((each.link.table, each.name) == (field.link.table, field.name) for each in found)
        plain = all(type(value) in (int, str) and str(value).isprintable() for value in values)
        if plain and not taken and MIN_VALUES <= len(values) <= MAX_VALUES and len(found) < MAX_FIELDS:
            found[field] = sorted(values)
    return found
