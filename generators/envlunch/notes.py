"""What a prompt must say besides the result, for the plan to be found: notes, and at times headers."""

import random
from collections.abc import Iterator, Mapping

from taskmill.generators.common.column_names import singular, words
from taskmill.generators.common.english import listed
from taskmill.generators.common.literals import SQL_SPELLING, Spelling
from taskmill.generators.common.plain_names import plain_name
from taskmill.generators.envlunch import operators as ops
from taskmill.generators.envlunch import row_conditions as cond
from taskmill.generators.envlunch.column_phrases import column_phrases, reads_plainly, table_phrase
from taskmill.generators.envlunch.hidden_choices import hidden_choices
from taskmill.generators.envlunch.levels import Level
from taskmill.generators.envlunch.note_wordings import sentence
from taskmill.generators.envlunch.numpy_frame import Field
from taskmill.generators.envlunch.query_plan import QueryPlan


def headers_may_hide(plan: QueryPlan, level: Level) -> bool:
    """Whether cells and notes lead back to the columns, so that headers can be col_1, col_2 and so on.

    One row is too few, and an aggregate of aggregates too far. For groups, something must point to a table.
    """
    groups = [group for _, group in plan.find(ops.GroupBy)]
    if plan.frame().size < 2 or len(groups) > 1:
        return False
    if not groups or len(plan.db.fields) == 1:
        return True
    named = level.names_columns and any(field.table for field in _unshown_tests(plan))
    return named or any(key.type == "text" or not key.table for key in groups[0].keys)


def notes(
    plan: QueryPlan,
    level: Level,
    hidden_headers: Mapping[Field, str],
    rng: random.Random,
    spelling: Spelling = SQL_SPELLING,
) -> list[str]:
    """Sentences on what no result can show, such as which cut-off is a count or an average."""

    def named(*fields: Field) -> str:
        return listed([_phrase(plan, field, hidden_headers, spelling) for field in fields])

    facts: list[tuple[str, ...]] = []
    ranks = {rank.out: rank for _, rank in plan.find(ops.Rank)}
    for step in plan.steps:
        match step:
            case ops.TopK(field):
                facts.append(("limit", named(field)))
            case ops.Filter(cond.ComparedToAverage(field)):
                facts.append(("average", named(field)))
            case ops.Filter(condition) if rank := ranks.get(condition.field):
                facts.append(("ranks", named(rank.field), named(*rank.within)))
            case ops.SetOperation():
                facts.append(("sets",))
    unseen = [named(field) for field in _unshown_tests(plan) if field not in ranks]
    unseen += [table_phrase(plan.db, str(test.by.table), spelling) for test in _references(plan)]
    if level.names_columns and unseen:
        facts.append(("unshown", listed(list(dict.fromkeys(unseen)))))
    facts += [("years", named(choice.field)) for choice in hidden_choices(plan) if choice.field.temporal]
    if hidden_headers:
        facts += [("inputs", named(field), named(*inputs)) for field, inputs in _buried_inputs(plan)]
    if not level.shows_schema:
        facts += [
            ("key", *(f"`{spelling.qualified(str(end.table), end.name)}`" for end in ends))
            for ends in _unmarked_keys(plan)
        ]
    rng.shuffle(facts)  # their order says nothing of the steps'
    return [sentence(rng, *fact) for fact in facts]


def _phrase(plan: QueryPlan, field: Field, hidden_headers: Mapping[Field, str], spelling: Spelling) -> str:
    if field in hidden_headers:
        return f"`{hidden_headers[field]}`"
    if field in plan.frame().fields:
        names = [plain_name(plan.name(shown)) for shown in plan.frame().fields]
        name = plain_name(plan.name(field))
        is_plain = names.count(name) == 1 and reads_plainly(plan.name(field))
        return f"the {name} column" if is_plain else f"`{spelling.column(plan.name(field))}`"
    if field.table:
        return column_phrases(plan.db, spelling)[field]
    sources = [_phrase(plan, part, hidden_headers, spelling) for part in field.inputs]
    return f"a value computed from {listed(sources)}" if sources else "a count of rows"


def _references(plan: QueryPlan) -> list[cond.IsReferenced]:
    return [s.condition for _, s in plan.find(ops.Filter) if isinstance(s.condition, cond.IsReferenced)]


def _unshown_tests(plan: QueryPlan) -> Iterator[Field]:
    """The fields that a filter or a set operation tests, and that the result does not show."""
    for step in plan.steps:
        if isinstance(step, ops.SetOperation) or (
            isinstance(step, ops.Filter) and not isinstance(step.condition, cond.IsReferenced)
        ):
            yield from (field for field in step.uses if field not in plan.frame().fields)


def _buried_inputs(plan: QueryPlan) -> Iterator[tuple[Field, tuple[Field, ...]]]:
    """Each shown key or aggregate of a computed column, and what that column is computed from."""
    for _, group in plan.find(ops.GroupBy):
        for field, source in [
            *zip(group.keys, group.keys, strict=True),
            *((p.out, p.field) for p in group.aggregates),
        ]:
            if source and not source.table and field in plan.frame().fields:
                yield field, source.inputs


def _unmarked_keys(plan: QueryPlan) -> Iterator[tuple[Field, Field]]:
    """The plan's foreign keys that their names do not give away. The data holds no constraints to look up."""
    pairs = [(test.by, test.field) for test in _references(plan)]
    for _, join in plan.find(ops.Join):
        ends = zip(join.uses, join.theirs, strict=True)
        pairs += [pair if pair[0] in plan.db.fk_fields else (pair[1], pair[0]) for pair in ends]
    for child, parent in pairs:
        ours = set(map(singular, words(child.name)))
        table = set(map(singular, words(str(parent.table))))
        by_table = table <= ours and (parent,) == plan.db.primary_keys[str(parent.table)]
        if child.name.lower() != parent.name.lower() and not by_table:
            yield child, parent
