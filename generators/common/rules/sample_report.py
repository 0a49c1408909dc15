"""Draws a report with fresh rules: which records count, what each is worth, and how they are grouped."""

import random
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from typing import Any

import numpy as np

from taskmill.generators.common.column_names import word_set, words
from taskmill.generators.common.rules import expressions as x
from taskmill.generators.common.rules.base_amounts import BaseAmount, base_amounts, priced
from taskmill.generators.common.rules.evaluate import Evaluator, Records
from taskmill.generators.common.rules.field_weights import field_weight, is_state, suits_terms
from taskmill.generators.common.rules.sample_conditions import ConditionSampler, cut_off, month_start, unlike
from taskmill.generators.common.rules.subject import Subject
from taskmill.generators.common.rules.term_names import TermNames
from taskmill.schemas.rejection import Reject

MAX_GROUPS = 25
RECENT_YEARS, MIN_RECENT_RECORDS = 3, 900
_RATES = (2, 2.5, 3, 4, 5, 6, 7.5, 8, 10, 12, 15, 20)
_LOWERING, _RAISING = (0.5, 0.6, 0.75, 0.8, 0.9), (1.1, 1.2, 1.25, 1.4, 1.5)
_GROUPINGS = {"Desk": "ABC", "Portfolio": "123", "Unit": "ABC"}
_TIERS = (("Gold", "Silver", "Bronze"), ("Tier 1", "Tier 2", "Tier 3"), ("Upper", "Middle", "Lower"))
_UNNAMED = word_set("status season")  # linked tables that are not parties


@dataclass(frozen=True)
class Shape:
    """How much a report's rules hold. A depth counts layers of terms, each of which cites the next."""

    depth: int  # of the term that says which records count
    adjustments: tuple[
        int, ...
    ] = ()  # each step from the stored amount to the metric, by its condition's depth
    grouping: int = 0  # its depth; 0 groups by a stored field
    period: bool = False
    revised: bool = False  # a rate changed part of the way through the records


