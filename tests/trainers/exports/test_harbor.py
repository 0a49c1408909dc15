"""The exported folders and their grader. `make test-trainers` puts them through Harbor, in a container."""

import json
import os
import re
import shlex
import subprocess
import sys
import tarfile
import tomllib
import zipfile
from collections import Counter
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest

from taskmill.corpora.read.corpus import load
from taskmill.engines.shell.session import ShellSession
from taskmill.engines.shell.workspace_io import read_tree
from taskmill.engines.suites.packages import CACHE_VARIABLE
from taskmill.engines.suites.shell import PACKAGES, RepositoryShell
from taskmill.episodes.episode import replay
from taskmill.families.shellops import ShellOpsOptions
from taskmill.generators.base import Shard
from taskmill.generators.builder.run_shard import run_shard
from taskmill.generators.shellops.generator import SHELLOPS
from taskmill.schemas.errors import EngineError, InputError, TaskmillError
from taskmill.schemas.family_registry import family_of
from taskmill.schemas.task import Asset
from taskmill.schemas.workspace import FOLDER, Entry, Workspace, file, link
from taskmill.trainers.exports.export import export
from taskmill.trainers.exports.export_folder import ExportRequest
from taskmill.trainers.exports.harbor import harbor_families
from taskmill.trainers.exports.harbor_images import with_suffix
from taskmill.trainers.exports.harbor_verifier import AGENT, HarborCase, grade, suite_of, to_tar, use_packages
from tests.generators.shellops.making import NO_SOURCES


@pytest.fixture(scope="module")
def corpus(built):
    return load(built / "out")


@pytest.fixture(scope="module")
def folders(corpus, tmp_path_factory):
    """One task of each kind, but for those on whole repositories, and where it went."""
    taken = [task for name in harbor_families() for task in corpus.tasks(name)]
    tasks = list({(t.family, t.kind): t for t in taken if "workspace" in corpus.assets(t)}.values())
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


STUB = {"ledger-0.dist-info/METADATA": "Name: ledger\nVersion: 7.7\n"}


@pytest.fixture(scope="module")
def repair():
    """A task on a built-in project, and its assets."""
    options = ShellOpsOptions(count=1, levels=5, kinds=["repair"])
    (project,) = (each for each in SHELLOPS.environments(NO_SOURCES, options) if each.name == "stock-ledger")
    result = run_shard(Shard("shellops", project, 0, 7, options, Counter({"repair 5": 1})))
    task = replace(result.accepted[0].task, split="train")
    return task, {ref["name"]: result.assets[ref["sha256"]] for ref in task.assets}


def export_repair(repair, out, image=None, **changes):
    """Exports the task as train/a and train/b, with these changes to its suite. Gives export.json."""
    task, assets = repair
    assets = assets | {"suite": Asset(replace(suite_of(assets), **changes).pack())}
    refs = [ref | {"sha256": assets[ref["name"]].sha256} for ref in task.assets]
    manifest = load(Path(__file__).parents[2] / "stored/0.1.0-repositories/corpus").manifest
    corpus = SimpleNamespace(location="corpus", version="v1", manifest=manifest, assets=lambda task: assets)
    tasks = [replace(task, id=id, assets=refs) for id in "ab"]
    return export(ExportRequest(corpus, tasks, image=image), "harbor", out)


def starting_tree(folder):
    return unpacked((folder / "environment/workspace.tar").read_bytes(), folder / "unpacked")


@pytest.fixture
def installed(repair, tmp_path, monkeypatch):
    """A task's folder, and the root of its image once install.sh has run."""
    export_repair(repair, tmp_path / "out", metadata=STUB)
    folder, root = tmp_path / "out/train/a", tmp_path / "root"
    script = folder / "environment/suite/install.sh"
    subprocess.run([script], env=os.environ | {"DESTDIR": str(root)}, check=True)
    monkeypatch.setenv(CACHE_VARIABLE, str(tmp_path / "cache"))
    monkeypatch.setenv("TASKMILL_SANDBOX", "none")
    return folder, root


def test_of_a_repository_the_agent_gets_only_the_starting_tree(repair, tmp_path):
    export_repair(repair, tmp_path)
    (task, assets), folder = repair, tmp_path / "train/a"
    base, start = Workspace.unpack(assets["tree"].data), starting_tree(folder)
    assert task.spec["source_file"] in start.changes_since(base)
    with tarfile.open(folder / "environment/workspace.tar") as tar:
        assert len({member.mtime for member in tar}) == 1
    others = read_tree(folder / "environment", max_bytes=1 << 30, max_entries=100).changed(
        {"workspace.tar": None}
    )
    text = "".join(entry.text for entry in others.values())
    assert "stockroom" not in text and not any(test in text for test in suite_of(assets).passing)
    for name in ("grader.zip", assets["tree"].sha256):
        assert (folder / "tests" / name).samefile(tmp_path / "train/b/tests" / name)
    assert (folder / "environment/Dockerfile").read_text().splitlines()[-2].startswith("COPY setup.sh")


