"""Each kind has levels 1 to 4, and a source that cannot give one says why."""

import json
import random
from dataclasses import replace
from functools import partial

import pyarrow as pa
import pytest
from sqlglot import exp

from taskmill.generators.builder.run_shard import run_shard
from taskmill.generators.hybrid import candidate as candidates
from taskmill.generators.hybrid.fake_names import FakeNames
from taskmill.generators.hybrid.generator import HYBRID, KINDS, TARGETS
from taskmill.generators.hybrid.levels import LEVELS
from taskmill.generators.hybrid.origin import origin
from taskmill.generators.hybrid.question_pool import HybridInputs
from taskmill.generators.hybrid.reference_calls import search_call
from taskmill.generators.hybrid.schema_templates import choose_schema
from taskmill.generators.hybrid.sqlite_to_duckdb import parse
from taskmill.generators.hybrid.synthetic_database import SUBJECTS, fill
from taskmill.generators.sources.questions.benchmark_formats import to_question
from taskmill.schemas.database import Column, Database, Role, Table
from tests.generators.hybrid.samples import FILM, SQL_QUESTIONS, record, shards


def proposed(shard, target, seed=0):
    return HYBRID.proposer(shard)(target, random.Random(seed), [])


def with_inputs(shard, inputs):
    return replace(shard, environment=replace(shard.environment, content=inputs))


def unsupported(shard):
    return {each.target: each.reason for each in run_shard(shard).unfilled if each.unsupported}


def test_each_kind_has_a_target_for_each_of_four_levels():
    assert [(t.kinds, t.level) for t in TARGETS.values()] == [((k,), n) for k in KINDS for n in (1, 2, 3, 4)]


@pytest.mark.parametrize(
    ("kind", "sizes"),  # by level: the constraints, with the bridge if it is one, and the hops
    [
        ("sql2s", [(2, 1), (3, 2), (4, 2), (4, 3)]),
        ("s2sql", [(2, 1), (3, 2), (4, 2), (4, 3)]),
        ("parallel", [(2, 0), (3, 0), (4, 0), (5, 0)]),
    ],
)
def test_the_level_sets_the_constraints_and_hops(planned, kind, sizes):
    made = [proposed(planned[0], f"{kind}-{level}", seed=level) for level in (1, 2, 3, 4)]
    assert [(len(each.constraints), len(each.entities[0].hops)) for each in made] == sizes
    assert [each.task.difficulty for each in made] == ["easy", "easy", "medium", "medium"]
    assert len({each.program for each in made}) == 4


@pytest.mark.parametrize(("level", "filters", "nested"), [(1, 1, 0), (2, 2, 0), (3, 3, 0), (4, 3, 1)])
def test_the_level_sets_the_filters_of_an_invented_query(planned, level, filters, nested):
    where = proposed(planned[1], f"search_sql2s-{level}").tree.args["where"]
    tests, subqueries = list(where.find_all(exp.EQ, exp.Between)), list(where.find_all(exp.Subquery))
    assert (len(tests), len(subqueries)) == (filters, nested)


@pytest.mark.parametrize("level", LEVELS["search_sql2s"])
def test_invented_queries_take_eight_shapes_or_more_at_every_level(level):
    rng = random.Random(0)
    names = FakeNames(rng)
    made = fill(choose_schema("work", rng), [names.word() for _ in range(SUBJECTS)], names, rng)
    for ask in (made.ask_which, partial(made.ask_about, made.typical[0])):
        shapes = {tuple(node.key for node in ask(level, rng).tree.walk()) for _ in range(120)}
        assert len(shapes) >= 8


@pytest.mark.parametrize("level", [2, 3, 4])
def test_each_filter_of_an_invented_query_changes_the_bridge(planned, level):
    made = proposed(planned[1], f"search_sql2s-{level}")
    tests = list(made.tree.args["where"].this.flatten())
    for left_out in tests:
        query = made.tree.where(*(test for test in tests if test is not left_out), append=False)
        assert made.runner.expected(query)["rows"] != [[made.outcomes[0].bridge]]


