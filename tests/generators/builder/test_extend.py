"""Versions that extend one another, and the guard between them."""

import json
import shutil
from collections import Counter
from dataclasses import dataclass, replace
from itertools import pairwise

import pytest

from taskmill import load
from taskmill.corpora.history.parent_version import open_parent
from taskmill.corpora.history.retract import retract
from taskmill.corpora.release.assign_splits import assign_splits
from taskmill.corpora.release.release_version import release
from taskmill.corpora.verify import check_files
from taskmill.generators.builder.checkpoints import ShardCheckpoints
from taskmill.generators.builder.task_selection import TaskSelector
from taskmill.schemas.errors import InputError, TaskmillError
from taskmill.schemas.manifest import SplitRecord
from taskmill.schemas.recipe import Recipe
from taskmill.schemas.source import SkippedSource, Source, Sources
from taskmill.trainers.curate import curate
from tests.command import taskmill
from tests.corpora import drafts
from tests.generators.builder.toy import FAMILY, Number, Pool, install, odd, rejecting
from tests.hub_server import Hub
from tests.trainers.policies import episodes, stored

RICH = {name: Pool() for name in ("bank", "farm", "shop")}


@pytest.fixture
def night(monkeypatch, tmp_path):
    def run(pools=RICH, count=72, out=tmp_path / "out", skipped=(), recipe=None, accept=False, **toy):
        install(monkeypatch, pools, **toy)
        usable = [Source(name, "database", f"{name}.db", repr(pool), None) for name, pool in pools.items()]
        sources = Sources(tuple(usable), tuple(SkippedSource(n, f"{n}.db", "no rows") for n in skipped))
        checkpoints = ShardCheckpoints(tmp_path / "spool", "")
        selector = TaskSelector(
            Recipe(tasks={FAMILY: count}, **recipe or {}), sources, checkpoints, open_parent(out)
        )
        while selector.round:
            for shard in selector.round:
                checkpoints.run(shard)
            selector.settle()
        return release(selector.contents(), out, verify=lambda folder: None, accept=accept)

    return run


def test_three_nights_keep_every_task_and_upload_only_what_is_new(night, tmp_path):
    pools = {name: Pool(size=100) for name in RICH}
    with Hub() as hub:
        env, nights = hub.environment(tmp_path / "hf"), []
        for more in ({}, {"clinic": Pool(), "zoo": Pool()}, {"clinic": Pool(), "zoo": Pool()}):
            corpus = load(night(pools | more).folder)
            pushed = json.loads(taskmill("push", tmp_path / "out", "org/toy", "--json", env=env).stdout)
            assert set(pushed["uploaded"]) == {"README.md", "manifest.json", *corpus.manifest.own("")}
            nights.append(corpus)
        taskmill("pull", f"hf://datasets/org/toy@{nights[1].version}", "--out", tmp_path / "pulled", env=env)
    assert night(pools | more, out=tmp_path / "pulled").version == nights[2].version

    for parent, child in pairwise(nights):
        tasks = child.tasks()
        assert child.manifest.parent == parent.version and not check_files(child)
        assert len({str(task.prompt) for task in tasks}) == len(tasks) == len(parent.tasks()) + 72
        assert child.find([task.id for task in parent.tasks()]) == parent.tasks()
        assert not child.manifest.own("assets/")
        for path in parent.manifest.parquet(""):
            assert (child.store.root / path).samefile(parent.store.root / path)
    rejections = nights[2].rejections().to_pylist()
    assert len({(row["environment"], row["shard"], row["index"]) for row in rejections}) == len(rejections)


@dataclass(frozen=True)
class Reworded(Number):
    @property
    def task(self):
        return Number.task.fget(Number(self.environment, self.target, -self.value, self.pool))


@dataclass(frozen=True)
class Rewritten(Number):
    @property
    def program(self):
        return f"another way to {super().program}"

    @property
    def task(self):
        return Number(self.environment, self.target, self.value, self.pool).task


