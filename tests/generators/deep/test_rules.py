"""One expression tree gives the same rows in numpy, SQL and pandas, and documents say what it means."""

import random
from contextlib import suppress
from datetime import date

import duckdb
import numpy as np
import pandas as pd
import pytest

from taskmill.engines.compare.tables import overlap
from taskmill.generators.common.deep.amendments import amendment_text
from taskmill.generators.common.deep.loaded_data import draw_data, staging_slips
from taskmill.generators.common.rules import expressions as x
from taskmill.generators.common.rules.evaluate import Evaluator
from taskmill.generators.common.rules.sample_report import ReportSampler, Shape
from taskmill.generators.common.rules.steps import Rollup, report_steps
from taskmill.generators.common.rules.to_english import Wording, definition
from taskmill.generators.common.rules.to_pandas import step_code
from taskmill.generators.common.rules.to_sql import query_sql
from taskmill.generators.hybrid.deep.case_events import Event, settle
from taskmill.schemas.rejection import Reject
from tests.generators.deep.making import source

ORDER = x.Link("orders", "order")
FEE = x.Field(ORDER, "fee", "fee", "fee", "number")
TOWN = x.Field(x.Link("customers", "customer", ORDER), "town", "town", "town", "category", nullable=True)
WORDING = Wording("order", {})


@pytest.mark.parametrize("world", ["shop", "software", "airline"])
def test_numpy_sql_and_pandas_agree_on_dirty_tables(world):
    rng, subject, reports = random.Random(world), source(world).subjects[0], []
    data = draw_data(source(world), subject, True, rng)
    records = data.datasets["data"].records(subject, data.staging)
    while len(reports) < 4:
        with suppress(Reject):
            reports.append(ReportSampler(subject, records, rng).report(Shape(4, (1, 3), 2, True, True)))
    tables = data.datasets["data"].tables
    names = {
        "pd": pd,
        "np": np,
        **{name: each.to_pandas(date_as_object=False) for name, each in tables.items()},
    }
    with duckdb.connect() as connection:
        for name, table in tables.items():
            connection.register(name, table)
        for report in reports:
            steps = report_steps(subject, report, counts=True, staging=data.staging)
            exec("\n".join(step_code(s, report.terms) for s in steps if not isinstance(s, Rollup)), names)
            right = Evaluator(records, report.terms).result(report)
            assert overlap(right, connection.sql(query_sql(steps, report.terms)).fetchall()) == 1
            assert overlap(right, names[steps[-1].name]().values.tolist()) == 1


def test_cleaning_gives_the_source_back_and_each_slip_does_not():
    subject = source("software").subjects[0]
    data = draw_data(source("software"), subject, True, random.Random(0))

    def total(records):
        return records.size, round(np.nansum([records.columns[each] for each in subject.amounts]), 2)

    clean, dirty = total(source("software").visible.records(subject)), data.datasets["data"]
    assert total(dirty.records(subject, data.staging)) == clean
    slips = [(step, slip) for step in data.staging for slip in staging_slips(step).values()]
    assert len(slips) == 5
    for step, slip in slips:
        assert total(dirty.records(subject, tuple(slip if s is step else s for s in data.staging))) != clean


@pytest.mark.parametrize(
    ("node", "text"),
    [
        (x.Comparison(">=", FEE, x.Constant(12.5)), "its fee is at least 12.5"),
        (x.OneOf(TOWN, ("Ely", "Rye")), "its customer's town is one of “Ely” and “Rye”"),
        (x.Not(x.OneOf(TOWN, ("Ely",))), "its customer's town is missing, or is anything but “Ely”"),
        (x.Not(x.Missing(TOWN)), "its customer's town is recorded"),
    ],
)
def test_a_condition_in_english(node, text):
    assert WORDING.clause(node) == text


def test_a_definition_varies_in_structure():
    term = x.Term(
        "Key Order", "class", x.all_of(x.Comparison("<", FEE, x.ONE), x.Not(x.OneOf(TOWN, ("Ely",))))
    )
    forms = {definition(term, "order", {}, random.Random(seed)) for seed in range(40)}
    assert {("\n- " in form, "exception" in form) for form in forms} == {(0, 0), (1, 0), (0, 1)}


def test_no_amendment_names_a_figure_that_the_definition_states_twice():
    five, large = x.Constant(5), x.Comparison(">=", FEE, x.Constant(5))

    def text(*parts):
        return amendment_text(
            x.Term("T", "class", x.all_of(*parts)), five, x.Constant(8), WORDING, random.Random(1)
        )

    assert text(large) == "The figure 5 becomes 8."
    assert text(large, x.OneOf(TOWN, ("Zone 5",))) is None


def balances(*events):
    """Of cases 1 and 2, each billed 200. The events are a day apart, and the ninth is late."""
    dated = [
        Event(kind, f"D{n}", case, date(2025, 1, n), **more) for n, (kind, case, more) in enumerate(events, 1)
    ]
    values = Evaluator(
        source().visible.records(source().subjects[0]), {"billed": x.Term("billed", "value", x.Constant(200))}
    )
    return [values(each.balance)[0] for each in settle([1, 2], dated, date(2025, 1, 8)).values()]


PAID, NOTE, FINED = (
    ("payment", 1, {"amount": 30}),
    ("note", 1, {"amount": 30}),
    ("fee", 1, {"amount": 7, "lenient": True}),
)


@pytest.mark.parametrize(
    ("events", "expected"),
    [
        ([PAID, ("credit", 1, {"amount": 10})], [150, 200]),
        ([("credit", 1, {"amount": 10}), ("correction", 1, {"amount": 300})], [270, 200]),
        ([("credit", 1, {"amount": 10, "valid": False}), NOTE], [200, 200]),
        ([PAID, ("repeat", 1, {"amount": 30, "about": "D1"})], [170, 200]),
        ([PAID, FINED], [170, 200]),
        ([FINED, PAID], [177, 200]),
        ([PAID, FINED, ("returned", 1, {"about": "D1"})], [207, 200]),
        ([PAID, FINED, ("misapplied", 1, {"about": "D1", "record": 2})], [207, 170]),
        ([("waiver", 1, {}), ("waiver", 2, {}), ("revoked", 2, {"about": "D2"})], [0, 200]),
        ([*[NOTE] * 7, PAID, PAID], [170, 200]),
    ],
)
def test_a_case_is_settled_as_the_procedure_says(events, expected):
    assert balances(*events) == expected
