from collections import Counter
from dataclasses import replace
from functools import partial
from types import SimpleNamespace

import pytest

import taskmill
from taskmill.cli import format_corpus
from taskmill.corpora.read.stats import stats
from taskmill.corpora.release.assign_splits import assign_splits, split_of
from taskmill.corpora.release.release_version import release
from taskmill.corpora.report.page import render_report
from taskmill.flows.preview import preview
from taskmill.generators.base import Shard, Target
from taskmill.generators.builder.run_shard import run_shard
from taskmill.schemas.errors import InputError
from taskmill.schemas.family_registry import installed_families
from taskmill.schemas.recipe import FamilyOptions, Recipe
from taskmill.schemas.task import LEVELS, SPLITS, origin_of
from tests.generators.builder import toy
from tests.generators.builder.graded import DEEP, LOW, TARGETS, Site, install, select


@pytest.fixture
def mill(monkeypatch, tmp_path):
    def run(sites, targets=TARGETS, recipe=None, **options):
        return select(install(monkeypatch, sites, targets), tmp_path, options, **recipe or {})

    return run


def counts(built, *columns):
    return Counter(
        tuple(getattr(t, c) for c in columns) if columns[1:] else getattr(t, *columns) for t in built.tasks
    )


def covered(built):
    return {(task.level, split_of(task, built.contents.splits)) for task in built.tasks}


def test_a_count_is_spread_by_level_and_then_by_kind(mill):
    built = mill([Site()] * 6, count=240)
    assert counts(built, "level") == dict.fromkeys(LEVELS, 24)
    assert counts(built, "kind") == dict.fromkeys(LOW, 32) | dict.fromkeys(DEEP, 36)
    assert set(counts(built, "level", "environment").values()) == {4}


@pytest.mark.parametrize("count", [7, 30])
def test_a_small_count_shows_every_kind_from_few_shards(mill, count):
    built = mill([Site()] * 8, count=count)
    assert len(built.tasks) == count and set(counts(built, "kind")) == {*LOW, *DEEP}
    assert len(built.shards) <= 8


def test_other_levels_make_up_only_for_one_that_was_not_asked_for(mill):
    assert counts(mill([Site(top=6)] * 3, count=60), "level") == dict.fromkeys(range(1, 7), 10)
    built = mill([Site(top=6)] * 3, count=60, levels="5-8")
    assert counts(built, "level") == {5: 15, 6: 15} and built.shortfall.levels == {7: 15, 8: 15}
    assert [each.sentence for each in built.shortfall.obstacles] == [
        "level 7-8 of chain, files, rules, views from e0, e1, e2: propose: no table has a date (e0: e0)"
    ]
    asked = Counter((shard.environment.name, name) for shard in built.shards for name in shard.wanted)
    assert {times for (_, name), times in asked.items() if name[-1] in "78"} == {1}


def test_a_kind_that_was_asked_for_keeps_its_share(mill):
    built = mill([Site(lacks=("chain",), top=9)] * 2, count=60, kinds=["chain", "rules"])
    assert counts(built, "kind") == {"rules": 30} and built.shortfall.kinds == {"chain": 30}
    assert "no two tables are related" in {each.reason for each in built.shortfall.obstacles}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kinds": "chains"}, "there is no kind 'chains'. Choose from ask, find, join, chain, files,"),
        ({"kinds": "ask", "levels": "4-6"}, "no chosen kind has level 5-6. The levels are 1-4 for ask\\."),
        ({"kinds": "ask, rules", "levels": 8}, "ask has none of these levels.* 1-4 for ask; 5-10 for rules"),
    ],
)
def test_what_no_target_offers_is_refused(mill, options, message):
    with pytest.raises(InputError, match=message):
        mill([Site()], count=1, **options)


def test_targets_that_can_give_anything_are_held_to_what_was_asked(mill, monkeypatch):
    monkeypatch.setattr(toy, "Generator", partial(toy.Generator, patience=1_000))  # one draw in 60 fits
    built = mill([Site()] * 2, ("any any",), count=12, levels=[2, 9], kinds=["ask", "join"])
    assert counts(built, "level", "kind") == {
        (level, kind): 3 for level in (2, 9) for kind in ("ask", "join")
    }
    built = mill([Site()], (Target("any 3", 3, LOW),), count=10, kinds=["find", "join"])
    assert counts(built, "kind") == {"find": 5, "join": 5}
    built = mill([Site()], ("ask 1",), count=4, levels="1-2")
    assert len(built.tasks) == 2 and "level 1 is not wanted" in {r.reason for r in built.contents.rejections}


