"""What every family must do. A new one inherits these by being in the registries."""

import pytest

import taskmill
from taskmill.episodes.episode import replay
from taskmill.episodes.registry import FAMILIES
from taskmill.generators.builder.default_tasks import GENERATORS, SUITED
from taskmill.schemas.recipe import RecipeSources, RecipeTasks
from taskmill.schemas.task import submit, task_from_row, task_id, tasks_to_arrow
from tests.conftest import TASKS_PER_FAMILY

PLAYED = 4


def test_the_registries_and_the_recipe_agree():
    assert set(GENERATORS) == set(FAMILIES) == set(RecipeTasks.model_fields)
    assert set(SUITED) == set(RecipeSources.model_fields)


@pytest.fixture(scope="module")
def corpus(built):
    return taskmill.load(built / "out")


@pytest.fixture(params=GENERATORS)
def tasks(request, corpus):
    tasks = corpus.tasks(request.param)
    assert len(tasks) == TASKS_PER_FAMILY
    return tasks


def test_the_reference_succeeds_while_idling_and_cheating_fail(corpus, tasks):
    for task in tasks[:PLAYED]:
        assets = corpus.assets(task)
        assert replay(task, assets, task.reference, trusted=False).success
        cheats = FAMILIES[task.family].cheats(task)
        assert cheats
        for calls in [[], [submit("")], *cheats.values()]:
            score = replay(task, assets, calls, trusted=False)
            assert not score.success and score.status != "error"


def test_every_gate_leaves_evidence(tasks):
    for task in tasks:
        assert {gate.__name__ for gate in GENERATORS[task.family].gates} <= set(task.evidence)


def test_parquet_loses_nothing(tasks):
    assert list(map(task_from_row, tasks_to_arrow(tasks).to_pylist())) == tasks
    for task in tasks:  # the id was made from the task before it was stored
        assert task.id == task_id(task.family, task.prompt, task.tools, task.spec, task.assets)
