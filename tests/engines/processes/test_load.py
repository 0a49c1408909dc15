"""Neither the machine's load nor its faults reach a score. Nothing here is timed."""

import ctypes
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from itertools import count

import psutil
import pytest

from taskmill.engines.processes.limits import LIMITS
from taskmill.engines.processes.scheduling import ATTEMPTS, CORES, MAX_BUSY, Killed, run_queued
from taskmill.engines.processes.worker_pool import close_workers
from taskmill.engines.python.session import PythonSession, evaluate
from taskmill.engines.sandbox import client, job
from taskmill.engines.sandbox import session as sandbox_session
from taskmill.engines.shell.session import ShellSession
from taskmill.engines.sql.run_query import run_query
from taskmill.episodes.rubrics.run_cases import observe
from taskmill.episodes.rubrics.setting import Environment, Setting
from taskmill.schemas.errors import EngineError, InputError, Interrupted
from taskmill.schemas.rubric import Case
from taskmill.schemas.workspace import Workspace
from tests.engines.conftest import use_backend
from tests.engines.samples import HASTY, SHOP, needs_sandbox, wait_for

TREE = Workspace({"note": "text\n"})
SPIN = "import time\nstart = time.process_time()\nwhile time.process_time() - start < {}: pass\n"


def descendants():
    return set(psutil.Process().children(recursive=True))


def running(*command):
    """This process's descendants that run the command."""
    found = []
    for process in descendants():
        with suppress(psutil.Error):
            found += [process] * (process.cmdline() == list(command))
    return found


def await_process(*command, other_than=()):
    wait_for(lambda: set(running(*command)) - set(other_than))
    return (set(running(*command)) - set(other_than)).pop()


@contextmanager
def one_busy_core():
    """Workers that are started within the block share one core with busy processes."""
    close_workers()
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(allowed)])
    # Each in a session of its own, as a job is: the kernel may share a core by session.
    busy = [subprocess.Popen(["sh", "-c", "while :; do :; done"], start_new_session=True) for _ in range(4)]
    try:
        for process in busy:
            process.send_signal(signal.SIGSTOP)
        yield lambda: [process.send_signal(signal.SIGCONT) for process in busy]
    finally:
        for process in busy:
            process.kill()
            process.wait()
        os.sched_setaffinity(0, allowed)
        close_workers()


def test_time_spent_waiting_for_a_core_is_not_counted(any_backend):
    command = f"python3 -S -c '{SPIN.format(0.2)}'; echo done"  # five times as long by the clock
    with (
        one_busy_core() as start_load,
        ShellSession(TREE, trusted=False, limits=replace(HASTY, seconds=0.4)) as shell,
    ):
        shell.run("true")
        start_load()
        assert shell.run(command).output == "done\n"


def test_a_query_is_limited_by_its_cpu_time_alone():
    close_workers()
    others, limits = descendants(), replace(LIMITS, seconds=2)
    run_query(SHOP, "SELECT 1", max_rows=1, limits=limits)
    [worker] = descendants() - others
    before = worker.cpu_times()
    with ThreadPoolExecutor(1) as thread:
        answer = thread.submit(
            run_query, SHOP, "SELECT sum(range) FROM range(40000000)", max_rows=1, limits=limits
        )
        wait_for(lambda: worker.cpu_times() != before)
        worker.suspend()
        threading.Timer(limits.seconds + 0.1, worker.resume).start()
        assert answer.result().rows == [(799999980000000,)]


@pytest.mark.parametrize("call", ["sleep_ms(10000000)", "PG_SLEEP(10000)", "(10000).pg_sleep()"])
def test_a_query_cannot_sleep(call):
    assert "not available" in run_query(SHOP, f"SELECT {call}", max_rows=1).message


