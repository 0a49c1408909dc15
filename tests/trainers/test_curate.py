import json
from collections import Counter
from dataclasses import replace

import pytest

import taskmill
from taskmill.corpora.verify import check_tasks
from taskmill.engines.llm import ChatModel
from taskmill.schemas.rollout import Settings
from taskmill.trainers.curate import choose, curate
from taskmill.trainers.rollouts.agent_loop import RolloutAgent
from taskmill.trainers.rollouts.run_concurrently import roll_out
from taskmill.trainers.signals.pass_rates import outcomes_by_task
from tests import command
from tests.chat_server import ChatServer, calling
from tests.corpora import drafts
from tests.trainers.policies import Policy, episode, episodes, stored

KINDS = ("sql2s", "s2sql", "search_sql2s", "search_s2sql", "parallel")


def hybrid(id, kind="parallel", **fields):
    return replace(drafts.task("shop", 0, "hybrid"), **{"id": id, "kind": kind, "split": "train"} | fields)


def dropped(tmp_path, tasks, rollouts):
    folder = stored(tmp_path, rollouts)
    return choose(tasks, {id: own for id, own in outcomes_by_task(folder).items() if own.episodes}, folder)


@pytest.mark.parametrize(
    ("outcomes", "gone"),
    [
        ("11", True),
        ("11e", True),
        ("1e", False),
        ("11c", True),
        ("1c", False),
        ("10", False),
        ("00", False),
        ("ee", False),
    ],
)
def test_only_the_always_solved_are_too_easy(tmp_path, outcomes, gone):
    assert bool(dropped(tmp_path, [hybrid("a")], episodes("a", outcomes))) is gone


@pytest.mark.parametrize(
    ("reward", "fields", "reason"),
    [
        (1, {"kind": "sql2s", "parts": {"read_database": False}}, "solved without the database"),
        (0, {"kind": "sql2s", "parts": {"read_database": False}}, None),
        (1, {"kind": "s2sql", "parts": {"read_database": False}}, None),
        (1, {"kind": "s2sql", "parts": {"read_documents": False}}, "solved without the documents"),
        (1, {"family": "shellops"}, "solved without a command"),
        (1, {"family": "envlunch_sql"}, None),
    ],
)
def test_a_shortcut_that_worked_drops_its_task(tmp_path, reward, fields, reason):
    fields = {"family": "hybrid"} | fields
    rollouts = [episode("a", n, own, [calling("submit")], **fields) for n, own in enumerate([reward, 0])]
    assert dropped(tmp_path, [hybrid("a")], rollouts) == ({"a": ("quality", reason)} if reason else {})


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ((5, 2, 3, 4, 3), (4, 2, 2, 4, 3)),
        ((5, 2, 0, 0, 1), (2, 2, 0, 0, 1)),  # one origin: only directions can be balanced
        ((5, 0, 3, 0, 0), (3, 0, 3, 0, 0)),
        ((5, 2, 3, 0, 0), (0, 2, 2, 0, 0)),
        ((5, 0, 0, 0, 2), (5, 0, 0, 0, 2)),
    ],
)
def test_balance_keeps_as_many_as_it_can_and_the_hardest(tmp_path, before, after):
    def ids(counts):
        return {
            f"{kind} {5 - n}": (kind, n)
            for kind, count in zip(KINDS, counts, strict=True)
            for n in range(count)
        }

    tasks = [hybrid(id, kind) for id, (kind, _) in ids(before).items()]
    rollouts = [r for id, (_, n) in ids(before).items() for r in episodes(id, ("1" * n).ljust(5, "0"))]
    assert ids(before).keys() - dropped(tmp_path, tasks, rollouts).keys() == ids(after).keys()


def test_a_split_that_was_not_rolled_out_is_left_whole(tmp_path):
    tasks = [hybrid("a", "sql2s"), hybrid("b", "s2sql"), hybrid("unplayed", "s2sql")]
    tasks += [hybrid(f"test {n}", "s2sql", split="test") for n in range(3)]
    assert list(dropped(tmp_path, tasks, episodes("a", "10") + episodes("b", "10"))) == ["unplayed"]


def test_from_a_scripted_policy_to_a_corpus_of_its_own(built, tmp_path):
    corpus = taskmill.load(built / "out")
    tasks = corpus.tasks("hybrid")
    easy = {task.id: 2 for task in {task.kind: task for task in tasks}.values()}
    passes = {task.id: place % 2 for place, task in enumerate(tasks)} | easy
    with ChatServer(Policy(tasks, lambda task: passes[task.id])) as server:
        agent = RolloutAgent(corpus, ChatModel(server.url, "m"), Settings(corpus=corpus.version, model="m"))
        roll_out(agent, tasks, 2, tmp_path / "runs")
    line = ("curate", built / "out", "--rollouts", tmp_path / "runs", "--out", tmp_path / "out")
    report = json.loads(command.taskmill(*line, "--json").stdout)

    curated = taskmill.load(tmp_path / "out")
    kept = curated.tasks("hybrid")
    assert {passes[task.id] for task in kept} == {0, 1}
    kinds = Counter(task.kind for task in kept)
    assert (kinds["sql2s"], kinds["s2sql"]) == (kinds["search_s2sql"], kinds["search_sql2s"]) != (0, 0)
    for moment, own in (("before", tasks), ("after", kept)):
        assert report[moment]["mixed"] == pytest.approx(sum(passes[t.id] == 1 for t in own) / len(own))
        rates = [passes[task.id] / 2 for task in own if task.level == own[0].level]
        assert report[moment]["levels"][str(own[0].level)]["pass_rate"] == pytest.approx(
            sum(rates) / len(rates)
        )
    assert {(t.id, t.split) for t in curated.tasks()} < {(t.id, t.split) for t in corpus.tasks()}
    assert len(curated.tasks()) + len(curated.rejections()) == len(corpus.tasks())
    assert check_tasks(curated.location, [kept[0].id], trusted=True) == []
    assert f"Released {curated.version}" in command.taskmill(*line).stdout


def test_the_card_does_not_name_the_repository_of_the_original(tmp_path):
    original = drafts.released(tmp_path / "out", recipe=drafts.recipe(publish={"repo": "org/original"}))
    assert "org/original" in (original.folder / "README.md").read_text()
    corpus = taskmill.load(original.folder)
    rollouts = stored(tmp_path / "runs", episodes(corpus.tasks()[0].id, "10"))
    curated = taskmill.load(curate(corpus, rollouts, tmp_path / "curated")["folder"])
    card = curated.read("README.md").decode()
    assert "org/original" not in card
    assert f"hf://datasets/org/name@{curated.version}" in card
    assert "publish" not in curated.manifest.recipe


@pytest.mark.parametrize(
    ("known", "outcomes", "out", "message"),
    [
        (False, "10", "new", "no episode here is of"),
        (True, "1", "new", "larger -n"),
        (True, "1cc", "new", "Raise --max-tokens"),
        (True, "10", None, "LATEST"),
    ],
)
def test_refusals(built, tmp_path, known, outcomes, out, message):
    corpus = taskmill.load(built / "out")
    rollouts = stored(tmp_path / "runs", episodes(corpus.tasks()[0].id if known else "other", outcomes))
    with pytest.raises(taskmill.InputError, match=message):
        curate(corpus, rollouts, tmp_path / out if out else built / "out")