def test_the_origin_names_the_tables_and_tells_source_questions_apart(made):
    origins = {kind: task.evidence["origin"] for kind, (task, _) in made.items()}
    assert origins["sql2s"]["tables"] == ["baker"]
    assert origins["s2sql"]["beginning"] == "baker: bridge in baker.town"
    subjects, parties, events = made["search_sql2s"][0].spec["tables"]
    assert origins["search_sql2s"]["tables"] == [events, subjects, parties]
    assert origins["search_sql2s"]["selection"] == origins["search_s2sql"]["selection"]
    assert len({origins[kind]["selection"] for kind in ("sql2s", "s2sql", "search_sql2s")}) == 3


@pytest.mark.parametrize(
    ("query", "twins"),
    [
        ("SELECT b.wage FROM baker AS b WHERE b.TOWN = 'Dover'", True),
        ("SELECT count(*) FROM baker WHERE town = 'Brill'", True),
        ("SELECT name FROM baker WHERE town = 'Dover' ORDER BY wage", True),
        ("SELECT name FROM baker WHERE town = 'Dover' ORDER BY wage LIMIT 1", False),
        ("SELECT name FROM baker WHERE ovens = 1", False),
    ],
)
def test_queries_that_pick_rows_alike_share_a_selection(planned, query, twins):
    database = planned[0].environment.content.database
    one, other = (
        origin(parse(each, database), database, ("baker", "name"))["selection"]
        for each in ("SELECT name FROM baker WHERE town = 'Dover'", query)
    )
    assert (one == other) == twins


@pytest.mark.parametrize("kind", KINDS)
def test_a_reference_looks_at_both_sources_within_half_its_budget(made, kind):
    task, _ = made[kind]
    queries = [call["arguments"]["query"] for call in task.reference if call["tool"] == "run_sql"]
    assert ["information_schema" in query for query in (queries[0], queries[-1])] == [True, False]
    assert "search" in [call["tool"] for call in task.reference]
    assert task.spec["max_turns"] >= 2 * len(task.reference)


def test_the_budget_grows_with_a_long_reference(planned):
    calls = [search_call(str(number)) for number in range(candidates.MIN_TURNS)]
    task = replace(proposed(planned[0], "sql2s-1"), calls=calls).task
    assert task.spec["max_turns"] == 82 and "82" in task.prompt[0]["content"]


def test_a_source_says_what_it_lacks(tmp_path):
    bakery, films = shards(tmp_path, json.dumps([record(*SQL_QUESTIONS["sql2s"])]))
    assert unsupported(bakery) == {
        "s2sql-2": "no text-to-SQL question has a bridge",
        "parallel-2": "no text-to-SQL question has a bridge",
        "search_sql2s-2": "no search questions",
        "search_s2sql-2": "no search questions",
    }
    assert unsupported(replace(films, wanted={"sql2s-1": 1})) == {"sql2s-1": "no database"}


def test_a_database_of_numbers_suits_no_template(planned):
    table = Table("reading", (Column("volts", "integer", Role.MEASURE),), pa.table({"volts": [1, 2]}))
    shard = replace(with_inputs(planned[0], HybridInputs(Database((table,)), ())), wanted={"sql2s-1": 1})
    assert unsupported(shard) == {"sql2s-1": "no table suits a template"}


def test_a_question_of_one_hop_does_not_pad_a_higher_level(planned):
    one_hop = FILM | {"question": "Who directed Blue Harbour?", "answer": "Grover Jones"}
    one_hop |= {"supporting_facts": [["Blue Harbour", 0]]}
    shard = with_inputs(planned[1], HybridInputs(None, (to_question("search", "films#1", one_hop),)))
    wanted = {"search_sql2s-1": 1, "search_sql2s-3": 1}
    assert unsupported(replace(shard, wanted=wanted)) == {"search_sql2s-3": "no usable search question"}
