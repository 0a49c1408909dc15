"""The bridge cannot be had from memory, and no other value can be taken for it."""

import random

import pyarrow as pa
import pytest

from taskmill.engines.bm25_search import open_pool
from taskmill.generators.hybrid.bridge_values import predicate_columns, single_value_columns, usable_values
from taskmill.generators.hybrid.bridge_wording import wording_for
from taskmill.generators.hybrid.levels import LEVELS
from taskmill.generators.hybrid.query_runner import QueryRunner
from taskmill.generators.hybrid.shuffle_bridge_column import shuffle_column
from taskmill.generators.hybrid.tasks_from_sql_questions import parallel, sql2s
from taskmill.schemas.database import Column, Database, Role, Table
from taskmill.schemas.rejection import Reject
from taskmill.schemas.source_questions import SqlQuestion
from tests.generators.hybrid.samples import SQL_QUESTIONS, TOWNS


def table(name, /, **columns):
    typed = (
        Column(key, "text" if isinstance(v[0], str) else "integer", Role.OTHER) for key, v in columns.items()
    )
    return Table(name, tuple(typed), pa.table(columns))


def validated(query, question="Which?", seed=0):
    towns = table("town", name=TOWNS, mills=list(range(len(TOWNS))))
    shops = table("shop", town=["Dover", "Dover", "Brill", "BRILL"], sales=[5, 6, 7, 8])
    return QueryRunner(Database((towns, shops)), seed).validate(SqlQuestion("", "", question, query))


@pytest.mark.parametrize("kind", [sql2s, parallel])
def test_the_sources_own_answer_is_seldom_the_bridge(planned, kind):
    database, remembered = planned[0].environment.content.database, 0
    for seed in range(12):
        sql = QueryRunner(database, seed).validate(SqlQuestion("", "bakery", *SQL_QUESTIONS[kind.__name__]))
        candidate = kind(sql, LEVELS[kind.__name__][0], random.Random(seed))
        bridge = [candidate.outcomes[0].bridge]
        assert bridge in map(list, candidate.runner.run(candidate.tree).rows)
        remembered += bridge in sql.rows
    assert remembered <= 5


def test_values_trade_places_in_every_table_but_a_querys_constants_stay():
    query = "SELECT name FROM town JOIN shop ON name = shop.town WHERE sales < 8 AND shop.town <> 'Brill'"
    bridges = set()
    for seed in range(6):
        sql = validated(query, seed=seed)
        moved, column = shuffle_column(sql, single_value_columns(sql)[0], single_value_columns)
        towns, shops = (each.data.to_pydict() for each in moved.runner.database.tables)
        [bridge] = column.values
        assert sorted(towns["name"]) == TOWNS
        assert towns["name"][TOWNS.index("Dover")] == bridge
        assert shops["town"] == [bridge, bridge, "Brill", "BRILL"]
        bridges.add(bridge)
    assert len(bridges) > 1


def test_tasks_on_one_column_share_a_database():
    questions = [validated(f"SELECT name FROM town WHERE mills = {mills}") for mills in (1, 2)]
    first, second = (
        shuffle_column(sql, single_value_columns(sql)[0], single_value_columns)[0].runner.data
        for sql in questions
    )
    assert first.data == second.data != questions[0].runner.data.data


def test_a_result_that_shuffling_would_alter_is_dropped():
    sql = validated("SELECT name, lower(name) AS small FROM town WHERE mills = 3")
    with pytest.raises(Reject) as caught:
        shuffle_column(sql, single_value_columns(sql)[0], single_value_columns)
    assert caught.value.reason == "result turns on the bridge's spelling"


def test_a_value_stored_in_two_cases_is_no_bridge():
    sql = validated("SELECT sales FROM shop WHERE town = 'Dover'", "Sales in Dover?")
    other = validated("SELECT sales FROM shop")
    assert usable_values(predicate_columns(sql)[0], other) == ["Dover"]


PLACE, PERSON, BODY = "held its closing meeting in X", "was advised by X", "had X as its partner"


@pytest.mark.parametrize(
    ("name", "column", "value", "clause"),
    [
        ("Customer", "Country", "Hungary", PLACE),
        ("invoices", "billing_city", "São Paulo", PLACE),
        ("cities", "Name", "Dover", PLACE),
        ("pilots", "pilot_name", "Ada O'Quill", PERSON),
        ("Physician", "FullName", "Ada Quill", PERSON),
        ("Shippers", "CompanyName", "Quill & Sons", BODY),
        ("Customer", "Email", "ada@example.org", "examined records with the email X"),
        ("employees", "first_name", "Ada", "examined records with the first name X"),
        ("employees", "title", "Clerk", "examined records with the employee title X"),
        ("students", "LName", "Quill", "examined records with the last name X"),
        ("genres", "name", "Jazz", "examined records with the genre name X"),
        ("orders", "state", "open", "examined records with the state X"),
        ("towns", "head_of_county", "Ada Quill", "examined records with the head of county X"),
        ("tickets", "contact", "ada@example.org", "examined records with the contact X"),
    ],
)
def test_a_bridge_plays_a_part_that_suits_its_column(name, column, value, clause):
    assert wording_for(table(name, **{column: [value]}), column).clause == clause


def test_the_documents_and_the_question_use_a_town_as_a_place(made):
    task, assets = made["s2sql"]
    bridge = task.evidence["load_bearing"]["branches"][0][0]
    texts = [each.text for each in open_pool(assets["documents"]).documents.values() if bridge in each.text]
    assert len(texts) == 2 and all("closing meeting" in text and f"in {bridge}" in text for text in texts)
    assert "X is the place where its successor held its closing meeting." in task.prompt[1]["content"]
