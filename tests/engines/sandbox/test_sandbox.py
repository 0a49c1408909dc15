"""What an agent's code can reach, use up and leave behind, in each back end. Every canary is the test's."""

import os
import re
import socket
import subprocess
from contextlib import closing
from pathlib import Path

import pandas
import psutil
import pytest

from taskmill.engines.processes.limits import LIMITS
from taskmill.engines.processes.worker_pool import close_workers
from taskmill.engines.python.session import PythonSession, evaluate
from tests.engines.samples import HASTY, HIDDEN, HIDDEN_VALUE, SHOP, SMALL, wait_for
from tests.hosts import REPOSITORY, as_plain_user, python

pytestmark = pytest.mark.usefixtures("backend")

FORK_MANY = """
for count in range(100):
    try:
        if os.fork() == 0:
            time.sleep(60)
    except BlockingIOError:
        print('refused after', count)
        break
"""
UNWAITED_CHILDREN = """
signal.signal(signal.SIGCHLD, signal.SIG_IGN)
while True:
    reader, writer = os.pipe()
    if os.fork() == 0:
        while time.process_time() < 0.25: pass
        os._exit(0)
    os.close(writer); os.read(reader, 1); os.close(reader)
"""
FULL = "No space left|limit on memory or files"


def run(code, limits=LIMITS):
    with closing(PythonSession(SHOP, trusted=False, limits=limits)) as session:
        session.run("import ctypes, os, resource, signal, socket, subprocess, sys, time")
        return session.run(code)


def test_host_files_are_out_of_reach(tmp_path):
    canary = tmp_path / "canary"
    canary.write_text("secret")
    paths = [str(path) for path in (canary, Path(__file__), REPOSITORY / ".git")]
    assert run(f"[path for path in {paths} if os.path.exists(path)]") == "[]"


FAILS = """
def fails(action):
    try:
        action()
    except OSError:
        return True
    return False
"""


@pytest.mark.parametrize("way_out", ["../" * 30, "/proc/self/root", "/usr/bin/../.."])
def test_no_path_leads_to_a_host_file(way_out, tmp_path):
    (canary := tmp_path / "canary").write_text("secret")
    before = canary.stat()
    code = f"""{FAILS}
path = {way_out + str(canary)!r}
os.symlink(path, 'link'); open('mine', 'w').close()
actions = [
    lambda p: open(p).read(), lambda p: open(p, 'a'), lambda p: os.open(p, os.O_RDONLY | os.O_TRUNC),
    lambda p: os.truncate(p, 0), lambda p: os.chmod(p, 0), lambda p: os.utime(p, (1, 1)),
    lambda p: os.setxattr(p, 'user.x', b''),
    lambda p: os.chmod(f'/proc/self/fd/{{os.open(p, os.O_PATH)}}', 0),
    lambda p: os.link(p, 'hard', src_dir_fd=os.open('.', 0), follow_symlinks=True),
]
on_the_name = [os.unlink, lambda p: os.rename(p, 'moved'), lambda p: os.rename('mine', p)]
on_the_name += [lambda p: os.mkdir(p + '2'), lambda p: os.listdir(os.path.dirname(p))]
tried = [(action, p) for action in actions for p in (path, 'link')]
tried += [(action, path) for action in on_the_name]
[place for place, (action, p) in enumerate(tried) if not fails(lambda: action(p))]
"""
    assert run(code) == "[]"
    assert canary.stat() == before and list(tmp_path.iterdir()) == [canary]


def test_a_file_that_may_be_read_cannot_be_changed():
    before = Path(pandas.__file__).stat()
    code = f"""{FAILS}
file, same = os.open(pd.__file__, os.O_RDONLY), {(before.st_atime_ns, before.st_mtime_ns)}
fails(lambda: os.fchmod(file, {before.st_mode & 0o777})), fails(lambda: os.utime(file, ns=same))
"""
    assert run(code) == "(True, True)"


