"""Steps use a column only as an analyst would."""

import random

import pytest

from taskmill.generators.envlunch.column_meanings import combinations, has_total, subjects
from taskmill.generators.envlunch.numpy_frame import Field
from taskmill.generators.envlunch.query_plan import QueryPlan
from taskmill.generators.envlunch.walk_state import WalkState
from taskmill.schemas.database import Column, Role
from tests.generators.envlunch.tiny import one_copy


def measure(name, table="t", additive=True):
    return Field(name, "integer", Role.MEASURE, table, additive)


@pytest.mark.parametrize(
    ("first", "second", "signs"),
    [
        ("quantity", "unit_price", ["*"]),
        ("revenue", "cost", ["-"]),
        ("gnp", "population", ["/"]),
        ("max_wind", "min_wind", ["-"]),
        ("max_wind", "min_pressure", []),
        ("revenue_2020", "cost_2021", []),
        ("births", "day_of_month", []),
        ("gl_acct", "amount", []),
    ],
)
def test_arithmetic_is_only_what_means_something(first, second, signs):
    assert [sign for _, sign, _ in combinations([measure(first), measure(second)])] == signs


def test_a_line_is_priced_by_its_own_price_and_not_its_products():
    quantity, paid = measure("quantity", "lines"), measure("unit_price", "lines", False)
    listed = measure("unit_price", "products", False)
    assert combinations([quantity, paid, listed]) == [(quantity, "*", paid)]
    assert combinations([quantity, listed]) == [(quantity, "*", listed)]


def test_only_money_and_counts_of_things_are_summed():
    fields = map(measure, ("net_amt", "goals", "dept", "credit_limit"))
    assert [field.name for field in fields if has_total(field)] == ["net_amt", "goals"]


def test_codes_places_and_settings_are_no_subject_of_a_question():
    measures = [Column(name, "integer", Role.MEASURE) for name in ("amount", "department", "gl_acct", "lat")]
    categories = [Column(name, "integer", Role.CATEGORY) for name in ("grade", "reorder_level")]
    standings = {Column("wins", "integer", Role.MEASURE): [1, 2, 3]}
    db = one_copy({"t": {column: [1, 2, 3] for column in measures + categories}, "standings": standings})
    assert {field.name for field in subjects(db)} == {"amount", "grade"}


def test_a_stock_is_summed_only_within_a_year():
    columns = {Column("year", "integer", Role.YEAR): [1, 2, 3]}
    columns |= {Column(name, "integer", Role.MEASURE, True): [4, 5, 6] for name in ("population", "births")}
    db = one_copy({"t": columns})
    year, population, births = db.fields["t"].values()
    state = WalkState(QueryPlan(db, "t"), random.Random(0), pandas=False, hides_headers=False)
    assert state.can_total(births)
    assert state.can_total(population, [year])
    assert not state.can_total(population)
