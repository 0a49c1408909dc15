"""The random walk: at each step, one of the moves that are valid on the current result and change it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from taskmill.generators.envlunch.operators import Combine, Filter, Group, Join, Selecting, Step
from taskmill.generators.envlunch.output_columns import pick_columns
from taskmill.generators.envlunch.program import Chain
from taskmill.generators.envlunch.step_samplers import CLOSING_MOVES
from taskmill.generators.envlunch.walk_state import MAX_ROWS, Move, NoMove, Position, require
from taskmill.schemas.rejection import Reject

_SPARE_MOVES = 2  # for stepping back from dead ends
_SET_OPERATION_DEPTH = 3


def walk(start: Position, moves: Mapping[Move, float]) -> list[Position]:
    """Every position from the start to the finished program."""
    path = [start]
    for _ in range(start.left + _SPARE_MOVES):
        position = path[-1]
        if ahead := _advance(position, moves):
            path.append(ahead)
        else:
            # The cause may be bad luck here, or may lie some steps back.
            del path[max(1, len(path) - start.rng.randrange(3)) :]
        if path[-1].left == 0:
            return path
    raise Reject("dead end", f"{[step.operator for step in position.chain.steps]} on {position.chain.table}")


def _advance(position: Position, moves: Mapping[Move, float]) -> Position | None:
    def weight(move: Move) -> float:
        too_early = move in CLOSING_MOVES and position.left > CLOSING_MOVES[move]
        return moves[move] / 20 if too_early else moves[move]

    # Sorting by these draws orders the moves as sampling by weight without replacement would.
    for move in sorted(moves, key=lambda move: position.rng.expovariate(weight(move))):
        try:
            return _take(position, move(position))
        except NoMove:
            continue
    return None


def _take(position: Position, steps: Sequence[Step]) -> Position:
    """The position after these steps, if they change the result and leave something on every copy."""
    ahead = replace(position, chain=position.chain.then(*steps), left=position.left - _depth(steps))
    frame, step = ahead.frame, steps[-1]
    fewest = min(len(step.keys) + 1, 2) if isinstance(step, Group) and step.aggregates else 3
    require(ahead.left >= 0 and frame.size >= fewest and (ahead.left or frame.size <= MAX_ROWS))
    require(not isinstance(step, Filter) or frame.size < position.frame.size)
    require(all(len(frame.distinct(f)) >= min(frame.size, 2) for f in frame.fields if not f.table))
    # Leave the later steps some rows to work on.
    require(ahead.left < 3 or frame.size >= 8)
    require(not isinstance(step, Selecting) or _keeps_unmatched_rows(ahead.chain))
    require(all(copy.size for copy in ahead.chain.frames()))
    require(not (position.grouped and isinstance(step, Selecting)) or _keeps_other_groups(ahead.chain))
    return ahead if ahead.left else replace(ahead, chain=ahead.chain.then(pick_columns(ahead)))


def _keeps_unmatched_rows(chain: Chain) -> bool:
    """Or its left joins have become inner ones."""
    return all(
        np.isnan(chain.before(place + 1).frame()[join.theirs[0]][chain.support(place + 1)]).any()
        for place, join in chain.find(Join)
        if join.left
    )


def _keeps_other_groups(chain: Chain) -> bool:
    """On some copy, or a list of the groups could stand in for the selection."""
    _, group = chain.find(Group)[-1]
    visible, *copies = chain.frames()
    return any(
        copy.size != visible.size
        or any(copy.ordered(key).tolist() != visible.ordered(key).tolist() for key in group.keys)
        for copy in copies
    )


def _depth(steps: Sequence[Step]) -> int:
    return sum(_SET_OPERATION_DEPTH if isinstance(step, Combine) else 1 for step in steps)
