"""Requests should read as a colleague would write them."""

import random

import pytest

from taskmill.generators.common.english import noun_phrase
from taskmill.generators.shellops import filters, join_filters
from taskmill.generators.shellops.record_query import RecordQuery
from taskmill.generators.shellops.synthetic.project_types import PROJECT_TYPES

FIELDS = [
    column.field
    for project_type in PROJECT_TYPES.values()
    for spec in project_type.specs
    for column in spec.columns
]


@pytest.mark.parametrize(
    ("phrases", "expected"),
    [
        (["placed in May", "placed by keith"], "placed in May by keith"),
        (["marked open", "placed in May"], "marked open placed in May"),
        (["marked open", "marked urgent"], "marked open and marked urgent"),
        (["that left in May", "that took an hour"], "that left in May and that took an hour"),
        (["with 3 units", "placed by keith"], "with 3 units and placed by keith"),
    ],
)
def test_phrases_share_a_verb_only_where_it_serves_both(phrases, expected):
    assert noun_phrase("orders", phrases) == f"orders {expected}"


def test_no_moment_is_called_just_the_time():
    """Next to a duration, "the latest time" does not say which is meant."""
    nouns = {field.noun for field in FIELDS if field.role == "date"}
    assert nouns and "time" not in nouns


def test_a_join_after_a_relative_clause_gets_its_own_sentence():
    rng = random.Random(0)
    _, customers, orders = PROJECT_TYPES["sales-exports"].project(rng, pro=True).collections
    large = filters.AboveAverage(orders.field("amount"), orders)
    on_trial = RecordQuery(customers, (filters.HasValue(customers.field("plan"), ("trial",)),))
    subject = RecordQuery(orders, (large, join_filters.ParentMatches(orders.links[0], on_trial))).subject(rng)
    first, second = subject.introduction.split(". ")
    assert first.endswith("over all the orders") and "placed by customers on the trial plan" in second
