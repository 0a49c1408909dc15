"""Draws plain conditions on a subject's fields, each met by about a chosen share of the records."""

import math
import random
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, timedelta
from itertools import combinations

import numpy as np

from taskmill.generators.common.column_names import head_word
from taskmill.generators.common.rules import expressions as x
from taskmill.generators.common.rules.category_ranks import by_rank, catch_all
from taskmill.generators.common.rules.evaluate import EPOCH, Evaluator, Values
from taskmill.generators.common.rules.field_weights import (
    Purpose,
    field_weight,
    is_doubtful,
    is_state,
    is_state_or_kind,
    is_void,
)
from taskmill.generators.common.rules.subject import Subject
from taskmill.schemas.rejection import Reject

MAX_LISTED = 4
_TRIES = 14
_SLACK = 0.2  # how far the share may be from the one asked for
_LEAST_SHARE = 0.04


def round_figure(value: float) -> float:
    """The nearest figure that a policy would state: 4,310 gives 4,500, and 0.123 gives 0.12."""
    if value <= 0:
        return 0
    unit = 10.0 ** math.floor(math.log10(value))
    step = unit / 10 if value < 2 * unit else unit / 2
    figure = round(round(value / step) * step, 8)
    return int(figure) if figure == int(figure) else figure


def cut_off(values: Values, share: float) -> float:
    """A round figure that about this share of the values reach. It is whole if they are."""
    present = values[~np.isnan(values)]
    figure = round_figure(float(np.quantile(present, 1 - share))) if len(present) else 0
    return math.ceil(figure) if (present == present.round()).all() else figure


def month_start(days: Values, share: float) -> date:
    """The first of a month that about this share of the days reach, or of any day if they span few months."""
    day = EPOCH + timedelta(float(np.nanquantile(days, 1 - share)))
    return day.replace(day=1) if np.nanmax(days) - np.nanmin(days) > 120 else day


def unlike(fields: Sequence[x.Field], condition: x.Expression) -> list[x.Field]:
    """The fields that do not repeat what a condition tests, as a billing country repeats a country."""
    heads = {head_word(each.noun) for each in x.fields_in(condition)}
    return [each for each in fields if head_word(each.noun) not in heads]


