"""Where a plan's rows come from. The build caps, reports and splits tasks by this."""

import numpy as np

from taskmill.generators.envlunch.operators import GroupBy, Join, SelectsRows
from taskmill.generators.envlunch.query_plan import QueryPlan
from taskmill.schemas.hashing import digest
from taskmill.schemas.task import Json


def origin(environment: str, plan: QueryPlan) -> Json:
    return {"tables": plan.tables, "beginning": beginning(plan), "selection": _selection(environment, plan)}


def beginning(plan: QueryPlan) -> str:
    """The tables and the first step that is no join, without constants: "orders, shops: top_k on total"."""
    step = next(step for step in plan.steps if not isinstance(step, Join))
    columns = ", ".join(plan.name(field) for field in step.uses[:1])
    return f"{', '.join([plan.table, *sorted(plan.tables[1:])])}: {step.operator} on {columns or 'all rows'}"


def _selection(environment: str, plan: QueryPlan) -> str:
    """A hash of the first table's rows that reach the result. If no step selects, of the groups too."""
    rows = np.packbits(plan.contributing_rows(0)).tobytes().hex()
    groups = [] if plan.indexes(SelectsRows) else plan.find(GroupBy)[:1]
    return digest(environment, plan.table, rows, [sorted(map(str, step.keys)) for _, step in groups])[:16]
