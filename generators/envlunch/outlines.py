"""The shapes of the questions that analysts ask. An outline is the samplers of a plan's steps, in order.

It is a scope, of joins and filters that say which rows are meant, and an ending that says what is wanted.
"""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from taskmill.generators.envlunch.impossible_samplers import impossible_samplers, reachable_tables
from taskmill.generators.envlunch.levels import Level
from taskmill.generators.envlunch.query_plan import QueryPlan
from taskmill.generators.envlunch.step_samplers import derived_columns as derived
from taskmill.generators.envlunch.step_samplers import filters, joins_and_groups
from taskmill.generators.envlunch.walk_state import StepSampler

MAX_JOINS = 3
MAX_SCOPE_FILTERS = 2

Outline = tuple[StepSampler, ...]

# Every other sampler counts as one step, and gives the kind of its own name.
_DEPTHS: dict[StepSampler, int] = {
    derived.top_per_group: 2,
    joins_and_groups.count_children: 2,
    filters.set_operation: 3,
}
_KINDS: dict[StepSampler, str] = {
    derived.top_per_group: "range_filter",
    derived.days_between: "arithmetic",
    joins_and_groups.aggregate_all: "aggregate",
    joins_and_groups.count_children: "group",
    joins_and_groups.cross_group: "group",
    joins_and_groups.regroup: "group",
}
KEEP_ROWS = frozenset[StepSampler](
    [
        *(derived.arithmetic, derived.days_between, derived.date_part, derived.case),
        *(derived.window_rank, derived.running_total, derived.share),
        *(joins_and_groups.inner_join, joins_and_groups.left_join),
    ]
)


@dataclass(frozen=True)
class Ending:
    samplers: Outline
    weight: float  # higher too for those that are seldom possible, or that the gates often reject
    most_scope: int  # steps before it

    @cached_property
    def depth(self) -> int:
        return sum(_DEPTHS.get(sampler, 1) for sampler in self.samplers)

    def fits(self, depth: int, level: Level) -> bool:
        """Whether a plan of this depth can end so. A scope must have room for the choice to be hidden."""
        return self.needs_choice(level) <= depth - self.depth <= self.most_scope

    def needs_choice(self, level: Level) -> bool:
        return level.hides_choice and not {filters.value_filter, filters.set_operation} & set(self.samplers)

    @property
    def kind(self) -> str:
        return _KINDS.get(self.samplers[-1], self.samplers[-1].__name__)


