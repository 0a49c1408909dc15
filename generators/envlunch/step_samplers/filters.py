"""Samplers of steps that select rows: filters, top-k and set operations."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from taskmill.generators.common.column_names import word_set
from taskmill.generators.envlunch import operators as ops
from taskmill.generators.envlunch import row_conditions as cond
from taskmill.generators.envlunch.column_meanings import is_birth_date, is_searched
from taskmill.generators.envlunch.numpy_frame import Field
from taskmill.generators.envlunch.pick_thresholds import pick_range
from taskmill.generators.envlunch.walk_state import MAX_ROWS, NoValidStep, WalkState, require
from taskmill.schemas.database import Role

MAX_FILTERS = 2  # between one grouping and the next
_SET_VALUES = 12
_TOP_COUNTS = (3, 5, 5, 8, 10, 10, 15, 20)
_TEXTS_TO_READ = 120
_SET_TRIES = 8
_WORD = re.compile(r"\b[A-Z][a-z]{3,}\b")
_FILLERS = word_set("that this with from your what when where have will into about over they were there")
_UNWANTED = re.compile(
    r"cancel|refund|return|void|fail|reject|withdr|delet|inactive|unknown|other|^n/?a$|^none$", re.I
)


def value_filter(state: WalkState) -> Sequence[ops.PlanStep]:
    """A category equal to a value, or one of two; or unequal to one such as "cancelled", or to the usual."""
    field = _filter_field(state, _categories(state))
    least, most = state.rows_to_keep()
    counts, size = _value_counts(state, field), state.frame.size
    is_kind = field.type == "text" and 2 < len(counts) <= _SET_VALUES
    if is_kind and not state.frame.has_null(field) and state.chance(0.4):
        texts = state.plan.db.codec.texts
        unwanted = [v for v, count in counts.items() if count > size / 2 or _UNWANTED.search(texts[int(v)])]
        if fitting := [value for value in unwanted if least <= size - counts[value] <= most]:
            return [ops.Filter(cond.InList(field, (state.pick(fitting),), negated=True))]
    if state.must_fit and state.chance(0.1) and len(counts) > 3 and field.type == "text":
        values = tuple(sorted(state.rng.sample(list(counts), 2)))
        require(least <= sum(counts[value] for value in values) <= most)
        return [ops.Filter(cond.InList(field, values))]
    fitting = [value for value, count in counts.items() if least <= count <= most]
    return [ops.Filter(cond.InList(field, (state.pick(fitting),)))]


def range_filter(state: WalkState) -> Sequence[ops.PlanStep]:
    return _range(state, state.own(state.fields(Role.MEASURE)) + state.dates * state.is_last)


def period_filter(state: WalkState) -> Sequence[ops.PlanStep]:
    """The rows since or before a date, or those of one year."""
    dates = [field for field in state.dates if not is_birth_date(field)]
    return _range(state, dates + dates[:1] * 3)  # the first is most often when the thing happened


def having(state: WalkState) -> Sequence[ops.PlanStep]:
    """A range filter on the groups' figure. Before a ranking by an average, it is a least number of rows."""
    if state.is_last:
        return _range(state, figures(state))
    [figure], (_, group) = figures(state), state.plan.find(ops.GroupBy)[-1]
    require(not figure.additive)
    count = state.pick([part.out for part in group.aggregates if part.function == "count"])
    condition = pick_range(state, count, *state.rows_to_keep())
    require(condition.high is None)
    return [ops.Filter(condition)]


