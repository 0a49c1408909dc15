"""Close programs that an agent could as fairly write. Each must stand or fall with the reference."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from taskmill.engines.compare.tables import ABSOLUTE_TOLERANCE
from taskmill.generators.envlunch.aggregate_functions import aggregate
from taskmill.generators.envlunch.encoded_database import Dataset
from taskmill.generators.envlunch.numpy_frame import Field, Frame, Values
from taskmill.generators.envlunch.operators import (
    Arithmetic,
    Combine,
    DatePart,
    Filter,
    Group,
    Join,
    Rank,
    RunningTotal,
    Share,
    Show,
    Step,
    Top,
    Window,
)
from taskmill.generators.envlunch.program import Chain
from taskmill.generators.envlunch.row_conditions import Beyond, Missing, Referenced
from taskmill.generators.envlunch.variants.base import ORDERED_ROLES, Improvised, Variant, plain_filters
from taskmill.generators.envlunch.variants.other_filters import reworded_conditions, rival_conditions
from taskmill.generators.envlunch.variants.other_groupings import other_groupings
from taskmill.generators.envlunch.variants.other_set_operations import other_sides
from taskmill.schemas.database import Role

_OPERANDS: dict[type, tuple[str, ...]] = {
    Arithmetic: ("first", "second"),
    DatePart: ("field",),
    Rank: ("field",),
    RunningTotal: ("field", "order"),
    Share: ("field",),
    Top: ("field",),
}


def twins(chain: Chain) -> Iterator[Variant]:
    """Those that most often part from the reference come first."""
    for maker in (
        reworded_conditions,
        _careful_habits,
        _other_steps,
        other_sides,
        _other_orders,
        _sibling_outputs,
        _sibling_operands,
        other_groupings,
        rival_conditions,
    ):
        yield from maker(chain)


def _careful_habits(chain: Chain) -> Iterator[Variant]:
    """What people add without thinking, where the visible data does not show that it matters."""
    last, result = len(chain.steps) - 1, chain.frame()
    yield Variant("with DISTINCT", "the result", chain.insert(last, Group(tuple(result.fields))))
    for place, step in enumerate(chain.steps):
        frames = chain.before(place).frames()
        for field in (field for field in step.uses if any(frame.has_null(field) for frame in frames)):
            yield Variant("without NULLs", field, chain.insert(place, Filter(Missing(field, negated=True))))
    for field in (field for field in result.fields if field.inexact):
        for decimals in (0, 1, 2):
            if _same(result[field].round(decimals), result[field]):
                yield Variant("rounded", field, chain.insert(last, _rounding(field, decimals)))


def _same(ours: Values, theirs: Values) -> bool:
    return np.allclose(ours, theirs, 0, ABSOLUTE_TOLERANCE, equal_nan=True)


def _rounding(field: Field, decimals: int) -> Step:
    return Improvised((field,), lambda frame, _: frame.add(field, lambda: frame[field].round(decimals)))


def _other_steps(chain: Chain) -> Iterator[Variant]:
    for place, step in enumerate(chain.steps):
        match step:
            case Join():
                for other in (replace(step, left=not step.left), *_other_routes(chain, step)):
                    yield Variant("another join", step.table, chain.swap(place, other))
            case Rank():
                for ties in ("dense", "first", "average"):
                    yield Variant("another rule for ties", ties, chain.swap(place, replace(step, ties=ties)))
            case Filter(Beyond() as condition):
                yield from _averages_of_rows(chain, place, condition)
            case Filter(Referenced(field, by, False)):
                join = Join(str(by.table), (field,), (by,))
                yield Variant("another join", "JOIN for EXISTS", chain.swap(place, join))


def _other_routes(chain: Chain, join: Join) -> Iterator[Join]:
    for link in chain.catalog.links:
        if link.parent == join.table and link.child_fields != join.uses:
            yield replace(join, uses=link.child_fields, theirs=link.parent_fields)
        if link.child == join.table and link.child_fields != join.theirs:
            yield replace(join, uses=link.parent_fields, theirs=link.child_fields)


def _averages_of_rows(chain: Chain, place: int, condition: Beyond) -> Iterator[Variant]:
    """The average of the rows before they were grouped or filtered, for that of the rows at hand."""

    def against(earlier: Chain, source: Field) -> Step:
        def change(frame: Frame, data: Dataset) -> Frame:
            excess = frame[condition.field] - aggregate("avg", earlier.frame(data.index), source)[0]
            return frame.where(excess > 0 if condition.above else excess < 0)

        return Improvised((condition.field,), change)

    for earlier in (chain.before(step) for step in range(place)):
        for source in (condition.field, *condition.field.inputs):
            if source in earlier.frame().fields:
                yield Variant("another average", source, chain.swap(place, against(earlier, source)))


def _other_orders(chain: Chain) -> Iterator[Variant]:
    """A filter on the other side of a ranking or an average."""
    for place in plain_filters(chain):
        for other, crossed in enumerate(chain.steps):
            if crossed.operator == Beyond.operator or isinstance(crossed, Top | Window):
                moved = chain.swap(place).insert(other, chain.steps[place])
                yield Variant("another order of steps", crossed.operator, moved)


def _sibling_outputs(chain: Chain) -> Iterator[Variant]:
    """Another column that holds the same visible values as one that is shown or grouped by."""
    for place in chain.indexes(Show | Group | Combine):
        step = chain.steps[place]
        rows = chain.before(place).frame().take(np.flatnonzero(chain.support(place))[:50])
        for field in step.keys if isinstance(step, Group | Combine) else step.uses:
            for other in rows.fields:
                if other is not field and _look_alike(rows, field, other):
                    aliased = chain.insert(place, _alias(field, other))
                    yield Variant("sibling column", f"{other} for {field}", aliased)


def _look_alike(frame: Frame, field: Field, other: Field) -> bool:
    if (field.type == "text", field.temporal) != (other.type == "text", other.temporal):
        return False
    ours, theirs = frame[field], frame[other]
    return not abs(ours[0] - theirs[0]) > ABSOLUTE_TOLERANCE and _same(ours, theirs)


def _alias(field: Field, other: Field) -> Step:
    return Improvised((other,), lambda frame, _: frame.only(frame.fields).add(field, lambda: frame[other]))


def _sibling_operands(chain: Chain) -> Iterator[Variant]:
    for place, step in enumerate(chain.steps):
        fields = [field for field in chain.before(place).frame().fields if field.role in ORDERED_ROLES]
        for other_step, other in _with_other_operands(step, fields):
            yield Variant("sibling column", f"{other} in {step.operator}", chain.swap(place, other_step))


def _with_other_operands(step: Any, fields: list[Field]) -> Iterator[tuple[Step, Field]]:
    if isinstance(step, Filter) and isinstance(step.condition, Beyond):
        measures = [f for f in fields if f.role is Role.MEASURE and f is not step.condition.field]
        yield from ((Filter(replace(step.condition, field=other)), other) for other in measures)
    for slot in _OPERANDS.get(type(step), ()):
        field = getattr(step, slot)
        orders = isinstance(step, Top | Rank) or slot == "order"
        for other in (f for f in fields if f is not field and (orders or f.role is field.role)):
            yield replace(step, **{slot: other}), other
            if orders:
                yield replace(step, descending=not step.descending, **{slot: other}), other