_ON_ROWS: dict[Outline, float] = {
    (filters.value_filter,): 2,
    (filters.range_filter,): 3,
    (filters.pattern_filter,): 1,
    (filters.null_filter,): 1,
    (filters.subquery,): 2,
    (filters.top_k,): 3,
    (filters.anti_join,): 3,
    (filters.semi_join,): 1,
    (filters.set_operation,): 4,
    (joins_and_groups.inner_join,): 0.4,
    (joins_and_groups.left_join,): 1,
    (joins_and_groups.distinct,): 3,
    (joins_and_groups.aggregate_all,): 0.25,
    (derived.date_part,): 0.1,
    (derived.case,): 0.2,
    (derived.window_rank,): 1,
    (derived.top_per_group,): 2,
    (derived.running_total,): 0.7,
    (derived.share,): 0.7,
    **{
        (computes, *then): weight
        for computes in (derived.arithmetic, derived.days_between)
        for then, weight in [
            ((), 1),
            ((filters.top_k,), 2),
            ((filters.range_filter,), 1),
            ((derived.window_rank,), 0.5),
            ((derived.top_per_group,), 0.7),
            ((joins_and_groups.aggregate_all,), 0.3),
        ]
    },
}
_BEFORE_GROUPS: dict[Outline, float] = {
    (): 1,
    (derived.date_part,): 0.5,
    (derived.arithmetic,): 0.6,
    (derived.days_between,): 0.3,
    (derived.arithmetic, derived.date_part): 0.3,
}
_AFTER_GROUPS: dict[Outline, float] = {
    (): 5,
    (filters.having,): 3,
    (filters.top_k,): 4,
    (filters.subquery,): 1.5,
    (filters.having, filters.top_k): 1.5,
    (filters.having, derived.window_rank): 0.5,
    (derived.share,): 2,
    (derived.window_rank,): 1.2,
    (derived.running_total,): 1.2,
}
_AFTER_TWO_KEYS: dict[Outline, float] = {
    (): 1,
    (derived.share,): 0.7,
    (derived.top_per_group,): 1.5,
    (joins_and_groups.regroup,): 0.4,
}
_ON_GROUPS: dict[Outline, float] = {
    **{
        (*before, grouping, *after): first * second
        for grouping, afters in [
            (joins_and_groups.group, _AFTER_GROUPS),
            (joins_and_groups.cross_group, _AFTER_TWO_KEYS),
        ]
        for before, first in _BEFORE_GROUPS.items()
        for after, second in afters.items()
    },
    (derived.case, joins_and_groups.group): 0.7,
    (joins_and_groups.count_children,): 2,
    (joins_and_groups.count_children, derived.window_rank): 0.4,
    (joins_and_groups.count_children, filters.having): 0.4,
}
ENDINGS = (
    *(Ending(samplers, weight, most_scope=3) for samplers, weight in _ON_ROWS.items()),
    *(Ending(samplers, weight, most_scope=4) for samplers, weight in _ON_GROUPS.items()),
)
_CHOICES: dict[StepSampler, float] = {filters.value_filter: 6, filters.period_filter: 3}
_SCOPE_FILTERS = _CHOICES | {filters.range_filter: 0.7, filters.null_filter: 0.4}


def endings(level: Level, *, pandas: bool) -> list[Ending]:
    """The endings that a plan of this level can have."""
    return [
        ending
        for ending in ENDINGS
        if any(ending.fits(depth, level) for depth in level.depths)
        and not (pandas and filters.set_operation in ending.samplers)
    ]


class Outlines:
    """The outlines of one level that one table's columns and keys allow."""

    def __init__(self, table: QueryPlan, level: Level, options: Sequence[Ending]) -> None:
        impossible = impossible_samplers(table)
        self._level, self._most_joins = level, min(len(reachable_tables(table)) - 1, MAX_JOINS)
        self._choices, self._filters = (
            {sampler: weight for sampler, weight in weights.items() if sampler not in impossible}
            for weights in (_CHOICES, _SCOPE_FILTERS)
        )
        options = [
            ending
            for ending in options
            if impossible.isdisjoint(ending.samplers) and (self._choices or not ending.needs_choice(level))
        ]
        room = self._most_joins + MAX_SCOPE_FILTERS
        self._endings = {
            depth: [
                ending for ending in options if depth - ending.depth <= room and ending.fits(depth, level)
            ]
            for depth in level.depths
        }

    def __bool__(self) -> bool:
        return any(self._endings.values())

    def draw(self, rng: random.Random) -> Outline:
        depth = rng.choice([depth for depth in self._level.depths if self._endings[depth]])
        [ending] = rng.choices(self._endings[depth], [ending.weight for ending in self._endings[depth]])
        scope, choices = depth - ending.depth, int(ending.needs_choice(self._level))
        counts = range(max(0, scope - MAX_SCOPE_FILTERS), min(scope - choices, self._most_joins) + 1)
        # One filter is what most questions have.
        [joins] = rng.choices(counts, [(3, 3, 1)[scope - count] for count in counts])
        tests = [_weighted(self._choices, rng) for _ in range(choices)]
        tests += [_weighted(self._filters, rng) for _ in range(scope - joins - choices)]
        return (*[joins_and_groups.inner_join] * joins, *tests, *ending.samplers)


def _weighted(weights: dict[StepSampler, float], rng: random.Random) -> StepSampler:
    return rng.choices(list(weights), list(weights.values()))[0]