def pattern_filter(state: WalkState) -> Sequence[ops.PlanStep]:
    """A title or description that has some word."""
    fields = [field for field in state.fields(Role.LABEL, Role.CATEGORY) if field.type == "text"]
    field, data = _filter_field(state, list(filter(is_searched, fields))), state.plan.db.visible
    codes = state.frame.distinct(field).tolist()
    codes = state.rng.sample(codes, min(len(codes), _TEXTS_TO_READ))
    texts = [data.codec.texts[int(code)] for code in codes]
    least, most = state.rows_to_keep()
    seen = Counter(word for text in texts for word in dict.fromkeys(_WORD.findall(text)))
    # A pattern that one or two texts match is a value filter in disguise.
    common = [word for word, count in seen.items() if count >= 3 and word.lower() not in _FILLERS]
    tried = [cond.Like(field, "anywhere", word) for word in state.rng.sample(common, min(len(common), 4))]
    return [ops.Filter(state.pick([p for p in tried if least <= p.mask(state.frame, data).sum() <= most]))]


def null_filter(state: WalkState) -> Sequence[ops.PlanStep]:
    """Rows to which something has or has not happened, such as shipping; or those that lack a value."""
    least, most = state.rows_to_keep()
    events = [field for field in state.dates if field.temporal] + state.fk_fields
    others = state.own(state.fields(Role.MEASURE, Role.CATEGORY, Role.YEAR)) * state.is_last
    field = _filter_field(state, [field for field in events + others if state.frame.has_null(field)])
    nulls = int(np.isnan(state.frame[field]).sum())
    kept = {False: nulls, True: state.frame.size - nulls} if field in events else {False: nulls}
    negated = state.pick([negated for negated in kept if least <= kept[negated] <= most])
    return [ops.Filter(cond.IsNull(field, negated))]


def subquery(state: WalkState) -> Sequence[ops.PlanStep]:
    """A measure above or below its average, overall or within a group."""
    field = _filter_field(state, figures(state))
    within = pick_partition(state) if not state.grouped and state.chance(0.25) else ()
    return [ops.Filter(cond.ComparedToAverage(field, state.chance(0.8), within))]


def anti_join(state: WalkState) -> Sequence[ops.PlanStep]:
    """Rows that no row of a child table points at."""
    return _referenced(state, negated=True)


def semi_join(state: WalkState) -> Sequence[ops.PlanStep]:
    """Rows that some row of a child table points at."""
    return _referenced(state, negated=False)


def top_k(state: WalkState) -> Sequence[ops.PlanStep]:
    """The rows or groups with the most of something, or the latest."""
    # A ranking often leaves an earlier cut nothing to do, and always one on its own column.
    cuts = [condition.field for condition in state.conditions if isinstance(condition, cond.Range)]
    dates = [] if state.grouped else state.own(state.fields(Role.DATE))
    field = state.pick_field([field for field in figures(state) + dates if field not in cuts])
    descending = largest_first(state, field)
    orders = [frame.ordered(field)[:: -1 if descending else 1] for frame in state.plan.frames()]
    fitting = [count for count in _TOP_COUNTS if count < state.frame.size * 0.7]
    untied = [n for n in fitting if all(len(order) <= n or order[n - 1] != order[n] for order in orders)]
    return [ops.TopK(field, descending, state.pick(untied))]


def set_operation(state: WalkState) -> Sequence[ops.PlanStep]:
    """Those who have rows of both of two kinds, of one and not the other, or of either."""
    require(len(state.conditions) <= 1 and not any(map(_is_threshold, state.conditions)))
    require(all(map(state.has_few_options, state.conditions)))
    keys, frame = state.pick(state.entities), state.frame
    require(5 < len(frame.grouped(keys).first) < frame.size / 1.5 and not any(map(frame.has_null, keys)))
    filtered = [*keys, *(condition.field for condition in state.conditions)]
    fields = [field for field in state.categories if field not in filtered]
    fields = [field for field in fields if 2 <= len(frame.distinct(field)) <= _SET_VALUES]
    operations: list[ops.SetOperator] = ["intersect", "except"] * 6
    for _ in range(_SET_TRIES):
        operation, first = state.pick([*operations, "union"]), state.pick(fields)
        second = state.pick(fields) if operation == "union" else first
        sides = [
            cond.InList(f, (state.pick([v for v, n in _value_counts(state, f).items() if n >= 4]),))
            for f in (first, second)
        ]
        step = ops.SetOperation(operation, keys, *sides)
        # A union on one column is an IN list, and a side that changes nothing is idle.
        if (operation == "union" and first is second) or not 5 <= (size := _size(state, step)) <= MAX_ROWS:
            continue
        if all(size != _size(state, ops.Filter(side), ops.GroupBy(keys)) for side in sides):
            return [step]
    raise NoValidStep


