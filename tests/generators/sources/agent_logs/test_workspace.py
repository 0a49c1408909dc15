"""The folder and the commit come from the log where it shows them, and from the recipe where it does not."""

import subprocess

import pytest

from taskmill.schemas.errors import InputError
from taskmill.schemas.recipe import TrajectoryEntry
from taskmill.schemas.workspace import Workspace
from tests.generators.sources.agent_logs.logs import (
    FOLDER,
    GEMINI_HEADER,
    PI_HEADER,
    TASK,
    Call,
    atif,
    bash,
    chat,
    claude,
    codex,
    commands,
    gemini,
    inspect_log,
    inspect_sample,
    lines,
    pi,
    read,
    refusal_of,
    replayed,
    run_of,
    said,
)

LOOK = bash("ls")
TOKEN = "ghp_" + "a1B2" * 9


@pytest.mark.parametrize(
    ("log", "mount"),
    [
        (chat(LOOK), "/workspace"),
        (chat(bash("ls /workspace"), bash("ls /testbed"), bash("ls /testbed/src")), "/testbed"),
        (
            chat(LOOK, task=f"<uploaded_files>\n/workspace/a__1.0\n</uploaded_files>\n{TASK}"),
            "/workspace/a__1.0",
        ),
        (chat(LOOK, info={"config": {"environment": {"cwd": "/srv/a/"}}}), "/srv/a"),
        (lines(claude(TASK, LOOK)), FOLDER),
        (lines(codex(TASK, LOOK)), FOLDER),
        (lines(codex(TASK, LOOK, cwd="/")), "/workspace"),
        (lines([PI_HEADER, *pi(TASK, LOOK)]), FOLDER),
        (lines([GEMINI_HEADER, *gemini(TASK, bash(f"cat /etc/hosts {FOLDER}/src/a.py"))]), FOLDER),
    ],
)
def test_the_workspace_is_mounted_where_the_run_had_it(log, mount, tmp_path):
    assert run_of(tmp_path, log).mount == mount


@pytest.mark.parametrize(("folder", "slash"), [("/usr/lib/notes", "/"), ("C:\\Users\\ana\\notes", "\\")])
def test_a_run_is_moved_from_where_nothing_can_be_mounted(folder, slash, tmp_path):
    path = slash.join([folder, "old", "a.txt"])
    write = Call("Write", {"file_path": path, "content": "x\n"}, f"Wrote {path}")
    run = run_of(
        tmp_path, lines(claude(f"Write {path}.", write, said(f"See {folder}, not {folder}2."), cwd=folder))
    )
    assert (run.task, run.steps[0].output) == ("Write /workspace/old/a.txt.", "Wrote /workspace/old/a.txt")
    assert run.reply == f"See /workspace, not {folder}2."
    assert replayed(run, {}) == {"old/a.txt": "x\n"}


def test_a_mount_is_an_absolute_path(tmp_path):
    assert refusal_of(tmp_path, chat(LOOK), mount="notes").startswith("cannot be mounted")


def test_a_folder_that_the_log_does_not_show_is_asked_for(tmp_path):
    log = atif(TASK, Call("write_file", {"file_path": f"{FOLDER}/a", "content": "x"}, "Done."))
    assert refusal_of(tmp_path, log).endswith("outside the workspace at /workspace; give `mount`")
    assert replayed(run_of(tmp_path, log, mount=FOLDER), {}) == {"a": "x"}


def test_a_call_runs_in_its_own_folder(tmp_path):
    calls = [
        Call("exec_command", {"cmd": f"touch {name}", "workdir": folder})
        for name, folder in [("a", FOLDER), ("b", "src")]
    ]
    run = run_of(tmp_path, lines(codex(TASK, *calls)))
    assert commands(run)[0] == "touch a"
    assert set(replayed(run, {"src/x": ""})) == {"a", "src/b", "src/x"}
    run = run_of(tmp_path, lines(codex(TASK, bash("touch c"))), mount="/Users/ana")
    assert set(replayed(run, {"notes/x": ""})) == {"notes/c", "notes/x"}


def test_claude_codes_shell_stays_where_it_went(tmp_path):
    moving = bash("cd src && touch a", cwd=f"{FOLDER}/src")
    records = claude(TASK, moving, bash("touch b"))
    records[3]["cwd"] = f"{FOLDER}/src"
    assert set(replayed(run_of(tmp_path, lines(records)), {"src/x": ""})) == {"src/a", "src/b", "src/x"}


def test_a_workspace_loses_its_secrets_and_regains_its_write_bits(tmp_path):
    (tmp_path / "workspace").mkdir()
    for name, text in {"notes": "x", ".env": "A=1", "deploy": TOKEN}.items():
        (tmp_path / "workspace" / name).write_text(text)
        (tmp_path / "workspace" / name).chmod(0o444)
    assert read(tmp_path, chat(LOOK))[0].workspace == Workspace({"notes": "x"})


@pytest.fixture
def first_commit(tmp_path):
    """Of the two in `repo`."""
    repo = tmp_path / "repo"
    repo.mkdir()
    git = [
        "git",
        "-C",
        repo,
        "-c",
        "user.name=a",
        "-c",
        "user.email=a@example.org",
        "-c",
        "commit.gpgsign=false",
    ]
    subprocess.run([*git, "init", "-q"], check=True)
    for text in ("before", "after"):
        (repo / "notes").write_text(text)
        (repo / "empty").touch()
        subprocess.run([*git, "add", "."], check=True)
        subprocess.run([*git, "commit", "-qm", text], check=True)
    return subprocess.check_output([*git, "rev-parse", "HEAD~"], text=True).strip()


def test_a_workspace_comes_from_a_commit(first_commit, tmp_path):
    assert read(tmp_path, chat(LOOK), repo="repo", commit="HEAD~")[0].workspace == Workspace(
        {"empty": "", "notes": "before"}
    )
    assert read(tmp_path, chat(LOOK), repo="repo", commit="--help")[0].reason == "lacks its workspace"
    with pytest.raises(InputError, match="is not a folder"):
        read(tmp_path, chat(LOOK), workspace="elsewhere")


@pytest.mark.parametrize(
    "written",
    [
        lambda commit: lines(codex(TASK, LOOK, git={"commit_hash": commit})),
        lambda commit: atif(TASK, LOOK, extra={"git": {"commit_hash": commit}}),
        lambda commit: chat(LOOK, instance={"base_commit": commit}),
        lambda commit: inspect_log(inspect_sample(LOOK, metadata={"base_commit": commit})),
    ],
)
def test_the_commit_comes_from_the_log(written, first_commit, tmp_path):
    run = run_of(tmp_path, written(first_commit), repo="repo")
    assert (run.commit, run.workspace["notes"].text) == (first_commit, "before")
    assert (
        run_of(tmp_path, written(first_commit), repo="repo", commit="HEAD").workspace["notes"].text == "after"
    )
    assert "give `repo`" in refusal_of(tmp_path, written(first_commit))
    assert "give `commit`" in refusal_of(tmp_path, written("HEAD"), repo="repo")


@pytest.mark.parametrize("keys", [{"commit": "abc"}, {"repo": "a", "workspace": "b"}])
def test_an_entry_names_one_workspace(keys):
    with pytest.raises(ValueError, match="`repo`"):
        TrajectoryEntry(path="log.json", **keys)
