"""The exported folders and their grader. `make test-trainers` puts them through Harbor, in a container."""

import json
import re
import shlex
import subprocess
import sys
import tomllib
from dataclasses import replace
from pathlib import Path

import pytest

from taskmill.corpora.read.corpus import load
from taskmill.engines.shell.session import ShellSession
from taskmill.engines.shell.workspace_io import read_tree
from taskmill.episodes.episode import replay
from taskmill.schemas.family_registry import family_of
from taskmill.schemas.workspace import FOLDER, Entry, Workspace, file, link
from taskmill.trainers.exports.export import export
from taskmill.trainers.exports.export_folder import ExportRequest
from taskmill.trainers.exports.harbor import harbor_families
from taskmill.trainers.exports.harbor_verifier import HarborCase, grade, to_tar


@pytest.fixture(scope="module")
def corpus(built):
    return load(built / "out")


@pytest.fixture(scope="module")
def folders(corpus, tmp_path_factory):
    """One task of each kind, and where it went."""
    tasks = list(
        {(task.family, task.kind): task for name in harbor_families() for task in corpus.tasks(name)}.values()
    )
    out = tmp_path_factory.mktemp("harbor")
    export(ExportRequest(corpus, tasks, reward="shaped"), "harbor", out)
    return {task: out / task.split / task.id for task in tasks}


def unpacked(archive, folder):
    folder.mkdir()
    subprocess.run(["tar", "--delay-directory-restore", "-xp", "-C", folder], input=archive, check=True)
    return read_tree(folder, max_bytes=1 << 30, max_entries=1 << 20)


def test_bytes_modes_links_and_odd_names_survive_the_archive(tmp_path):
    tree = Workspace(
        {
            "run.sh": file("#!/bin/sh\r\n", 0o750),
            "-é \n\udcff/" + "long" * 40: b"\xff\x00\xfe",
            "empty": FOLDER,
            "out": link("../elsewhere"),
            "shut": Entry("folder", mode=0o555),
            "shut.txt": "between the folder and its file",
            "shut/in": file("", 0o400),
        }
    )
    assert unpacked(to_tar(tree), tmp_path / "tree") == tree


def test_the_agent_gets_the_prompt_and_the_workspace_with_no_network(corpus, folders, tmp_path):
    for task, folder in folders.items():
        start = Workspace.unpack(corpus.assets(task)["workspace"].data)
        assert unpacked((folder / "environment/workspace.tar").read_bytes(), tmp_path / task.id) == start
        instruction = (folder / "instruction.md").read_text()
        assert (
            task.prompt[-1]["content"].strip()[:200] in instruction
            and "the one that submits" not in instruction
        )
        config = tomllib.loads((folder / "task.toml").read_text())
        assert (config["environment"]["network_mode"], config["agent"]["user"]) == ("no-network", "agent")


def test_answers_are_only_in_the_tests_and_the_solution(corpus, folders, tmp_path):
    marker = "the-answer-marker"
    marked = [
        replace(task, spec=task.spec | {"answer": marker}, reference=[{"arguments": {"answer": marker}}])
        for task in folders
    ]
    export(ExportRequest(corpus, marked), "harbor", tmp_path)
    holders = {
        path.parent.name
        for path in tmp_path.rglob("*")
        if path.is_file() and marker.encode() in path.read_bytes()
    }
    assert holders == {"tests", "solution"}


ODD = '/srv/it\'s "é" $(touch x); `touch y` \\ END'


