"""The walk on the built-in worlds, with DuckDB and pandas as referees of every operator."""

import random
import re
from collections import Counter

import pyarrow as pa
import pytest

from taskmill.episodes.episode import Episode
from taskmill.gates import envlunch, shared
from taskmill.generators.base import Environment, Shard
from taskmill.generators.envlunch.encoded_database import EncodedDatabase
from taskmill.generators.envlunch.first_tables import FirstTables
from taskmill.generators.envlunch.generator import PANDAS, SQL
from taskmill.generators.envlunch.hidden_choices import hidden_choices
from taskmill.generators.envlunch.levels import LEVELS
from taskmill.generators.envlunch.operators import Arithmetic, GroupBy, Projection
from taskmill.generators.envlunch.outlines import ENDINGS
from taskmill.generators.envlunch.query_plan import QueryPlan
from taskmill.generators.envlunch.variants.near_equivalents import twins
from taskmill.generators.sources.synthetic import built_in_worlds
from taskmill.schemas.database import Column, Database, ForeignKey, Role, Table
from taskmill.schemas.recipe import FamilyOptions
from taskmill.schemas.rejection import Reject, Unsupported
from tests.verdicts import verdict

WORLDS = {source.name: source.content for source in built_in_worlds()}
SHARED_OPERATORS = {
    *("value_filter", "range_filter", "pattern_filter", "null_filter", "subquery", "having", "top_k"),
    *("inner_join", "left_join", "anti_join", "semi_join", "group", "aggregate", "distinct"),
    *("arithmetic", "date_part", "case", "window_rank", "running_total", "share", "projection"),
}


def candidates(generator, database, count, kinds=()):
    """Those that are well defined, whether or not they would make fair tasks."""
    options = FamilyOptions(count=count).model_copy(update={"kinds": kinds})
    shard = Shard("any", Environment("any", repr(database), database), 0, 0, options, {})
    propose, rng = generator.proposer(shard), random.Random(1)
    proposed = (verdict(propose, f"level {n % 4 + 1}", rng, []) for n in range(count))
    sound = (envlunch.executes, envlunch.deterministic)
    return [
        p
        for p in proposed
        if p and not isinstance(p, Reject) and not any(isinstance(verdict(g, p), Reject) for g in sound)
    ]


@pytest.fixture(scope="module")
def walked():
    worlds = ("shop", "airline", "library")
    return {g: [p for world in worlds for p in candidates(g, WORLDS[world], 160)] for g in (SQL, PANDAS)}


@pytest.mark.parametrize(
    ("generator", "operators"),
    [(SQL, SHARED_OPERATORS | {"set_operation"}), (PANDAS, SHARED_OPERATORS)],
    ids=["sql", "pandas"],
)
def test_the_real_engine_agrees_on_every_operator(walked, generator, operators):
    checked = Counter()
    rare = ("semi_join", "left_join", "case", "pattern_filter")
    asked = [candidate for kind in rare for candidate in candidates(generator, WORLDS["shop"], 8, (kind,))]
    assert {candidate.task.kind for candidate in asked} <= set(rare)
    for candidate in walked[generator] + asked:
        if min(checked[operator] for operator in candidate.operators) < 6:
            assert not isinstance(verdict(shared.reference, candidate), Reject), candidate.program
            checked.update(candidate.operators)
    assert set(checked) == operators


def test_only_measures_are_calculated_with(walked):
    plans = [candidate.plan for candidate in walked[SQL]]
    operands = {frozenset(f.role for f in step.uses) for plan in plans for _, step in plan.find(Arithmetic)}
    assert operands == {frozenset([Role.MEASURE]), frozenset([Role.DATE])}

    parts = [part for plan in plans for _, step in plan.find(GroupBy) for part in step.aggregates]
    roles = {(part.function, part.field.role) for part in parts if part.function in ("sum", "avg", "median")}
    assert roles == {("sum", Role.MEASURE), ("avg", Role.MEASURE), ("median", Role.MEASURE)}
    assert {part.field.additive for part in parts if part.function == "sum"} == {True}


def test_names_that_share_only_a_word_like_max_are_not_subtracted():
    rng, names = random.Random(3), ("max_wind", "min_wind", "max_pressure")
    data = pa.table({name: [round(rng.uniform(10, 40), 1) for _ in range(60)] for name in names})
    weather = Table("weather", tuple(Column(name, "real", Role.MEASURE) for name in names), data)
    steps = [
        step for candidate in candidates(SQL, Database((weather,)), 120) for step in candidate.plan.steps
    ]
    pairs = {frozenset(f.name for f in step.uses) for step in steps if isinstance(step, Arithmetic)}
    assert pairs == {frozenset(["max_wind", "min_wind"])}


def test_a_twin_that_is_not_run_to_its_end_would_have_agreed(walked):
    cut_short = 0
    for plan in (candidate.plan for candidate in walked[SQL][::4]):
        for twin in (variant.plan for variant in twins(plan) if variant.plan.is_valid()):
            unrelated = twin.then(
                Projection(tuple(twin.frame().fields))
            )  # a last step of its own: no shortcut
            assert plan.agrees(twin, 1) == plan.agrees(unrelated, 1)
            cut_short += plan._converges_with(twin, 1)
    assert cut_short > 20


