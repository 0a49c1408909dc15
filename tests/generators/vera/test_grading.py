"""Another right way scores as well as the recorded one, a wrong one fails, and idleness earns nothing."""

from dataclasses import replace

import pytest

from taskmill.episodes.episode import Episode
from taskmill.episodes.rubrics.file_match import alike
from taskmill.episodes.rubrics.rewards import end_to_end_score, stage_score
from taskmill.schemas.rubric import KINDS, Intact, Item, Judged, Quoted, Rubric
from taskmill.schemas.workspace import file
from tests.generators.vera.recording import Run, banked
from tests.generators.vera.runs import FIX_BUG, RUNS

RAISE = "sed -i 's/ 40/ 44/; s/ 110/ 121/; s/ 290/ 319/; s/ 70/ 77/' menus/[ld]*"
SCRIPT = "echo '{ print $1, int($2 * 1.1 + 0.5) }' > raise.awk"
PLAN = "Reads: menus/\nChanges: menus/lunch.txt, menus/dinner.txt"


@pytest.fixture(scope="module")
def bug(sandbox, tmp_path_factory):
    return banked(FIX_BUG, tmp_path_factory.mktemp("bug"), ["verify", "end_to_end"])


@pytest.mark.parametrize("name", RUNS)
def test_right_ways_succeed_and_wrong_ways_fail(name, sandbox, tmp_path, request):
    run, shared = RUNS[name], {"fix a bug": "bug", "raise prices": "prices"}.get(name)
    bank = request.getfixturevalue(shared) if shared else banked(run, tmp_path, ["end_to_end"])
    assert [bank.play("end_to_end", way).reward for way in run.right] == [1] * len(run.right)
    assert [way for way in run.wrong if bank.play("end_to_end", way).success] == []


@pytest.mark.parametrize(
    ("kind", "command", "answer", "reward"),
    [
        ("plan", "grep -r . menus", PLAN, 1),
        (
            "plan",
            "ls menus",
            "**Reads:** `menus/*`\n**Changes:**\n- menus/[ld]*.txt\nmenus/party.txt stays.",
            1,
        ),
        ("plan", "true", PLAN, 0),
        ("plan", "ls menus", "Reads: menus\nChanges: menus/lunch.txt", 0),
        ("plan", "ls menus", "Reads: menus\nChanges: menus/*", 0),
        ("plan", "ls menus", "Reads: menus\nChanges: menus", 0),
        ("plan", f"ls menus; {RAISE}", PLAN, 0),
        ("setup", f"{SCRIPT}; cp -a menus menus.orig", "", 1),
        ("setup", SCRIPT, "", 3 / 4),
        ("setup", "echo '{ print $1, $2 + 4 }' > raise.awk; cp -a menus menus.orig", "", 0),
        ("verify", "awk -f ./raise.awk < menus/dinner.txt", "It gives `cheese 77`.", 1),
        ("verify", "awk -f raise.awk menus/dinner.txt", "It works.", 0),
        ("verify", "cat raise.awk; echo 'soup 44'", "soup 44", 0),
        ("verify", "echo Trial:; awk -f raise.awk menus/lunch.txt | grep -x 'soup 44'", "soup 44", 1),
        ("submit", "grep -q 319 menus/dinner.txt && echo fine", "turbot", 1),
        ("submit", "echo menus/dinner.txt", "turbot", 3 / 4),
        ("execute", f"{RAISE}; rm -r menus.orig raise.awk", "", 1),
        ("execute", f"{RAISE}; sed -i s/300/330/ menus/party.txt", "", 0),
        ("submit", "cat menus/*", "turbot", 1),
        ("submit", "true", "turbot", 3 / 4),
        ("submit", "cat menus/*", "lobster", 0),
        ("end_to_end", RAISE, "lobster", 0.2 * 1 / 2),
        ("end_to_end", f"{RAISE}; rm menus/party.txt", "turbot", 0),
    ],
)
def test_a_stage_is_graded_on_its_outcome(prices, kind, command, answer, reward):
    assert prices.play(kind, command, answer=answer).reward == pytest.approx(reward)


@pytest.mark.parametrize("kind", KINDS)
def test_the_prompt_states_every_item_and_the_score_gives_each_result(prices, kind):
    task, score = prices.tasks[kind], prices.play(kind, answer="All done.")
    items = task.spec["rubric"]["items"]
    assert all(item["demand"] in task.prompt[-1]["content"] for item in items)
    assert score.parts == {item["id"]: item["id"] == "intact" for item in items}
    assert score.reward == 0


