"""Another right way scores as well as the recorded one, and a wrong one fails, at every stage."""

import random
from dataclasses import replace

import pytest

from taskmill.episodes.episode import Episode
from taskmill.episodes.rubrics.rewards import end_to_end_score, stage_score
from taskmill.generators.vera.recorded.study import Study
from taskmill.generators.vera.stages import cut_stage
from taskmill.schemas.rubric import KINDS, Intact, Item, Judged, Rubric, Verdict
from taskmill.schemas.trajectory import Step, Trajectory
from taskmill.schemas.workspace import Workspace
from tests.generators.vera.recording import Run, banked
from tests.generators.vera.runs import RAISE_PRICES, RUNS

RAISE = "sed -i 's/ 40/ 44/; s/ 110/ 121/; s/ 290/ 319/; s/ 70/ 77/' menus/[ld]*"
LIST = "ls menus/[ld]* > todo.list"
SCRIPT = "echo '{ print $1, int($2 * 1.1 + 0.5) }' > raise.awk"


@pytest.mark.parametrize("name", RUNS)
def test_right_ways_succeed_and_wrong_ways_fail(name, prices, tmp_path):
    run = RUNS[name]
    bank = prices if run is RAISE_PRICES else banked(run, tmp_path, ["end_to_end"])
    assert bank.tasks, bank.result.rejections
    assert [bank.play("end_to_end", way).reward for way in run.right] == [1] * len(run.right)
    assert [way for way in run.wrong if bank.play("end_to_end", way).success] == []


@pytest.mark.parametrize(
    ("kind", "command", "answer", "reward"),
    [
        ("plan", "true", "menus/lunch.txt\nmenus/dinner.txt", 1),
        ("plan", RAISE, "- `./menus/dinner.txt`, and **lunch.txt**.", 1),
        ("plan", "true", "menus/lunch.txt", 0),
        ("plan", "true", "menus/lunch.txt menus/dinner.txt menus/party.txt", 0),
        ("plan", "true", "menus/*", 0),
        ("setup", f"{SCRIPT}; {LIST}", "", 1),
        ("setup", f"{SCRIPT}; ls menus/* > todo.list", "", 0),
        ("setup", f"echo '{{ print $1, $2 + 4 }}' > raise.awk; {LIST}", "", 0),
        ("setup", f"{RAISE}; echo 1 > raise.awk; {LIST}", "", 0),
        ("execute", f"{RAISE}; rm todo.list raise.awk", "turbot", 1),
        ("execute", f"{RAISE}; sed -i s/300/330/ menus/party.txt", "turbot", 0),
        ("end_to_end", RAISE, "lobster", 0.2 * 1 / 2),
        ("end_to_end", f"{RAISE}; rm menus/party.txt", "turbot", 0),
    ],
)
def test_a_stage_is_graded_on_its_outcome(prices, kind, command, answer, reward):
    assert prices.play(kind, command, answer=answer).reward == pytest.approx(reward)


@pytest.mark.parametrize("kind", ["verify", "submit"])
def test_a_review_is_graded_on_its_verdict_and_the_place_of_the_fault(prices, kind):
    right = prices.tasks[kind].reference[-1]["arguments"]["answer"]
    files = {"verify": ["raise.awk", "todo.list"], "submit": ["menus/lunch.txt", "menus/dinner.txt"]}[kind]
    answers = ["sound", *(f"broken {path}" for path in files), f"broken {' '.join(files)}", "broken", ""]
    assert [answer for answer in answers if prices.play(kind, answer=answer).success] == [right]
    assert prices.play(kind, answer=f"**{right.capitalize()}**.\nI compared every price.").success


@pytest.mark.parametrize("kind", ["verify", "submit"])
def test_a_review_is_sound_half_the_time_and_its_prompt_does_not_tell(kind, sandbox):
    run = RAISE_PRICES
    steps = tuple(map(Step, run.commands))
    job = Study(
        "", Trajectory(run.task, steps, run.reply, workspace=Workspace(run.files), answer="turbot")
    ).job
    stages = [cut_stage(job, kind, random.Random(seed)) for seed in range(10)]
    assert 3 <= sum(stage.answer == "sound" for stage in stages) <= 7
    assert len({(stage.part, stage.history, *(each.demand for each in stage.items)) for stage in stages}) == 1
    assert len({tuple(stage.setting.start) for stage in stages}) == 1
    sound = next(stage.setting.start for stage in stages if stage.answer == "sound")
    for stage in stages:
        assert list(stage.setting.start.changes_since(sound)) == stage.answer.split()[1:]