def test_each_repository_has_an_image_of_its_own(repair, tmp_path):
    names = set()
    for language, changes in {"python": {"metadata": STUB}, "javascript": {}}.items():
        out = tmp_path / language
        ((name, build),) = export_repair(repair, out, "org/tasks:1", language=language, **changes)[
            "images"
        ].items()
        for config in (tomllib.loads((out / "train" / id / "task.toml").read_text()) for id in "ab"):
            assert config["environment"]["docker_image"] == name
        assert list(out.rglob("Dockerfile")) == [out / build / "Dockerfile"]
        assert ("--from=node:" in (out / build / "Dockerfile").read_text()) == (language == "javascript")
        names.add(name)
    assert len(names) == 2 and all(name.startswith("org/tasks:1-stock-ledger-") for name in names)
    with zipfile.ZipFile(out / "train/a/tests/grader.zip") as grader:
        assert "taskmill/engines/suites/reporters/node_reporter.cjs" in grader.namelist()


@pytest.mark.parametrize(
    ("image", "own"), [("a:1", "a:1-x"), ("host:5000/a", "host:5000/a:x"), ("/b:c/a.sif", "/b:c/a-x.sif")]
)
def test_a_repository_s_suffix_goes_on_the_tag(image, own):
    assert with_suffix(image, "x") == own


@pytest.mark.parametrize(
    ("changes", "cause"),
    [({"requirements": "--no-binary :all:"}, "not a package"), ({"image": "a@sha256:0"}, "digest")],
)
def test_an_image_that_cannot_be_built_as_asked_is_refused(repair, tmp_path, changes, cause):
    with pytest.raises(InputError, match=cause):
        export_repair(repair, tmp_path, **changes)


def test_a_library_of_the_grader_s_is_left_out(repair, tmp_path):
    with pytest.raises(TaskmillError, match="would hold its right code"):
        export_repair(repair, tmp_path, sources=("src/cachetools",))


def test_the_agent_alone_gets_the_variables_of_our_own_shell(installed):
    folder, root = installed
    show = 'echo "$PYTHONPATH $PYTEST_ADDOPTS ${PATH##*:}"'
    suite = suite_of(HarborCase.read(folder / "tests").assets)
    with RepositoryShell(Workspace(), suite, trusted=True) as shell:
        ours = re.sub(r"/[^: ]*/environments/\w+", PACKAGES, shell.run(show).output)

    def shown(user):
        script = f"id() {{ echo {user}; }}; . {root}/etc/profile.d/taskmill.sh; {show}"
        return subprocess.check_output(["sh", "-c", script], env={"PATH": "/bin"}, text=True)

    assert (shown(AGENT), shown(0)) == (ours, "  /bin\n")


def test_the_verifier_grades_a_repository_with_the_image_s_packages(repair, installed):
    (task, _), (folder, root) = repair, installed
    case, packages = HarborCase.read(folder / "tests"), root / PACKAGES[1:]
    suite, start, cheats = suite_of(case.assets), starting_tree(folder), family_of(task).cheats(task)
    use_packages(suite, packages, root / "cache")

    def reward(calls):
        with RepositoryShell(start, suite, trusted=True) as shell:
            for call in calls[:-1]:
                shell.run(call["arguments"]["command"])
            assert shell.run("realpath ${PYTHONPATH##*:}/*").output == f"{packages}/ledger-0.dist-info\n"
            score = grade(case, shell.snapshot(), Workspace({"answer": ""}))
        assert score.status == "graded"
        return score.reward

    plays = (task.reference, cheats["do nothing"], cheats["patch the runner"])
    assert list(map(reward, plays)) == [1, 0, 0]


def test_another_repository_s_image_or_none_is_an_error(repair, installed):
    folder, root = installed
    suite = suite_of(HarborCase.read(folder / "tests").assets)
    for asked, packages in ((suite_of(repair[1]), root / PACKAGES[1:]), (suite, root / "none")):
        with pytest.raises(EngineError, match="lacks this task's packages"):
            use_packages(asked, packages, root / "cache")