def test_a_family_keeps_its_own_key_named_levels(monkeypatch, tmp_path):
    class Options(FamilyOptions):
        levels: int = 3

    sources = install(monkeypatch, [Site()], ("ask 1",))
    monkeypatch.setitem(installed_families(), toy.FAMILY, replace(toy.RECORD, options=Options))
    assert len(select(sources, tmp_path, {"count": 5, "levels": 7}).tasks) == 5


def test_a_target_may_have_its_own_gates_and_patience(monkeypatch):
    never = toy.rejecting("never", "no luck", lambda candidate: True)
    own = Target("ask 2", 2, ("ask",), gates=(toy.rejecting("deep", "", lambda candidate: False), toy.odd))
    targets = ("ask 1", own, Target("ask 3", 3, ("ask",), (never,), patience=4), Target("ask 4", 5, ("ask",)))
    install(monkeypatch, [Site()], targets)
    monkeypatch.setattr(toy, "GENERATOR", replace(toy.GENERATOR, proposal_gates=("seed",)))
    wanted = dict.fromkeys(toy.GENERATOR.target_names, 1)
    result = run_shard(Shard(toy.FAMILY, *toy.GENERATOR.environments(), 0, 0, FamilyOptions(count=4), wanted))
    assert toy.GENERATOR.gate_names == ["seed", "deep", "odd", "never"]
    assert [set(m.task.evidence) - {"origin"} for m in result.accepted] == [{"seed", "odd"}, {"deep", "odd"}]
    assert Counter(r.gate for r in result.rejections)["never"] == 4
    assert any(
        "'ask 4' gave a ask task of level 4" in r.detail for r in result.rejections if r.gate == "crash"
    )


@pytest.mark.parametrize(("others", "size"), [(3, 24), (5, 14)])
def test_no_environment_gives_over_a_quarter_of_a_kind_while_others_can_give_it(mill, others, size):
    sites = [Site(), *[Site(lacks=("chain",))] * 6, *[Site(size=size)] * others]
    built = mill(sites, count=200, levels="8-10", kinds="chain, files")
    assert counts(built, "kind") == {"chain": 100, "files": 100}
    assert max(counts(built, "kind", "environment").values()) <= 25


def test_an_environment_passes_its_cap_only_when_the_others_are_used_up(mill):
    def from_small_sources(built):
        return len(built.tasks) - counts(built, "environment")["e0"]

    small = [Site(size=4)] * 9
    alone = mill([Site(top=4), *small], count=100, levels=8, kinds="chain")
    built = mill([Site(), *small], count=100, levels=8, kinds="chain")
    assert len(built.tasks) == 100 and from_small_sources(built) == from_small_sources(alone) > 9


@pytest.mark.parametrize("others", [[], [Site(size=4)], [Site(top=4)] * 9])
def test_one_or_two_sources_still_give_the_count(mill, others):
    assert len(mill([Site(beginnings=("orders",)), *others], count=100, levels=8).tasks) == 100


def test_a_beginning_is_capped_while_there_are_others(mill):
    def commonest(built):
        return max(Counter(origin_of(task.evidence).beginning for task in built.tasks).values())

    built = mill([Site(beginnings=("common",) * 20 + tuple(map(str, range(30))))] * 2, count=200, levels=8)
    assert len(built.tasks) == 200 and commonest(built) == 30
    built = mill([Site(beginnings=("common",) * 500 + tuple("abcde"))], count=100, levels=8)
    assert len(built.tasks) == 100 and commonest(built) > 50


@pytest.mark.parametrize("by", ["environment", "skeleton"])
def test_every_split_has_every_level(mill, by):
    built = mill([Site()] * 24, recipe={"splits": {"by": by}}, count=50)
    assert covered(built) == {(level, split) for level in LEVELS for split in SPLITS}
    assert (
        built.contents.splits.environments
        == assign_splits(built.contents.recipe, built.contents.sources).environments
    )


@pytest.mark.parametrize("first", range(8))
@pytest.mark.parametrize("able", [1, 2, 3])
def test_environments_are_held_out_so_as_to_cover_a_rare_level(mill, first, able):
    built = mill([Site(top=5 if (n - first) % 8 < able else 4) for n in range(8)], count=24, levels="4-5")
    expected = {(4, split) for split in SPLITS} | {
        (5, split) for split in ("train", "test", "validation")[:able]
    }
    assert covered(built) == expected
    assert Counter(built.contents.splits.environments.values())["train"] > 4


