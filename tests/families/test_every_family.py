"""What every family must do. A new one inherits these through its entry point."""

import pytest

import taskmill
from taskmill.episodes.episode import replay
from taskmill.generators.base import generator_of
from taskmill.schemas.family import BUILT_IN, SERVERS
from taskmill.schemas.family_registry import installed_families
from taskmill.schemas.recipe import RecipeSources
from taskmill.schemas.source import Sources
from taskmill.schemas.task import submit, task_from_row, task_id, tasks_to_arrow
from tests.conftest import TASKS_PER_FAMILY

PLAYED = 4


def test_every_kind_of_source_calls_for_a_family():
    keys = {key for family in installed_families().values() for key in family.default_counts}
    assert keys == {BUILT_IN, SERVERS, *RecipeSources.model_fields}


@pytest.mark.parametrize("name", installed_families())
def test_a_family_lists_the_environments_that_need_no_source(name):
    family = installed_families()[name]
    found = {each.name for each in generator_of(name).environments(Sources(()), family.options(count=1))}
    assert found >= set(family.built_in_environments)
    assert found <= {each for other in installed_families().values() for each in other.built_in_environments}


@pytest.fixture(scope="module")
def corpus(built):
    return taskmill.load(built / "out")


@pytest.fixture(params=installed_families())
def tasks(request, corpus):
    tasks = corpus.tasks(request.param)
    assert len(tasks) == TASKS_PER_FAMILY
    return tasks


def test_the_reference_succeeds_while_idling_and_cheating_fail(corpus, tasks):
    for task in tasks[:PLAYED]:
        assets = corpus.assets(task)
        assert replay(task, assets, task.reference, trusted=False).success
        cheats = installed_families()[task.family].cheats(task)
        assert cheats
        for calls in [[], [submit("")], *cheats.values()]:
            score = replay(task, assets, calls, trusted=False)
            assert not score.success and score.status != "error"


def test_every_gate_leaves_evidence(tasks):
    for task in tasks:
        generator = generator_of(task.family)
        assert any(
            {*own.proposal_gates, *(gate.name for gate in own.gates)} <= set(task.evidence)
            for own in map(generator.for_target, generator.target_names)
        )


def test_parquet_loses_nothing(tasks):
    assert list(map(task_from_row, tasks_to_arrow(tasks).to_pylist())) == tasks
    for task in tasks:  # the id was made from the task before it was stored
        assert task.id == task_id(task.family, task.prompt, task.tools, task.spec, task.assets)
