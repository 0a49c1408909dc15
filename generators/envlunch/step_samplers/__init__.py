"""Each dialect's samplers and their weights. A sampler draws a walk's next steps, or raises NoValidStep."""

from taskmill.generators.envlunch.step_samplers import derived_columns, filters, joins_and_groups
from taskmill.generators.envlunch.walk_state import StepSampler

# Samplers that are seldom possible, or that the gates often reject, weigh more.
PANDAS_SAMPLERS: dict[StepSampler, float] = {
    filters.value_filter: 3,
    filters.range_filter: 3,
    filters.having: 8,
    filters.pattern_filter: 1.5,
    filters.null_filter: 1.5,
    filters.subquery: 1,
    filters.anti_join: 2,
    filters.top_k: 1.5,
    derived_columns.arithmetic: 2,
    derived_columns.days_between: 1,
    derived_columns.date_part: 2,
    derived_columns.case: 0.6,
    derived_columns.window_rank: 1.5,
    derived_columns.top_per_group: 1.5,
    derived_columns.running_total: 2,
    derived_columns.share: 1,
    joins_and_groups.inner_join: 4,
    joins_and_groups.left_join: 2,
    joins_and_groups.group: 4,
    joins_and_groups.aggregate_all: 1,
    joins_and_groups.regroup: 2,
    joins_and_groups.distinct: 16,
}
SQL_SAMPLERS: dict[StepSampler, float] = PANDAS_SAMPLERS | {
    joins_and_groups.aggregate_all: 0.5,
    joins_and_groups.count_children: 2,
    filters.set_operation: 8,
}

# Little can follow these, so they are seldom tried with more than this depth left.
LATE_SAMPLERS: dict[StepSampler, int] = {
    joins_and_groups.group: 3,
    joins_and_groups.count_children: 4,
    filters.top_k: 2,
    derived_columns.window_rank: 2,
    derived_columns.running_total: 2,
    derived_columns.share: 2,
}
