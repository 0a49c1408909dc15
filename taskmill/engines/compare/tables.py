"""Compares results as multisets of whole rows, under one permutation of the columns."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from taskmill.engines.results.records import Cell, Row

SHOWN_DECIMALS = 4
# Wide enough for an answer that rounds as the prompt does, or that computes in single precision.
ABSOLUTE_TOLERANCE = 10.0**-SHOWN_DECIMALS
RELATIVE_TOLERANCE = 1e-6
_WHOLE_TOLERANCE = 1e-13  # neighbouring ids must differ, but a float cannot hold every huge sum
_WHOLE_NUMBER = re.compile(r"0|-?[1-9][0-9]{0,17}")

_Cells = tuple[Cell, ...]
_Count = Callable[[list[_Cells], list[_Cells]], int]


def overlap(expected: Sequence[Row], actual: Sequence[Row]) -> float:
    """The share of rows that two results have in common, from 0 to 1 for the same result.

    It is rows in both over rows in either, for the best order of the columns. Numbers match within a
    tolerance: `overlap([(1, "a"), (2, "b")], [("a", 1.00001)])` is 0.5.
    """
    if not expected or not actual:
        return float(len(expected) == len(actual))
    if len(expected[0]) != len(actual[0]):
        return 0.0
    if Counter(map(tuple, expected)).items() == Counter(map(tuple, actual)).items():
        return 1.0
    left, right = _with_numbers_parsed(expected), _with_numbers_parsed(actual)
    if representatives := _representatives(left + right):
        left, right = _replaced(left, representatives), _replaced(right, representatives)
    shared = _most_shared(left, right, _shared_closely if representatives is None else _shared_exactly)
    return shared / (len(expected) + len(actual) - shared)


def same_order(expected: Sequence[Row], actual: Sequence[Row], ties: Sequence[int]) -> bool:
    """Whether the results have the same rows in the same order.

    `ties` holds the lengths of the runs of rows that may be in any order among themselves.
    """
    runs = [f"\0run {number}" for number, length in enumerate(ties) for _ in range(length)]

    def labelled(rows: Sequence[Row]) -> list[Row]:
        return [(run, *row) for run, row in zip(runs, rows, strict=True)]

    return len(expected) == len(actual) and overlap(labelled(expected), labelled(actual)) == 1


def _with_numbers_parsed(rows: Sequence[Row]) -> list[_Cells]:
    # Printed, the text '2012' and the number 2012 look the same, so an agent cannot be held to either.
    cells = set().union(*rows)
    numbers = {cell: int(cell) for cell in cells if isinstance(cell, str) and _WHOLE_NUMBER.fullmatch(cell)}
    return _replaced(rows, numbers)


def _replaced(rows: Sequence[Row], replacements: Mapping[Any, Cell]) -> list[_Cells]:
    return [tuple(map(replacements.get, row, row)) for row in rows] if replacements else [*map(tuple, rows)]


def _representatives(rows: list[_Cells]) -> dict[Cell, Cell] | None:
    """Maps each group of close numbers to one of them, so that rows can be hashed. None if groups overlap."""
    numbers = sorted(cell for cell in set().union(*rows) if isinstance(cell, int | float))
    representatives: dict[Cell, Cell] = {}
    run = numbers[:1]
    for number in numbers[1:]:
        if number - run[-1] > _max_gap(number):
            run = [number]
            continue
        closeness = [_close(number, earlier) for earlier in run]
        if any(closeness) != all(closeness):
            return None
        run = [*run, number] if closeness[0] else [number]
        representatives[number] = run[0]
    return representatives


def _max_gap(number: float) -> float:
    """A bound on how far from `number` a close number can lie."""
    return 2 * max(ABSOLUTE_TOLERANCE, RELATIVE_TOLERANCE * abs(number))


def _most_shared(expected: list[_Cells], actual: list[_Cells], count: _Count) -> int:
    """The most rows that `count` finds in common, over all orders of the columns.

    It is a branch and bound search, since adding a column can only lose rows.
    """
    width, ceiling = len(expected[0]), min(len(expected), len(actual))
    best = count(expected, actual)
    columns = list(zip(*actual, strict=True))

    def search(order: list[int]) -> None:
        nonlocal best
        prefix = [row[: len(order) + 1] for row in expected]
        # Columns with the same cells are one choice.
        for column in {columns[index]: index for index in range(width) if index not in order}.values():
            longer = [*order, column]
            shared = count(prefix, list(zip(*(columns[index] for index in longer), strict=True)))
            if shared > best and len(longer) == width:
                best = shared
            elif shared > best:
                search(longer)
            if best == ceiling:
                return

    if best < ceiling:
        search([])
    return best


def _shared_exactly(expected: list[_Cells], actual: list[_Cells]) -> int:
    ours, theirs = Counter(expected), Counter(actual)
    return sum([min(ours[row], theirs[row]) for row in ours.keys() & theirs.keys()])


def _shared_closely(expected: list[_Cells], actual: list[_Cells]) -> int:
    """The most rows that can be paired with a close one.

    Closeness is not transitive, so sorting is not enough.
    """
    groups: dict[_Cells, list[tuple[float, int]]] = defaultdict(list)
    for index, row in enumerate(actual):
        groups[_without_numbers(row)].append((_first_number(row), index))
    for rows in groups.values():
        rows.sort()

    def partners(row: _Cells) -> list[int]:
        rows, number = groups.get(_without_numbers(row), []), _first_number(row)
        gap = _max_gap(number)
        start, end = bisect_left(rows, (number - gap, 0)), bisect_right(rows, (number + gap, len(actual)))
        return [index for _, index in rows[start:end] if all(map(_close, row, actual[index]))]

    options = {row: partners(row) for row in dict.fromkeys(expected)}
    return _largest_matching([options[row] for row in expected])


def _without_numbers(row: _Cells) -> _Cells:
    return tuple(0 if isinstance(cell, int | float) else cell for cell in row)


def _first_number(row: _Cells) -> float:
    return next((cell for cell in row if isinstance(cell, int | float)), 0)


def _close(one: Cell, other: Cell) -> bool:
    if one == other:
        return True
    if not isinstance(one, int | float) or not isinstance(other, int | float):
        return False
    if isinstance(one, int) and isinstance(other, int):
        return False
    relative = _WHOLE_TOLERANCE if one % 1 == 0 and other % 1 == 0 else RELATIVE_TOLERANCE
    return abs(one - other) <= max(ABSOLUTE_TOLERANCE, relative * min(abs(one), abs(other)))


def _largest_matching(options: list[list[int]]) -> int:
    """The size of a maximum bipartite matching, where `options[i]` lists the possible partners of `i`."""
    owner: dict[int, int] = {}
    held: dict[int, int] = {}
    for start in range(len(options)):
        reached_from: dict[int, int] = {}
        queue, free = [start], None
        for left in queue:
            fresh = [right for right in options[left] if right not in reached_from]
            reached_from.update(dict.fromkeys(fresh, left))
            free = next((right for right in fresh if right not in owner), None)
            if free is not None:
                break
            queue += [owner[right] for right in fresh]
        while free is not None:
            left = owner[free] = reached_from[free]
            held[left], free = free, held.get(left)
    return len(owner)
