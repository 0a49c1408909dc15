"""Tells from a table's columns and keys which steps can never be drawn on it, so that no walk tries them."""

from taskmill.generators.envlunch.column_meanings import combinations, is_searched, subjects
from taskmill.generators.envlunch.query_plan import QueryPlan
from taskmill.generators.envlunch.step_samplers import derived_columns as derived
from taskmill.generators.envlunch.step_samplers import filters, joins_and_groups
from taskmill.generators.envlunch.walk_state import StepSampler
from taskmill.schemas.database import Role


def reachable_tables(plan: QueryPlan) -> list[str]:
    """The plan's first table, and then all those that foreign keys lead to from it."""
    found = [plan.table]
    for table in found:
        found += dict.fromkeys(
            fk.parent for fk in plan.db.foreign_keys if fk.child == table and fk.parent not in found
        )
    return found


def impossible_samplers(plan: QueryPlan) -> frozenset[StepSampler]:
    db, tables = plan.db, reachable_tables(plan)
    keys = [fk for fk in db.foreign_keys if fk.child in tables]
    near = {plan.table, *(fk.parent for fk in keys if fk.child == plan.table)}
    fields = [field for table in tables for field in db.fields[table].values() if field in subjects(db)]
    measures = [field for field in fields if field.role is Role.MEASURE]
    dates = [field for field in fields if field.role in (Role.DATE, Role.YEAR) and field.table in near]
    has_child = any(fk.parent == plan.table for fk in db.foreign_keys)
    needs: dict[StepSampler, object] = {
        filters.value_filter: tables[1:] or any(f.role in (Role.CATEGORY, Role.YEAR) for f in fields),
        filters.period_filter: dates,
        filters.pattern_filter: any(map(is_searched, fields)),
        filters.null_filter: any(
            db.visible.tables[str(f.table)].has_null(f) for f in fields if f.table in near
        ),
        filters.anti_join: has_child,
        filters.semi_join: has_child,
        filters.set_operation: tables[1:],
        derived.arithmetic: any(first.table == plan.table for first, *_ in combinations(measures)),
        derived.days_between: sum(field.type == "date" for field in dates) > 1,
        derived.date_part: any(field.temporal for field in dates),
        derived.case: any(field.table == plan.table for field in measures),
        joins_and_groups.inner_join: tables[1:],
        joins_and_groups.left_join: any(db.visible.tables[k.child].has_null(k.child_fields[0]) for k in keys),
        joins_and_groups.count_children: has_child,
        joins_and_groups.distinct: tables[1:],
    }
    return frozenset(sampler for sampler, met in needs.items() if not met)