@pytest.mark.parametrize("kind", KINDS)
def test_the_prompt_states_every_item_and_idleness_earns_nothing(prices, kind):
    task, score = prices.tasks[kind], prices.play(kind, answer="All done.")
    items = task.spec["rubric"]["items"]
    assert all(item["demand"] in prices.prompt(kind) for item in items)
    assert (score.parts.keys(), score.reward) == ({item["id"] for item in items}, 0)
    assert task.evidence["cheats"]["the fixed script"] == 0


def test_the_tasks_of_a_run_have_the_level_of_its_work(prices, tmp_path):
    longer = replace(
        RAISE_PRICES, commands=[*(f"head -n {n} menus/*" for n in range(8)), *RAISE_PRICES.commands]
    )
    assert {task.level for task in prices.tasks.values()} == {2}
    assert banked(longer, tmp_path, ["plan"]).tasks["plan"].level == 4


def test_a_stage_restores_its_workspace_and_withholds_its_result(prices):
    with prices.episode("execute") as episode:
        assert (
            episode.call("bash", command="ls; head -n 1 menus/lunch.txt")
            == "menus\nraise.awk\ntodo.list\nsoup 40"
        )
    assert "$ awk -f raise.awk menus/lunch.txt\n[not kept]" in prices.prompt("execute")
    assert "turbot" not in prices.prompt("execute")


def test_a_changed_rubric_is_an_error(prices):
    task = prices.tasks["execute"]
    rubric = {"items": task.spec["rubric"]["items"][:1]}
    with Episode(replace(task, spec=task.spec | {"rubric": rubric}), prices.assets("execute")) as episode:
        episode.call("submit", answer="")
        assert episode.score().status == "error"


def test_steps_that_shared_a_shell_keep_their_folder(sandbox, tmp_path):
    commands = ["cd /app/docs", "sort a > sorted.txt"]
    run = Run(
        "Sort docs/a into docs/sorted.txt.",
        {"docs/a": "c\nb\na\n"},
        commands,
        "Done.",
        entry={"mount": "/app"},
    )
    bank = banked(
        replace(run, commands=["cd /app/docs", "cd /app/docs; sort a > sorted.txt"]), tmp_path, ["end_to_end"]
    )
    assert bank.play("end_to_end", "cd docs", "sort a > sorted.txt").success


def test_a_run_that_uses_git_has_a_repository(sandbox, tmp_path):
    commands = ["git init -q; git add -A", "sed -i /b/d a.txt; git diff --stat", "git status --short"]
    bank = banked(Run("Drop b from a.txt.", {"a.txt": "a\nb\n"}, commands, "Done."), tmp_path, ["end_to_end"])
    with bank.episode("end_to_end") as episode:
        assert episode.call("bash", command="sed -i /b/d a.txt; git status --short") == " M a.txt"
        episode.call("bash", command="git commit -qam Drop")
        episode.call("submit", answer="")
        assert episode.score().success


def test_braces_from_the_run_are_declared_as_quoted(sandbox, tmp_path):
    run = Run("Copy b to {name}.txt, where the name is a.", {"b": "1"}, ["cp b a.txt"], "Done.")
    assert banked(run, tmp_path, ["end_to_end"]).tasks["end_to_end"].spec["quoted"] == ["{name}"]


def item(id, stage, weight, required=True, check=None):
    return Item(
        id=id, stage=stage, demand="", check=check or Verdict(sound=True), weight=weight, required=required
    )


ITEMS = [
    item("file", "execute", 3),
    item("extra", "execute", 1, required=False),
    item("answer", "submit", 2),
    item("intact", "execute", 0, check=Intact()),
    item("judged", "execute", 4, required=False, check=Judged()),
]


@pytest.mark.parametrize(
    ("failed", "judged", "stage", "end_to_end"),
    [
        ((), None, 1, 1),
        (("extra",), None, 5 / 6, 0.2 * (3 / 4 + 1) / 2 + 0.8),
        (("answer",), None, 0, 0.2 * (1 + 0) / 2),
        (("intact",), None, 0, 0),
        ((), False, 6 / 10, 0.5 * (4 / 8 + 1) / 2 + 0.5),
        (("file", "answer"), True, 0, 0),
    ],
)
def test_the_rewards_match_cases_worked_by_hand(failed, judged, stage, end_to_end):
    results = {item.id: item.id not in failed for item in ITEMS[:-1]}
    results |= {} if judged is None else {"judged": judged}
    assert stage_score(ITEMS, results) == pytest.approx(stage)
    assert end_to_end_score(ITEMS, results, executed=(), judged=["judged"]) == pytest.approx(end_to_end)


@pytest.mark.parametrize("items", [[], ITEMS[3:], [ITEMS[0]] * 2, [item("a", "plan", 1, check=Judged())]])
def test_a_rubric_must_demand_something_that_can_be_checked(items):
    with pytest.raises(ValueError, match=r"rubric|one id|judge"):
        Rubric(items=items)
