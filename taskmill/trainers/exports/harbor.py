"""The Harbor export: a folder for each task that is played in a shell, with our grader as its verifier."""

import io
import json
import shlex
import shutil
import zipfile
from collections import defaultdict
from dataclasses import replace
from importlib import resources
from pathlib import Path, PurePosixPath

import taskmill
from taskmill.corpora.atomic_io import link_file
from taskmill.engines.sandbox.layout import can_mount
from taskmill.engines.sandbox.protocol import WORKSPACE
from taskmill.episodes.episode import prompt_with
from taskmill.episodes.repository.session import starting_tree
from taskmill.episodes.rubrics.setting import START_GIT
from taskmill.schemas.family_registry import GROUP, family_entry_points, family_of, installed_families
from taskmill.schemas.suite import Suite
from taskmill.schemas.task import SPLITS, Task
from taskmill.trainers.exports import harbor_verifier as verifier
from taskmill.trainers.exports.export_folder import ExportCounts, ExportRequest, render, write_text
from taskmill.trainers.exports.harbor_images import (
    image_suffix,
    is_in_image,
    quoted,
    with_suffix,
    write_image,
)

AGENT_SECONDS_PER_TURN = 180

_TEMPLATES = ("instruction.md", "task.toml", "solution/solve.sh", "tests/test.sh")
_UPLOAD = "taskmill-setup"  # with a prebuilt image, runners copy environment/ into the workspace
# A workspace is the agent's to change, so it must be clear of all that grading relies on.
_RESERVED = (
    *("/tests", "/solution", "/logs", "/staging", "/usr/local/bin", "/usr/local/lib", "/usr/sbin"),
    *("/opt/grader", "/opt/harbor-server", "/opt/setup", "/opt/workspace", verifier.OUTBOX),
)
_GRADER_PACKAGES = ("taskmill.schemas", "taskmill.engines", "taskmill.episodes", "taskmill.families")
_GRADER = "grader.zip"
_COMMAND_CHECKS = {"used", "printed", "quoted"}  # the rubric's checks that look at what was run, in version 1


def write_harbor(request: ExportRequest, folder: Path) -> ExportCounts:
    """Writes SPLIT/ID for each task that Harbor can take, and counts the others by reason."""
    counts, families = ExportCounts(), harbor_families()
    shared = folder / "shared"  # what tasks have in common, until each has its hard link
    shared.mkdir()
    (shared / _GRADER).write_bytes(grader_archive())
    mounts, suites = defaultdict[str, set[str]](set), {}  # by the suffix of an image
    for task in request.each_task():
        mount = task.spec.get("mount", WORKSPACE)
        if task.family not in families:
            counts.left_out[f"Harbor takes only {' and '.join(families)} tasks"] += 1
        elif task.spec.get("slow", {}).get("recorded"):
            counts.left_out["a slow command is answered from the record, which a container cannot do"] += 1
        elif not _fits_container(mount):
            counts.left_out["the workspace's path is not plain, or is one that the container needs"] += 1
        elif (suite := verifier.suite_of(request.corpus.assets(task))) and mount != WORKSPACE:
            counts.left_out[f"an image expects its repository at {WORKSPACE}"] += 1
        elif suite and is_in_image(suite):
            counts.left_out["the grader uses this repository, so the image would hold its right code"] += 1
        else:
            family_of(task)  # refuses a task that the grader we ship would refuse
            suffix = image_suffix(task.environment, suite) if suite else ""
            own = replace(request, image=request.image and with_suffix(request.image, suffix))
            _write_task(own, task, suite, mount, folder / task.split / task.id, shared)
            mounts[suffix].add(mount)
            suites[suffix] = suite
            counts.splits[task.split] += 1
    shutil.rmtree(shared)
    if request.image and mounts:
        images = counts.settings["images"] = {}
        for suffix, suite in sorted(suites.items()):
            images[with_suffix(request.image, suffix)] = build = f"images/{suffix}" if suffix else "image"
            write_image(folder / build, suite, sorted(mounts[suffix]))
        first = next(split for split in SPLITS if split in counts.splits)
        write_text(folder / "taskmill_harbor.py", render("harbor/taskmill_harbor.py", split=first))
    return counts


def harbor_families() -> list[str]:
    """The names of the families whose tasks Harbor can take."""
    return [name for name, family in installed_families().items() if family.exports_to_harbor]


def grader_archive() -> bytes:
    """The code that plays and grades an episode, as a program that Python runs from a zip file."""
    sources = {"__main__.py": Path(verifier.__file__), "taskmill/__init__.py": Path(taskmill.__file__)}
    for package in _GRADER_PACKAGES:
        home = Path(str(resources.files(package)))
        for file in (*home.rglob("*.py"), *home.rglob("*.cjs")):
            sources[f"{package.replace('.', '/')}/{file.relative_to(home)}"] = file
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as zipped:
        for name, file in sorted(sources.items()):
            zipped.writestr(zipfile.ZipInfo(name), file.read_bytes(), zipfile.ZIP_DEFLATED)
        # The grader finds its families as an installed taskmill does.
        entries = "".join(f"{name} = {family_entry_points()[name][0].value}\n" for name in harbor_families())
        zipped.writestr(zipfile.ZipInfo("taskmill-0.dist-info/METADATA"), "Name: taskmill\n")
        zipped.writestr(zipfile.ZipInfo("taskmill-0.dist-info/entry_points.txt"), f"[{GROUP}]\n{entries}")
    return archive.getvalue()


def _write_task(
    request: ExportRequest, task: Task, suite: Suite | None, mount: str, folder: Path, shared: Path
) -> None:
    assets = request.corpus.assets(task)
    checks = {item["check"]["type"] for item in task.spec.get("rubric", {}).get("items", ())}
    replayed = bool(checks & _COMMAND_CHECKS)
    *steps, submission = task.reference
    values = {
        "task": task,
        "version": request.corpus.version,
        "prompt": prompt_with(task, ""),
        "mount": mount,
        "replayed": replayed,
        "start_git": START_GIT,
        "commands": [step["arguments"]["command"] for step in steps],
        "answer": submission["arguments"]["answer"],
        "agent_seconds": AGENT_SECONDS_PER_TURN * task.spec["max_turns"],
        "image": request.image,
        "upload": _UPLOAD,
        "allow_network": request.allow_network,
        "verifier": verifier,
        "shell": shlex.quote,
        "string": quoted,
    }
    for name in _TEMPLATES:
        write_text(folder / name, render(f"harbor/{Path(name).name}", **values))
    setup = folder / "environment"
    if request.image:
        setup /= _UPLOAD
    else:
        write_image(setup, suite)
    write_text(setup / "setup.sh", render("harbor/setup.sh", **values))
    (setup / "workspace.tar").write_bytes(verifier.to_tar(starting_tree(assets)))

    # Only what follows can give an answer away, and Harbor uploads it once the agent has finished.
    graded = vars(replace(task, reference=task.reference[-1:], evidence={}))
    case = {"task": graded, "mount": mount, "reward": request.reward, "replayed": replayed}
    write_text(folder / "tests" / verifier.CASE, json.dumps(case))
    for asset in assets.values():
        if not (shared / asset.sha256).exists():
            (shared / asset.sha256).write_bytes(asset.data)
    for name in {_GRADER, *(asset.sha256 for asset in assets.values())}:
        link_file(shared / name, folder / "tests" / name)


def _fits_container(mount: str) -> bool:
    path = PurePosixPath(mount)
    clashes = any(
        path.is_relative_to(other) or PurePosixPath(other).is_relative_to(path) for other in _RESERVED
    )
    return can_mount(mount) and not clashes
