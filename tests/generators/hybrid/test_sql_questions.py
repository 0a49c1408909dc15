"""A question on the database has one reading, calculates what means something, and uses plain names."""

import random

import pyarrow as pa
import pytest

from taskmill.generators.hybrid.column_wording import spoken_name
from taskmill.generators.hybrid.query_runner import QueryRunner
from taskmill.generators.hybrid.template_sql_questions import tables_to_ask_about, write_sql_question
from taskmill.schemas.database import Column, Database, ForeignKey, Role, Table
from taskmill.schemas.rejection import Reject
from taskmill.schemas.source_questions import SqlQuestion


def table(name, key, /, **columns):
    typed = tuple(
        Column(each, "text" if isinstance(values[0], str) else "integer", role, additive=each == "total")
        for each, (role, values) in columns.items()
    )
    return Table(name, typed, pa.table({each: values for each, (_, values) in columns.items()}), (key,))


SHOPS = table(
    "shops",
    "code",
    code=(Role.KEY, ["north", "south", "west"]),
    name=(Role.LABEL, ["Ash", "Elm", "Yew"]),
    owner_fname=(Role.OTHER, ["Ada", "Ada", "Bea"]),
    owner_lname=(Role.OTHER, ["Quill", "Lowe", "Marsh"]),
)
SALES = table(
    "sales",
    "sale_id",
    sale_id=(Role.KEY, [1, 2, 3]),
    shop=(Role.CATEGORY, ["north", "north", "south"]),
    pmt_kind=(Role.CATEGORY, ["cash", "card", "cash"]),
    courier=(Role.CATEGORY, ["post", None, "van"]),
    is_paid=(Role.CATEGORY, ["yes", "no", "yes"]),
    slot=(Role.CATEGORY, ["9:00", "9:30", "9:00"]),
    lat=(Role.MEASURE, [51, 52, 53]),
    total=(Role.MEASURE, [5, 7, 20]),
)
TRADE = Database((SHOPS, SALES), (ForeignKey("sales", ("shop",), "shops", ("code",)),))
JOINED = "SELECT name FROM shops JOIN sales ON code = shop"


@pytest.fixture(scope="module")
def runner():
    return QueryRunner(TRADE)


@pytest.mark.parametrize(
    ("question", "query", "detail"),
    [
        ("Which?", "SELECT name FROM shops JOIN sales WHERE total > 9", "it joins tables with no condition"),
        ("Which?", "SELECT name FROM shops, sales WHERE total > 9", "it joins tables with no condition"),
        ("What?", "SELECT SUM(sale_id) FROM sales", "it calculates with an identifier"),
        (
            "Which are not owned by Ada Quill?",
            "SELECT name FROM shops WHERE owner_fname <> 'Ada' AND owner_lname <> 'Quill'",
            "it excludes each part of a name",
        ),
        (
            "Which has the fewest sales?",
            f"{JOINED} GROUP BY name ORDER BY COUNT(*) LIMIT 1",
            "with or without those that have none",
        ),
    ],
)
def test_a_query_that_runs_but_misleads_is_dropped(runner, question, query, detail):
    with pytest.raises(Reject) as caught:
        runner.validate(SqlQuestion("", "", question, query))
    assert caught.value.detail == detail


@pytest.mark.parametrize(
    ("query", "name"),
    [
        ("SELECT name FROM shops, sales WHERE code = shop AND total > 9", "Elm"),
        (f"{JOINED} JOIN (SELECT MAX(total) AS top FROM sales) WHERE total = top", "Elm"),
        ("SELECT name FROM shops WHERE owner_fname <> 'Bea' AND owner_lname <> 'Quill'", "Elm"),
        (f"{JOINED} GROUP BY name ORDER BY COUNT(*) DESC LIMIT 1", "Ash"),
        (f"{JOINED.replace('JOIN', 'LEFT JOIN')} GROUP BY name ORDER BY COUNT(shop) LIMIT 1", "Yew"),
    ],
)
def test_a_sound_query_of_like_shape_is_kept(runner, query, name):
    assert runner.validate(SqlQuestion("", "", "Which?", query)).rows == [[name]]


@pytest.mark.parametrize(
    ("column", "spoken"),
    [
        ("net_amt", "net amount"),
        ("EMP_FNAME", "employee first name"),
        ("LName", "last name"),
        ("Title", "album title"),
        ("ID", "album ID"),
        ("qty", "`qty`"),
    ],
)
def test_a_column_has_a_plain_name_that_no_other_shares(column, spoken):
    albums = table("Albums", column, **dict.fromkeys([column, "quantity"], (Role.OTHER, [1])))
    assert spoken_name(albums, column) == spoken


def test_prompts_name_columns_in_plain_words(made):
    prompts = {kind: task.prompt[1]["content"] for kind, (task, _) in made.items()}
    assert prompts["sql2s"].startswith("X is the baker name in")
    assert prompts["parallel"].startswith("List A holds each baker name in")
    assert "no others: the baker name." in prompts["s2sql"]
    assert not any("`" in prompt or "_" in prompt for prompt in prompts.values())


def test_templates_ask_only_about_columns_that_mean_something():
    rng = random.Random(0)
    drawn = [write_sql_question("trade", TRADE, kind, rng) for kind in ("sql2s", "s2sql", "parallel") * 150]
    questions = "\n".join(each.question for each in drawn if each)
    for asked in ("with the payment kind", "combined sale total", "Counting only sales", "Which shop has"):
        assert asked in questions
    for unasked in (" lat ", " lat?", "paid", "9:", "each courier", "each shop", "total total", "_"):
        assert unasked not in questions
    assert not any("JOIN" in each.query and '"shop" = \'' in each.query for each in drawn if each)


def test_templates_leave_out_a_repeated_table_and_amounts_in_mixed_currencies():
    keys, kinds, totals = (
        (Role.KEY, [1, 2, 3]),
        (Role.CATEGORY, ["cash", "card", "cash"]),
        (Role.MEASURE, [5, 7, 9]),
    )
    more = {"currency": (Role.CATEGORY, ["EUR", "USD", "EUR"]), "weight": (Role.MEASURE, [2, 3, 4])}
    bills, live = (
        table("bills", "id", id=keys, kind=kinds, total=totals, **more),
        table("live", "id", id=keys, kind=kinds),
    )
    asked = tables_to_ask_about(Database((bills, live), (ForeignKey("live", ("id",), "bills", ("id",)),)))
    assert asked == Database((bills,))
    rng = random.Random(0)
    queries = " ".join(each.query for _ in range(40) if (each := write_sql_question("", asked, "s2sql", rng)))
    assert '"weight"' in queries and '"total"' not in queries