class ConditionSampler:
    """Prefers near fields, and those that it has not used yet."""

    def __init__(self, subject: Subject, values: Evaluator, rng: random.Random) -> None:
        self._subject, self._values, self._rng = subject, values, rng
        self.uses: Counter[x.Field] = Counter()

    def draw(
        self,
        share: float,
        among: Values | None = None,
        fields: Sequence[x.Field] | None = None,
        purpose: Purpose = "any",
    ) -> x.Expression:
        """A condition that about `share` of the records `among` meet. Raises `Reject` if none is found."""
        among = np.ones(self._values.records.size, bool) if among is None else among
        fields = self._subject.fields if fields is None else fields
        weights = [self._weight(field, purpose) for field in fields]
        for _ in range(_TRIES if any(weights) and among.any() else 0):
            [place] = self._rng.choices(range(len(fields)), weights)
            field = fields[place]
            weights[place] /= 3  # or a likely field that cannot divide these records would use up the tries
            if condition := self._on(field, share, self._values(field)[among], purpose):
                met = self._values(condition)[among].mean()
                if abs(met - share) < _SLACK and _LEAST_SHARE < met < 1 - _LEAST_SHARE:
                    self.uses.update(x.fields_in(condition))
                    return condition
        raise Reject("no field divides the records", self._subject.own.table)

    def several(self, shares: Sequence[float], fields: Sequence[x.Field] | None = None) -> list[x.Expression]:
        """A condition for each share that one is found for. Raises `Reject` if there is none at all."""
        found = []
        for share in shares:
            with suppress(Reject):
                found.append(self.draw(share, fields=fields))
        return found or [self.draw(shares[0], fields=fields)]

    def _weight(self, field: x.Field, purpose: Purpose) -> float:
        uses = 0 if purpose == "validity" and is_state(field) else self.uses[field]  # void is void throughout
        return field_weight(field, self._subject, purpose) / (1 + 3 * uses) ** 2

    def _on(self, field: x.Field, share: float, values: Values, purpose: Purpose) -> x.Expression | None:
        missing = np.isnan(values).mean()
        if missing == 1:
            return None
        if missing and share > 0.5 and self._rng.random() < 0.3:
            return x.Not(x.Missing(field))
        if field.sort == "category":
            return self._listed(field, share, values)
        if field.sort == "date":
            return self._lag(field, share) or x.Comparison(
                ">=", field, x.Constant(month_start(values, share))
            )
        if field.sort == "year":
            return x.Comparison(">=", field, x.Constant(int(np.nanquantile(values, 1 - share))))
        if purpose == "any" and self._rng.random() < 0.2:  # a policy sets a minimum, and rewards size
            return x.Comparison("<", field, x.Constant(cut_off(values, 1 - share)))
        return x.Comparison(">=", field, x.Constant(cut_off(values, share)))

    def _listed(self, field: x.Field, share: float, values: Values) -> x.Expression:
        """A wide condition leaves values out, as "not cancelled" does. A narrow one lists its own."""
        counts = np.bincount(values[~np.isnan(values)].astype(int))
        common = [int(code) for code in np.argsort(-counts, kind="stable")[:12] if counts[code]]
        leaves_out = share > 0.5
        ranked = self._from_one_end(field, common, leaves_out)
        listable = ranked or self._listable(field, common, leaves_out)
        wanted = min(share, 1 - share) * len(values)
        codes: list[int] = []
        for code in listable:
            held = counts[codes].sum() if codes else 0
            if len(codes) < MAX_LISTED and abs(held + counts[code] - wanted) < abs(held - wanted):
                codes.append(code)
            elif ranked:
                break
        codes = codes or ranked[:1] or [min(listable, key=lambda code: counts[code])]
        if not leaves_out:
            return self._one_of(field, codes)
        others = [int(code) for code in np.flatnonzero(counts) if code not in codes]
        if (len(others) == 1 or 0 < len(others) < len(codes)) and not field.nullable:
            return self._one_of(field, others)
        return x.Not(self._one_of(field, codes))

    def _one_of(self, field: x.Field, codes: list[int]) -> x.OneOf:
        return x.OneOf(field, tuple(sorted(map(self._values.records.name, codes))))

    def _from_one_end(self, field: x.Field, common: list[int], leaves_out: bool) -> list[int]:
        """A scale's values in the order that a rule lists them: it leaves out the lowest, and picks the top.

        Empty if the field is no scale. A catch-all code is left out alone, and is never picked.
        """
        codes = {self._values.records.name(code): code for code in common}
        if is_state_or_kind(field) or not (ranked := by_rank(list(codes))):
            return []
        if (apart := catch_all(ranked)) and leaves_out:
            return [codes[apart]]
        return [codes[value] for value in ranked[:: 1 if leaves_out else -1] if value != apart]

    def _listable(self, field: x.Field, common: list[int], leaves_out: bool) -> list[int]:
        """The values to try, given the commonest first. A rule leaves `cancelled` out, but never `paid`."""
        shuffled = self._rng.sample(common, len(common))
        if not (leaves_out and is_state_or_kind(field)):
            return shuffled
        name = self._values.records.name
        named = [code for fits in (is_void, is_doubtful) for code in shuffled if fits(name(code))]
        return list(dict.fromkeys(named)) or [code for code in shuffled if code != common[0]] or shuffled

    def _lag(self, field: x.Field, share: float) -> x.Expression | None:
        """A test on the days between two dates of one table, if the field is the later of them."""
        dates = [each for each in self._subject.of_sort("date") if each.link is field.link]
        for start, end in combinations(dates, 2):
            days = self._values(lag := x.DaysBetween(start, end))
            if end is field and not (days < 0).any() and (days > 0).mean() > 0.3:
                return x.Comparison("<=", lag, x.Constant(cut_off(days, 1 - share)))
        return None
