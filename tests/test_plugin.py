"""The docs' example of a family is a real package: installed, built, resumed and played."""

import json
import re
import shutil
import subprocess
import sys
import time
from importlib.metadata import EntryPoint
from pathlib import Path

import pytest

import taskmill
from taskmill import plugin
from taskmill.schemas.family_registry import GROUP, family_entry_points, family_named, installed_families
from taskmill.schemas.recipe import Recipe
from tests.command import COMMAND, environment, error_of
from tests.command import taskmill as run

ROOT = Path(__file__).parent.parent
EXAMPLE = ROOT / "examples" / "counting"
PAGE = (ROOT / "docs" / "families.md").read_text()
BUILD = ("build", "recipe.yaml", "--out", "out", "--workers", "1", "--json")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Holds the installed package in `site`, and a recipe that names its family."""
    folder = tmp_path_factory.mktemp("plugin")
    source = shutil.copytree(EXAMPLE, folder / "source")
    offline = ["--no-index", "--no-build-isolation", "--disable-pip-version-check"]
    pip = [sys.executable, "-m", "pip", "install", "--quiet", *offline, "--target", folder / "site", source]
    subprocess.run(pip, check=True)
    (folder / "recipe.yaml").write_text("tasks: {counting: {count: 20, least: 15}}")
    return folder


@pytest.fixture(scope="module")
def installed(folder):
    return {"PYTHONPATH": str(folder / "site")}


@pytest.fixture(scope="module")
def report(folder, installed):
    """Of a build that resumes a killed one."""
    with subprocess.Popen([*COMMAND, *BUILD], cwd=folder, env=environment(installed)) as killed:
        while killed.poll() is None and not any(folder.glob("out/.spool/shards/[!.]*")):
            time.sleep(0.01)
        killed.kill()
    return json.loads(run(*BUILD, cwd=folder, env=installed).stdout)


def python(code, settings):
    done = subprocess.run(
        [sys.executable, "-c", code], env=environment(settings), capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_page_shows_the_package_as_it_is_and_names_the_whole_interface():
    for file in ("pyproject.toml", "taskmill_counting/family.py", "taskmill_counting/generator.py"):
        assert (EXAMPLE / file).read_text() in PAGE
    assert set(plugin.__all__) <= set(re.findall(r"\w+", PAGE))


def test_it_builds_and_resumes(report):
    assert report["accepted"] == 20 and report["shards"]["resumed"] > 0
    rejected = {step["gate"]: step["rejected"] for step in report["families"]["counting"]["gates"]}
    assert rejected["not_guessable"] > 0


def test_it_plays(report, folder, installed):
    code = f"""
import taskmill
corpus = taskmill.load({str(folder / "out")!r})
task = corpus.tasks("counting")[0]
for answer in (task.spec["count"], task.spec["count"] + 1):
    with corpus.episode(task) as episode:
        assert task.skeleton.partition(".")[0] in episode.call("run_sql", query="SHOW TABLES")
        episode.call("submit", answer=f"There are {{answer}}.")
        print(episode.score().reward)
"""
    assert python(code, installed).split() == ["1.0", "0.0"]
    assert "is sound" in run("verify", folder / "out", env=installed).stdout


def test_without_the_package_its_corpus_loads_but_does_not_play(report, folder):
    corpus = taskmill.load(folder / "out")
    assert len(corpus.tasks("counting")) == 20
    with pytest.raises(taskmill.TaskmillError, match="No family 'counting' is installed"):
        corpus.episode(corpus.tasks()[0])
    assert "unknown key 'counting' in tasks" in error_of(*BUILD, cwd=folder, code=2)


def test_a_mistyped_option_is_named(folder, installed):
    (folder / "mistyped.yaml").write_text("tasks: {counting: {count: 20, lest: 15}}")
    assert "Did you mean 'least'?" in error_of("preview", folder / "mistyped.yaml", env=installed, code=2)


def test_an_edit_to_the_package_discards_its_checkpoints(folder, tmp_path):
    site = shutil.copytree(folder / "site", tmp_path / "site")
    code = "from taskmill.generators.builder.checkpoints import *; print(code_fingerprint('counting'))"
    before, moved = (python(code, {"PYTHONPATH": str(place)}) for place in (folder / "site", site))
    with (site / "taskmill_counting" / "generator.py").open("a") as file:
        file.write("# edited")
    assert before == moved != python(code, {"PYTHONPATH": str(site)})


@pytest.mark.parametrize(
    ("name", "values", "cause"),
    [
        ("odd", ["no_such_module:FAMILY"], "cannot be loaded .ModuleNotFoundError"),
        ("odd", ["json:loads"], "is not a taskmill.plugin.Family"),
        ("odd", ["one:FAMILY", "other:FAMILY"], "claimed by one:FAMILY and other:FAMILY"),
        ("../odd", ["taskmill.families.hybrid:HYBRID"], "needs a name of small letters"),
    ],
)
def test_a_broken_plugin_is_named_and_costs_no_other_family(monkeypatch, name, values, cause):
    working = list(installed_families())
    monkeypatch.setitem(family_entry_points(), name, [EntryPoint(name, value, GROUP) for value in values])
    with pytest.raises(taskmill.InputError, match=cause):
        Recipe(tasks={name: 1})
    assert list(installed_families.__wrapped__()) == working
    assert family_named("hybrid").hard_gated


def edited(folder, tmp_path, file, old, new):
    """The settings under which a copy of the package, with this change, is installed."""
    module = shutil.copytree(folder / "site", tmp_path / "site") / "taskmill_counting" / file
    assert old in module.read_text()
    module.write_text(module.read_text().replace(old, new))
    return {"PYTHONPATH": str(tmp_path / "site")}


@pytest.mark.parametrize(
    ("file", "old", "new", "code", "message"),
    [
        (
            "family.py",
            ":GENERATOR",
            ":GEN",
            2,
            "The Generator of 'counting', at taskmill_counting.generator:GEN",
        ),
        ("family.py", 'spec["count"]', 'spec["total"]', 1, "at family.py:"),
    ],
)
def test_preview_says_where_a_family_is_at_fault(folder, tmp_path, file, old, new, code, message):
    settings = edited(folder, tmp_path, file, old, new)
    assert message in run("preview", folder / "recipe.yaml", "--workers", 1, env=settings, code=code).stderr
