"""Each deep kind, through its gates and the public grader."""

import random
from dataclasses import replace

import pytest

from taskmill.engines.bm25_search import open_pool
from taskmill.engines.sql.dialects import DUCKDB
from taskmill.generators.base import Environment, Shard, generator_of
from taskmill.generators.builder.run_shard import run_shard
from taskmill.generators.common.deep.source import DeepSource
from taskmill.schemas.database import Database
from taskmill.schemas.recipe import FamilyOptions
from taskmill.schemas.rejection import Unsupported
from tests.generators.deep.making import KINDS, accepted, episode, source, succeeds


@pytest.mark.parametrize("name", KINDS)
def test_the_top_is_at_least_half_as_deep_again_as_level_5_and_every_trap_fails(name):
    low, top = accepted(name, 5), accepted(name, 10)
    assert max(top.rounds) >= 1.5 * max(low.rounds)
    assert top.task.spec["max_turns"] >= 2 * len(top.task.reference)
    assert succeeds(top, top.draft.answer)
    for wrong in (*top.draft.traps.values(), *top.draft.cheats.values()):
        assert not succeeds(top, wrong)


def test_a_plain_question_with_one_term_is_level_1():
    candidate = accepted("handbook", 1)
    assert len(candidate.draft.needed) <= 3
    assert succeeds(candidate, candidate.draft.answer)


@pytest.mark.parametrize("name", ["handbook", "sql"])
def test_finance_has_one_standing_definition_of_each_term(name):
    documents = open_pool(accepted(name, 10).assets["documents"]).documents.values()
    replaced = " ".join(each.text.partition("replaces")[2] for each in documents)
    titles = [
        each.title
        for each in documents
        if each.title.startswith("Definition") and "Finance" in each.heading and each.id not in replaced
    ]
    assert len(titles) == len(set(titles)) > 15


def test_no_date_of_issue_parts_the_amendments_that_bind_from_those_that_do_not():
    pairs = []
    for candidate in (accepted(name, level) for name in ("handbook", "sql") for level in (8, 9, 10)):
        needed, binding, rivals = candidate.draft.needed, [], []
        for each in open_pool(candidate.assets["documents"]).documents.values():
            if (amended := each.title.removeprefix("Change to ")) in needed:
                (binding if each.id in needed else rivals).append((amended, each.heading[-10:]))
        pairs += [(ours == theirs, first < second) for ours, first in binding for theirs, second in rivals]
    assert {before for same_term, before in pairs if same_term} == {True}
    assert 0.3 < sum(before for _, before in pairs) / len(pairs) < 0.7


def test_case_files_name_the_table_of_the_account_that_they_ask_for():
    assert "`customers.customer_id`" in accepted("casefiles", 10).task.prompt[-1]["content"]


@pytest.mark.parametrize("name", ["handbook", "casefiles", "chain"])
def test_a_search_shows_no_sentence_and_may_be_repeated(name):
    candidate = accepted(name, 10)
    search = next(call for call in candidate.task.reference if call["tool"] == "search")["arguments"]
    with episode(candidate) as played:
        [reply] = {played.call("search", **search) for _ in range(4)}
        played.step({"role": "assistant", "content": "Let me think."})
        assert not played.done
    for document in open_pool(candidate.assets["documents"]).documents.values():
        assert document.text.split("\n\n")[1] not in reply


def test_case_files_are_graded_on_accounts_as_well_as_balances():
    candidate = accepted("casefiles", 10)
    assert succeeds(candidate, f"SELECT c, round(b, 6), a FROM ({candidate.draft.answer}) t(c, a, b)")
    assert not succeeds(candidate, f"SELECT c, min(a) OVER (), b FROM ({candidate.draft.answer}) t(c, a, b)")


def test_the_units_take_all_the_hours_between_them():
    candidate = accepted("chain", 10)
    rows = candidate.task.spec["expected"]["data"]["rows"]
    assert len({code for code, _ in rows}) == 10
    assert min(kept for _, kept in rows) >= 0
    assert f" {round(sum(kept for _, kept in rows))}" in candidate.draft.question


@pytest.mark.parametrize("name", ["sql", "pandas"])
def test_the_control_totals_are_the_right_reports(name):
    candidate = accepted(name, 10)
    rows = candidate.task.spec["expected"][0]
    stated = (
        f"has {sum(row[1] for row in rows)} of these records, and a total of {sum(r[2] for r in rows):.2f}"
    )
    assert stated in candidate.draft.question


def test_the_same_seed_gives_the_same_task():
    assert accepted.__wrapped__("handbook", 7).task == accepted.__wrapped__("handbook", 7).task


@pytest.mark.parametrize(
    ("tables", "reason"),
    [
        (lambda table: replace(table, data=table.data.slice(0, 20)), "too few records"),
        (None, "no related tables"),
    ],
)
def test_a_source_that_cannot_give_a_level_says_why(tables, reason):
    shop = source().database
    database = replace(shop, tables=tuple(map(tables, shop.tables))) if tables else Database(shop.tables)
    shard = Shard(
        "envlunch_sql", Environment("e", reason, database), 0, 0, FamilyOptions(count=1), {"reconcile-8": 1}
    )
    result = run_shard(shard)
    assert not result.accepted
    assert [(each.reason, each.unsupported) for each in result.unfilled] == [(reason, True)]


@pytest.mark.parametrize(
    ("name", "reason"), [("casefiles", "no billable records"), ("chain", "too few audit units")]
)
def test_a_kind_names_what_the_source_lacks(name, reason):
    shop = source().database
    tables = tuple(replace(table, primary_key=()) for table in shop.tables)
    lacking = DeepSource(replace(shop, tables=tables))
    kind = KINDS[name][1]
    level = replace(kind.levels[10], units=500) if name == "chain" else kind.levels[10]
    with pytest.raises(Unsupported, match=reason):
        kind.plan(lacking, level, random.Random(0), DUCKDB)


@pytest.mark.parametrize("name", KINDS)
def test_the_family_offers_levels_5_to_10(name):
    family, kind = KINDS[name]
    offered = {target.level for target in generator_of(family).targets if kind.name in target.kinds}
    assert offered >= set(range(5, 11))