class ReportSampler:
    """Draws reports on one subject. Its reports have no term's name in common.

    With `money`, a quantity that has a tariff is charged for, so that rebates on it make sense.
    """

    def __init__(self, subject: Subject, records: Records, rng: random.Random, money: bool = False) -> None:
        self._subject, self._rng = subject, rng
        self._terms: dict[str, x.Term] = {}
        self._values = Evaluator(records, self._terms)
        self._conditions = ConditionSampler(subject, self._values, rng)
        self._names = TermNames(rng, (field.alias for field in subject.fields))
        self._entity_uses: Counter[x.Field] = Counter()
        amounts = base_amounts(subject)
        [self.amount] = rng.choices(amounts, [each.weight for each in amounts])
        if money and not self.amount.money:
            self.amount = priced(self.amount, float(np.median(self._values(self.amount.expression))), rng)
        self._base = self._base_value(self.amount)

    def report(self, shape: Shape) -> x.Report:
        """Raises `Reject` if the records cannot bear rules of this shape."""
        by = self._grouping(shape.grouping)
        where = [self._population(shape.depth), *self._period() * shape.period]
        value = self._metric(shape)
        report = x.Report(self._terms, value, x.all_of(*where), by)
        return x.Report({term.name: term for term in report.terms_used()}, value, report.where, by)

    def _define(
        self, use: str, noun: str, sort: Any, node: x.Expression, per: x.Field | None = None
    ) -> x.Cited:
        name = self._names.new(use, noun)
        self._terms[name] = x.Term(name, sort, node, per)
        return x.Cited(name)

    def _base_value(self, amount: BaseAmount) -> x.Expression:
        if isinstance(amount.expression, x.Field):
            return amount.expression
        return self._define("base", amount.noun, "value", amount.expression)

    # Which records count

    def _population(self, depth: int) -> x.Cited:
        wide = self._not_void()
        if depth == 1:
            parts = [wide]
        elif depth == 2 and self._rng.random() < 0.5:  # no policy defines at length what it ignores
            parts = [wide, x.Not(self._record_class(depth - 1, 0.25, "exception"))]
        else:
            parts = [wide, self._deeper(depth - 1, 0.7)]
        return self._define("population", self._subject.noun, "class", x.all_of(*parts))

    def _not_void(self) -> x.Expression:
        with suppress(Reject):
            return self._conditions.draw(0.8, None, list(filter(is_state, self._subject.fields)), "validity")
        return self._conditions.draw(0.8, purpose="validity")

    def _period(self) -> list[x.Expression]:
        field = self._subject.dated_by
        if field is None:
            return []
        days, reaching = (
            self._values(field),
            (
                self._rng.uniform(0.75, 0.9),
                self._rng.uniform(0.1, 0.25) * (0.3 if self._values.records.size > 5_000 else 1),
            ),
        )
        start, end = (
            month_start(days, share) if field.sort == "date" else int(np.quantile(days, 1 - share))
            for share in reaching
        )
        recent = date(end.year - RECENT_YEARS, end.month, 1) if isinstance(end, date) else end - RECENT_YEARS
        since = x.Comparison(">=", field, x.Constant(recent))
        if self._values(since).mean() < reaching[0] and self._values(since).sum() >= MIN_RECENT_RECORDS:
            start = recent  # nobody reports on decades at once
        if start == end:
            return []
        span = x.Comparison(">=", field, x.Constant(start)), x.Comparison("<", field, x.Constant(end))
        return [self._define("period", "period", "period", x.all_of(*span))]

    def _deeper(self, depth: int, share: float) -> x.Expression:
        """A condition with `depth` layers of terms beneath it."""
        if depth == 0:
            return self._conditions.draw(share, purpose="terms")
        if depth >= 2 and self._entities() and self._rng.random() < 0.8:
            return self._entity_class(depth, share)
        return self._record_class(depth, share)

    def _record_class(self, depth: int, share: float, use: str = "class") -> x.Cited:
        if depth >= 2 and use == "class" and self.amount.stored and self._rng.random() < 0.6:
            threshold = self._figure("threshold", self._base, depth - 1, share)
            return self._define(
                "large", self._subject.noun, "class", x.Comparison(">=", self._base, threshold)
            )
        if depth == 1 and self._rng.random() < 0.6:
            node = self._conditions.draw(share, purpose="terms")
        else:
            either = self._rng.random() < 0.35
            first = self._deeper(depth - 1, 0.7 * share if either else min(0.8, share / 0.7))
            if either and (other := self._alternative(first)):
                node = x.Junction("or", (other, first))
            else:
                node = x.Junction("and", (first, self._beside(first, 0.7, self._values(first))))
        return self._define(use, self._subject.noun, "class", node)

    def _alternative(self, first: x.Expression) -> x.Expression | None:
        """Another way for the same thing to qualify, as an account may by its volume or by its tier."""
        per = self._terms[first.name].per if isinstance(first, x.Cited) else None
        if per:
            fields = [each for each in self._subject.fields if each.link is per.link and each is not per]
        else:  # a record may be large in either of two ways
            fields = self._subject.amounts if isinstance(first, x.Comparison) else []
        fields = [each for each in unlike(fields, first) if suits_terms(each)]
        with suppress(Reject):
            return self._conditions.draw(0.15, ~self._values(first), fields, "terms")
        return None

    def _beside(self, first: x.Expression, share: float, among: Any) -> x.Expression:
        return self._conditions.draw(share, among, unlike(self._subject.fields, first), "terms")

    def _entities(self) -> list[x.Field]:
        entities = [each for each in self._subject.entities if each.noun not in _UNNAMED]
        return [each for each in entities if self._entity_uses[each] < 2]

    def _volume(self, depth: int) -> tuple[x.Cited, x.Field]:
        """A term for an entity's total, and that entity."""
        entities = self._entities()
        weights = [
            (1 if each.name else 6) / len(each.link.path) / (1 + 8 * self._entity_uses[each])
            for each in entities
        ]
        [entity] = self._rng.choices(entities, weights)
        self._entity_uses[entity] += 1
        where = self._counted(depth - 1, entity)
        if self.amount.stored and self._rng.random() < 0.65:
            total, noun = x.Total(self._base, where, entity), "volume"
        else:
            total, noun = x.Total(x.ONE, where, entity), f"{self._subject.noun} count"
        return self._define("volume", noun, "value", total, entity), entity

    def _counted(self, depth: int, per: x.Field | None = None) -> x.Expression:
        """The records that go into a total or a mean: those that stand, and not those of some market."""
        if depth > 1:
            return self._record_class(depth, 0.55)
        # What is true of the entity itself is true of all of its records, or of none.
        fields = [f for f in self._subject.fields if not (per and per.link.child and per.link in f.link.path)]
        node = self._conditions.draw(0.7, fields=fields, purpose="validity")
        if not depth:
            return node
        own = [each for each in unlike(fields, node) if each.link is self._subject.own]
        if self._rng.random() < 0.5:
            with suppress(Reject):
                node = x.all_of(node, self._conditions.draw(0.75, self._values(node), own, "validity"))
        return self._define("class", self._subject.noun, "class", node)

    def _entity_class(self, depth: int, share: float) -> x.Cited:
        volume, entity = self._volume(depth - 1)
        reaches = x.Comparison(">=", volume, self._floor(volume, share))
        return self._define("entity", entity.noun, "class", reaches, entity)

    def _floor(self, volume: x.Cited, share: float) -> x.Constant:
        """A volume that about this share of the records reach, or most of those that have any."""
        volumes = self._values(volume)
        return x.Constant(cut_off(volumes, share) or cut_off(volumes[volumes > 0], 0.85) or 1)

    def _figure(self, use: str, value: x.Expression, depth: int, share: float) -> x.Expression:
        """A figure that about this share of the values reach: a constant, or a mean over some records."""
        if depth < 2:
            constant = x.Constant(cut_off(self._values(value), share) or 1)
            return self._define(use, use, "figure", constant) if depth else constant
        if depth == 2 or use == "threshold":
            return self._define(use, use, "figure", x.Average(value, self._counted(depth - 1)))
        mean = self._figure("threshold", value, depth - 1, share)
        return self._define(
            use, use, "figure", x.Arithmetic("*", mean, x.Constant(self._rng.choice([1.5, 2])))
        )

    # What each record is worth

    def _metric(self, shape: Shape) -> x.Expression:
        value, cost = self._base, self.amount.cost
        if cost and shape.adjustments and self._rng.random() < 0.6:
            value = self._define("margin", self.amount.noun, "value", x.Arithmetic("-", value, cost))
        # In the order of an invoice, and then of what is credited for it.
        steps: list[Callable[[x.Expression, int, bool], x.Expression]]
        steps = [self._deduction, self._addition, self._weighted, self._capped]
        weights = [3, 0 if self.amount.is_estimate else 1.5, 3, 2 * self.amount.stored]
        chosen: list[int] = []
        for _ in shape.adjustments:
            left = [0 if place in chosen else weight for place, weight in enumerate(weights)]
            chosen = sorted(chosen + self._rng.choices(range(len(steps)), left))
        field = self._subject.dated_by
        revised = shape.revised and field is not None and field.sort == "date"
        for place, depth in zip(chosen, shape.adjustments, strict=True):
            value = steps[place](value, depth, revised and place == chosen[0])
        return value

    def _rates(self, choices: tuple[float, ...], revised: bool) -> list[x.Expression]:
        start = self._rng.randrange(len(choices) - 3)  # a policy's rates are of one order
        first, second, old = map(x.Constant, self._rng.sample(choices[start : start + 4], 3))
        if revised and (field := self._subject.dated_by):
            since = month_start(self._values(field), self._rng.uniform(0.4, 0.6))
            return [x.Revised(field, since, first, old), second]
        return [first, second]

    def _branches(self, depth: int, values: list[x.Expression]) -> tuple[x.Branch, ...]:
        first = x.Branch(self._deeper(depth, 0.4), values[0])
        if self._rng.random() < 0.5:
            return (first,)
        return first, x.Branch(self._beside(first.condition, 0.3, ~self._values(first.condition)), values[1])

    def _weighted(self, value: x.Expression, depth: int, revised: bool) -> x.Expression:
        factors = self._rates(_RAISING if self._rng.random() < 0.75 else _LOWERING, revised)
        choice = x.Choice(self._branches(depth, factors), x.ONE)
        uses = ("commission", "credited") if self.amount.is_sales else ("factor", "weighted")
        factor = self._define(uses[0], "factor", "value", choice)
        return self._define(uses[1], self.amount.noun, "value", x.Arithmetic("*", value, factor))

    def _shares(self, value: x.Expression, revised: bool) -> list[x.Expression]:
        return [x.Percent(rate, value) for rate in self._rates(_RATES, revised)]

    def _adjustment(self, noun: str, branches: tuple[x.Branch, ...]) -> x.Cited:
        return self._define("adjustment", noun, "value", x.Choice(branches, x.ZERO))

    def _deduction(self, value: x.Expression, depth: int, revised: bool) -> x.Expression:
        noun = self._rng.choice(["rebate", "provision"] if self.amount.money else ["exclusion", "correction"])
        noun = "provision" if self.amount.is_estimate else noun
        taken = self._adjustment(noun, self._branches(depth, self._shares(value, revised)))
        return self._define("less", self.amount.noun, "value", x.Arithmetic("-", value, taken))

    def _addition(self, value: x.Expression, depth: int, revised: bool) -> x.Expression:
        noun = self._rng.choice(["surcharge", "service fee"] if self.amount.money else ["uplift", "top-up"])
        # A class is of the larger or better business, and that is spared a charge.
        charged = (
            x.Not(self._deeper(depth, 0.6))
            if depth
            else self._conditions.draw(0.4, None, self._subject.of_sort("category"), "terms")
        )
        added = self._adjustment(noun, (x.Branch(charged, self._shares(value, revised)[0]),))
        return self._define("plus", self.amount.noun, "value", x.Arithmetic("+", value, added))

    def _capped(self, value: x.Expression, depth: int, revised: bool) -> x.Expression:
        ceiling = self._figure("ceiling", value, depth if depth > 2 else min(depth, 1), 0.12)
        return self._define("capped", self.amount.noun, "value", x.AtMost(value, ceiling))

    # How they are grouped

    def _grouping(self, depth: int) -> x.Expression:
        if depth >= 2 and self._entities():
            return self._tiers(depth)
        sizes = {each: len(np.unique(self._values(each))) for each in self._subject.of_sort("category")}
        many = [each for each, size in sizes.items() if size >= 6]
        few = [each for each, size in sizes.items() if size <= MAX_GROUPS and not each.nullable]
        few = [each for each in few if not {"is", "has"} & set(words(each.column))]
        fields = many if many and (depth or not few) else few
        if not fields:
            raise Reject("no field to group by", self._subject.own.table)
        weights = [
            min(sizes[each], 5) * sum(field_weight(each, self._subject, use) for use in ("any", "terms"))
            for each in fields
        ]
        [field] = self._rng.choices(fields, weights)
        if fields is few:
            self._conditions.uses[field] += 2
            return field
        noun, marks = self._rng.choice(list(_GROUPINGS.items()))
        first = self._conditions.draw(0.3, fields=[field])
        second = self._conditions.draw(0.4, ~self._values(first), [field])
        return self._three_groups(noun, [first, second], [f"{noun} {mark}" for mark in marks])

    def _tiers(self, depth: int) -> x.Cited:
        volume, entity = self._volume(depth - 1)
        floors = [self._floor(volume, share) for share in (0.3, 0.65)]
        reaches: list[x.Expression] = [x.Comparison(">=", volume, floor) for floor in floors]
        # A record with no such entity needs a tier too, so there the term speaks of records.
        per = None if entity.nullable else entity
        return self._three_groups(f"{entity.noun} tier", reaches, list(self._rng.choice(_TIERS)), per)

    def _three_groups(
        self, noun: str, conditions: list[x.Expression], labels: list[str], per: x.Field | None = None
    ) -> x.Cited:
        *named, rest = map(x.Constant, labels)
        return self._define(
            "group", noun, "group", x.Choice(tuple(map(x.Branch, conditions, named)), rest), per
        )
