"""A task's reference, which looks before it answers: it uses no name or value that a reply has not shown."""

from collections.abc import Iterator, Sequence

from taskmill.episodes.shared_tools import MAX_SHOWN_ROWS
from taskmill.generators.envlunch import operators as ops
from taskmill.generators.envlunch import row_conditions as cond
from taskmill.generators.envlunch.column_aliases import unused_name
from taskmill.generators.envlunch.dialects import Dialect
from taskmill.generators.envlunch.hidden_choices import hidden_choices, with_choice_columns
from taskmill.generators.envlunch.numpy_frame import Field
from taskmill.generators.envlunch.query_plan import QueryPlan
from taskmill.schemas.database import Role
from taskmill.schemas.task import Call, submit


def reference_calls(dialect: Dialect, plan: QueryPlan, program: str, *, lists_tables: bool) -> list[Call]:
    """Lists the tables, looks at those it needs and at the values behind the result, tries, and submits."""
    conditions = [step.condition for _, step in plan.find(ops.Filter)]
    children = [str(test.by.table) for test in conditions if isinstance(test, cond.IsReferenced)]
    return [
        *[dialect.list_tables(plan.db.fields)] * lists_tables,
        *map(dialect.look_at, [*plan.tables, *children]),
        *(dialect.run(code) for code in dict.fromkeys(map(dialect.write, _probes(plan)))),
        dialect.run(program),
        submit(program),
    ]


def _probes(plan: QueryPlan) -> Iterator[QueryPlan]:
    """The options for each hidden choice, with the number of rows that each has.

    A value that was kept is looked for in the rows behind the result, and one that was left out in all rows.
    """
    rows = plan.before(0).then(*(step for _, step in plan.find(ops.Join)))
    kept = []
    for choice in hidden_choices(plan):
        if plan.indexes(ops.SetOperation) or (isinstance(choice, cond.InList) and choice.negated):
            yield _counts(rows, [choice])
        else:
            kept.append(choice)
    if kept:
        behind = _behind_result(plan, rows)
        together = _counts(behind, kept)
        fits = together.frame().size <= MAX_SHOWN_ROWS
        yield from [together] if fits else (_counts(behind, [choice]) for choice in kept)


def _behind_result(plan: QueryPlan, rows: QueryPlan) -> QueryPlan:
    """The rows with the shown names. For aggregates, those of one group, whose count the result may show."""
    result = plan.frame()
    anchors = [f for f in result.fields if f.table and f.type != "real" and not result.has_null(f)]
    if not anchors:
        return rows
    anchor = max(
        anchors, key=lambda field: (field.role is not Role.MEASURE, len(rows.frame().distinct(field)))
    )
    values = result.distinct(anchor).tolist()
    if any(group.aggregates for _, group in plan.find(ops.GroupBy)):
        behind = plan.before(plan.indexes(ops.GroupBy)[0]).frame()[anchor]
        values = [max(values, key=lambda value: (behind == value).sum())]
    return rows.then(ops.Filter(cond.InList(anchor, tuple(values))))


def _counts(rows: QueryPlan, choices: Sequence[cond.Condition]) -> QueryPlan:
    rows, columns = with_choice_columns(rows, choices)
    size = Field(unused_name("num_rows", rows.frame()), "integer", Role.MEASURE)
    return rows.then(ops.GroupBy(columns, (ops.Aggregate(size, "count"),)), ops.Projection((*columns, size)))
