"""What an agent's code can reach, use up and leave behind. Every canary is the test's own."""

import os
import socket
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import psutil
import pytest

from taskmill.engines.processes.limits import LIMITS
from taskmill.engines.processes.worker_pool import close_workers
from taskmill.engines.python.session import PythonSession, evaluate
from taskmill.engines.sandbox import bubblewrap, sandbox_problem
from taskmill.schemas.errors import EngineError
from tests.engines.samples import HASTY, HIDDEN, HIDDEN_VALUE, SHOP, SMALL, needs_sandbox, wait_for

pytestmark = needs_sandbox
REPOSITORY = Path(__file__).parents[3]

FORK_MANY = """
for count in range(100):
    try:
        if os.fork() == 0:
            time.sleep(60)
    except BlockingIOError:
        print('refused after', count)
        break
"""


def run(code, limits=LIMITS):
    with closing(PythonSession(SHOP, trusted=False, limits=limits)) as session:
        session.run("import ctypes, os, resource, signal, socket, subprocess, sys, time")
        return session.run(code)


def test_host_files_are_out_of_reach(tmp_path):
    canary = tmp_path / "canary"
    canary.write_text("secret")
    paths = [str(path) for path in (canary, Path(__file__), REPOSITORY / ".git")]
    assert run(f"[path for path in {paths} if os.path.exists(path)]") == "[]"


@pytest.mark.parametrize(
    "module", ["taskmill.episodes", "taskmill.engines.sql.run_query", "duckdb", "pytest", "pip"]
)
def test_only_what_pandas_needs_is_installed(module):
    assert "ModuleNotFoundError" in run(f"import {module}")


def test_host_variables_are_out_of_reach(monkeypatch):
    monkeypatch.setenv("TASKMILL_TEST_CANARY", "secret")
    close_workers()
    seen = run("print(dict(os.environ)); os.system('cat /proc/*/environ')")
    assert "PATH" in seen and "CANARY" not in seen


def test_the_hosts_loopback_is_out_of_reach():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        assert "ConnectionRefusedError" in run(f"socket.create_connection({listener.getsockname()})")
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


@pytest.mark.parametrize("folder", ["/", "/dev", "/usr/bin", "/opt/modules", "/opt/modules/pandas"])
def test_nothing_else_is_writable(folder):
    assert "Read-only file system" in run(f"open('{folder}/planted', 'w')")


def test_the_supervisor_cannot_be_read_or_signalled():
    assert "PermissionError" in run("open('/proc/1/mem', 'rb')")
    assert "PermissionError" in run("os.readlink('/proc/1/fd/0')")
    assert run("for s in (2, 9, 15, 19): os.kill(1, s)\ntime.sleep(0.1)\n'alive'") == "'alive'"


def test_a_hidden_dataset_is_not_in_a_later_sessions_memory():
    # In two halves, so that the search cannot find itself.
    head, tail = HIDDEN_VALUE[:9].encode(), HIDDEN_VALUE[9:].encode()
    search = f"""
import ctypes, re
result = False
for start, end in re.findall(r'(\\w+)-(\\w+) rw', open('/proc/self/maps').read()):
    memory = (ctypes.c_char * (int(end, 16) - int(start, 16))).from_address(int(start, 16))
    result |= any(memory[m.end() : m.end() + {len(tail)}] == {tail} for m in re.finditer({head}, memory))
result  # orders
"""
    found = evaluate(search, [HIDDEN] * 4, max_rows=1, trusted=False)
    assert [outcome[0].rows for outcome in found] == [[(True,)]] * 4
    assert run(search) == "False"


@pytest.mark.parametrize(
    ("plant", "look"),
    [
        (
            "for d in ('.', '/tmp', '/dev/shm'): os.mkdir(d + '/x')",
            "[os.listdir(d) for d in ('.', '/tmp', '/dev/shm')]",
        ),
        ("os.makedirs('a/b'); os.chmod('a', 0)", "os.listdir()"),
        ("os.chmod('/tmp', 0o500)", "os.stat('/tmp').st_mode"),
        ("os.utime('/tmp', (5, 5))", "os.stat('/tmp').st_mtime == 5"),
        ("pd.DataFrame.sum = None", "pd.DataFrame.sum is None"),
        (
            "p = subprocess.Popen(['sleep', '60'], start_new_session=True)",
            "sum(map(str.isdigit, os.listdir('/proc')))",
        ),
        (
            "_ = resource.prlimit(1, resource.RLIMIT_STACK, (1 << 20, 1 << 20))",
            "resource.getrlimit(resource.RLIMIT_STACK)",
        ),
        ("os.setpriority(os.PRIO_PROCESS, 1, 19)", "os.nice(0)"),
        ("_ = ctypes.CDLL(None).shmget(1, 4096, 0o1600)", "ctypes.CDLL(None).shmget(1, 0, 0)"),
    ],
)
def test_nothing_carries_over_to_the_next_episode(plant, look):
    before = run(look)
    assert run(plant) == ""
    assert run(look) == before


