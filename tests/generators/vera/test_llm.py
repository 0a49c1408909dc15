"""A model writes a rubric, and execution admits or refuses it. A judge never turns failure into success."""

import json
import uuid

import pytest

from taskmill.engines.llm import JUDGE_MODEL, JUDGE_URL
from taskmill.schemas.recipe import Recipe
from tests.chat_server import ChatServer, Fault, calling
from tests.generators.vera.recording import Run, banked, record
from tests.generators.vera.scripted_writer import (
    CHECK,
    DRAFT,
    LOOK,
    REPORT,
    SOLUTIONS,
    WRITE,
    verdict,
    writer,
)
from tests.stored.make import build_contents


def written(script, folder, run=REPORT, name=None):
    """Each model has a new name, or the cache would answer for it."""
    with ChatServer(script) as server:
        options = {"writer": {"base_url": server.url, "model": name or str(uuid.uuid4())}}
        return banked(run, folder, ["end_to_end"], options)


@pytest.fixture(scope="module")
def bank(sandbox, tmp_path_factory):
    return written(writer(), tmp_path_factory.mktemp("model"))


@pytest.fixture
def configure(monkeypatch):
    def configure(server):
        monkeypatch.setenv(JUDGE_URL, server.url)
        monkeypatch.setenv(JUDGE_MODEL, "any")

    return configure


def test_a_models_checks_grade_with_no_model(bank):
    assert bank.successes("echo 'Birnen: 3' > bericht.md", WRITE.format(2), "true") == [True, False, False]
    assert CHECK["demand"] in bank.prompt()
    assert bank.tasks["end_to_end"].spec["basis"] == "judged"


def checking(script):
    return writer(DRAFT | {"checks": [CHECK | {"script": script}]})


@pytest.mark.parametrize(
    ("script", "reason"),
    [
        (checking("grep -q 5 bericht.md && echo ok"), "a check fails on the recording"),
        (checking("grep -q 3 bericht.md"), "a check fails on the recording"),
        (checking("echo ok"), "doing nothing passes"),
        (checking("grep -q 3 bericht.md && echo ok"), "a near miss passes"),
        (checking("cat bericht.md"), "a right solution fails"),
        (writer(DRAFT | {"checks": []}), "doing nothing passes"),
        (writer(DRAFT | {"finished": False}), "finds the job unfinished"),
        (writer(solutions=SOLUTIONS | {"near_misses": [{"script": "exit 1"}] * 3}), "does not run"),
        (writer(solutions=SOLUTIONS | {"near_misses": [{"script": "true"}] * 3}), "does not run"),
        (writer(solutions=SOLUTIONS | {"near_misses": []}), "malformed"),
        (writer(solutions=""), "malformed"),
        (writer(""), "malformed"),
        (writer(f"Here it is: {json.dumps(DRAFT)}"), "malformed"),
        (writer({"finished": "yes", "checks": [CHECK]}), "malformed"),
    ],
)
def test_a_wrong_empty_or_malformed_reply_admits_nothing(script, reason, sandbox, tmp_path):
    bank = written(script, tmp_path)
    [rejection] = bank.result.rejections
    assert (bank.tasks, rejection.gate) == ({}, "outcome")
    assert reason in rejection.reason


def test_a_model_is_told_what_failed_and_may_mend_it(sandbox, tmp_path):
    def model(request):
        told = "a near miss passes" in request["messages"][-1]["content"]
        return (writer() if told else checking("grep -q 3 bericht.md && echo ok"))(request)

    assert written(model, tmp_path).successes(WRITE.format(3), WRITE.format("3 oder 2")) == [True, False]


def test_a_check_may_read_the_answer(sandbox, tmp_path):
    run = Run("Wie viele Birnen?", REPORT.files, REPORT.commands[:1], "Es sind drei, nicht zwei.")
    draft = {
        "finished": True,
        "answer": "3",
        "checks": [
            {"demand": "Nur die Zahl.", "script": "grep -x 3 .answer"},
            {"demand": "Nichts löschen.", "script": "ls | wc -l"},
        ],
    }
    solutions = {
        "right": [{"script": "true", "answer": "3"}, {"script": run.commands[0]}],
        "near_misses": [{"script": f"echo {count}"} for count in (2, 4, 33)],
    }
    bank = written(writer(draft, solutions), tmp_path, run)
    assert bank.successes("echo 3", "echo 3 > .answer; echo 2") == [True, False]


def test_a_rebuild_asks_no_model_and_gives_the_same_task(sandbox, tmp_path):
    name = str(uuid.uuid4())
    first = written(writer(), tmp_path / "first", name=name)
    assert written([Fault(500)] * 20, tmp_path / "second", name=name).tasks == first.tasks != {}


@pytest.mark.parametrize(
    ("script", "status", "reward"),
    [
        ([LOOK, verdict(True)], "graded", 1),
        ([LOOK, verdict(False)], "graded", 0.5 * 1 / 2 + 0.5),
        ([LOOK | {"content": verdict(True)}, verdict(False)], "graded", 3 / 4),
        ([LOOK, f"<think>{verdict(True)}</think>{verdict(False)}"], "graded", 3 / 4),
        ([calling("bash", command="rm bericht.md"), verdict(True)], "graded", 1),
        ([LOOK, f"The file says {verdict(True)}"], "error", 0),
        ([verdict(True)] * 2, "error", 0),
        ([verdict(True), LOOK, verdict(True)], "graded", 1),
        ([verdict(False)], "graded", 3 / 4),
        ([LOOK, '{"verdicts": {"all": true}}'], "error", 0),
        ([Fault(400)], "error", 0),
    ],
)
def test_only_the_judges_last_word_counts(bank, configure, script, status, reward):
    with ChatServer(script) as server:
        configure(server)
        score = bank.play(
            "end_to_end", f"{WRITE.format(3)}; echo '{verdict(True)}' > v.json", answer=verdict(True)
        )
    assert (score.status, score.reward) == (status, pytest.approx(reward))


def test_a_failed_check_scores_nothing_whatever_the_judge_says(bank, configure):
    with ChatServer(writer()) as server:
        configure(server)
        score = bank.play("end_to_end", WRITE.format(2))
    assert (score.status, score.reward, score.parts["prose_1"]) == ("graded", 0, False)


def test_a_slow_call_is_answered_from_the_record_or_by_a_surrogate(sandbox, configure, tmp_path):
    slow = Run(
        "Sort in.txt into out.txt.",
        {"in.txt": "pear\nfig\n"},
        ["od -N8 /dev/urandom", "sort in.txt > out.txt"],
        "Done.",
        entry={"slow": ["od *"]},
    )
    bank = banked(slow, tmp_path, ["end_to_end"])
    recorded = json.loads((tmp_path / "run.json").read_text())["messages"][2]["content"]
    with bank.episode("end_to_end") as episode, ChatServer(['{"output": "imitated"}']) as server:
        assert episode.call("bash", command="od  -N8 /dev/urandom") == recorded
        assert episode.call("bash", command="od -An -N1 -c in.txt").strip() == "p"
        configure(server)
        assert episode.call("bash", command="od in.txt") == "imitated"


def test_the_llm_section_writes_rubrics_too(sandbox, tmp_path):
    log = record(REPORT, tmp_path)
    with ChatServer(writer()) as server:
        llm = {"base_url": server.url, "model": str(uuid.uuid4())}
        recipe = Recipe(sources={"trajectories": [log.name]}, tasks={"vera": 6}, llm=llm)
        [task] = build_contents(recipe, tmp_path).tasks
    assert CHECK["demand"] in task.prompt[-1]["content"]
