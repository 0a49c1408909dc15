import json
import shutil
import socket
import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest

from taskmill import load
from taskmill.cli.format_corpus import task_text
from taskmill.cli.play import _calls
from taskmill.cli.terminal import safe, table
from taskmill.schemas.family_registry import installed_families
from taskmill.schemas.recipe_yaml import load_recipe
from tests.command import error_of, taskmill
from tests.hosts import REPOSITORY
from tests.hub_server import Hub

STORED = REPOSITORY / "tests/stored/0.1.0/corpus"


@pytest.fixture
def out(built):
    return built / "out"


@pytest.fixture
def task(out):
    return load(out).tasks("envlunch_sql")[0]


@pytest.fixture
def inputs(tmp_path):
    """A folder of good and bad input."""
    with closing(sqlite3.connect(tmp_path / "cut.sqlite")) as database, database:
        database.execute("create table t (a, b)")
        database.executemany("insert into t values (?, ?)", [(n, "x" * 50) for n in range(2000)])
    (tmp_path / "cut.sqlite").write_bytes((tmp_path / "cut.sqlite").read_bytes()[:10_000])
    (tmp_path / "empty.csv").touch()
    rows = [
        f"item {n},{['north', 'south', 'east', 'west'][n * n % 7 % 4]},{n * 37 % 101},{n % 9}.5"
        for n in range(80)
    ]
    (tmp_path / "[b]sales: 1.csv").write_text("\n".join(["name,region,units,price", *rows]))
    (tmp_path / "typo.yaml").write_text("taks: {envlunch_sql: 3}")
    (tmp_path / "lost.yaml").write_text("sources: {databases: [nowhere/]}")
    (tmp_path / "publish.yaml").write_text("publish: {repo: org/name}")
    return tmp_path


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["typo.yaml"], ["typo.yaml", "Did you mean 'tasks'"]),
        (["lost.yaml"], ["nowhere"]),
        (["missing.yaml"], ["missing.yaml", "No such file"]),
        (["cut.sqlite"], ["cut.sqlite", "truncated"]),
        (["empty.csv"], ["empty.csv", "is empty"]),
        (["typo.yaml", "empty.csv"], ["typo.yaml", "alone"]),
        (["publish.yaml"], ["HF_TOKEN"]),
        (["--workers", "0"], ["--workers"]),
        (["--out", "empty.csv"], ["empty.csv", "is not a folder"]),
    ],
)
def test_bad_input_stops_a_build_before_any_work(inputs, arguments, expected):
    env = {"HF_TOKEN": "", "HF_HOME": str(inputs / "hf")}
    message = error_of("build", "--out", "out", *arguments, cwd=inputs, env=env, code=2)
    assert all(part in message for part in expected), message
    assert not (inputs / "out").exists()


def test_init_writes_a_recipe_that_previews_and_never_overwrites(inputs):
    (inputs / "sub").mkdir()
    taskmill("init", "[b]sales: 1.csv", "cut.sqlite", "--out", "sub/recipe.yaml", cwd=inputs)
    assert load_recipe(inputs / "sub/recipe.yaml").sources.tables[0].path == "../[b]sales: 1.csv"
    assert "File exists" in error_of("init", "--out", "sub/recipe.yaml", cwd=inputs, code=2)
    shown = taskmill("preview", "sub/recipe.yaml", "--workers", 1, cwd=inputs).stdout
    assert "[reference]" in shown and "[b]sales: 1" in shown and "Skipped cut.sqlite" in shown


def test_a_long_reference_is_cut_to_its_first_calls_and_its_answer(task):
    calls = [{"tool": "search", "arguments": {"query": n}} for n in "abcdef"]
    task = replace(task, reference=calls)
    shown = task_text(task, 3).split("[reference]")[1]
    assert " ".join(shown.split()) == "search a search b (3 more calls) search f"
    assert task_text(task, 5) == task_text(task)


def test_families_take_turns_in_a_preview_of_many_sources(tmp_path):
    rows = json.loads(taskmill("preview", "--json", "--workers", 1, cwd=tmp_path).stdout)["sources"]
    assert {row["family"] for row in rows} == set(installed_families())
    assert len({row["environment"] for row in rows}) == len(rows)