def test_named_environments_are_never_moved(mill):
    built = mill([Site(), *[Site(top=4)] * 5], recipe={"splits": {"test": ["e0"]}}, count=24, levels="4-5")
    assert {task.environment for task in built.tasks if split_of(task, built.contents.splits) == "test"} == {
        "e0"
    }


def test_twins_share_a_split_and_an_extension_moves_no_task(monkeypatch, tmp_path):
    sources, parent = install(monkeypatch, [Site(selections=301)] * 2), None
    for _ in range(2):
        built = select(sources, tmp_path, {"count": 100}, parent)
        before, parent = (
            parent,
            taskmill.load(release(built.contents, tmp_path / "out", verify=lambda _: None).folder),
        )
    tasks = parent.tasks()
    assert len(tasks) == 200 and parent.find([task.id for task in before.tasks()]) == before.tasks()
    assert before.manifest.splits.skeletons.items() <= parent.manifest.splits.skeletons.items()
    twins = [(task.environment, origin_of(task.evidence).selection, task.split) for task in tasks]
    assert len({twin[:2] for twin in twins}) == len(set(twins)) < len(twins)
    assert "same rows as a task of another split" in parent.rejections()["reason"].to_pylist()


def test_stats_the_card_and_the_report_show_the_mix_and_the_shortfall(mill, tmp_path):
    built = mill([Site(top=6, beginnings=("by month", "by room"))] * 5, count=60, levels="5-7")
    folder = release(built.contents, tmp_path / "out", verify=lambda _: None).folder
    corpus = taskmill.load(folder)
    family = stats(corpus)["families"][toy.FAMILY]
    assert family["levels"]["6"]["kinds"] == dict.fromkeys(DEEP, 5) and list(family["levels"]) == ["5", "6"]
    assert family["beginnings"]["distinct"] == 2
    assert family["tables"][0] == {"environment": "e0", "table": "orders", "tasks": 8, "main": 8, "share": 1}
    printed = "\n".join(format_corpus.summary(stats(corpus), reasons=True))
    assert "Missing: 20 of level 7" in printed
    for text in (printed, (folder / "README.md").read_text(), render_report(corpus)):
        assert all(part in text for part in ("5 chain, 5 files", "orders", "No more level 7 of chain"))
    assert len(corpus.tasks(level=6)) == 20 and corpus.tasks(level=range(5, 11)) == corpus.tasks()
    assert corpus.tasks(level="7-10") == corpus.tasks(level=[]) == []
    with pytest.raises(InputError, match="Levels go from 1 to 10"):
        corpus.tasks(level=11)


def test_a_preview_tries_each_named_level_on_each_source_and_else_shares_them_out(monkeypatch):
    sources = install(monkeypatch, [Site(), Site(top=8), Site()])
    inline = SimpleNamespace(count=1, submit=lambda run, batch: run(batch), result=lambda job: job)

    def samples(**options):
        return list(
            preview(Recipe(tasks={toy.FAMILY: {"count": 9, **options}}), sources, inline, lambda *_: 0)
        )

    rich, poor, _ = samples(levels="8-10", kinds="chain, views")
    assert [task.level for task in poor.tasks] == [8] and {task.level for task in rich.tasks} == {8, 9, 10}
    assert {task.kind for task in rich.tasks} == {"chain", "views"}
    assert {(cell.level, cell.kind, cause.reason) for cell, cause in poor.causes} == {
        (n, kind, "no table has a date") for n in (9, 10) for kind in ("chain", "views")
    }
    tried = [each for s in samples() for each in (*s.tasks, *(cell for cell, _ in s.causes))]
    assert len(tried) == 12 and {each.level for each in tried} == set(LEVELS)
    assert {each.kind for each in tried} == {*LOW, *DEEP}


def test_a_night_of_other_levels_is_not_held_for_its_lower_yield(monkeypatch, tmp_path):
    rare = toy.rejecting("rare", "no luck", lambda candidate: candidate.value % 20)
    sources = install(monkeypatch, [Site()], (Target("ask 1", 1, LOW), Target("ask 9", 9, LOW, (rare,), 500)))
    parent = None
    for level in (1, 9):
        built = select(sources, tmp_path, {"count": 30, "levels": level}, parent)
        released = release(built.contents, tmp_path / "out", verify=lambda _: None)
        parent = taskmill.load(released.folder)
    assert not released.holds and len(parent.tasks(level=9)) == 30