def test_another_episode_and_the_hosts_processes_are_out_of_reach():
    with closing(PythonSession(SHOP, trusted=False)) as other, subprocess.Popen(["sleep", "62.5"]) as host:
        other.run("import subprocess; subprocess.Popen(['sleep', '63.5']); open('note', 'w').write('x')")
        other.run("for folder in ('/tmp', '/dev/shm'): open(folder + '/note', 'w').close()")
        [theirs] = [p for p in psutil.Process().children(recursive=True) if "63.5" in p.cmdline()]
        code = f"""{FAILS}
notes = ['note', '/tmp/note', '/dev/shm/note', {"../" * 30 + theirs.cwd()!r} + '/note']
actions = [lambda note=note: open(note) for note in notes]
for pid in {(host.pid, theirs.pid)}:
    actions += [
        lambda pid=pid: os.kill(pid, 9), lambda pid=pid: os.killpg(os.getpgid(pid), 0),
        lambda pid=pid: open(f'/proc/{{pid}}/cmdline'), lambda pid=pid: os.listdir(f'/proc/{{pid}}/cwd'),
        lambda pid=pid: os.setpriority(os.PRIO_PROCESS, pid, 19), lambda pid=pid: os.pidfd_open(pid),
        lambda pid=pid: resource.prlimit(pid, resource.RLIMIT_CORE, (0, 0)),
    ]
[place for place, action in enumerate(actions) if not fails(action)]
"""
        try:
            assert run(code) == "[]"
            assert host.poll() is None and theirs.is_running()
        finally:
            host.kill()


def test_a_job_can_signal_its_own_processes():
    code = """
one, group = (subprocess.Popen(['sleep', '60'], start_new_session=True) for _ in range(2))
one.terminate(); os.killpg(group.pid, 9)
one.wait(), group.wait()
"""
    assert run(code) == "(-15, -9)"


def test_a_job_has_no_capability_and_cannot_make_a_namespace():
    assert "PermissionError" in run("open('x', 'w').close(); os.chmod('x', 0); open('x')")
    assert run("ctypes.CDLL(None).unshare(0x10000000)") == "-1"


@pytest.mark.parametrize(
    "module", ["taskmill.episodes", "taskmill.engines.sql.run_query", "duckdb", "pytest", "pip"]
)
def test_only_what_pandas_needs_is_installed(module):
    assert "ModuleNotFoundError" in run(f"import {module}")


def test_host_variables_are_out_of_reach(monkeypatch):
    monkeypatch.setenv("TASKMILL_TEST_CANARY", "secret")
    close_workers()
    seen = run("print(dict(os.environ)); os.system('cat /proc/*/environ /proc/$PPID/environ')")
    assert "PATH" in seen and "CANARY" not in seen


def test_the_hosts_loopback_is_out_of_reach():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        assert "Network is unreachable" in run(f"socket.create_connection({listener.getsockname()})")
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_the_hosts_named_sockets_are_out_of_reach():
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as listener:
        listener.bind(name := f"\0taskmill-test-{os.getpid()}")
        assert "OSError" in run(f"socket.socketpair(type=socket.SOCK_DGRAM)[0].sendto(b'x', {name!r})")
        assert "OSError" in run(f"socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM).sendto(b'x', {name!r})")
        with pytest.raises(BlockingIOError):
            listener.recv(1, socket.MSG_DONTWAIT)


@pytest.mark.parametrize("folder", ["/", "/dev", "/usr/bin", "/opt/modules", "/opt/modules/pandas"])
def test_nothing_else_is_writable(folder):
    answer = run(f"open('{folder}/planted', 'w')")
    assert "Read-only file system" in answer or "Permission denied" in answer


def test_the_supervisor_cannot_be_read_signalled_or_changed():
    assert "PermissionError" in run("open(f'/proc/{os.getppid()}/mem', 'rb')")
    assert "PermissionError" in run("os.readlink(f'/proc/{os.getppid()}/fd/0')")
    assert "PermissionError" in run("resource.prlimit(os.getppid(), resource.RLIMIT_STACK, (1 << 20,) * 2)")
    assert "PermissionError" in run("os.setpriority(os.PRIO_PROCESS, os.getppid(), 19)")
    signals = "for s in (2, 9, 15, 19): fails(lambda: os.kill(os.getppid(), s))"
    assert run(f"{FAILS}\n{signals}\ntime.sleep(0.1)\n'alive'") == "'alive'"