def pick_partition(state: WalkState) -> tuple[Field, ...]:
    """A category that splits the rows into a few parts of several rows. For groups, it is their first key."""
    keys = [group.keys[0] for _, group in state.plan.find(ops.GroupBy)]
    field = state.pick_field(keys or _categories(state))
    require(2 <= len(state.frame.distinct(field)) <= state.frame.size / 3)
    require(not any(frame.has_null(field) for frame in state.plan.frames()))
    return (field,)


def figures(state: WalkState) -> list[Field]:
    """What rows may be ranked or cut by: their own measures. For groups, it is their first aggregate."""
    measures = state.own(state.fields(Role.MEASURE))
    return measures[:1] if state.grouped else measures


def largest_first(state: WalkState, field: Field) -> bool:
    """Whether to rank from the top. The least of a count or an amount is seldom wanted, and often 0."""
    return state.chance(1 if field.additive else 0.9)


def _referenced(state: WalkState, *, negated: bool) -> Sequence[ops.PlanStep]:
    plan = state.plan
    foreign_keys = [fk for fk in plan.db.foreign_keys if fk.parent == plan.table]
    fk = state.pick([fk for fk in foreign_keys if len(fk.child_fields) == 1 and fk.child not in plan.tables])
    return [
        ops.Filter(cond.IsReferenced(_filter_field(state, fk.parent_fields), fk.child_fields[0], negated))
    ]


def _range(state: WalkState, fields: Sequence[Field]) -> Sequence[ops.PlanStep]:
    field = _filter_field(state, fields)
    two_sided = state.chance(0.7 if field.temporal else 0.04)
    least, most = state.rows_to_keep()
    most = min(most, int(state.frame.size * 0.8))  # a cut that drops next to nothing has no purpose
    return [ops.Filter(pick_range(state, field, least, most, two_sided=two_sided))]


def _filter_field(state: WalkState, fields: Sequence[Field]) -> Field:
    """Picks a field to filter on: once a column, twice at most in a row, and seldom after a threshold."""
    require(len(state.conditions) < MAX_FILTERS and state.frame.size > 3)
    # Each filter after a threshold widens the gap in which the agent must guess it.
    require(not any(_is_threshold(condition) for condition in state.conditions) or state.chance(0.2))
    filtered = {column for condition in state.conditions for column in condition.field.stored()}
    return state.pick_field([field for field in fields if filtered.isdisjoint(field.stored())])


def _is_threshold(condition: cond.Condition) -> bool:
    return isinstance(condition, cond.Range) and condition.field.role is Role.MEASURE


def _categories(state: WalkState) -> list[Field]:
    """Categories and years, and the names in joined tables, which repeat and so serve as categories."""
    joined = [names[0] for table in state.plan.tables[1:] if len(names := state.names_of(table)) == 1]
    return state.categories + [field for field in joined if field in state.fields(Role.LABEL)]


def _value_counts(state: WalkState, field: Field) -> dict[float, int]:
    """How many visible rows have each value."""
    values, ordered = state.frame.distinct(field), state.frame.ordered(field)
    counts = ordered.searchsorted(values, "right") - ordered.searchsorted(values, "left")
    return dict(zip(values.tolist(), counts.tolist(), strict=True))


def _size(state: WalkState, *steps: ops.PlanStep) -> int:
    return state.plan.then(*steps).frame().size