def test_stats(out):
    report = json.loads(taskmill("stats", out, "--json").stdout)
    assert report["accepted"] == len(load(out).tasks()) < report["proposed"]
    shown = taskmill("stats", out, "--by", "environment", "--gate", "load_bearing").stdout
    assert "load_bearing: idle step" in shown and "key_list" not in shown
    assert all(task.environment in shown for task in load(out).tasks())


def test_show(out, task):
    assert json.loads(taskmill("show", out, task.id, "--json").stdout)["evidence"] == task.evidence
    assert "[evidence]" in taskmill("show", out, task.id).stdout
    assert "no task 'nope'" in error_of("show", out, "nope", code=2)


@pytest.mark.parametrize("form", ["block", "json"])
def test_play_solves_a_task(out, task, form):
    answer = task.reference[-1]["arguments"]["answer"]
    submission = f"submit\n{answer}\n.\n" if form == "block" else json.dumps(task.reference[-1])
    run = taskmill("play", out, task.id, "--json", stdin=f"run_sql select 6 * 7000\nhello\n\n{submission}")
    score = json.loads(run.stdout)
    assert (score["success"], score["reward"], score["turns"]) == (True, 1, 2)
    assert "42000" in run.stderr and "Start with run_sql or submit" in run.stderr


def test_play_hides_the_reference(out, task):
    shown = taskmill("play", out, task.id, stdin="submit select 1\n").stdout
    assert task.prompt[-1]["content"] in shown and "Not solved" in shown
    assert task.reference[-1]["arguments"]["answer"] not in shown
    assert "Left unanswered" in taskmill("play", out, task.id, stdin="").stdout


def test_verify_passes_a_corpus_and_names_a_damaged_shard(out, tmp_path):
    # A few tasks of every family. The build of `out` has replayed its own in the same way.
    report = json.loads(taskmill("verify", STORED, "--json").stdout)
    assert report["ok"] and {task.family for task in load(STORED).tasks()} == set(installed_families())
    shard = next(shutil.copytree(out, tmp_path / "out").glob("v*/tasks/*/*.parquet"))
    shard.write_bytes(shard.read_bytes()[:-9])
    for command in ("verify", "stats"):
        assert f"{shard.name}: damaged" in error_of(command, tmp_path / "out", code=1)


def test_push_and_pull(out, tmp_path):
    with Hub() as hub:
        env = hub.environment(tmp_path / "hf")
        assert "Would push" in taskmill("push", out, "org/name", "--dry-run", env=env).stdout
        assert not hub.repos
        assert "(private)" in taskmill("push", out, "org/name", env=env).stdout
        taskmill("pull", "hf://datasets/org/name", "--out", tmp_path / "copy", env=env)
    assert load(tmp_path / "copy").tasks() == load(out).tasks()


def test_doctor_finds_a_server_that_does_not_answer(tmp_path):
    env = {"HF_HOME": str(tmp_path)}
    assert json.loads(taskmill("doctor", "--json", env=env).stdout)["ok"]
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        env |= {"PREFECT_API_URL": f"http://127.0.0.1:{deaf.getsockname()[1]}/api", "no_proxy": "127.0.0.1"}
        assert "no Prefect server answers" in taskmill("doctor", env=env, code=1).stdout


def test_data_cannot_drive_the_terminal():
    assert safe("a\x1b[2J\x9b\r\u202e\tb\n") == "a\\x1b[2J\\x9b\\r\\u202e\tb\n"
    assert table(["name", "n"], [["a\nb\x1b", 1000]]).splitlines() == [
        "  name         n",
        "  a b\\x1b  1,000",
    ]


def test_play_reads_calls_of_tools_with_any_number_of_arguments(capsys):
    typed = ["look", "move 1 2", '{"tool": "move", "arguments": {"x": "1", "y": "2"}}']
    calls = list(_calls(iter(typed), {"look": [], "move": ["x", "y"]}))
    assert calls == [{"name": "look", "arguments": {}}, {"name": "move", "arguments": {"x": "1", "y": "2"}}]
    assert "move takes several arguments" in capsys.readouterr().err
