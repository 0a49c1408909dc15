"""What an agent's commands can reach, use up and leave behind. Every canary is the test's own."""

import os
import socket
from dataclasses import replace

import psutil
import pytest

from taskmill.engines.processes.limits import MB, Limits
from taskmill.engines.processes.worker_pool import close_workers
from taskmill.engines.shell.session import KILLED, TIMED_OUT, ShellSession
from taskmill.schemas.errors import InputError
from taskmill.schemas.workspace import file, link
from tests.engines.compare.test_file_trees import TREE
from tests.engines.samples import needs_sandbox
from tests.engines.sandbox.test_sandbox import REPOSITORY, as_plain_user, python

SMALL = Limits(memory=256 * MB, processes=16, disk=2 * MB, files=300, output=2000)
HASTY = replace(SMALL, seconds=1)

# A command, its limits, and what must show in the reply.
EXCESSES = {
    "loop": ("while :; do :; done", HASTY, "stopped after 1 seconds"),
    "output": ("yes", HASTY, "output cut"),
    "disk": ("for n in 1 2 3; do head -c 1M /dev/zero > $n; done", SMALL, "No space left"),
    "memory": ("python -c 'bytearray(1 << 30)'", SMALL, "MemoryError"),
    "processes": ("sh -c 'for n in $(seq 40); do sleep 77 & done'", SMALL, "fork"),
}


def survives(excess):
    command, limits, sign = EXCESSES[excess]
    with ShellSession(TREE, trusted=False, limits=limits) as shell:
        output = shell.run(command).output
        assert sign in output and len(output) < limits.output + 100
        assert shell.run("cat here").output == "text\n"
    assert not [
        child for child in psutil.Process().children(recursive=True) if is_named(child, "sleep", "yes")
    ]
    with ShellSession(TREE, trusted=False, limits=limits) as shell:
        assert shell.run("ls -A /tmp").output == "" and shell.snapshot() == TREE
    return True


def is_named(process, *names):
    try:
        return process.name() in names
    except psutil.NoSuchProcess:
        return False


@pytest.fixture(params=[pytest.param("bubblewrap", marks=needs_sandbox), "none"])
def either_way(request, monkeypatch):
    monkeypatch.setenv("TASKMILL_SANDBOX", request.param)


@pytest.mark.parametrize(("mount", "trusted"), [("/workspace", False), ("/home/dev/app", True)])
def test_files_last_and_processes_do_not(either_way, mount, trusted):
    with ShellSession(TREE, trusted=trusted, mount=mount) as shell:
        ran = shell.run(
            f"pwd; cd a; echo x > {mount}/new; (sleep 0.3; touch ../late) & echo oops >&2; exit 3"
        )
        assert (ran.output, ran.exit_code) == (f"{mount}\noops\n", 3)
        assert shell.run("sleep 0.6; cat new; chmod 0 new; ln -s /etc out; mkfifo pipe").output == "x\n"
        assert shell.snapshot().changes_since(TREE) == {"new": file("x\n", 0), "out": link("/etc")}


@needs_sandbox
@pytest.mark.parametrize(("trusted", "jobs"), [(False, 3), (True, 1)])
def test_only_our_own_commands_share_a_job(trusted, jobs):
    with ShellSession(TREE, trusted=trusted) as shell:
        assert len({shell.run("echo $PPID").output for _ in range(3)}) == jobs


def test_shifted_surroundings_differ(either_way):
    seen = []
    for shifted in (False, True):
        with ShellSession(TREE, trusted=True, shifted=shifted) as shell:
            seen.append(shell.run("date +%z; date -r run +%Y; echo $LANG").output.split())
            assert shell.snapshot() == TREE
    assert all(one != other for one, other in zip(*seen, strict=True))


@pytest.mark.parametrize("mount", ["/", "/usr", "/usr/bin/x", "/proc/1", "/tmp", "app", "/a/../b"])
def test_a_workspace_cannot_cover_the_system(mount):
    with pytest.raises(InputError, match="cannot be mounted"):
        ShellSession(TREE, trusted=True, mount=mount)


@needs_sandbox
def test_the_host_is_out_of_reach(tmp_path, monkeypatch):
    (canary := tmp_path / "canary").write_text("chirp")
    monkeypatch.setenv("TASKMILL_TEST_CANARY", "chirp")
    close_workers()
    with socket.create_server(("127.0.0.1", 0)) as listener, ShellSession(TREE, trusted=False) as shell:
        assert "chirp" not in shell.run(f"cat {canary}; env; ln -s {canary} planted").output
        assert shell.snapshot()["planted"] == link(str(canary))
        assert shell.run(f"ls -d {REPOSITORY}/.git || ls {__file__}").exit_code
        assert "No module" in shell.run("PYTHONPATH=/opt/modules python -c 'import taskmill.episodes'").output
        assert "refused" in shell.run(f"echo > /dev/tcp/127.0.0.1/{listener.getsockname()[1]}").output
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


@needs_sandbox
@pytest.mark.parametrize("excess", EXCESSES)
def test_an_excess_ends_within_the_limits(excess):
    assert survives(excess)


@needs_sandbox
@pytest.mark.skipif(os.geteuid() != 0, reason="every other test already runs as a plain user")
def test_a_plain_user_has_the_same_limits():
    script = (
        "from tests.engines.shell.test_session import *; print(os.getuid(), all(map(survives, EXCESSES)))"
    )
    done = python(script, *as_plain_user())
    assert done.stdout == "65534 True\n", done.stderr


@needs_sandbox
def test_killing_or_stopping_the_job_costs_only_that_command():
    with ShellSession(TREE, trusted=False, limits=HASTY) as shell:
        assert shell.run("touch kept; kill -9 $PPID; sleep 5").exit_code == KILLED
        assert shell.run("kill -STOP $PPID").exit_code == TIMED_OUT
        assert shell.run("echo \0").exit_code == 126
        assert "kept" in shell.snapshot()


@needs_sandbox
@pytest.mark.parametrize("command", ["truncate -s 1500K 1 2 3", "touch $(seq 400)"])
def test_a_tree_past_the_limits_is_not_read(command):
    with ShellSession(TREE, trusted=False, limits=SMALL) as shell:
        shell.run(command)
        assert shell.snapshot() is None


def test_no_folder_is_left_without_bubblewrap(tmp_path, monkeypatch):
    close_workers()
    monkeypatch.setenv("TASKMILL_SANDBOX", "none")
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    with ShellSession(TREE, trusted=True) as shell:
        shell.run("true")
        assert list(tmp_path.rglob("conf.json"))
    close_workers()
    assert not list(tmp_path.iterdir())


@needs_sandbox
def test_a_command_inherits_no_descriptor_or_ignored_pipe():
    with ShellSession(TREE, trusted=False) as shell:
        assert shell.run("ls /proc/$$/fd; :").output.split() == ["0", "1", "2"]
        assert shell.run("yes | head -n 1").output == "y\n"
