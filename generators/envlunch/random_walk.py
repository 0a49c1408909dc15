"""Builds a random query plan by adding one valid step after another, backtracking from dead ends."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from taskmill.generators.envlunch.operators import Filter, GroupBy, Join, PlanStep, SelectsRows, SetOperation
from taskmill.generators.envlunch.output_columns import pick_columns
from taskmill.generators.envlunch.query_plan import QueryPlan
from taskmill.generators.envlunch.step_samplers import LATE_SAMPLERS
from taskmill.generators.envlunch.walk_state import MAX_ROWS, NoValidStep, StepSampler, WalkState, require
from taskmill.schemas.rejection import Reject

_SPARE_TRIES = 2  # for stepping back from dead ends
_SET_OPERATION_DEPTH = 3


def walk(start: WalkState, samplers: Mapping[StepSampler, float]) -> list[WalkState]:
    """Every state from `start` to the finished plan. Raises `Reject("dead end")` if it runs out of tries."""
    path = [start]
    for _ in range(start.depth_left + _SPARE_TRIES):
        state = path[-1]
        if ahead := _advance(state, samplers):
            path.append(ahead)
        else:
            # The cause may be bad luck here, or may lie some steps back.
            del path[max(1, len(path) - start.rng.randrange(3)) :]
        if path[-1].depth_left == 0:
            return path
    raise Reject("dead end", f"{[step.operator for step in state.plan.steps]} on {state.plan.table}")


def _advance(state: WalkState, samplers: Mapping[StepSampler, float]) -> WalkState | None:
    """The next state, from the first sampler in a weighted random order that gives valid steps; or None."""

    def weight(sampler: StepSampler) -> float:
        too_early = sampler in LATE_SAMPLERS and state.depth_left > LATE_SAMPLERS[sampler]
        return samplers[sampler] / 20 if too_early else samplers[sampler]

    # Sorting by these draws orders the samplers as sampling by weight without replacement would.
    for sampler in sorted(samplers, key=lambda sampler: state.rng.expovariate(weight(sampler))):
        try:
            return _take(state, sampler(state))
        except NoValidStep:
            continue
    return None


def _take(state: WalkState, steps: Sequence[PlanStep]) -> WalkState:
    """The state after these steps. Raises NoValidStep if they change nothing or leave too few rows."""
    ahead = replace(state, plan=state.plan.then(*steps), depth_left=state.depth_left - _depth(steps))
    frame, step = ahead.frame, steps[-1]
    fewest = min(len(step.keys) + 1, 2) if isinstance(step, GroupBy) and step.aggregates else 3
    require(ahead.depth_left >= 0 and frame.size >= fewest and (ahead.depth_left or frame.size <= MAX_ROWS))
    require(not isinstance(step, Filter) or frame.size < state.frame.size)
    require(all(len(frame.distinct(f)) >= min(frame.size, 2) for f in frame.fields if not f.table))
    # Leave the later steps some rows to work on.
    require(ahead.depth_left < 3 or frame.size >= 8)
    require(not isinstance(step, SelectsRows) or _keeps_unmatched_rows(ahead.plan))
    require(all(copy.size for copy in ahead.plan.frames()))
    require(not (state.grouped and isinstance(step, SelectsRows)) or _keeps_other_groups(ahead.plan))
    return ahead if ahead.depth_left else replace(ahead, plan=ahead.plan.then(pick_columns(ahead)))


def _keeps_unmatched_rows(plan: QueryPlan) -> bool:
    """Whether each left join still puts an unmatched row into the result. If not, it is an inner join."""
    return all(
        np.isnan(plan.before(index + 1).frame()[join.theirs[0]][plan.contributing_rows(index + 1)]).any()
        for index, join in plan.find(Join)
        if join.left
    )


def _keeps_other_groups(plan: QueryPlan) -> bool:
    """Whether some copy keeps other groups than the visible data. If not, listing them would succeed."""
    _, group = plan.find(GroupBy)[-1]
    visible, *copies = plan.frames()
    return any(
        copy.size != visible.size
        or any(copy.ordered(key).tolist() != visible.ordered(key).tolist() for key in group.keys)
        for copy in copies
    )


def _depth(steps: Sequence[PlanStep]) -> int:
    return sum(_SET_OPERATION_DEPTH if isinstance(step, SetOperation) else 1 for step in steps)