@needs_sandbox
def test_a_caller_that_is_held_up_loses_nothing():
    code = "import os\nos.system('sleep 0.21')\nprint('x' * 10**6)\nresult = 1"  # it blocks until we read
    with ThreadPoolExecutor(1) as thread:
        outcomes = thread.submit(evaluate, code, [SHOP], max_rows=1, trusted=False, limits=HASTY)
        await_process("sleep", "0.21")
        ctypes.PyDLL(None).usleep(int(1.5e6 * HASTY.waiting_seconds))  # without releasing the GIL
        assert outcomes.result()[0][0].rows == [(1,)]


def test_calls_queue_for_the_cores():
    lock, inside, most = threading.Lock(), 0, 0

    def work():
        nonlocal inside, most
        with lock:
            inside += 1
            most = max(most, inside)
        wait_for(lambda: most >= MAX_BUSY)
        threading.Event().wait(0.01)
        with lock:
            inside -= 1

    with ThreadPoolExecutor(4 * MAX_BUSY) as threads:
        list(threads.map(run_queued, [work] * 4 * MAX_BUSY))
    assert most == 2 * CORES


@needs_sandbox
def test_calls_that_sleep_hold_up_no_other():
    with ExitStack() as stack, ThreadPoolExecutor(MAX_BUSY + 2) as threads:
        shells = [stack.enter_context(ShellSession(TREE, trusted=False)) for _ in range(MAX_BUSY + 3)]
        sleeping = [threads.submit(shell.run, "sleep 98") for shell in shells[1:]]
        wait_for(lambda: len(running("sleep", "98")) == len(sleeping))
        assert shells[0].run("cat note").output == "text\n"
        assert not any(call.done() for call in sleeping)
        for process in running("sleep", "98"):
            process.send_signal(signal.SIGHUP)


@pytest.mark.parametrize("victim", ["job", "supervisor"])
def test_grading_that_is_killed_from_outside_is_tried_again(victim, backend):
    code = "import subprocess\nsubprocess.run(['sleep', '97'])\nresult = 1"
    with ThreadPoolExecutor(1) as thread:
        outcomes = thread.submit(evaluate, code, [SHOP], max_rows=1, trusted=False)
        first = await_process("sleep", "97")
        (first.parent() if victim == "job" else first.parent().parent()).kill()
        await_process("sleep", "97", other_than=[first]).kill()
        assert outcomes.result()[0][0].rows == [(1,)]
    wait_for(lambda: not running("sleep", "97"))


def test_a_sandbox_that_is_lost_every_time_is_our_fault(backend):
    code, seen = "import subprocess\nsubprocess.run(['sleep', '96'])", []
    with ThreadPoolExecutor(1) as thread:
        outcomes = thread.submit(evaluate, code, [SHOP], max_rows=1, trusted=False)
        for _ in range(ATTEMPTS):
            seen.append(await_process("sleep", "96", other_than=seen))
            seen[-1].parent().parent().kill()
        with pytest.raises(EngineError, match="sandbox was lost"):
            outcomes.result()


@needs_sandbox
def test_a_call_that_gets_nowhere_is_our_fault(monkeypatch):
    monkeypatch.setattr(job, "STALL_SECONDS", 0)
    with pytest.raises(EngineError, match="machine is too busy"):
        evaluate("while True: pass", [SHOP], max_rows=1, trusted=False)


@needs_sandbox
def test_a_kill_while_the_kernel_is_short_of_memory_is_our_fault(monkeypatch):
    close_workers()
    monkeypatch.setattr(client, "out_of_memory_kills", count().__next__)
    with ShellSession(TREE, trusted=False) as shell, pytest.raises(EngineError, match="out of memory"):
        shell.run("kill -9 $$")
    close_workers()


def test_a_full_disk_is_our_fault(monkeypatch):
    use_backend("landlock", monkeypatch)
    monkeypatch.setattr(client, "MB", 1 << 60)  # the least that must be free
    with ShellSession(TREE, trusted=False) as shell, pytest.raises(EngineError, match="Set TMPDIR"):
        shell.run("true")


