"""Plays slow right answers, many at once and beside busy processes, and prints how they were scored.

Each is a reference made to use more CPU time: up to a third of the limit, on every dataset that grades it.
"""

import argparse
import random
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle, islice
from pathlib import Path

import duckdb

from taskmill.corpora.read.corpus import Corpus, load
from taskmill.engines.processes.limits import LIMITS
from taskmill.episodes.tool_schemas import bash
from taskmill.schemas.task import Call, Task, submit

AT_ONCE, BUSY, SEED = 32, 8, 7
LONGEST = LIMITS.seconds / 3
FAMILIES = ("shellops", "envlunch_pandas", "shellops", "envlunch_sql", "shellops")  # in turn
SPIN = "import time\nend = time.process_time() + {:.3f}\nwhile time.process_time() < end: pass\n"
SLOW_SQL = "SELECT max(hash(range)) FROM range({})"
ENDLESS = {"loop": "while :; do :; done", "sleep": "sleep infinity"}


def sql_rows_a_second() -> float:
    rows, started = 50_000_000, time.process_time()
    duckdb.connect(config={"threads": 1}).execute(SLOW_SQL.format(rows)).fetchall()
    return rows / (time.process_time() - started)


def slowed(task: Task, seconds: float, sql_rate: float) -> list[Call]:
    *steps, last = task.reference
    answer = last["arguments"]["answer"]
    if task.family == "envlunch_pandas":
        return [submit(SPIN.format(seconds) + answer)]
    if task.family == "envlunch_sql":
        return [submit(f"FROM ({answer}) WHERE ({SLOW_SQL.format(1000 + int(seconds * sql_rate))}) > 0")]
    first = f"python3 -c '{SPIN.format(seconds)}' || exit\n{steps[0]['arguments']['command']}"
    return [bash(first), *steps[1:], last]


def play(corpus: Corpus, task: Task, calls: list[Call]) -> str:
    """The outcome. A stopped call counts against it even where the answer did not need that call."""
    with corpus.episode(task) as episode:
        replies = [episode.call(call["tool"], **call["arguments"]) for call in calls]
    score = episode.score()
    stopped = any("[stopped after" in reply for reply in replies)
    return (
        "scored 1" if score.reward == 1 and not stopped else f"{score.status}: {score.parts} {replies[0]:.80}"
    )


def end_of(corpus: Corpus, task: Task, command: str) -> str:
    started = time.monotonic()
    with corpus.episode(task) as episode:
        notice = episode.call("bash", command=command).splitlines()[0]
    return f"{notice} in {time.monotonic() - started:.0f} s by the clock"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--answers", type=int, default=1000)
    options = parser.parse_args()
    corpus, rng, sql_rate = load(options.corpus), random.Random(SEED), sql_rows_a_second()
    tasks = {family: cycle(corpus.tasks(family, level=range(1, 5))) for family in FAMILIES}
    chosen = [next(tasks[family]) for family in islice(cycle(FAMILIES), options.answers)]
    # Most answers are quick, as real ones are. One in 24 takes the whole third.
    times = [LONGEST if place % 24 == 0 else LONGEST * rng.random() ** 20 for place in range(len(chosen))]
    # Each in a session of its own, as a job is, since the kernel may share the cores out by session.
    spin = [sys.executable, "-c", "while True: pass"]
    busy, started = [subprocess.Popen(spin, start_new_session=True) for _ in range(BUSY)], time.monotonic()
    try:
        with ThreadPoolExecutor(AT_ONCE) as threads:
            endless = {
                name: threads.submit(end_of, corpus, chosen[0], text) for name, text in ENDLESS.items()
            }
            answers = (slowed(task, seconds, sql_rate) for task, seconds in zip(chosen, times, strict=True))
            outcomes = Counter(threads.map(play, cycle([corpus]), chosen, answers))
    finally:
        for process in busy:
            process.kill()
    print(f"{len(chosen):,} answers in {time.monotonic() - started:.0f} s: {dict(outcomes)}")
    print(
        f"{sum(t > 1 for t in times)} took over a CPU second, and {times.count(LONGEST)} took {LONGEST:.1f}"
    )
    for name, ending in endless.items():
        print(f"An endless {name}: {ending.result()}")
    sys.exit(set(outcomes) != {"scored 1"})


if __name__ == "__main__":
    main()
