"""The random walk: at each step, one of the moves that are valid on the current result and change it."""

import random
from collections.abc import Mapping, Sequence

from taskmill.gates.gate import Reject
from taskmill.generators.envlunch.catalog import Catalog
from taskmill.generators.envlunch.chain import Chain
from taskmill.generators.envlunch.position import MAX_ROWS, Move, NoMove, Position
from taskmill.generators.envlunch.showing import pick_columns
from taskmill.generators.envlunch.steps import Combine, Computing, Filter, Group, Step
from taskmill.schemas.database import Role

DEPTHS = {"easy": (1,), "medium": (2,), "hard": (3, 4), "expert": (5, 5, 6)}
_DRAWS = 2  # how often each move is tried at one position; a move picks its columns at random
_SET_OPERATION_DEPTH = 3


def walk(
    catalog: Catalog, moves: Mapping[Move, float], difficulty: str, rng: random.Random, pandas: bool
) -> Chain | Reject:
    left = rng.choice(DEPTHS[difficulty])
    chain = Chain(catalog, _start(catalog, left, rng))
    while left:
        steps = _next_steps(Position(chain, rng, left, pandas), moves)
        if steps is None:
            return Reject(
                "dead end", f"no move after {[step.operator for step in chain.steps]} on {chain.table}"
            )
        chain, left = steps, left - _depth(steps.steps[len(chain.steps) :])
    try:
        return chain.then(pick_columns(Position(chain, rng, 0, pandas)))
    except NoMove:
        return Reject("no readable view", f"{[step.operator for step in chain.steps]} on {chain.table}")


def _start(catalog: Catalog, depth: int, rng: random.Random) -> str:
    """Deep chains need tables with rows to spare, and with something to say."""

    def promise(table: str) -> float:
        frame = catalog.datasets[0].tables[table]
        telling = sum(field.role not in (Role.KEY, Role.OTHER) for field in frame.fields)
        joins = sum(link.child == table for link in catalog.links)
        return (0.1 + min(telling, 6) + joins * min(depth - 1, 2)) * min(frame.size / (10 * depth), 1) ** 2

    tables = list(catalog.fields)
    return rng.choices(tables, [promise(table) for table in tables])[0]


def _next_steps(position: Position, moves: Mapping[Move, float]) -> Chain | None:
    for _ in range(_DRAWS):
        # Sorting by these draws orders the moves as sampling by weight without replacement would.
        for move in sorted(moves, key=lambda move: position.rng.expovariate(moves[move])):
            try:
                steps = move(position)
            except NoMove:
                continue
            chain = position.chain.then(*steps)
            if _is_progress(position, chain, position.left - _depth(steps)):
                return chain
    return None


def _is_progress(position: Position, chain: Chain, left: int) -> bool:
    frame, step = chain.frame(), chain.steps[-1]
    single = isinstance(step, Group) and not step.keys
    if left < 0 or (frame.size < 3 and not single and not (isinstance(step, Group) and frame.size == 2)):
        return False
    if left == 0 and frame.size > MAX_ROWS:
        return False
    if isinstance(step, Filter) and frame.size == position.frame.size:
        return False
    if isinstance(step, Computing) and len(frame.distinct(step.out)) < 2:
        return False
    return all(copy.size for copy in chain.frames())


def _depth(steps: Sequence[Step]) -> int:
    return sum(_SET_OPERATION_DEPTH if isinstance(step, Combine) else 1 for step in steps)
