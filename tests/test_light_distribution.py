"""`taskmill-play` resolves beside the trainers, and does its jobs from a fresh install."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import taskmill
from taskmill.engines.sandbox.availability import backend_problem
from taskmill.trainers.rollouts.reader import Rollouts
from tests.chat_server import ChatServer
from tests.engines.samples import needs_sandbox
from tests.hosts import REPOSITORY, as_plain_user, without_namespaces
from tests.trainers.policies import Policy
from tests.trainers.served import TOKEN, served

PLAY = REPOSITORY / "packaging/play"
STORED = REPOSITORY / "tests/stored"
UV = (sys.executable, "-m", "uv", "--quiet")
TRAINERS = ("trl[vllm]==1.20.0", "verl[vllm]==0.9.1", "sglang==0.5.23", "verifiers==0.4.0")
SLOW_IMPORTS = (
    "duckdb",
    "fastapi",
    "jinja2",
    "openai.resources.chat",
    "pandas",
    "pyarrow.compute",
    "pyarrow.parquet",
    "rich.progress",
    "sqlglot.dialects.duckdb",
    "sqlglot.optimizer",
    "typer",
    "uvicorn",
    "yaml",
)
RESOLUTION = os.environ.get("TASKMILL_TEST_RESOLUTION", "highest")


def run(*command, code=0, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == code, done.stderr
    return done


def settings(folder):
    return tomllib.loads((folder / "pyproject.toml").read_text())


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    """An empty environment, into which the working tree's `taskmill-play` was installed from a git URL."""
    clone, venv = tmp_path_factory.mktemp("clone"), tmp_path_factory.mktemp("venv")
    for folder in ("packaging", *settings(PLAY)["tool"]["setuptools"]["package-dir"].values()):
        litter = shutil.ignore_patterns("__pycache__", "build", "*.egg-info")
        shutil.copytree(REPOSITORY / folder, clone / folder, symlinks=True, ignore=litter)
    git = ("git", "-C", clone, "-c", "user.name=test", "-c", "user.email=test@example.com")
    for step in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "The working tree"]):
        run(*git, *step)
    run(*UV, "venv", "--python", sys.executable, venv)
    venv.chmod(0o755)  # for the plain user
    wanted = f"taskmill-play @ git+{clone.as_uri()}#subdirectory=packaging/play"
    # Named again, the dependencies count as direct ones, whose oldest versions can be asked for.
    oldest = settings(PLAY)["project"]["dependencies"] if RESOLUTION != "highest" else []
    run(*UV, "pip", "install", "--python", venv, "--resolution", RESOLUTION, wanted, *oldest)
    (venv / "megabytes").write_text(run("du", "-sm", venv).stdout.split()[0])  # before use adds bytecode
    # Neither the plain user nor a sandbox can write bytecode, so each process would compile pandas afresh.
    run(venv / "bin/python", "-I", "-c", f"import {', '.join(SLOW_IMPORTS)}")
    run(venv / "bin/python", "-I", "-m", "compileall", "-q", *venv.glob("lib/*/site-packages/taskmill"))
    return venv


@pytest.fixture
def play(environment, tmp_path):
    return lambda *arguments, code=0: run(environment / "bin/taskmill", *arguments, code=code, cwd=tmp_path)


def test_it_differs_from_the_full_one_in_its_dependencies_alone():
    full, light = settings(REPOSITORY), settings(PLAY)
    for key in ("version", "requires-python", "scripts", "entry-points"):
        assert light["project"][key] == full["project"][key]
    assert light["tool"]["setuptools"] == full["tool"]["setuptools"]


def test_it_resolves_beside_each_trainer():
    target = ("--python-version", "3.12", "--python-platform", "x86_64-manylinux_2_34")
    command = (*UV[:-1], "pip", "compile", *target, "--extra", "advantages", PLAY / "pyproject.toml", "-")
    with ThreadPoolExecutor(len(TRAINERS)) as threads:  # they mostly wait for the index
        resolved = threads.map(lambda trainer: run(*command, input=trainer).stdout, TRAINERS)
    for trainer, pins in zip(TRAINERS, resolved, strict=True):
        assert trainer.replace("[vllm]", "") in pins and "duckdb==" in pins


def test_it_is_light(environment):
    installed = json.loads(run(*UV, "pip", "list", "--python", environment, "--format", "json").stdout)
    assert not {"prefect", "great-expectations", "polars", "faker"} & {one["name"] for one in installed}
    assert int((environment / "megabytes").read_text()) <= 400


def test_a_command_that_it_lacks_names_the_install_that_has_it(play):
    for command in ("build", "init", "preview", "curate"):
        assert "the full `taskmill` has it" in play(command, code=1).stderr
    assert "taskmill-play[advantages]" in play("advantages", code=1).stderr
    assert play("--version").stdout == f"taskmill {taskmill.__version__}\n"
    assert json.loads(play("doctor", "--json").stdout)["ok"]


@pytest.mark.parametrize("user", ["root", "plain"])
def test_with_no_namespaces_and_no_bubblewrap_it_grades_every_stored_task(user, environment):
    """The two users share the corpora out, and each gets every family that needs the sandbox."""
    if problem := backend_problem("landlock"):
        pytest.skip(problem)
    if user == "root" and os.geteuid():
        pytest.skip("this is a plain user")
    launcher = as_plain_user(environment) if user == "plain" and not os.geteuid() else []
    variables = {"PATH": str(environment / "bin"), "HOME": "/nonexistent"}
    chosen = [one for one in sorted(STORED.glob("[0-9]*")) if ("every-kind" in one.name) == (user == "root")]
    for release in chosen:
        verify = (environment / "bin/taskmill", "verify", release / "corpus", "--workers", 1)
        with tempfile.TemporaryDirectory() as cache:  # a repository's packages need one, with no home
            Path(cache).chmod(0o777)
            given = variables | {"TASKMILL_CACHE": cache}
            done = run(*launcher, *without_namespaces(), *verify, env=given, cwd="/")
        assert "references succeed, every cheat fails" in done.stdout


@needs_sandbox
def test_it_serves_rolls_out_and_exports(environment, play, tmp_path, monkeypatch):
    corpus = STORED / "0.1.0/corpus"
    tasks = taskmill.load(corpus).tasks()
    monkeypatch.setenv("TASKMILL_TOKEN", TOKEN)
    with served(corpus, command=[environment / "bin/taskmill"]) as server, ChatServer(Policy(tasks)) as model:
        play("rollout", server.address, "--base-url", model.url, "--model", "m", "-n", 1, "--out", "runs")
    assert [rollout.reward for rollout in Rollouts(tmp_path / "runs")] == [1] * len(tasks)
    for trainer in ("trl", "verl", "harbor", "chat", "nemo-gym"):
        play("export", corpus, "--to", trainer, "--out", trainer)
    play("report", corpus, "--rollouts", "runs", "--out", "report.html")
    assert str(len(tasks)) in play("query", corpus, "SELECT count(*) FROM tasks").stdout
    assert Path(tmp_path, "report.html").exists()