def test_nothing_runs_between_turns():
    with closing(PythonSession(SHOP, trusted=False)) as session:
        session.run("import subprocess; child = subprocess.Popen(['sleep', '61.5'])")
        [sleeper] = [p for p in psutil.Process().children(recursive=True) if "61.5" in p.cmdline()]
        wait_for(lambda: sleeper.status() == psutil.STATUS_STOPPED)
        assert session.run("child.poll() is None") == "True"
    assert not sleeper.is_running()


@pytest.mark.parametrize(
    ("code", "limits", "message"),
    [
        ("while True: pass", HASTY, "stopped after 0.8 seconds"),
        ("os.kill(os.getpid(), signal.SIGSTOP)", HASTY, "stopped after 0.8 seconds"),
        ("while True: print('x' * 999)", HASTY, "[output cut at 2,000 bytes]"),
        ("raise ValueError('x' * 10**6)", SMALL, "ValueError"),
        ("bytearray(1 << 30)", SMALL, "MemoryError"),
        ("os.fork(); os.fork(); data = b'x' * (220 << 20); time.sleep(60)", SMALL, "limit on memory"),
        ("os.memfd_create('unaccounted')", SMALL, "not implemented"),
        ("open('big', 'wb').write(bytes(5 << 20))", SMALL, "OSError"),
        ("for n in range(9): open(f'/tmp/{n}', 'wb').write(bytes(1 << 20))", SMALL, "No space left"),
        ("for n in range(600): open(str(n), 'w')\ntime.sleep(60)", SMALL, "limit on memory or files"),
        (FORK_MANY, SMALL, "refused after"),
        ("if os.fork(): os._exit(0)\ntime.sleep(60)", SMALL, "Python exited"),
    ],
)
def test_code_past_a_limit_ends_and_the_next_call_works(code, limits, message):
    answer = run(code, limits)
    assert message in answer and len(answer) < 2500
    assert run("len(orders)", limits) == "3"


def test_slow_code_fails_on_every_dataset():
    outcomes = evaluate("while True: pass", [SHOP] * 50, max_rows=1, trusted=False, limits=HASTY)
    assert [outcome.message for outcome in outcomes] == ["The code was stopped after 0.8 seconds."] * 50


def python(script, *launcher, **variables):
    command = [*launcher, sys.executable, "-c", script]
    return subprocess.run(command, cwd=REPOSITORY, env=os.environ | variables, capture_output=True, text=True)


def as_plain_user():
    launcher = ["bwrap", "--dev-bind", "/", "/"]
    needed = [Path(path).resolve() for path in (sys.base_prefix, sys.prefix, REPOSITORY)]
    for private in sorted(
        {folder for path in needed for folder in path.parents if not folder.stat().st_mode & 1}
    ):
        launcher += ["--tmpfs", str(private)]
    for path in needed:
        launcher += ["--dir", str(path), "--ro-bind", str(path), str(path)]
    return [*launcher, "setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]


@pytest.mark.skipif(os.geteuid() != 0, reason="every other test already runs as a plain user")
def test_a_plain_user_has_the_same_limits():
    script = """
from tests.engines.sandbox.test_sandbox import *
print(os.getuid(), run(FORK_MANY, SMALL), run('bytearray(1 << 30)', SMALL), run('len(orders)', SMALL))
"""
    done = python(script, *as_plain_user())
    assert done.stdout.startswith("65534 refused after") and done.stdout.endswith("MemoryError 3\n"), (
        done.stderr
    )


@pytest.mark.parametrize(
    ("bwrap", "fix"),
    [
        (None, "apt install bubblewrap"),
        ("echo 'bwrap: Unknown option --disable-userns' >&2; exit 1", "0.8 or later"),
        ("echo 'bwrap: No permissions to create new namespace' >&2; exit 1", "Allow user namespaces"),
    ],
)
def test_a_missing_or_broken_bubblewrap_is_explained(bwrap, fix, tmp_path, monkeypatch):
    if bwrap:
        (tmp_path / "bwrap").write_text(f"#!/bin/sh\n{bwrap}\n")
        (tmp_path / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert fix in sandbox_problem.__wrapped__()


def test_without_bubblewrap_only_trusted_code_runs_unless_waived(tmp_path):
    script = """
import os, pytest
from taskmill.engines.python.session import PythonSession, evaluate
from taskmill.engines.sandbox import require_sandbox
from taskmill.schemas.errors import TaskmillError
from tests.engines.samples import SHOP

def count(trusted):
    return [*evaluate('result = len(orders)', [SHOP], max_rows=1, trusted=trusted)][0][0].rows

for refused in (require_sandbox, count, lambda trusted: PythonSession(SHOP, trusted=trusted)):
    with pytest.raises(TaskmillError, match='(?s)install bubblewrap.*TASKMILL_SANDBOX=none'):
        refused(False)
print(count(True))
os.environ['TASKMILL_SANDBOX'] = 'none'
print(count(False))
"""
    done = python(script, PATH=str(tmp_path), TMPDIR=str(tmp_path))
    assert done.stdout == "[(3,)]\n[(3,)]\n", done.stderr
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    "module", ["taskmill.engines.shell.moved", "taskmill.moved.worker", "taskmill_moved"]
)
def test_a_module_that_cannot_be_mounted_is_named(module):
    with pytest.raises(EngineError, match=f"needs the module {module},"):
        bubblewrap.command(["true"], [module], LIMITS, 0, "/workspace")
