"""Plays each family's references through `taskmill serve` with 256 episodes open, and prints what that cost.

The clients share the machine with the server, and take no time to think. Run it on an idle one.
"""

import argparse
import os
import secrets
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from itertools import cycle, islice
from pathlib import Path

import psutil

import taskmill
from taskmill.corpora.read.corpus import load
from taskmill.episodes.episode import Episode
from taskmill.schemas.task import Call, Json, Task
from taskmill.trainers.load_corpus import Playable

OPEN = 256
FIRST_LOOKS: dict[str, Json] = {
    "run_sql": {"query": "SUMMARIZE SELECT 1"},
    "run_python": {
        "code": "[t.describe(include='all') for t in list(globals().values()) if type(t) is pd.DataFrame]"
    },
    "bash": {"command": "ls -R"},
}
HEADER = """\
| Family | Turns an episode | Episodes a second | Median turn, ms | 99th percentile, ms | Memory, MB |
|---|--:|--:|--:|--:|--:|"""


@contextmanager
def server_for(corpus: Path) -> Iterator[tuple[Playable, psutil.Process]]:
    token = secrets.token_hex(16)
    command = [sys.executable, "-m", "taskmill", "serve", str(corpus), "--port", "0"]
    variables = os.environ | {"TASKMILL_TOKEN": token}
    with subprocess.Popen(command, env=variables, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout
        try:
            yield (
                taskmill.load(process.stdout.readline().split()[-1], token=token),
                psutil.Process(process.pid),
            )
        finally:
            process.terminate()


def first_look(task: Task) -> Call:
    tool = next(name for name in FIRST_LOOKS if name in {t["function"]["name"] for t in task.tools})
    return {"tool": tool, "arguments": FIRST_LOOKS[tool]}


def megabytes(server: psutil.Process) -> int:
    """The proportional set size of the server and all its processes, with their page tables."""
    total = 0
    for process in (server, *server.children(recursive=True)):
        tables = Path(f"/proc/{process.pid}/status").read_text().partition("VmPTE:")[2].split()[:1]
        total += process.memory_full_info().pss + 1024 * sum(map(int, tables))
    return total >> 20


def row(corpus: Path, family: str) -> str:
    """All the episodes are opened, then each takes a first look, and then each plays its reference."""
    tasks = list(islice(cycle(load(corpus).tasks(family)), OPEN))
    turns: list[float] = []
    lock = threading.Lock()

    def play(episode: Episode, calls: list[Call]) -> None:
        for call in calls:
            started = time.perf_counter()
            episode.call(call["tool"], **call["arguments"])
            with lock:
                turns.append(1000 * (time.perf_counter() - started))

    with server_for(corpus) as (served, server), ThreadPoolExecutor(OPEN) as threads, ExitStack() as stack:

        def opened(task: Task) -> Episode:
            return served.episode(task, max_turns=task.spec["max_turns"] + 1)

        with opened(tasks[0]) as episode:  # the first episode starts the workers
            play(episode, [first_look(tasks[0])])
        turns.clear()
        started = time.perf_counter()
        episodes = [stack.enter_context(episode) for episode in threads.map(opened, tasks)]
        list(threads.map(play, episodes, ([first_look(task)] for task in tasks)))
        seconds, memory, started = time.perf_counter() - started, megabytes(server), time.perf_counter()
        list(threads.map(play, episodes, (task.reference for task in tasks)))
        seconds += time.perf_counter() - started
    if failed := [episode.score() for episode in episodes if not episode.score().success]:
        sys.exit(f"{len(failed)} references of {family} failed, the first with {failed[0]}")
    cuts = statistics.quantiles(turns, n=100)
    cells = f"{len(turns) / OPEN:.1f} | {OPEN / seconds:.1f} | {cuts[49]:,.0f} | {cuts[98]:,.0f} | {memory:,}"
    return f"| {family} | {cells} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("families", nargs="*", help="by default, all that the corpus has")
    options = parser.parse_args()
    print(HEADER, flush=True)
    for family in options.families or load(options.corpus).manifest.families:
        print(row(options.corpus, family), flush=True)


if __name__ == "__main__":
    main()
