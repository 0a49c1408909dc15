from collections import Counter
from types import SimpleNamespace

import pytest

from taskmill.generators.builder.checkpoints import Spool
from taskmill.generators.builder.default_tasks import GENERATORS, with_default_tasks
from taskmill.generators.builder.task_selection import Ledger
from taskmill.schemas.errors import InputError, TaskmillError
from taskmill.schemas.recipe import Recipe
from taskmill.schemas.rejection import EXAMPLES_PER_REASON
from taskmill.schemas.source import Sources
from tests.generators.builder.toy import FAMILY, TARGETS, Pool, install


@pytest.fixture
def mill(monkeypatch, tmp_path):
    """Gives the finished ledger's tasks and rejections, and the number of rounds that it took."""

    def run(count, pools):
        install(monkeypatch, {f"e{number}": pool for number, pool in enumerate(pools)})
        ledger, rounds = Ledger(Recipe(tasks={FAMILY: count}), Sources(()), Spool(tmp_path, "")), 0
        while ledger.round:
            assert all(sum(shard.wanted.values()) <= 40 for shard in ledger.round)
            for shard in ledger.round:
                ledger.spool.run(shard)
            ledger.settle()
            rounds += 1
        return SimpleNamespace(tasks=[*ledger.tasks()], rejections=[*ledger.rejections()]), rounds

    return run


def spread(ledger, column):
    counts = Counter(getattr(task, column) for task in ledger.tasks).values()
    return max(counts) - min(counts)


def dropped(ledger, gate):
    return [rejection for rejection in ledger.rejections if rejection.gate == gate]


@pytest.mark.parametrize(
    ("count", "environments"), [(1, 5), (7, 1), (30, 100), (101, 3), (1600, 24), (1600, 1)]
)
def test_rich_sources_meet_the_count_evenly(mill, count, environments):
    ledger, rounds = mill(count, [Pool()] * environments)
    assert len(set(ledger.tasks)) == len(ledger.tasks) == count
    assert spread(ledger, "environment") <= 1 and spread(ledger, "difficulty") <= 1
    assert rounds <= 3 and len(dropped(ledger, "quota")) <= 0.03 * count


@pytest.mark.parametrize(
    "poor", [Pool(size=0), Pool(size=6), Pool(lacks=TARGETS), Pool(lacks=("expert",)), Pool(skeletons=2)]
)
def test_others_make_up_for_poor_environments(mill, poor):
    ledger, rounds = mill(400, [poor] * 3 + [Pool()] * 3)
    assert len(ledger.tasks) == 400 and spread(ledger, "difficulty") == 0
    assert max(Counter(task.skeleton for task in ledger.tasks).values()) <= 6
    assert rounds <= 4
    assert sum(rejection.reason == "count is met" for rejection in ledger.rejections) <= 20


def test_other_targets_make_up_for_one_that_nobody_can_give(mill):
    ledger, rounds = mill(300, [Pool(lacks=("expert",))] * 4)
    assert Counter(task.difficulty for task in ledger.tasks) == dict.fromkeys(TARGETS[:3], 100)
    assert rounds <= 3


def test_a_count_near_all_that_there_is_is_still_met(mill):
    ledger, _ = mill(320, [Pool(size=200)])  # of 400
    assert len(set(ledger.tasks)) == 320
    assert any(rejection.reason == "same program" for rejection in dropped(ledger, "duplicate"))


@pytest.mark.parametrize(
    ("count", "pool", "least", "most"),
    [
        (1_000_000, Pool(size=200), 360, 400),
        (100, Pool(skeletons=10), 15, 15),
        (1_000_000, Pool(lacks=TARGETS), 0, 0),
        (1, Pool(size=0), 0, 0),
    ],
)
def test_a_shortfall_ends_soon_and_is_never_padded(mill, count, pool, least, most):
    ledger, rounds = mill(count, [pool])
    assert least <= len(set(ledger.tasks)) == len(ledger.tasks) <= most
    assert rounds <= 12


def test_examples_are_capped_across_shards(mill):
    ledger, _ = mill(400, [Pool()] * 10)
    assert sum(rejection.candidate is not None for rejection in dropped(ledger, "odd")) == EXAMPLES_PER_REASON


def test_rare_crashes_are_recorded_and_many_fail_the_build(mill):
    ledger, _ = mill(400, [Pool(crashes=0.005)] * 4)
    assert len(ledger.tasks) == 400 and dropped(ledger, "crash")
    with pytest.raises(TaskmillError, match=r"KeyError in propose, as in e0 at toy.py:\d+: 'no such column'"):
        mill(400, [Pool(crashes=0.1)] * 4)


def test_a_recipe_that_asks_for_nothing_is_refused(mill):
    with pytest.raises(InputError, match="asks for nothing"):
        mill(0, [Pool()])


@pytest.mark.parametrize(
    ("recipe", "families"),
    [
        ({}, set(GENERATORS)),
        ({"sources": {"databases": ["a.db"]}}, {"envlunch_sql"}),
        ({"sources": {"tables": ["a.csv"]}}, {"envlunch_pandas"}),
        ({"tasks": {"envlunch_pandas": 5}}, {"envlunch_pandas"}),
    ],
)
def test_default_families_suit_the_sources(recipe, families):
    assert set(with_default_tasks(Recipe.model_validate(recipe)).tasks.named()) == families
