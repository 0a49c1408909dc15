"""Datasets and limits that the engines' tests share."""

import datetime as dt
import time

import pyarrow as pa
import pytest

from taskmill.engines.processes.limits import MB, Limits
from taskmill.engines.sandbox.availability import sandbox_problem
from taskmill.schemas.database import pack_tables

SHOP = pack_tables(
    {
        "orders": pa.table(
            {
                "id": [1, 2, 3],
                "city": ["Oslo", "Lima", "Oslo"],
                "total": [10.5, 20.0, None],
                "items": [1, None, 3],
                "paid": [True, False, True],
                "day": [dt.date(2024, 1, 31), dt.date(2024, 2, 1), None],
                "seen": pa.array([dt.datetime(2024, 1, 31, 8, 30), None, None], pa.timestamp("us")),
            }
        ),
        "cities": pa.table({"city": ["Oslo", "Lima"], "country": ["Norway", "Peru"]}),
    }
)
HIDDEN_VALUE = "only-in-the-hidden-copy"
HIDDEN = pack_tables({"orders": pa.table({"id": [7], "city": [HIDDEN_VALUE]}), "vault": pa.table({"x": [1]})})

SMALL = Limits(memory=768 * MB, processes=8, disk=4 * MB, files=500, output=2000, cell=1000, reply=100_000)
HASTY = Limits(seconds=0.3, output=2000)

needs_sandbox = pytest.mark.skipif(sandbox_problem() is not None, reason=str(sandbox_problem()))


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)
