"""The engines work from any thread or process, and leave nothing behind."""

import gc
import multiprocessing
import os
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import psutil
import pytest

from taskmill.engines.processes.worker_pool import WORKER_VARIABLES, ChildWorker, close_workers
from taskmill.engines.python.session import PythonSession, evaluate
from taskmill.engines.sql.run_query import run_query
from taskmill.schemas.errors import EngineError
from tests.engines.samples import HASTY, SHOP, needs_sandbox, wait_for

pytestmark = needs_sandbox


def answers(number):
    sql = run_query(SHOP, f"SELECT sum(id) + {number} FROM orders", max_rows=1)
    [[pandas]] = evaluate(f"result = orders.id.sum() + {number}", [SHOP], max_rows=1, trusted=False)
    return sql.rows, pandas.rows


def expected(number):
    return [(6 + number,)], [(6 + number,)]


def descendants(pid=None):
    return set(psutil.Process(pid).children(recursive=True))


def alive(process):
    with suppress(psutil.NoSuchProcess):
        # A killed process shows as a zombie while its other threads still hold its socket.
        return process.is_running() and (
            process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1
        )
    return False


def test_many_threads_at_once():
    with ThreadPoolExecutor(32) as threads:
        assert list(threads.map(answers, range(64))) == list(map(expected, range(64)))


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_another_process_has_workers_of_its_own(method):
    assert answers(0) == expected(0)
    with closing(PythonSession(SHOP, trusted=False)) as session:
        session.run("kept = 5")
        with ProcessPoolExecutor(1, multiprocessing.get_context(method)) as processes:
            assert processes.submit(answers, 1).result() == expected(1)
        assert session.run("kept") == "5"
    assert answers(2) == expected(2)


def test_a_session_outlives_the_thread_that_started_it():
    close_workers()
    with closing(PythonSession(SHOP, trusted=False)) as session:
        with ThreadPoolExecutor(1) as thread:
            thread.submit(session.run, "kept = 5").result()
        assert session.run("import time; time.sleep(0.1); kept") == "5"


def test_workers_that_were_killed_while_idle_are_replaced():
    close_workers()
    others = descendants()
    answers(0)
    workers = descendants() - others
    for process in workers:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    wait_for(lambda: not any(map(alive, workers)))
    assert answers(1) == expected(1)


def test_a_worker_that_cannot_start_is_our_fault():
    with pytest.raises(EngineError, match="did not start: ZeroDivisionError"):
        ChildWorker([sys.executable, "-c", "1 / 0"], WORKER_VARIABLES)


def test_timeouts_crashes_and_forgotten_sessions_leak_nothing(backend):
    def holdings():
        gc.collect()
        return descendants(), psutil.Process().num_fds()

    close_workers()
    PythonSession(SHOP, trusted=False, limits=HASTY).run("1")  # its fork server stays
    wait_for(lambda: not any(process.status() == psutil.STATUS_ZOMBIE for process in holdings()[0]))
    before = holdings()
    run_query(SHOP, "SELECT sum(range) FROM range(1000000000000)", max_rows=1, limits=HASTY)
    start_child = "import os, subprocess; subprocess.Popen(['sleep', '60'], start_new_session=True)\n"
    for ending in ["while True: pass", *["os._exit(1)", "1 / 0", "result = 1"] * 5]:
        evaluate(start_child + ending, [SHOP], max_rows=1, trusted=False, limits=HASTY)
    assert PythonSession(SHOP, trusted=False, limits=HASTY).run(start_child + "1") == "1"
    wait_for(lambda: holdings() == before)


def test_nothing_outlives_a_killed_caller(any_backend, tmp_path):
    script = """
import os, threading, time
from taskmill.engines.python.session import PythonSession
from taskmill.engines.sql.run_query import run_query
from tests.engines.samples import SHOP

run_query(SHOP, 'SELECT 1', max_rows=1)
endless = 'SELECT sum(range) FROM range(1000000000000)'
threading.Thread(target=lambda: run_query(SHOP, endless, max_rows=1)).start()
session = PythonSession(SHOP, trusted=False)
session.run("import subprocess; subprocess.Popen(['sleep', '600']); open('note', 'w')")
if (fork := os.fork()) == 0:
    time.sleep(600)
print(fork, flush=True)
session.run('while True: pass')
"""
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    command, repository = [sys.executable, "-c", script], Path(__file__).parents[3]
    with subprocess.Popen(command, cwd=repository, env=environment, stdout=subprocess.PIPE) as caller:
        fork = psutil.Process(int(caller.stdout.readline()))  # it lives on, and must not keep them alive
        workers = descendants(caller.pid) - {fork}
        caller.kill()
    try:
        assert len(workers) >= 4
        wait_for(lambda: not any(map(alive, workers)))
        assert list(tmp_path.iterdir()) == []
    finally:
        fork.kill()
