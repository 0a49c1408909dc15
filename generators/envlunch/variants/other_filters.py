"""Other conditions that pick the same visible rows as the reference's."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import product, takewhile
from typing import get_args

import numpy as np

from taskmill.generators.envlunch.numpy_frame import Frame, Mask, Values, is_among
from taskmill.generators.envlunch.operators import Case, Combine, Filter, Group, Top
from taskmill.generators.envlunch.program import Chain
from taskmill.generators.envlunch.row_conditions import (
    Anchor,
    Beyond,
    Condition,
    Like,
    Missing,
    OneOf,
    Range,
    Referenced,
)
from taskmill.generators.envlunch.variants.base import ORDERED_ROLES, Variant, plain_filters, stops
from taskmill.schemas.database import Role

_ROUND_COUNTS = (3, 5, 10, 15, 20, 25)

Rewrite = Callable[[Condition], Chain]


def reworded_conditions(chain: Chain) -> Iterator[Variant]:
    """The same column, tested a little differently."""
    for place, condition, rewrite in _conditions(chain):
        if isinstance(condition, Range):
            yield from _moved_thresholds(chain, chain.before(place).frame(), condition, rewrite)
            yield from _relative_cuts(chain, place, condition, rewrite)
        elif isinstance(condition, Like):
            for where, ignore_case in product(get_args(Anchor), (False, True)):
                if (pattern := replace(condition, where=where, ignore_case=ignore_case)) != condition:
                    yield Variant("another pattern", f"{pattern.text!r} as {where}", rewrite(pattern))
        elif isinstance(condition, Beyond):
            cuts = [replace(condition, function="median"), replace(condition, strict=False)]
            for cut in cuts + [replace(condition, within=())] * bool(condition.within):
                yield Variant("another average", condition.field, rewrite(cut))


def rival_conditions(chain: Chain) -> Iterator[Variant]:
    """A condition on any other column, for one filter or for all of them at once."""
    plain = plain_filters(chain)
    skips = [[place] for place in plain] + [plain] * (len(plain) > 1)
    for stop in stops(chain) if skips else ():
        rivals = list(_covering(chain, stop, chain.support(stop)))
        for skipped in skips:
            loose, place = chain.without(skipped), stop - sum(place < stop for place in skipped)
            for rival in _selective(loose.before(place), rivals):
                yield Variant("another filter", rival.field, loose.insert(place, Filter(rival)))
    for place, condition, rewrite in _conditions(chain):
        step, before = chain.steps[place], chain.before(place)
        if not isinstance(step, Filter):
            holds = condition.mask(before.frame(), chain.catalog.visible)
            seen = holds & chain.support(place)
            for rival in _selective(before, list(_covering(chain, place, seen if seen.any() else holds))):
                yield Variant("another filter", rival.field, rewrite(rival))
                if isinstance(step, Combine):
                    one_filter = chain.swap(place, Filter(rival), Group(step.keys))
                    yield Variant("another filter", rival.field, one_filter)


def _conditions(chain: Chain) -> Iterator[tuple[int, Condition, Rewrite]]:
    def rewriter(place: int, step: Filter | Case | Combine, slot: str) -> Rewrite:
        return lambda condition: chain.swap(place, replace(step, **{slot: condition}))  # type: ignore[arg-type]

    for place, step in enumerate(chain.steps):
        if isinstance(step, Filter | Case | Combine):
            for slot in ("condition", "other") if isinstance(step, Combine) else ("condition",):
                yield place, getattr(step, slot), rewriter(place, step, slot)


def _moved_thresholds(chain: Chain, frame: Frame, condition: Range, rewrite: Rewrite) -> Iterator[Variant]:
    """Each bound moved both ways, as far as it can go before the visible result changes."""
    values = frame.distinct(condition.field)
    first, last = np.flatnonzero(condition.holds(values))[[0, -1]]
    closed, moves = replace(condition, strict=False), []
    if condition.low is not None:
        for bounds in (values[first:], np.nextafter(values[:first][::-1], np.inf)):
            moves.append((bounds, lambda bound: rewrite(replace(closed, low=bound))))
    if condition.high is not None:
        for bounds in (values[: last + 1][::-1], np.nextafter(values[last + 1 :], -np.inf)):
            moves.append((bounds, lambda bound: rewrite(replace(closed, high=bound))))
    for bounds, moved in moves:
        for bound in _reachable(chain, bounds, moved):
            yield Variant("threshold in the gap", condition.field, moved(bound))


def _reachable(chain: Chain, bounds: Values, moved: Callable[[float], Chain]) -> Values:
    """The first bound, which keeps the same rows, and the last one that still gives the same result."""
    good, bad, stride = 0, len(bounds), 1
    while good + 1 < bad:
        probe = min(good + stride, (good + bad) // 2)
        if chain.agrees(moved(bounds[probe])):
            good, stride = probe, stride * 2
        else:
            bad = probe
    return bounds[sorted({0, good})] if len(bounds) else bounds


def _relative_cuts(chain: Chain, place: int, condition: Range, rewrite: Rewrite) -> Iterator[Variant]:
    """The average, or a round number of rows, for a constant."""
    if condition.field.role is not Role.MEASURE or (condition.low is None) == (condition.high is None):
        return
    field, above = condition.field, condition.high is None
    yield Variant("average for a cut", field, rewrite(Beyond(field, above)))
    count = chain.before(place + 1).frame().size
    if isinstance(chain.steps[place], Filter) and count in _ROUND_COUNTS:
        yield Variant("top-k for a cut", field, chain.swap(place, Top(field, above, count)))


def _selective(chain: Chain, conditions: list[Condition]) -> Iterator[Condition]:
    """Those that drop some row."""
    frame, data = chain.frame(), chain.catalog.visible
    return (test for test in conditions if np.count_nonzero(test.mask(frame, data)) < frame.size)


def _covering(chain: Chain, place: int, rows: Mask) -> Iterator[Condition]:
    """For each column, the tightest simple conditions that all of these rows meet."""
    catalog, frame = chain.catalog, chain.before(place).frame()
    chosen = frame.where(rows)
    for field in frame.fields:
        values = chosen.distinct(field)
        if chosen.has_null(field):
            yield from [Missing(field)] * (len(values) == 0)
            continue
        yield Missing(field, negated=True)
        # With as many values as rows it would be a key list, which is meant to fail.
        if len(values) < min(chosen.size, 2 if field.role is Role.MEASURE else 3) and (
            field.role is not Role.KEY or field in catalog.pointers or len(values) == 1
        ):
            yield OneOf(field, tuple(values.tolist()))
        if field.role in ORDERED_ROLES or (field.role is Role.CATEGORY and field.numeric):
            yield from (Range(field, low=values[0]), Range(field, high=values[-1]))
        if field.role is Role.CATEGORY and field.table:
            stored = catalog.visible.tables[field.table].distinct(field)
            if len(stored) - len(values) <= 3:
                yield from (OneOf(field, (v,), negated=True) for v in stored[~is_among(stored, values)])
        if field.type == "text" and field.role is not Role.KEY and len(values) > 2:
            first, last = (catalog.vocabulary.texts[int(code)] for code in values[[0, -1]])
            shared = takewhile(lambda pair: pair[0] == pair[1], zip(first, last, strict=False))
            if prefix := "".join(letter for letter, _ in shared):
                yield Like(field, "prefix", prefix)
    for link in catalog.links:
        if len(link.parent_fields) == 1 and link.parent_fields[0] in frame.fields:
            for negated in (False, True):
                condition = Referenced(link.parent_fields[0], link.child_fields[0], negated)
                yield from [condition] * bool(condition.mask(chosen, catalog.visible).all())
