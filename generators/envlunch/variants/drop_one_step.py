"""The reference with one step left out."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from taskmill.generators.envlunch.operators import Combine, Filter, Group, Join, Step
from taskmill.generators.envlunch.program import Chain
from taskmill.generators.envlunch.row_conditions import OneOf, Range
from taskmill.generators.envlunch.variants.base import Variant


def omissions(chain: Chain) -> Iterator[Variant]:
    for place, step in enumerate(chain.steps[:-1]):
        yield Variant("step", step.operator, chain.swap(place))
        for part, rest in _halves(step):
            yield Variant("step", f"{part} of {step.operator}", chain.swap(place, *rest))


def _halves(step: Step) -> Iterator[tuple[str, Sequence[Step]]]:
    """Steps that do two things, with one of them left out."""
    match step:
        case Join(left=True):
            yield "the unmatched rows", [replace(step, left=False)]
        case Group(_, parts) if any(part.function == "count_distinct" for part in parts):
            plain = [replace(p, function="count") if p.function == "count_distinct" else p for p in parts]
            yield "DISTINCT in a count", [replace(step, aggregates=tuple(plain))]
        case Combine(_, keys, first, second):
            for side in (first, second):
                yield "one side", [Filter(side), Group(keys)]
        case Filter(Range(field, float(low), float(high))):
            yield "one bound", [Filter(Range(field, low=low))]
            yield "one bound", [Filter(Range(field, high=high))]
        case Filter(OneOf(field, (_, _) as values)):
            yield from (("one value", [Filter(OneOf(field, (value,)))]) for value in values)