def test_a_kill_is_the_codes_own_only_if_nothing_else_went_wrong():
    faults = iter([Killed(), Interrupted("lost"), Killed()])

    def work():
        raise next(faults)

    with pytest.raises(Interrupted, match="lost"):
        run_queued(work)


@needs_sandbox
def test_a_rubrics_command_that_is_killed_from_outside_is_run_again():
    check, setting = Case(script="exec sleep 0.51"), Setting(Environment(), TREE, {})
    with ThreadPoolExecutor(1) as thread:
        rehearsal = thread.submit(observe, check, setting, TREE)
        await_process("sleep", "0.51").kill()
        assert rehearsal.result().exit_code == 0


def test_a_query_whose_worker_is_killed_is_run_again():
    close_workers()
    others = descendants()
    run_query(SHOP, "SELECT 1", max_rows=1)
    [worker] = descendants() - others
    before = worker.cpu_times()
    with ThreadPoolExecutor(1) as thread:
        answer = thread.submit(run_query, SHOP, "SELECT sum(range) FROM range(40000000)", max_rows=1)
        wait_for(lambda: worker.cpu_times() != before)
        worker.kill()
        assert answer.result().rows == [(799999980000000,)]


def test_a_session_whose_sandbox_was_lost_goes_on_where_it_was(backend):
    with PythonSession(SHOP, trusted=False) as python, ShellSession(TREE, trusted=False) as shell:
        python.run("kept = len(orders)")
        shell.run("echo more >> note; cp note /tmp")
        close_workers()
        assert python.run("kept") == "3"
        assert shell.run("cat /tmp/note").output == "text\nmore\n"
        close_workers()
        assert shell.snapshot()["note"].text == "text\nmore\n"


@needs_sandbox
def test_files_that_cannot_be_made_again_are_our_fault():
    with ShellSession(TREE, trusted=False) as shell:
        shell.run("mktemp")
        close_workers()
        with pytest.raises(EngineError, match="another result when it was run again: 'mktemp'"):
            shell.snapshot()


def test_open_sessions_stay_within_the_memory_budget_and_lose_nothing(backend, monkeypatch):
    monkeypatch.setenv("TASKMILL_MEMORY_GB", "0.2")
    close_workers()
    others = descendants()
    with ExitStack() as stack:
        shell = stack.enter_context(ShellSession(TREE, trusted=False))
        folder = shell.run("mktemp -d").output.strip()  # it could not be restored, so it is given up last
        sessions = [stack.enter_context(PythonSession(SHOP, trusted=False)) for _ in range(5)]
        for number, session in enumerate(sessions):
            session.run(f"held = b'{number}' * (60 << 20)")
        large = [process for process in descendants() - others if process.memory_full_info().uss > 60 << 20]
        assert len(large) == 2 and sandbox_session.memory_held() <= 0.2 * 2**30
        assert [session.run("held[:1]") for session in sessions] == [f"b'{n}'" for n in range(5)]
        assert shell.run(f"ls {folder}").exit_code == 0
    assert sandbox_session.memory_held() == 0


def test_a_budget_that_is_no_number_is_refused(monkeypatch):
    monkeypatch.setenv("TASKMILL_MEMORY_GB", "4GB")
    with pytest.raises(InputError, match="'4GB' is not a number of gigabytes"):
        ShellSession(TREE, trusted=True)


@pytest.mark.skipif(sys.platform != "linux" or os.geteuid() != 0, reason="only root can measure a supervisor")
def test_open_sessions_share_pandas(backend):
    def used():
        return sum(process.memory_full_info().pss for process in descendants())

    with ExitStack() as stack:
        sessions = [stack.enter_context(PythonSession(SHOP, trusted=False)) for _ in range(17)]
        close_workers()
        sessions[0].run("orders")
        before = used()
        for session in sessions[1:]:
            session.run("orders.merge(cities).groupby('country').total.sum()")
        assert used() - before < 16 * (4 << 30) / 256