@pytest.mark.parametrize(("candidate", "reason"), [(Reworded, "same program"), (Rewritten, "same prompt")])
def test_a_parents_task_in_another_form_is_not_added(night, candidate, reason):
    pools = {"shop": Pool(size=2)}  # one task for each target
    first = night(pools, count=2)
    second = load(night(pools, candidate=candidate).folder)
    assert second.manifest.parent == first.version
    assert len({task.difficulty for task in second.tasks()}) == len(second.tasks()) > 2
    assert reason in second.rejections()["reason"].to_pylist()


def test_sources_that_run_dry_hold_nothing_and_at_last_add_nothing(night):
    pools = {"bank": Pool(size=8), "farm": Pool(size=30), "shop": Pool(skeletons=20)}
    nights = [night(pools, count=40) for _ in range(5)]
    assert not any(released.holds for released in nights)
    assert nights[1].new and not nights[-1].new and nights[-1].version == nights[-2].version
    assert max(Counter(task.skeleton for task in load(nights[-1].folder).tasks()).values()) == 3


def drift_warnings(released):
    return [each.warning for each in load(released.folder).manifest.expectations if each.warning]


@pytest.mark.parametrize("size", [400, 700])
def test_difficulties_that_run_dry_are_no_drift(night, size):
    pools = {"bank": Pool(size=size), "shop": Pool(lacks=("hard", "expert"))}
    nights = [night(pools, count=400) for _ in range(5)]
    hard = [sum(task.difficulty == "hard" for task in load(each.folder).tasks()) for each in nights]
    assert hard[0] == 100 and hard[-1] - hard[-2] < 20
    assert [drift_warnings(each) for each in nights] == [[]] * 5


def test_difficulties_that_a_source_stops_giving_are_drift(night):
    night(count=400)
    released = night({name: Pool(lacks=("hard", "expert")) for name in RICH}, count=400)
    [warning] = drift_warnings(released)
    assert "mix of difficulty has drifted" in warning and not released.holds


choosy = rejecting("choosy", "too few rows", lambda candidate: candidate.pool.size == 99)


broken = rejecting("broken", "no sandbox", lambda candidate: candidate.value % 100 != 1)


OTHERS = {"bank": Pool(), "shop": Pool()}


@pytest.mark.parametrize(
    ("second", "held"),
    [
        ({"pools": OTHERS, "skipped": ["farm"]}, ("farm", "source")),
        ({"pools": OTHERS}, ("farm", "source")),
        ({"pools": RICH | {"farm": Pool(size=0)}}, ("farm", "propose")),
        ({"pools": RICH | {"farm": Pool(size=99)}, "gates": (odd, choosy)}, ("farm", "choosy")),
        ({"pools": RICH, "gates": (broken,)}, (None, "broken")),
        ({"pools": OTHERS, "recipe": {"sources": {"databases": ["bank.db", "shop.db"]}}}, None),
        ({"pools": RICH | {"farm": Pool(size=10**6)}}, None),
    ],
)
def test_the_guard_names_what_fell(night, tmp_path, second, held):
    first, released = night(), night(**second)
    results = load(released.folder).manifest.expectations
    assert any("parent" in each.description for each in results)
    assert all(each.success for each in results) == (not held)
    if not held:
        assert not released.holds and load(tmp_path / "out").version == released.version
        return
    [hold] = released.holds
    assert (hold.environment, hold.gate) == (held[0] or hold.environment, held[1])
    assert hold.environment in hold.sentence and f"`{hold.gate}`" in hold.sentence
    assert load(released.folder).manifest.holds == (hold,)
    assert load(tmp_path / "out").version == first.version


def test_an_environment_that_is_now_excluded_holds_even_what_is_accepted(night):
    night(count=12)
    with pytest.raises(TaskmillError, match=r"taskmill retract \S+ --environment farm$"):
        night(OTHERS, recipe={"exclude": {"environments": ["farm"]}}, accept=True)


