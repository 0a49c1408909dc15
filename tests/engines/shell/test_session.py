"""What an agent's commands can reach, use up and leave behind. Every canary is the test's own."""

import os
import re
import socket
import tempfile
from dataclasses import replace

import psutil
import pytest

from taskmill.engines.processes.limits import MB, Limits
from taskmill.engines.processes.worker_pool import close_workers
from taskmill.engines.shell.session import KILLED, TIMED_OUT, ShellSession
from taskmill.schemas.errors import InputError
from taskmill.schemas.workspace import Workspace, file, link
from tests.engines.compare.test_file_trees import TREE
from tests.engines.conftest import use_backend
from tests.hosts import REPOSITORY, as_plain_user, python

SMALL = Limits(memory=256 * MB, processes=16, disk=2 * MB, files=300, output=2000)
HASTY = replace(SMALL, seconds=0.3)

# A command, its limits, and what must show in the reply.
EXCESSES = {
    "loop": ("while :; do :; done", HASTY, "stopped after 0.3 seconds of CPU time"),
    "short programs": ("while :; do /bin/true; done", HASTY, "stopped after 0.3 seconds of CPU time"),
    "sleep": ("sleep infinity", HASTY, "stopped after 0.9 seconds of waiting"),
    "output": ("yes", HASTY, "output cut"),
    "disk": (
        "for n in 1 2 3; do head -c 1M /dev/zero > $n || exit; done; sleep 9",
        SMALL,
        "No space left|killed",
    ),
    "memory": ("python -c 'bytearray(1 << 30)'", SMALL, "MemoryError"),
    "processes": ("sh -c 'for n in $(seq 40); do sleep 77 & done'", SMALL, "fork"),
}


def survives(excess):
    command, limits, sign = EXCESSES[excess]
    with ShellSession(TREE, trusted=False, limits=limits) as shell:
        output = shell.run(command).shown
        assert re.search(sign, output) and len(output) < 1.1 * limits.output + 100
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


@pytest.mark.parametrize(("mount", "trusted"), [("/workspace", False), ("/home/dev/app", True)])
def test_files_last_and_processes_do_not(any_backend, mount, trusted):
    with ShellSession(TREE, trusted=trusted, mount=mount) as shell:
        ran = shell.run(
            f"pwd; cd a; echo x > {mount}/new; (sleep 0.3; touch ../late) & echo oops >&2; exit 3"
        )
        assert (ran.output, ran.exit_code) == (f"{mount}\noops\n", 3)
        assert shell.run("sleep 0.6; cat new; chmod 0 new; ln -s /etc out; mkfifo pipe").output == "x\n"
        assert shell.snapshot().changes_since(TREE) == {"new": file("x\n", 0), "out": link("/etc")}


@pytest.mark.usefixtures("backend")
@pytest.mark.parametrize(("trusted", "jobs"), [(False, 3), (True, 1)])
def test_only_our_own_commands_share_a_job(trusted, jobs):
    with ShellSession(TREE, trusted=trusted) as shell:
        assert len({shell.run("echo $PPID").output for _ in range(3)}) == jobs


def test_shifted_surroundings_differ(any_backend):
    seen = []
    for shifted in (False, True):
        with ShellSession(TREE, trusted=True, shifted=shifted) as shell:
            seen.append(shell.run("date +%z; date -r run +%Y; echo $LANG").output.split())
            assert shell.snapshot() == TREE
    assert all(one != other for one, other in zip(*seen, strict=True))


@pytest.mark.parametrize("mount", ["/", "/usr", "/usr/bin/x", "/proc/1", "/tmp", "app", "/a/../b", "/a\nb"])
def test_a_workspace_cannot_cover_the_system(mount):
    with pytest.raises(InputError, match="cannot be mounted"):
        ShellSession(TREE, trusted=True, mount=mount)


@pytest.mark.usefixtures("backend")
def test_the_host_is_out_of_reach(tmp_path, monkeypatch):
    (canary := tmp_path / "canary").write_text("chirp")
    monkeypatch.setenv("TASKMILL_TEST_CANARY", "chirp")
    close_workers()
    with socket.create_server(("127.0.0.1", 0)) as listener, ShellSession(TREE, trusted=False) as shell:
        assert "chirp" not in shell.run(f"cat {canary}; env; ln -s {canary} planted").output
        assert shell.snapshot()["planted"] == link(str(canary))
        assert shell.run(f"ls -d {REPOSITORY}/.git || ls {__file__}").exit_code
        assert "No module" in shell.run("PYTHONPATH=/opt/modules python -c 'import taskmill.episodes'").output
        assert "unreachable" in shell.run(f"echo > /dev/tcp/127.0.0.1/{listener.getsockname()[1]}").output
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


@pytest.mark.usefixtures("backend")
@pytest.mark.parametrize("excess", EXCESSES)
def test_an_excess_ends_within_the_limits(excess):
    assert survives(excess)


@pytest.mark.usefixtures("backend")
@pytest.mark.skipif(os.geteuid() != 0, reason="every other test already runs as a plain user")
def test_a_plain_user_has_the_same_limits():
    script = (
        "from tests.engines.shell.test_session import *; print(os.getuid(), all(map(survives, EXCESSES)))"
    )
    done = python(script, *as_plain_user())
    assert done.stdout == "65534 True\n", done.stderr


