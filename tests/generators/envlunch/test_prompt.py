"""What a prompt says and hides, and what a task records of where its rows come from."""

import random

import pytest

from taskmill.gates import envlunch
from taskmill.generators.common.literals import SQL_SPELLING
from taskmill.generators.envlunch import dialects
from taskmill.generators.envlunch.candidate import EnvLunchCandidate
from taskmill.generators.envlunch.column_aliases import alias_stem
from taskmill.generators.envlunch.column_phrases import column_phrases
from taskmill.generators.envlunch.levels import LEVELS
from taskmill.generators.envlunch.note_wordings import WORDINGS
from taskmill.generators.envlunch.notes import notes
from taskmill.generators.envlunch.operators import Filter, GroupBy, Projection, TopK
from taskmill.generators.envlunch.query_plan import QueryPlan
from taskmill.generators.envlunch.row_conditions import ComparedToAverage, Range
from taskmill.schemas.database import Column, ForeignKey, Role
from tests.generators.envlunch.tiny import Tiny, one_copy, total
from tests.verdicts import verdict

ID, SHOP_ID = Column("id", "integer", Role.KEY), Column("shop_id", "integer", Role.KEY)
TOWN = Column("town", "text", Role.CATEGORY)


def text(candidate):
    return candidate.task.prompt[1]["content"]


def wordings(candidate):
    return {note for seed in range(30) for note in notes(candidate.plan, LEVELS[2], {}, random.Random(seed))}


def test_a_note_says_which_of_two_cuts_is_computed():
    t = Tiny()
    cuts = Filter(Range(t.weight, low=20.0)), Filter(ComparedToAverage(t.price, True))
    said = wordings(t.candidate(*cuts, show=[t.name, t.price, t.weight]))
    assert len(said) == len(WORDINGS["average"])
    assert all("price" in note and "weight" not in note for note in said)


def test_a_count_that_is_not_shown_has_a_name():
    t, count = Tiny(), total("count", type="integer")
    said = wordings(t.candidate(GroupBy((t.colour,), (count,)), TopK(count.out, True, 1), show=[t.colour]))
    assert all("a count of rows" in note.lower() for note in said)


def test_a_column_has_its_plain_name_unless_that_fits_another():
    amounts = [Column(name, "real", Role.MEASURE) for name in ("net_amt", "qty", "quantity")]
    db = one_copy({"orders": {c: [1] for c in (ID, *amounts)}, "stock": {TOWN: ["Hull"]}})
    assert list(column_phrases(db, SQL_SPELLING).values())[1:] == [
        "the order's net amount",
        "`orders.qty`",
        "`orders.quantity`",
        "the town in the stock table",
    ]
    assert alias_stem(db.fields["orders"]["net_amt"]) == "net_amount"


def test_a_table_with_a_warehouses_prefix_is_called_by_its_own_name():
    db = one_copy({"orders": {ID: [1]}, "fct_ord_ln": {TOWN: ["Hull"]}})
    assert list(column_phrases(db, SQL_SPELLING).values())[1] == "the town in the table `fct_ord_ln`"


def test_level_3_hides_the_schema_and_the_headers_but_not_those_of_one_row():
    t = Tiny()
    rows = text(t.candidate(t.coloured("red"), show=[t.name, t.price], level=3, hide=True))
    assert "col_1\tcol_2" in rows
    assert "the item's colour" in rows
    assert not any(word in rows for word in ("price", "weight", "shops"))
    summed = t.candidate(t.coloured("red"), GroupBy((), (total("sum", t.price),)), level=3, hide=True)
    assert "sum_of" in text(summed)


def sales_by_town(tables, copy, keys=(), hide=True):
    db = one_copy(tables, copy, keys)
    town, count = db.fields["sales"]["town"], total("count", type="integer")
    plan = QueryPlan(db, "sales").then(GroupBy((town,), (count,)), Projection((town, count.out)))
    return EnvLunchCandidate(dialects.SQL, "any", 2, plan, hide)


@pytest.mark.parametrize(("on_the_copy", "hidden"), [(["Hull", "York"], True), (["Hull", "Bath"], False)])
def test_headers_stay_if_a_parents_column_could_be_taken_for_the_shown_one(on_the_copy, hidden):
    place = Column("place", "text", Role.CATEGORY)
    tables = {
        "sales": {ID: [1, 2, 3], SHOP_ID: [1, 1, 2], TOWN: ["Hull", "Hull", "York"]},
        "shops": {ID: [1, 2], place: ["Hull", "York"]},
    }
    copy = {"shops": {ID: [1, 2], place: on_the_copy}}
    candidate = sales_by_town(tables, copy, [ForeignKey("sales", ("shop_id",), "shops", ("id",))])
    assert ("col_1" in text(candidate)) == hidden


def test_a_task_that_another_table_would_answer_as_well_is_rejected():
    rows = {TOWN: ["Hull", "Hull", "York"]}
    candidate = sales_by_town({"sales": rows, "receipts": rows}, {"receipts": {TOWN: ["Hull", "York"]}})
    assert verdict(envlunch.twins, candidate).reason == "another table"


def test_tasks_with_the_same_rows_share_a_selection_whatever_they_show():
    t = Tiny()
    red, red_weights, blue = (
        t.candidate(t.coloured(colour), show=[t.name, shown]).task.evidence["origin"]
        for colour, shown in (("red", t.price), ("red", t.weight), ("blue", t.price))
    )
    assert red["selection"] == red_weights["selection"] != blue["selection"]
    assert red["beginning"] == blue["beginning"] == "items: value_filter on colour"