def test_a_changed_source_with_too_few_candidates_holds_nothing(night):
    night(count=12)
    assert not night(RICH | {"farm": Pool(size=2)}, count=12).holds


def test_a_hold_lasts_until_it_is_accepted_and_no_longer(night, tmp_path):
    first, held = night(), night(OTHERS)
    assert night(OTHERS).holds == held.holds and load(tmp_path / "out").version == first.version
    assert night(OTHERS, accept=True).version == load(tmp_path / "out").version == held.version
    assert not night(OTHERS).holds
    assert [source.name for source in load(tmp_path / "out").manifest.sources if source.retired] == ["farm"]


def curated(tmp_path):
    """The output folder of a curation that drops none of the latest version's tasks."""
    corpus = load(tmp_path / "out")
    curate(corpus, stored(tmp_path / "runs", episodes(corpus.tasks()[0].id, "10")), tmp_path / "curated")
    return tmp_path / "curated"


def test_a_curated_version_still_knows_its_programs(night, tmp_path):
    pools = {"shop": Pool(size=2)}
    night(pools, count=2)
    second = load(night(pools, out=curated(tmp_path), candidate=Reworded).folder)
    assert len({task.difficulty for task in second.tasks()}) == len(second.tasks()) > 2


def test_a_curated_version_still_knows_what_was_retracted(night, tmp_path):
    night(count=12)
    retract(tmp_path / "out", ["farm"])
    later = load(night(count=12, out=curated(tmp_path)).folder)
    assert {task.environment for task in later.tasks()} == {"bank", "shop"}


rare = rejecting("rare", "common", lambda candidate: candidate.value % 6)


def test_curating_gives_the_guard_no_false_alarm_and_hides_no_true_one(night, tmp_path):
    night(gates=(rare,))
    night(OTHERS, gates=(rare,), accept=True)  # which retires farm
    out = curated(tmp_path)
    [hold] = night(OTHERS | {"shop": Pool(size=0)}, out=out, gates=(rare,)).holds
    assert hold.environment == "shop"
    assert not night(OTHERS, out=out, gates=(rare,)).holds


def test_a_parent_that_is_damaged_or_no_longer_the_latest_is_not_extended(night, tmp_path):
    first = night()
    parent = open_parent(tmp_path / "out")
    second = night()
    with pytest.raises(TaskmillError, match="LATEST moved"):
        release(drafts.draft(parent=parent), tmp_path / "out", verify=lambda folder: None)
    shutil.rmtree(first.folder)
    assert not check_files(load(second.folder))
    drafts.flip_a_byte(second.folder / drafts.SHARD.replace(drafts.SQL, FAMILY))
    with pytest.raises(TaskmillError, match="cannot be extended"):
        night()


KEPT = SplitRecord(by="environment", environments={"bank": "test", "farm": "train", "gone": "validation"})


def test_a_new_source_goes_with_its_duplicates_or_where_it_is_named():
    sources = drafts.sources(["bank", "bank2", "farm", "new", "zoo"], duplicates=(("bank", "bank2"),))
    recipe = drafts.recipe(splits={"validation": ["gone", "new"], "test": ["bank"]})
    added = {"bank2": "test", "new": "validation", "zoo": "train"}
    assert assign_splits(recipe, sources, KEPT).environments == KEPT.environments | added


@pytest.mark.parametrize(
    ("splits", "parent", "duplicates"),
    [
        ({"test": ["farm"]}, KEPT, ()),
        ({"by": "skeleton"}, KEPT, ()),
        ({"test": ["farm"]}, SplitRecord(by="skeleton"), ()),
        ({}, KEPT, (("bank", "farm", "new"),)),
    ],
)
def test_nothing_may_move_a_task_to_another_split(splits, parent, duplicates):
    sources = replace(drafts.sources(["bank", "farm", "new"]), duplicates=duplicates)
    with pytest.raises(InputError, match="No task may change split"):
        assign_splits(drafts.recipe(splits=splits), sources, parent)