@pytest.mark.parametrize("image", [None, 'org/a"b:1'])
def test_a_workspace_s_path_and_an_image_s_name_stay_text(corpus, folders, tmp_path, image):
    task = next(iter(folders))
    export(
        ExportRequest(corpus, [replace(task, spec=task.spec | {"mount": ODD})], image=image),
        "harbor",
        tmp_path,
    )
    folder = tmp_path / task.split / task.id
    config = tomllib.loads((folder / "task.toml").read_text())["environment"]
    assert (config["workdir"], config.get("docker_image")) == (ODD, image)
    (setup,), (dockerfile,) = folder.rglob("setup.sh"), tmp_path.rglob("Dockerfile")
    (naming,) = (line for line in setup.read_text().splitlines() if "touch" in line)
    assert shlex.split(naming) == [f"workspace={ODD}"]
    runs = [json.loads(line[4:]) for line in dockerfile.read_text().splitlines() if "touch" in line]
    assert runs == ([["mkdir", "-p", ODD]] if image else [])
    if image:  # runners upload environment/ into the workspace, but only if it has no Dockerfile
        uploaded = f"{ODD}/{setup.parent.relative_to(folder / 'environment')}"
        assert shlex.split(config["healthcheck"]["command"])[:2] == ["mv", uploaded]
        assert not dockerfile.is_relative_to(folder)


def test_a_workspace_that_a_container_cannot_hold_is_left_out(corpus, folders, tmp_path):
    task = next(iter(folders))
    mounts = [
        "/a\nEND\ntouch x",
        "/a\rb",
        "/a\u2028b",
        "/a\udcff",
        "a",
        "/a/../tests",
        "/tests",
        "/var",
        "/logs/a",
    ]
    odd = [replace(task, spec=task.spec | {"mount": mount}) for mount in mounts]
    record = export(ExportRequest(corpus, [task, *odd], allow_network=True), "harbor", tmp_path)
    assert (record["splits"], list(record["left_out"].values())) == ({task.split: 1}, [len(mounts)])
    assert 'network_mode = "public"' in (tmp_path / task.split / task.id / "task.toml").read_text()


def harbor_score(case, calls):
    """What the verifier makes of the files and the outbox that these calls leave."""
    *steps, submission = calls
    commands = [step["arguments"]["command"] for step in steps]
    with ShellSession(
        Workspace.unpack(case.assets["workspace"].data), trusted=True, mount=case.mount
    ) as shell:
        for command in commands:
            shell.run(command)
        tree = shell.snapshot()
    outbox = {"answer": submission["arguments"]["answer"], "commands": "".join(f"{c}\0" for c in commands)}
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TASKMILL_SANDBOX", "none")  # as in the container
        return grade(case, tree, Workspace(outbox))


def test_the_verifier_gives_our_grader_s_verdicts(corpus, folders):
    for task, folder in folders.items():
        case, cheats = HarborCase.read(folder / "tests"), list(family_of(task).cheats(task).values())
        for calls in (task.reference, cheats[0], max(cheats, key=len)):
            assert harbor_score(case, calls) == replay(task, corpus.assets(task), calls, trusted=True)


def test_an_answer_that_is_a_link_is_no_answer(folders):
    case = HarborCase.read(next(iter(folders.values())) / "tests")
    assert grade(case, Workspace(), Workspace({"answer": link("/tests/case.json")})).parts == {
        "reason": "no answer"
    }


def test_the_shipped_grader_needs_only_its_requirements(folders):
    folder = next(iter(folders.values()))
    script = """
import json, runpy, sys
sys.path.insert(0, sys.argv[1])
sys.modules.update(dict.fromkeys(sys.argv[2:]))
runpy.run_path(sys.argv[1], run_name="verifier")
import taskmill.episodes.rubrics.session
print(json.dumps([module.__file__ for name, module in sys.modules.items() if name.startswith("taskmill")]))
"""
    required = {
        pin.partition("==")[0] for pin in (folder / "environment/requirements.txt").read_text().split()
    }
    project = tomllib.loads((Path(__file__).parents[3] / "pyproject.toml").read_text())["project"]
    absent = {re.match(r"[\w-]+", dependency)[0] for dependency in project["dependencies"]} - required
    modules = [name.replace("-", "_") for name in absent]
    command = [sys.executable, "-I", "-c", script, folder / "tests/grader.zip", *modules]
    run = subprocess.run(command, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    assert all("grader.zip" in path for path in json.loads(run.stdout))