def test_a_trial_of_the_tests_says_which_files_to_run_them_on(bug):
    tests = FIX_BUG.commands[1]
    as_found = f"cp -a . /tmp/copy; cd /tmp/copy; {tests}"
    fixed = f"cd /tmp/copy; {FIX_BUG.right[0]}; {tests}"
    assert f"`{tests}` on the files as you found them" in bug.tasks["verify"].prompt[-1]["content"]
    assert bug.play("verify", as_found, fixed, answer="FAILED (failures=1), then OK").success
    assert not bug.play("verify", "cp -a . /tmp/copy", fixed).parts["tried"]


def test_scratch_files_are_allowed_as_the_prompt_says(prices):
    assert "you may add scratch files" in prices.tasks["plan"].prompt[-1]["content"]
    assert prices.play("plan", "ls menus | tee notes.txt", answer=PLAN).success


@pytest.mark.parametrize(("reply", "ordered"), [("3", False), ("3 lines, 5 words", True)])
def test_an_order_is_demanded_only_of_several_values(reply, ordered, sandbox, tmp_path):
    task = "How many lines are in a.txt?" + " How many words?" * ordered
    run = Run(task, {"a.txt": "a b\nc d\ne\n"}, ["wc -lw a.txt"], reply)
    prompt = banked(run, tmp_path, ["end_to_end"]).tasks["end_to_end"].prompt[-1]["content"]
    assert ("in the order asked" in prompt) == ordered


def test_a_stage_restores_its_workspace_and_history(prices):
    with prices.episode("execute") as episode:
        assert "$ awk -f raise.awk menus/lunch.txt\nsoup 44" in episode.messages[-1]["content"]
        assert (
            episode.call("bash", command="ls; head -n 1 menus/lunch.txt")
            == "menus\nmenus.orig\nraise.awk\nsoup 40"
        )
    assert "turbot" not in prices.tasks["submit"].prompt[-1]["content"]


def test_a_changed_rubric_is_an_error(prices):
    task = prices.tasks["execute"]
    rubric = {"items": task.spec["rubric"]["items"][:1]}
    with Episode(replace(task, spec=task.spec | {"rubric": rubric}), prices.assets("execute")) as episode:
        episode.call("submit", answer="")
        assert episode.score().status == "error"


def test_steps_that_shared_a_shell_keep_their_folder(sandbox, tmp_path):
    commands = ["cd /app/docs", "echo hello > hello.txt"]
    run = Run("Write hello into docs/hello.txt.", {"docs/a": ""}, commands, "Done.", entry={"mount": "/app"})
    bank = banked(run, tmp_path, ["end_to_end"])
    assert bank.play("end_to_end", "echo hello > /app/docs/hello.txt").success


def item(id, stage, weight, required=True, check=None):
    return Item(id=id, stage=stage, demand="", check=check or Quoted(), weight=weight, required=required)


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
    assert end_to_end_score(ITEMS, results) == pytest.approx(end_to_end)


@pytest.mark.parametrize("items", [[], ITEMS[3:], [ITEMS[0]] * 2, [item("a", "plan", 1, check=Judged())]])
def test_a_rubric_must_demand_something_that_can_be_checked(items):
    with pytest.raises(ValueError, match=r"rubric|one id|judge"):
        Rubric(items=items)


@pytest.mark.parametrize(
    ("path", "recorded", "other", "facet"),
    [
        ("a.csv", "x\n1\n", "x\r\n1\r\n", "line_ends"),
        ("a.csv", "x\n1\n", '"x"\n1\n', "text"),
        ("a.txt", "x\n", "x", "final_newline"),
        ("a.json", '{\n  "a": 1\n}', '{\n    "a": 1\n}', "indent"),
        ("a.json", '{"a": 1, "b": 2}', '{"b": 2, "a": 1}', "key_order"),
        ("a.yaml", "# why\na: 1\n", "a: 1\n", "comments"),
    ],
)
def test_a_form_counts_only_where_the_task_fixes_it(path, recorded, other, facet):
    assert alike(path, file(recorded), file(other))
    assert not alike(path, file(recorded), file(other), [facet])


def test_braces_from_the_run_are_declared_as_quoted(sandbox, tmp_path):
    run = Run("Write hi into {name}.txt, where the name is a.", {"b": ""}, ["echo hi > a.txt"], "Done.")
    assert banked(run, tmp_path, ["execute"]).tasks["execute"].spec["quoted"] == ["{name}"]
