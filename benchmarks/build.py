"""Builds each recipe through the command line, and prints a row of what that cost.

CPU time is the whole machine's, so that sandboxes and servers count too: run it on an idle one.

    python benchmarks/build.py --out DIR RECIPE...
"""

import argparse
import statistics
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

from taskmill.corpora.corpus import Corpus, load

PLAYED = 20
HEADER = """\
| Recipe | Tasks | Wall, s | CPU, s | Tasks a CPU second | Largest process, MB | Reference, ms |
|---|--:|--:|--:|--:|--:|--:|"""


def measure(recipe: Path, out: Path) -> str:
    command = [sys.executable, "-m", "taskmill", "build", recipe, "--out", out, "--workers", "2"]
    started, cpu, peak = time.monotonic(), _cpu_seconds(), 0
    with psutil.Popen(command, stdout=subprocess.DEVNULL) as build:
        while build.poll() is None:
            with suppress(psutil.Error):
                peak = max(
                    peak, *(each.memory_info().rss for each in [build, *build.children(recursive=True)])
                )
            time.sleep(1)
    wall, cpu = time.monotonic() - started, _cpu_seconds() - cpu
    if build.returncode:
        sys.exit(build.returncode)
    corpus = load(out)
    tasks = sum(family.accepted for family in corpus.manifest.families.values())
    figures = [
        f"{tasks:,}",
        f"{wall:.0f}",
        f"{cpu:.0f}",
        f"{tasks / cpu:.1f}",
        peak >> 20,
        f"{_episode_ms(corpus):.0f}",
    ]
    return f"| {recipe.stem} | {' | '.join(map(str, figures))} |"


def _cpu_seconds() -> float:
    times = psutil.cpu_times()
    return times.user + times.nice + times.system


def _episode_ms(corpus: Corpus) -> float:
    """The median time to open an episode, play its reference and grade it, the second time round."""
    tasks, seconds = corpus.tasks(), {}
    for task in tasks[:: max(1, len(tasks) // PLAYED)]:
        for _ in range(2):
            started = time.perf_counter()
            with corpus.episode(task) as episode:
                for call in task.reference:
                    episode.call(call["tool"], **call["arguments"])
            seconds[task.id] = time.perf_counter() - started
    return 1000 * statistics.median(seconds.values())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recipes", nargs="+", type=Path)
    parser.add_argument(
        "--out", required=True, type=Path, help="a new folder: a version that exists is not verified"
    )
    options = parser.parse_args()
    print(HEADER)
    for path in options.recipes:
        print(measure(path, options.out / path.stem), flush=True)