def test_a_prompt_tells_what_a_result_cannot_and_hides_more_from_level_3(walked):
    hidden = Counter()
    assert {"top_k", "subquery"} <= {name for candidate in walked[SQL] for name in candidate.operators}
    for candidate in walked[SQL]:
        text = candidate.task.prompt[1]["content"]
        assert ("fixed number" in text) == ("LIMIT" in candidate.program)
        assert ("computed from the data" in text) == ("subquery" in candidate.operators)
        assert ("Foreign keys:" in text) == (candidate.level < 3)
        assert not re.search(r"\bSELECT\b|from \.", text)
        assert candidate.level < 3 or candidate.hidden_choices
        hidden[candidate.level < 3, "\ncol_1" in text] += 1
    assert hidden[False, True] / (hidden[False, True] + hidden[False, False]) > 0.85
    assert 0.2 < hidden[True, True] / (hidden[True, True] + hidden[True, False]) < 0.4


@pytest.mark.parametrize("generator", [SQL, PANDAS], ids=["sql", "pandas"])
def test_a_reference_sees_each_name_and_value_before_it_uses_it(walked, generator):
    deeper = [candidate for candidate in walked[generator] if candidate.level > 2]
    for candidate in deeper[:: len(deeper) // (40 if generator is SQL else 8)]:
        task, plan = candidate.task, candidate.plan
        assert task.spec["max_turns"] >= 2 * len(task.reference)
        with Episode(task, candidate.assets, trusted=True) as episode:
            listing, *looks = (episode.call(c["tool"], **c["arguments"]) for c in task.reference[:-2])
        assert all(table in listing for table in plan.tables)
        seen = "\n".join(looks)
        assert not re.search("Error|Traceback", seen)
        assert all(field.name in seen for step in plan.steps for field in step.uses if field.table)
        for choice in hidden_choices(plan):
            values = plan.db.codec.decode_all(choice.field, getattr(choice, "values", ()))
            assert all(str(value).lower() in seen.lower() for value in values), candidate.program


def test_tables_get_tasks_by_their_weight():
    db, rng, made = EncodedDatabase(WORLDS["shop"], {}), random.Random(1), Counter()
    tables = FirstTables([QueryPlan(db, table) for table in db.fields], LEVELS[2], ENDINGS)
    for _ in range(100):
        made[table := tables.choose(rng).table] += 1
        tables.note_accepted([table])
    assert [table for table, _ in made.most_common(2)] == ["order_items", "orders"]
    assert len(made) > 3


def test_a_source_that_cannot_give_a_level_says_why():
    data = pa.table({"price": [n * 1.25 for n in range(60)]})
    prices = Database((Table("prices", (Column("price", "real", Role.MEASURE),), data),))
    propose = SQL.proposer(
        Shard("any", Environment("any", "prices", prices), 0, 0, FamilyOptions(count=1), {})
    )
    with pytest.raises(Unsupported, match="categories, dates or keys"):
        propose("level 3", random.Random(1), [])


def test_shards_of_one_environment_share_its_copies_unless_the_seed_differs():
    def encoded(number, seed):
        environment = Environment("shared", "fingerprint", WORLDS["library"])
        propose = SQL.proposer(Shard("any", environment, number, seed, FamilyOptions(count=1), {}))
        proposed = (verdict(propose, "level 2", random.Random(n), []) for n in range(20))
        return next(each for each in proposed if not isinstance(each, Reject)).plan.db

    assert encoded(0, seed=1) is encoded(1, seed=1)
    assert encoded(0, seed=1).assets["grown"] != encoded(0, seed=2).assets["grown"]


def awkward():
    """Names and values that break code which is written by pasting text."""
    rng = random.Random(3)
    kinds = ["it's", 'say "hi"', "back\\slash", "100%_", "naïve\u2028", "x'); DROP TABLE t; --"]
    child = {
        Column("order", "integer", Role.KEY): list(range(90)),
        Column('a "b"', "text", Role.CATEGORY): [rng.choice(kinds) for _ in range(90)],
        Column("from", "real", Role.MEASURE, True): [round(rng.uniform(-50, 900), 2) for _ in range(90)],
        Column("18_49 größe", "integer", Role.MEASURE, True): [rng.randint(1, 999) for _ in range(90)],
        Column("名前", "text", Role.LABEL): [f"{rng.choice(kinds)} {n}" for n in range(90)],
        Column("group", "integer", Role.KEY): [rng.randrange(6) for _ in range(90)],
    }
    parent = {Column("order", "integer", Role.KEY): list(range(6)), Column("名前", "text", Role.LABEL): kinds}
    tables = [
        Table(name, tuple(columns), pa.table({c.name: values for c, values in columns.items()}), ("order",))
        for name, columns in (("2024 select", child), ("class", parent))
    ]
    return Database(tuple(tables), (ForeignKey("2024 select", ("group",), "class", ("order",)),))


@pytest.mark.parametrize("generator", [SQL, PANDAS], ids=["sql", "pandas"])
def test_awkward_names_and_values_stay_text(generator):
    found = candidates(generator, awkward(), 40)
    assert len(found) > 15
    for candidate in found:
        assert not isinstance(verdict(shared.reference, candidate), Reject), candidate.program
