"""Builds a random query plan: draws an outline, and then a valid step for each of its samplers."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from taskmill.generators.envlunch.hidden_choices import hidden_choices
from taskmill.generators.envlunch.levels import Level
from taskmill.generators.envlunch.operators import Filter, GroupBy, Join, PlanStep, SelectsRows
from taskmill.generators.envlunch.outlines import KEEP_ROWS, Outline, Outlines
from taskmill.generators.envlunch.output_columns import pick_columns
from taskmill.generators.envlunch.query_plan import QueryPlan
from taskmill.generators.envlunch.walk_state import MAX_ROWS, NoValidStep, WalkState, require
from taskmill.schemas.rejection import Reject

_OUTLINES = 8  # tried on one table
_DRAWS = 2  # for each step


def walk(start: WalkState, outlines: Outlines, level: Level, tried: set[str]) -> QueryPlan:
    """A plan that follows one of the outlines, and that is new to `tried`. Or raises `Reject("dead end")`."""
    for _ in range(_OUTLINES):
        plan = _follow(start, outlines.draw(start.rng))
        if not plan or (level.hides_choice and not hidden_choices(plan)):
            continue
        if (text := repr((plan.table, plan.steps))) not in tried:
            tried.add(text)
            return plan
    roles = sorted({field.role.value for field in start.frame.fields})
    raise Reject(
        "dead end", f"{start.plan.table} has {start.frame.size} rows, and the roles {', '.join(roles)}"
    )


def _follow(state: WalkState, outline: Outline) -> QueryPlan | None:
    for index, sampler in enumerate(outline):
        rest = outline[index + 1 :]
        state = replace(state, is_last=not rest, must_fit=KEEP_ROWS.issuperset(rest))
        for _ in range(_DRAWS):
            try:
                state = _take(state, sampler(state))
                break
            except NoValidStep:
                continue
        else:
            return None
    return state.plan


def _take(state: WalkState, steps: Sequence[PlanStep]) -> WalkState:
    """The state after these steps. Raises NoValidStep if they change nothing or leave too few rows."""
    ahead = replace(state, plan=state.plan.then(*steps))
    frame, step = ahead.frame, steps[-1]
    fewest = min(len(step.keys) + 1, 2) if isinstance(step, GroupBy) and step.aggregates else 3
    require(fewest <= frame.size <= MAX_ROWS if state.must_fit else frame.size >= 6)
    # Ranks and shares of two rows say nothing.
    require(state.is_last or frame.size >= 3)
    require(not isinstance(step, Filter) or frame.size < state.frame.size)
    require(all(len(frame.distinct(f)) >= min(frame.size, 2) for f in frame.fields if not f.table))
    require(not isinstance(step, SelectsRows) or _keeps_unmatched_rows(ahead.plan))
    finished = replace(ahead, plan=ahead.plan.then(pick_columns(ahead))) if state.is_last else ahead
    # The copies come last, as they cost the most.
    require(not state.is_last or all(copy.size for copy in (*state.plan.frames(), *ahead.plan.frames())))
    require(not (state.grouped and isinstance(step, SelectsRows)) or _keeps_other_groups(ahead.plan))
    return finished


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
