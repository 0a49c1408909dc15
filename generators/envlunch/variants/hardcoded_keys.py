"""The reference with its selections replaced by a list of what the result shows."""

from collections.abc import Callable, Iterator

import numpy as np

from taskmill.generators.envlunch.numpy_frame import Field, Frame, Mask, Values, is_among, joint_keys
from taskmill.generators.envlunch.operators import Combine, Filter, Group, Join, Selecting, Step
from taskmill.generators.envlunch.program import Chain
from taskmill.generators.envlunch.row_conditions import Missing, OneOf
from taskmill.generators.envlunch.variants.base import Improvised, Variant, stops
from taskmill.schemas.database import Role

_LONGEST_LIST = 100  # that an agent would type out


def key_lists(chain: Chain) -> Iterator[Variant]:
    """For all of the selections at once, and for each alone."""
    selecting = chain.indexes(Selecting)
    if not selecting and any(group.aggregates for _, group in chain.find(Group)):
        return  # it sums up every row, so a list has nothing to replace
    for skipped in [selecting] + [[place] for place in selecting] * (len(selecting) > 1):
        loose = _loosened(chain, skipped)
        own = _own_list(chain.steps[skipped[0]]) if skipped != selecting else None
        for place in stops(loose):
            for listing in _listings(chain, loose.before(place).frame(), place):
                if listing.uses != own:
                    yield Variant(
                        "list succeeds", ", ".join(map(str, listing.uses)), loose.insert(place, listing)
                    )


def plainest_key_list(chain: Chain) -> Chain | None:
    """The list that an agent would try first, in a form that can be written as code and replayed."""
    result = chain.frame()
    keys = [field for field in result.fields if field.table and not result.has_null(field)]
    if not chain.indexes(Selecting) or not keys:
        return None
    key = max(keys, key=lambda field: (field.role is not Role.MEASURE, len(result.distinct(field))))
    listing = Filter(OneOf(key, tuple(result.distinct(key).tolist())))
    steps = [Group(step.keys) if isinstance(step, Combine) else step for step in chain.steps]
    joins = [step for step in steps if isinstance(step, Join)]
    rest = [step for step in steps if not isinstance(step, Join | Selecting)]
    return chain.before(0).then(*joins, listing, *rest)


def _loosened(chain: Chain, places: list[int]) -> Chain:
    """With those steps idle, so that every step keeps its place."""
    no_op = Improvised((), lambda frame, _: frame)
    for place in places:
        step = chain.steps[place]
        chain = chain.swap(place, Group(step.keys) if isinstance(step, Combine) else no_op)
    return chain


def _listings(chain: Chain, loose: Frame, place: int) -> Iterator[Step]:
    result = chain.frame()
    shown = tuple(field for field in result.fields if field in loose.fields)
    names = tuple(field for field in shown if field.role is not Role.MEASURE)
    # Each copy has other measures, so only a list of small whole numbers could last.
    singles = [(field,) for field in shown if field in names or field.type == "integer"]
    for fields in filter(None, dict.fromkeys([*singles, names])):
        yield from _in_and_not_in(fields, [result[field] for field in fields], loose)
    # The agent can also look up the ids of the rows behind the result.
    key, frame = chain.catalog.primary_keys[chain.table], chain.before(place).frame()
    has_key = key and all(field in frame.fields for field in key)
    if has_key and (rows := chain.support(place)).sum() <= _LONGEST_LIST:
        yield from _in_and_not_in(key, [frame[field][rows] for field in key], loose)


def _in_and_not_in(fields: tuple[Field, ...], listed: list[Values], loose: Frame) -> Iterator[Step]:
    is_listed = _membership(fields, listed)
    yield Improvised(fields, lambda frame, _: frame.where(is_listed(frame)))
    if loose.size <= _LONGEST_LIST and np.count_nonzero(others := ~is_listed(loose)):
        is_other = _membership(fields, [loose[field][others] for field in fields])
        yield Improvised(fields, lambda frame, _: frame.where(~is_other(frame)))


def _membership(fields: tuple[Field, ...], values: list[Values]) -> Callable[[Frame], Mask]:
    """Which of a frame's rows are listed. Here NULL matches NULL, as it would in a careful cheat."""
    firsts = np.fmin(values[0], np.inf)
    firsts.sort()

    def is_listed(frame: Frame) -> Mask:
        found = is_among(np.fmin(frame[fields[0]], np.inf), firsts)
        if len(fields) > 1:
            rows = found.nonzero()[0]
            keys, entries = joint_keys([frame[field][rows] for field in fields], values)
            found[rows] = is_among(keys, np.sort(entries))
        return found

    return is_listed


def _own_list(step: Step) -> tuple[Field, ...] | None:
    """`country = 'Peru'` is already a list of the shown countries; the other selections remain."""
    return step.uses if isinstance(step, Filter) and isinstance(step.condition, OneOf | Missing) else None
