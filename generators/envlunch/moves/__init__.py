"""The action pool. A move gives steps that are valid at a position, or raises NoMove."""

from taskmill.generators.envlunch.moves import computing, reshaping, selecting
from taskmill.generators.envlunch.position import Move

# Moves that are seldom possible, or that the gates often refuse, weigh more.
PANDAS_MOVES: dict[Move, float] = {
    selecting.value_filter: 3,
    selecting.range_filter: 3,
    selecting.having: 8,
    selecting.pattern_filter: 1.5,
    selecting.null_filter: 1.5,
    selecting.subquery: 1,
    selecting.anti_join: 2,
    selecting.top_k: 1.5,
    computing.arithmetic: 2,
    computing.days_between: 1,
    computing.date_part: 2,
    computing.case: 0.6,
    computing.window_rank: 1.5,
    computing.top_per_group: 1.5,
    computing.running_total: 2,
    computing.share: 1,
    reshaping.inner_join: 4,
    reshaping.left_join: 2,
    reshaping.group: 4,
    reshaping.aggregate_all: 1,
    reshaping.regroup: 2,
    reshaping.distinct: 16,
}
SQL_MOVES: dict[Move, float] = PANDAS_MOVES | {
    reshaping.aggregate_all: 0.5,
    reshaping.count_children: 2,
    selecting.set_operation: 8,
}

# Little can follow these, so they are seldom tried with more than this depth left.
CLOSING_MOVES: dict[Move, int] = {
    reshaping.group: 3,
    reshaping.count_children: 4,
    selecting.top_k: 2,
    computing.window_rank: 2,
    computing.running_total: 2,
    computing.share: 2,
}
