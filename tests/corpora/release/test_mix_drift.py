"""Drift in the mix of tasks, between a version and its parent."""

import random
from dataclasses import replace

import pytest

from taskmill import load
from taskmill.corpora.history.parent_version import open_parent
from taskmill.schemas.manifest import Expectation
from taskmill.schemas.rejection import DUPLICATE, PROPOSE
from tests.corpora.drafts import GATES, SQL, recipe, rejection, released, task

EVEN = {"filter": 1, "join": 1, "group": 1, "rank": 1}
SKEWED = {"filter": 8, "join": 1, "group": 1}


def night(out, kinds, count=200, difficulty=None, **fields):
    """Releases tasks whose kinds are drawn with these weights, and gives the results for drift."""
    parent = open_parent(out)
    first = len(parent.tasks()) if parent else 0
    drawn = random.Random(first).choices(list(kinds), list(kinds.values()), k=count)
    tasks = [replace(task("shop", first + n), kind=kind) for n, kind in enumerate(drawn)]
    tasks = [replace(each, difficulty=difficulty or each.difficulty) for each in tasks]
    usual = {"wanted": {SQL: count}, "gates": {SQL: (PROPOSE, *GATES)}}
    version = released(out, tasks=tasks, parent=parent, **usual | fields)
    assert not version.holds and load(out).version == version.version
    return {each.column: each for each in load(out).manifest.expectations if "kl_divergence" in each.type}


def test_a_changed_mix_of_kinds_is_released_with_a_warning(tmp_path):
    assert night(tmp_path, EVEN) == {}
    results = night(tmp_path, SKEWED, recipe=recipe(tasks={SQL: 200}))  # a new count changes no mix
    assert results["difficulty"].success and not results["difficulty"].warning
    assert not results["kind"].success and "mix of kind has drifted: filter is 8" in results["kind"].warning
    confirmed, _, unmet = load(tmp_path).read("README.md").decode().partition("**Not met:**")
    assert "mix of kind" not in confirmed and "mix of difficulty" in confirmed and "has drifted" in unmet
    assert night(tmp_path, SKEWED)["kind"].success  # the next night is compared with this one


def test_a_changed_mix_of_difficulties_warns(tmp_path):
    night(tmp_path, EVEN)
    results = night(tmp_path, EVEN, difficulty="easy")
    assert results["kind"].success and "easy is 100%, against 25%" in results["difficulty"].warning


def test_chance_and_rare_kinds_give_no_warning(tmp_path):
    many = {f"kind {n}": 1 / n**2 for n in range(1, 30)}
    night(tmp_path, many, count=100)
    assert [night(tmp_path, many, count=100)["kind"].success for _ in range(5)] == [True] * 5


@pytest.mark.parametrize(
    "unusual",
    [
        {"count": 99},
        {"wanted": {SQL: 300}},
        {"rejections": [rejection(DUPLICATE, "same program", n) for n in range(40)]},
        {"recipe": recipe(exclude={"columns": ["shop.price"]})},
        {"recipe": recipe(sources={"databases": ["other/"]})},
        {"gates": {SQL: GATES}},
    ],
    ids=["few tasks", "a shortfall", "running dry", "other exclusions", "other sources", "curated"],
)
def test_an_unusual_night_is_compared_with_neither_neighbour(tmp_path, unusual):
    night(tmp_path, EVEN)
    assert night(tmp_path, SKEWED, **unusual) == {}
    assert night(tmp_path, EVEN) == {}


def test_a_family_whose_options_changed_is_not_compared(tmp_path, monkeypatch):
    def with_tier(tier):
        return lambda _: {"name": "shop", "tasks": {SQL: {"count": 200, "tier": tier}}}

    for tier, kinds in (("standard", EVEN), ("pro", SKEWED)):
        monkeypatch.setattr("taskmill.corpora.release.release_version.recipe_record", with_tier(tier))
        assert night(tmp_path, kinds) == {}


def test_a_record_from_before_warnings_loads():
    stored = {"description": "ids are unique", "type": "t", "column": "id", "success": True, "unexpected": 0}
    assert Expectation.model_validate(stored).warning is None