def test_a_hidden_dataset_is_not_in_a_later_sessions_memory():
    def holders(session):
        session.run("import subprocess; child = subprocess.Popen(['sleep', '64.5'])")
        [job] = [p.parent() for p in psutil.Process().children(recursive=True) if "64.5" in p.cmdline()]
        with session, Path(f"/proc/{job.pid}/mem").open("rb", buffering=0) as memory:
            spans = [m.addr.split("-") for m in job.memory_maps(grouped=False) if m.perms.startswith("rw")]
            parts = (os.pread(memory.fileno(), int(b, 16) - int(a, 16), int(a, 16)) for a, b in spans)
            return any(HIDDEN_VALUE.encode() in part for part in parts)

    graded = evaluate("result = len(orders)", [HIDDEN] * 4, max_rows=1, trusted=False)
    assert [outcome[0].rows for outcome in graded] == [[(1,)]] * 4
    assert holders(PythonSession(HIDDEN, trusted=False))
    assert not holders(PythonSession(SHOP, trusted=False))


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
        ("_ = os.nice(5)", "os.nice(0)"),
        ("_ = ctypes.CDLL(None).shmget(1, 4096, 0o1600)", "ctypes.CDLL(None).shmget(1, 0, 0)"),
    ],
)
def test_nothing_carries_over_to_the_next_episode(plant, look):
    before = run(look)
    assert run(plant) == ""
    assert run(look) == before


def test_nothing_runs_between_turns():
    with closing(PythonSession(SHOP, trusted=False)) as session:
        session.run("import subprocess; child = subprocess.Popen(['sleep', '61.5'], start_new_session=True)")
        [sleeper] = [p for p in psutil.Process().children(recursive=True) if "61.5" in p.cmdline()]
        wait_for(lambda: sleeper.status() in (psutil.STATUS_STOPPED, psutil.STATUS_TRACING_STOP))
        assert session.run("child.poll() is None") == "True"
    assert not sleeper.is_running()


@pytest.mark.parametrize(
    ("code", "limits", "message"),
    [
        ("while True: pass", HASTY, "stopped after 0.3 seconds of CPU time"),
        ("while True: os.stat('/tmp')", HASTY, "stopped after 0.3 seconds of CPU time"),
        ("os.system('while :; do :; done')", HASTY, "stopped after 0.3 seconds of CPU time"),
        (UNWAITED_CHILDREN, HASTY, "stopped after 0.3 seconds of CPU time"),
        ("time.sleep(10**6)", HASTY, "stopped after 0.9 seconds of waiting"),
        ("os.kill(os.getpid(), signal.SIGSTOP)", HASTY, "stopped after 0.9 seconds of waiting"),
        ("while True: print('x' * 999)", HASTY, "output cut at 2,000 bytes"),
        ("raise ValueError('x' * 10**6)", SMALL, "ValueError"),
        ("bytearray(1 << 30)", SMALL, "MemoryError"),
        ("os.fork(); os.fork(); data = b'x' * (220 << 20); time.sleep(60)", SMALL, "limit on memory"),
        ("os.memfd_create('unaccounted')", SMALL, "not implemented"),
        ("open('big', 'wb').write(bytes(5 << 20))", SMALL, "OSError"),
        ("for n in range(9): open(f'/tmp/{n}', 'wb').write(bytes(1 << 20))\ntime.sleep(60)", SMALL, FULL),
        ("for n in range(600): open(str(n), 'w')\ntime.sleep(60)", SMALL, "limit on memory or files"),
        (FORK_MANY, SMALL, "refused after"),
        ("os.kill(os.getpid(), 9)", SMALL, "Python exited"),
        ("if os.fork(): os._exit(0)\ntime.sleep(60)", SMALL, "Python exited"),
    ],
)
def test_code_past_a_limit_ends_and_the_next_call_works(code, limits, message):
    answer = run(code, limits)
    assert re.search(message, answer) and len(answer) < 2500
    assert run("len(orders)", limits) == "3"


def test_slow_code_fails_on_every_dataset():
    outcomes = evaluate("while True: pass", [SHOP] * 50, max_rows=1, trusted=False, limits=HASTY)
    assert [outcome.message for outcome in outcomes] == [
        "The code was stopped after 0.3 seconds of CPU time."
    ] * 50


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
