"""Plays whichever episodes a folder still lacks, many at once."""

import threading
from collections import deque
from collections.abc import Callable, Generator, Sequence
from contextlib import closing, suppress
from pathlib import Path
from queue import SimpleQueue

from taskmill.corpora.read.corpus import Corpus
from taskmill.schemas.errors import TaskmillError
from taskmill.schemas.hashing import digest
from taskmill.schemas.rollout import Rollout
from taskmill.schemas.task import Task
from taskmill.trainers.rollouts.agent_loop import Player
from taskmill.trainers.rollouts.reader import Rollouts
from taskmill.trainers.rollouts.write_agent_logs import write_trajectories
from taskmill.trainers.rollouts.writer import Recorder, recording

# A run stops after this many errors in a row, if they are not all down to a bad task or two.
STREAK_EPISODES, STREAK_TASKS = 20, 3

Job = tuple[Task, int]


def sample_of(tasks: Sequence[Task], limit: int | None) -> list[Task]:
    """A random choice that is the same every time, and that a larger limit includes."""
    chosen = set(sorted(tasks, key=lambda task: digest("rollout", task.id))[:limit])
    return [task for task in tasks if task in chosen]


def roll_out(
    player: Player,
    tasks: Sequence[Task],
    samples: int,
    out: Path,
    *,
    concurrency: int = 8,
    progress: Callable[[str, int, int], None] = lambda *_: None,
) -> list[str]:
    """Gives the cause of each episode that ended in an error, and that the next run will play again."""
    with recording(out, player.settings) as recorder:
        total = len(tasks) * samples
        jobs = deque(_missing(tasks, samples, recorder))
        done = total - len(jobs)
        progress("Playing", done, total)
        causes: list[str] = []
        streak: list[str] = []
        with closing(_played(player, jobs, recorder, concurrency)) as rollouts:
            for rollout in rollouts:
                progress("Playing", done := done + 1, total)
                if rollout.status != "error":
                    streak.clear()
                    continue
                causes.append(" ".join(str(rollout.parts.get("reason")).split()))
                streak.append(rollout.task_id)
                if jobs and len(streak) >= STREAK_EPISODES and len(set(streak)) >= STREAK_TASKS:
                    raise TaskmillError(
                        f"{causes[-1]}\nStopped after {len(streak)} errors in a row. Run it again to resume."
                    )
        if isinstance(player.corpus, Corpus):  # a server sends no workspace
            write_trajectories(Rollouts(out), player.corpus)
        return causes


def _missing(tasks: Sequence[Task], samples: int, recorder: Recorder) -> list[Job]:
    """Task by task, which suits a server's prompt cache. Earlier errors go last, and block nothing."""
    wanted = [(task, sample) for task in tasks for sample in range(samples)]
    missing = [(task, sample) for task, sample in wanted if (task.id, sample) not in recorder.finished]
    return sorted(missing, key=lambda job: (job[0].id, job[1]) in recorder.failed)


def _played(
    player: Player, jobs: deque[Job], recorder: Recorder, concurrency: int
) -> Generator[Rollout, None, None]:
    """Each episode once it is on disk. Closing this starts no more, and waits for none."""
    ends: SimpleQueue[Rollout | Exception] = SimpleQueue()

    def work() -> None:
        try:
            while job := _next(jobs):
                rollout = player.play(*job)
                recorder.add(rollout)
                ends.put(rollout)
        except Exception as fault:
            ends.put(fault)

    count = len(jobs)
    try:
        for _ in range(min(concurrency, count)):
            # Daemons, so that Ctrl-C need not wait for a slow endpoint.
            threading.Thread(target=work, daemon=True).start()
        for _ in range(count):
            if isinstance(end := ends.get(), Exception):
                raise end
            yield end
    finally:
        jobs.clear()


def _next(jobs: deque[Job]) -> Job | None:
    with suppress(IndexError):
        return jobs.popleft()
    return None