@pytest.mark.usefixtures("backend")
def test_killing_or_stopping_the_job_costs_only_that_command():
    with ShellSession(TREE, trusted=False, limits=HASTY) as shell:
        assert shell.run("touch kept; kill -9 $PPID; sleep 5").exit_code == KILLED
        assert shell.run("kill -STOP $PPID").exit_code == TIMED_OUT
        assert "Permission denied" in shell.run(": < /proc/$PPID/mem").output
        assert shell.run("echo \0").exit_code == 126
        assert "kept" in shell.snapshot()


@pytest.mark.usefixtures("backend")
@pytest.mark.parametrize("command", ["truncate -s 1500K 1 2 3", "touch $(seq 400)"])
def test_a_tree_past_the_limits_is_not_read(command):
    with ShellSession(TREE, trusted=False, limits=SMALL) as shell:
        shell.run(command)
        assert shell.snapshot() is None


@pytest.mark.parametrize("name", ["landlock", "none"])
def test_no_folder_is_left_without_bubblewrap(name, tmp_path, monkeypatch):
    close_workers()
    use_backend(name, monkeypatch)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with ShellSession(TREE, trusted=True) as shell:
        shell.run("mkdir -p locked/in; chmod 0 locked")
        assert list(tmp_path.rglob("conf.json"))
    close_workers()
    assert not list(tmp_path.iterdir())


@pytest.mark.usefixtures("backend")
def test_a_command_inherits_no_descriptor_or_ignored_pipe():
    with ShellSession(TREE, trusted=False) as shell:
        assert shell.run("for n in {0..255}; do [ -e /dev/fd/$n ] && echo $n; done").output.split() == list(
            "012"
        )
        assert shell.run("yes | head -n 1").output == "y\n"


def test_the_workspace_can_be_mended_after_its_own_mode_was_spoilt(any_backend):
    with ShellSession(TREE, trusted=False) as shell:
        shell.run("chmod -R 644 .")
        assert shell.run("chmod -R u+X . && cat here").output == "text\n"


def test_only_bubblewrap_gives_a_loopback_device_and_only_when_asked(backend):
    code = "import socket as s; server = s.create_server(('127.0.0.1', 0))"
    command = f'python -c "{code}; s.create_connection(server.getsockname())"'
    for loopback in (False, True):
        with ShellSession(TREE, trusted=False, loopback=loopback) as shell:
            assert (shell.run(command).exit_code == 0) == (loopback and backend == "bubblewrap")


# Each would show it if a path were only replaced in the command's text.
USES_OF_PATHS = r"""
pwd -P > where; realpath . a/.. >> where; echo "$M/x /tmp/y" > said; wc -c < said; cd /; cd ${M#/}; ls -d $M/a
mkdir -p /tmp/work/in && cp -a $M/a /tmp/work && ls /tmp/work; mktemp -d | cut -c1-9; cat /tmp/..$M/here
ln -s $M/said absolute; ln -s /tmp scratch; cat absolute; readlink absolute; readlink -f absolute scratch/work
python -c "import os; p = os.environ['M']; print(os.getcwd(), os.path.isdir(p), open(p + '/said').read())"
printf '#!/bin/sh -e\necho $0 $1; dirname $0\n' > s; chmod +x s; $M/s one; ./s two; PATH=$M:$PATH s
printf '#!/opt/python/bin/python3\nprint(__file__)' > p; $M/p; chmod 750 p; $M/p; python -c 'import pip'
mkdir d; python -c "from os import *; rename('p', 'd/p'); link('d/p', 'p'); truncate('p', 3)"
python -c "import os; os.rename('s', '/tmp/s')"; mv s /tmp; ls /tmp/s
tar czf /tmp/t.tgz d && tar xzf /tmp/t.tgz -C /tmp/work && stat -c '%a %s' /tmp/work/d/p
touch -d 2001-02-03 said; touch -h -d 2002-03-04 absolute; stat -c %y said absolute; sed -i s/x/z/ $M/said
diff <(echo a) - <<< b; echo out > /dev/stdout; mkfifo f; echo piped > f & cat f; rm f; install said d/e
find $M/d -type f | sort; ls /nowhere /etc/passwd /home/nobody; seq 3 | xargs -P 3 -I N touch $M/N
"""


@pytest.mark.parametrize("mount", ["/workspace", "/home/dev/app", "/tmp/project"])
def test_both_back_ends_give_the_same_replies_and_files(mount, monkeypatch):
    seen = []
    for name in ("bubblewrap", "landlock"):
        use_backend(name, monkeypatch)
        with ShellSession(TREE, trusted=False, mount=mount) as shell:
            replies = [shell.run(f"export M={mount}; {line}") for line in USES_OF_PATHS.strip().splitlines()]
            seen.append((replies, shell.snapshot()))
    assert seen[0][0] == seen[1][0] and seen[0][1] == seen[1][1]
    assert "Permission denied" not in seen[0][0][-2].output
    assert seen[0][1]["where"].text == f"{mount}\n" * 3


def test_a_folder_under_landlock_lists_its_newest_entry_first(monkeypatch):
    use_backend("landlock", monkeypatch)
    with ShellSession(Workspace(dict.fromkeys("bdfhjl", "")), trusted=False) as shell:
        listed = shell.run("touch e f; mkdir a; ln -s a k; mv h c; ls -f").output
    assert listed.split() == [".", "..", *"ckaeljfdb"]
