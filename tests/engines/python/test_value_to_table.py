import datetime as dt
import itertools
import json
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from taskmill.engines.processes.ipc import decode_outcome, encode_outcome
from taskmill.engines.processes.limits import LIMITS
from taskmill.engines.python.value_to_table import to_tables
from taskmill.engines.results.records import Failure

FRAME = pd.DataFrame({"k": ["a", "b"], "j": ["x", "y"], "v": [1, 2]})
KEYED = [[("a", 1), ("b", 2)], [(1,), (2,)], [(1, 2)]]
TWICE_KEYED = [[("a", "x", 1), ("b", "y", 2)], [(1,), (2,)], [(1, 2)]]
PAIRS = [[("a", 1), ("b", 2)]]


def received(value, max_rows=10):
    """As the caller gets them, after its checks."""
    return decode_outcome(encode_outcome(to_tables(value, max_rows, LIMITS), LIMITS), max_rows, LIMITS)


@pytest.mark.parametrize(
    ("value", "readings"),
    [
        ("text", [[("text",)]]),
        (np.array(4), [[(4,)]]),
        ({"a": 1, "b": 2}, KEYED),
        (FRAME.set_index("k")["v"], KEYED),
        ({("a", "x"): 1, ("b", "y"): 2}, TWICE_KEYED),
        (FRAME.set_index(["k", "j"])["v"], TWICE_KEYED),
        (FRAME[["k", "v"]], PAIRS),
        (FRAME.set_index(["k", "j"]), [[(1,), (2,)], TWICE_KEYED[0]]),
        ([1, 2], KEYED[1:]),
        (np.array([1, 2]), KEYED[1:]),
        (pd.Index([1, 2]), KEYED[1:]),
        ({"a": 1, "b": 2}.values(), KEYED[1:]),
        ({1, 2}, [[(1,), (2,)]]),
        ([("a", 1), ("b", 2)], PAIRS),
        ([{"k": "a", "v": 1}, {"v": 2, "k": "b"}], PAIRS),
        (FRAME[["k", "v"]].to_numpy(), PAIRS),
        (FRAME[["k", "v"]].to_records(index=False), PAIRS),
        ([], [[]]),
    ],
)
def test_a_value_has_exactly_these_readings(value, readings):
    assert [result.rows for result in received(value)] == readings


@pytest.mark.parametrize(
    ("value", "reading"),
    [
        (FRAME.to_dict("list"), TWICE_KEYED[0]),
        (FRAME.to_dict(), TWICE_KEYED[0]),
        (FRAME.set_index("k").to_dict(), TWICE_KEYED[0]),
        (FRAME.set_index("k").to_dict("index"), TWICE_KEYED[0]),
        ({"a": (1, 2), "b": (3, 4), "c": (5, 6)}, [("a", 1, 2), ("b", 3, 4), ("c", 5, 6)]),
    ],
)
def test_nested_dicts_are_read_both_ways(value, reading):
    assert reading in [result.rows for result in received(value)]


@pytest.mark.parametrize(
    ("value", "cell"),
    [
        *[(missing, None) for missing in (None, np.nan, pd.NA, pd.NaT, np.datetime64("NaT", "s"))],
        (np.int8(3), 3),
        (np.float32(0.5), 0.5),
        (np.True_, True),
        (Decimal("2.0"), 2),
        (10**50, str(10**50)),
        (dt.date(2024, 2, 1), "2024-02-01"),
        (pd.Timestamp("2024-02-01"), "2024-02-01"),
        (np.datetime64("2024-02-01T08:30:00.250000001"), "2024-02-01 08:30:00.250000"),
        (pd.Timestamp("2024-02-01 08:30+02:00"), "2024-02-01 06:30:00"),
        (pd.Timedelta(days=1), "1 day, 0:00:00"),
        (pd.Period("2024-02"), "2024-02"),
        ("\ud800", "?"),
    ],
)
def test_cells_are_normalised(value, cell):
    for holder in (value, [value], pd.DataFrame({"c": pd.Series([value], dtype=object)})):
        [(actual,)] = received(holder)[0].rows
        assert (actual, type(actual)) == (cell, type(cell))


def test_an_endless_value_is_cut():
    [result] = received(itertools.count(), max_rows=2)
    assert (result.rows, result.cut) == ([(0,), (1,)], True)


@pytest.mark.parametrize("value", [len, [(1, 2), (3,)]])
def test_a_value_that_is_no_table_fails(value):
    assert "cannot be read as a table" in received(value).message


@pytest.mark.parametrize(
    "reply",
    [
        b"\x80\x04K\x01.",  # a pickle
        b"[]",
        b"null",
        pytest.param(b"[" * 100_000, id="deep"),
        b'[[["a"], [[1, 2]], false]]',
        b'[[["a"], [[[1]]], false]]',
        b'[[["a"], [[1], [2], [3]], false]]',
        b'[[["a"], [[1]], 0]]',
        pytest.param(json.dumps([[["a"], [["x" * 100_001]], False]]).encode(), id="huge cell"),
        json.dumps([[["a"], [[guess]], False] for guess in range(5)]).encode(),
    ],
)
def test_a_forged_reply_is_a_failure(reply):
    assert decode_outcome(reply, 2, LIMITS) == Failure("The result could not be read.")


@pytest.mark.parametrize("guesses", [([[1]], [[2]]), ([[1], [2]], [[1]]), ([["a", 1]], [["b", 1]])])
def test_a_forged_reply_cannot_offer_rival_answers(guesses):
    reply = json.dumps([[["c"] * len(rows[0]), rows, False] for rows in guesses]).encode()
    assert [result.rows for result in decode_outcome(reply, 9, LIMITS)] == [list(map(tuple, guesses[0]))]
