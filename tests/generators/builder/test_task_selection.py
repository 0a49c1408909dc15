from collections import Counter
from types import SimpleNamespace

import pytest

from taskmill.generators.builder.checkpoints import ShardCheckpoints
from taskmill.generators.builder.default_tasks import with_default_tasks
from taskmill.generators.builder.task_selection import TaskSelector
from taskmill.schemas.errors import InputError, TaskmillError
from taskmill.schemas.family_registry import installed_families
from taskmill.schemas.recipe import Recipe
from taskmill.schemas.rejection import EXAMPLES_PER_REASON
from taskmill.schemas.source import Sources
from tests.generators.builder.toy import FAMILY, TARGETS, Pool, install


@pytest.fixture
def mill(monkeypatch, tmp_path):
    """Gives the finished ledger's tasks and rejections, and the number of rounds that it took."""

    def run(count, pools):
        install(monkeypatch, {f"e{number}": pool for number, pool in enumerate(pools)})
        selector, rounds = (
            TaskSelector(Recipe(tasks={FAMILY: count}), Sources(()), ShardCheckpoints(tmp_path, "")),
            0,
        )
        while selector.round:
            assert all(sum(shard.wanted.values()) <= 40 for shard in selector.round)
            for shard in selector.round:
                selector.checkpoints.run(shard)
            selector.settle()
            rounds += 1
        return SimpleNamespace(tasks=[*selector.tasks()], rejections=[*selector.rejections()]), rounds

    return run


def spread(selector, column):
    counts = Counter(getattr(task, column) for task in selector.tasks).values()
    return max(counts) - min(counts)


def dropped(selector, gate):
    return [rejection for rejection in selector.rejections if rejection.gate == gate]


@pytest.mark.parametrize(
    ("count", "environments"), [(1, 5), (7, 1), (30, 100), (101, 3), (1600, 24), (1600, 1)]
)
def test_rich_sources_meet_the_count_evenly(mill, count, environments):
    selector, rounds = mill(count, [Pool()] * environments)
    assert len(set(selector.tasks)) == len(selector.tasks) == count
    assert spread(selector, "environment") <= 1 and spread(selector, "difficulty") <= 1
    assert rounds <= 3 and len(dropped(selector, "quota")) <= 0.03 * count


@pytest.mark.parametrize(
    "poor", [Pool(size=0), Pool(size=6), Pool(lacks=TARGETS), Pool(lacks=("expert",)), Pool(skeletons=2)]
)
def test_others_make_up_for_poor_environments(mill, poor):
    selector, rounds = mill(400, [poor] * 3 + [Pool()] * 3)
    assert len(selector.tasks) == 400 and spread(selector, "difficulty") == 0
    assert max(Counter(task.skeleton for task in selector.tasks).values()) <= 6
    assert rounds <= 4
    assert sum(rejection.reason == "count is met" for rejection in selector.rejections) <= 20


def test_other_targets_make_up_for_one_that_nobody_can_give(mill):
    selector, rounds = mill(300, [Pool(lacks=("expert",))] * 4)
    assert Counter(task.difficulty for task in selector.tasks) == dict.fromkeys(TARGETS[:3], 100)
    assert rounds <= 3


def test_a_count_near_all_that_there_is_is_still_met(mill):
    selector, _ = mill(320, [Pool(size=200)])  # of 400
    assert len(set(selector.tasks)) == 320
    assert any(rejection.reason == "same program" for rejection in dropped(selector, "duplicate"))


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
    selector, rounds = mill(count, [pool])
    assert least <= len(set(selector.tasks)) == len(selector.tasks) <= most
    assert rounds <= 12


def test_examples_are_capped_across_shards(mill):
    selector, _ = mill(400, [Pool()] * 10)
    assert (
        sum(rejection.candidate is not None for rejection in dropped(selector, "odd")) == EXAMPLES_PER_REASON
    )


def test_rare_crashes_are_recorded_and_many_fail_the_build(mill):
    selector, _ = mill(400, [Pool(crashes=0.005)] * 4)
    assert len(selector.tasks) == 400 and dropped(selector, "crash")
    with pytest.raises(TaskmillError, match=r"KeyError in propose, as in e0 at toy.py:\d+: 'no such column'"):
        mill(400, [Pool(crashes=0.1)] * 4)


def test_a_recipe_that_asks_for_nothing_is_refused(mill):
    with pytest.raises(InputError, match="asks for nothing"):
        mill(0, [Pool()])


@pytest.mark.parametrize(
    ("recipe", "families"),
    [
        ({}, set(installed_families())),
        ({"sources": {"databases": ["a.db"]}}, {"envlunch_sql"}),
        ({"sources": {"tables": ["a.csv"]}}, {"envlunch_pandas"}),
        ({"tasks": {"envlunch_pandas": 5}}, {"envlunch_pandas"}),
    ],
)
def test_default_families_suit_the_sources(recipe, families):
    assert set(with_default_tasks(Recipe.model_validate(recipe)).counts) == families
