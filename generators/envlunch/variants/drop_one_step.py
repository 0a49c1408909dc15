"""Variants without a step, part of one, or two that may cancel. Each must change the visible result."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from taskmill.generators.envlunch.operators import Filter, GroupBy, Join, PlanStep, SelectsRows, SetOperation
from taskmill.generators.envlunch.query_plan import QueryPlan
from taskmill.generators.envlunch.row_conditions import InList, Range
from taskmill.generators.envlunch.variants.base import Variant


def omissions(plan: QueryPlan) -> Iterator[Variant]:
    for index, step in enumerate(plan.steps[:-1]):
        yield Variant("step", step.operator, plan.swap(index))
        for part, rest in _halves(step):
            yield Variant("step", f"{part} of {step.operator}", plan.swap(index, *rest))
    # A selection that drops just the unmatched rows undoes a left join.
    for index, join in plan.find(Join):
        for later in (later for later in plan.indexes(SelectsRows) if join.left and later > index):
            inner = plan.swap(later).swap(index, replace(join, left=False))
            yield Variant("step", f"the unmatched rows and {plan.steps[later].operator}", inner)


def _halves(step: PlanStep) -> Iterator[tuple[str, Sequence[PlanStep]]]:
    """For a step that does two things: the name of one, and the steps that do only the other."""
    match step:
        case Join(left=True):
            yield "the unmatched rows", [replace(step, left=False)]
        case GroupBy(_, parts) if any(part.function == "count_distinct" for part in parts):
            plain = [replace(p, function="count") if p.function == "count_distinct" else p for p in parts]
            yield "DISTINCT in a count", [replace(step, aggregates=tuple(plain))]
        case SetOperation(_, keys, first, second):
            for side in (first, second):
                yield "one side", [Filter(side), GroupBy(keys)]
        case Filter(Range(field, float(low), float(high))):
            yield "one bound", [Filter(Range(field, low=low))]
            yield "one bound", [Filter(Range(field, high=high))]
        case Filter(InList(field, (_, _) as values)):
            yield from (("one value", [Filter(InList(field, (value,)))]) for value in values)
