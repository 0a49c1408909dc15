import itertools
import random

import pytest

from taskmill.engines.compare.tables import ABSOLUTE_TOLERANCE, overlap
from taskmill.engines.results.format_as_text import show_outcome
from taskmill.engines.results.records import Failure, Result

PAIRS = [["a", 1], ["b", 2], ["c", 3]]


@pytest.mark.parametrize(
    ("expected", "actual"),
    [
        pytest.param(PAIRS, PAIRS[::-1], id="rows in another order"),
        pytest.param(PAIRS, [row[::-1] for row in PAIRS], id="columns in another order"),
        pytest.param([[1, 2], [2, 3], [3, 1]], [[2, 1], [3, 2], [1, 3]], id="columns with the same values"),
        pytest.param([[3]], [[3.0]], id="int for float"),
        pytest.param([[True], [False]], [[1], [0]], id="number for boolean"),
        pytest.param([[2012]], [["2012"]], id="text that prints as the number"),
        pytest.param([[1 / 3]], [[0.3333]], id="rounded as it was shown"),
        pytest.param([[1234567.891]], [[1234567.875]], id="single precision"),
        pytest.param([[9.99999, "x"], [10.0, "y"]], [[10.00001, "x"], [9.99998, "y"]], id="noise across 10"),
        pytest.param([[1.0], [1.00009]], [[1.00009], [1.00018]], id="a chain of close numbers"),
        pytest.param([[None, 1]], [[None, 1]], id="NULL"),
        pytest.param([], [], id="no rows"),
    ],
)
def test_the_same_result(expected, actual):
    assert overlap(expected, actual) == 1


@pytest.mark.parametrize(
    ("expected", "actual", "share"),
    [
        pytest.param(PAIRS, [*PAIRS, PAIRS[0]], 3 / 4, id="a repeated row"),
        pytest.param(PAIRS, PAIRS[:2], 2 / 3, id="a missing row"),
        pytest.param(PAIRS, [["a", 2], ["b", 3], ["c", 1]], 0, id="one column shuffled"),
        pytest.param(PAIRS, [[1, "a"], ["b", 2], ["c", 3]], 2 / 4, id="cells swapped in one row"),
        pytest.param(PAIRS, [[*row, 0] for row in PAIRS], 0, id="an extra column"),
        pytest.param(PAIRS, [], 0, id="nothing"),
        pytest.param([[None]], [[0]], 0, id="0 for NULL"),
        pytest.param([[None]], [[""]], 0, id="empty text for NULL"),
        pytest.param([[None]], [["NULL"]], 0, id="the word NULL"),
        pytest.param([["007"]], [[7]], 0, id="a code without its zeros"),
        pytest.param([["a"]], [["A"]], 0, id="another case"),
        pytest.param([[3292879998]], [[3292879999.0]], 0, id="the next id"),
        pytest.param([[1 / 3]], [[0.33]], 0, id="rounded further than shown"),
        pytest.param([[1.5]], [[float("inf")]], 0, id="infinity"),
        pytest.param([[1.0], [1.0]], [[1.00009], [1.00018]], 1 / 3, id="beyond a chain of close numbers"),
    ],
)
def test_another_result(expected, actual, share):
    assert overlap(expected, actual) == pytest.approx(share)


@pytest.mark.parametrize("seed", range(30))
def test_shuffled_rows_with_noise_inside_the_tolerance_always_pass(seed):
    rng = random.Random(seed)
    rows = [[10 + rng.randint(-3, 3) * ABSOLUTE_TOLERANCE for _ in range(3)] for _ in range(12)]
    order = rng.sample(range(3), 3)
    noisy = [[row[c] + rng.uniform(-0.9, 0.9) * ABSOLUTE_TOLERANCE for c in order] for row in rows]
    assert overlap(rows, rng.sample(noisy, len(noisy))) == 1


@pytest.mark.parametrize("seed", range(30))
def test_overlap_is_the_best_over_every_order_of_columns(seed):
    rng = random.Random(seed)
    expected, actual = ([[rng.randint(0, 2) for _ in range(4)] for _ in range(n)] for n in (9, 7))

    def shared(order):
        rows = [[row[c] for c in order] for row in actual]
        return sum(min(rows.count(list(row)), expected.count(list(row))) for row in set(map(tuple, rows)))

    best = max(map(shared, itertools.permutations(range(4))))
    assert overlap(expected, actual) == best / (16 - best)


def test_a_result_is_shown_without_ambiguity():
    result = Result(
        ["a\tb", "n"], [[None, 2.0], ["NULL", 0.1 + 0.2], ["two\nlines", True], ["", -0.0]], cut=True
    )
    assert show_outcome(result).split("\n") == [
        "a\\tb\tn",
        "NULL\t2",
        "'NULL'\t0.3",
        "two\\nlines\ttrue",
        "''\t0",
        "[cut: only the first 4 rows are shown]",
    ]
    assert show_outcome(Failure("no such table")) == "Error: no such table"
