"""Runs `taskmill rollout`: plays the episodes that a folder still lacks, on many threads."""

import threading
from collections import deque
from collections.abc import Callable, Generator, Sequence
from contextlib import closing, suppress
from pathlib import Path
from queue import SimpleQueue

from taskmill.corpora.read.corpus import Corpus
from taskmill.schemas.errors import TaskmillError
from taskmill.schemas.family_registry import family_named
from taskmill.schemas.hashing import digest
from taskmill.schemas.rollout import CUT_BY_SETTING, Rollout
from taskmill.schemas.task import Task
from taskmill.trainers.rollouts.agent_loop import RolloutAgent
from taskmill.trainers.rollouts.reader import Rollouts
from taskmill.trainers.rollouts.write_agent_logs import write_agent_logs
from taskmill.trainers.rollouts.writer import RolloutWriter, open_writer

# A run stops after this many errors in a row, if they are not all down to a bad task or two.
STREAK_EPISODES, STREAK_TASKS = 20, 3

Sample = tuple[Task, int]  # a task, and the number of one of its episodes


def choose_tasks(tasks: Sequence[Task], limit: int | None) -> list[Task]:
    """A random choice of `limit` tasks, which is the same every time and which a larger limit includes."""
    chosen = set(sorted(tasks, key=lambda task: digest("rollout", task.id))[:limit])
    return [task for task in tasks if task in chosen]


def roll_out(
    agent: RolloutAgent,
    tasks: Sequence[Task],
    samples: int,
    out: Path,
    *,
    concurrency: int = 8,
    progress: Callable[[str, int, int], None] = lambda *_: None,
) -> list[str]:
    """Plays each task until the folder `out` holds `samples` episodes of it.

    Returns the cause of each error that the next run plays again. An episode that a limit or a filter cut
    off is not among them.
    """
    with open_writer(out, agent.settings) as writer:
        total = len(tasks) * samples
        pending = deque(_missing(tasks, samples, writer))
        if isinstance(agent.corpus, Corpus):  # a server has families of its own
            for name in sorted({task.family for task, _ in pending}):
                family_named(name)  # raises unless it is installed, rather than failing every episode
        done = total - len(pending)
        progress("Playing", done, total)
        causes: list[str] = []
        streak: list[str] = []
        any_finished = writer.any_finished
        with closing(_play_all(agent, pending, writer, concurrency)) as rollouts:
            for rollout in rollouts:
                progress("Playing", done := done + 1, total)
                any_finished |= rollout.status != "error"
                by_setting = rollout.finish_reason in CUT_BY_SETTING
                # Once the limit has let an episode finish, a streak of cuts is only a stretch of hard tasks.
                if rollout.status != "error" or (by_setting and any_finished):
                    streak.clear()
                    continue
                cause = " ".join(str(rollout.parts.get("reason")).split())
                if not by_setting:
                    causes.append(cause)
                streak.append(rollout.task_id)
                if pending and len(streak) >= STREAK_EPISODES and len(set(streak)) >= STREAK_TASKS:
                    raise TaskmillError(
                        f"{cause}\nStopped after {len(streak)} errors in a row. Run it again to resume."
                    )
        if isinstance(agent.corpus, Corpus):  # a server sends no workspace
            write_agent_logs(Rollouts(out), agent.corpus)
        return causes


def _missing(tasks: Sequence[Task], samples: int, writer: RolloutWriter) -> list[Sample]:
    """The episodes to play, task by task, which suits a server's prompt cache. Earlier errors go last."""
    wanted = [(task, sample) for task in tasks for sample in range(samples)]
    missing = [(task, sample) for task, sample in wanted if (task.id, sample) not in writer.settled]
    return sorted(missing, key=lambda item: (item[0].id, item[1]) in writer.to_repeat)


def _play_all(
    agent: RolloutAgent, pending: deque[Sample], writer: RolloutWriter, concurrency: int
) -> Generator[Rollout, None, None]:
    """Plays on threads, and yields each episode once it is on disk.

    Closing it starts no more, and waits for none.
    """
    finished: SimpleQueue[Rollout | Exception] = SimpleQueue()

    def work() -> None:
        try:
            while item := _next(pending):
                rollout = agent.play(*item)
                writer.add(rollout)
                finished.put(rollout)
        except Exception as fault:
            finished.put(fault)

    count = len(pending)
    try:
        for _ in range(min(concurrency, count)):
            # Daemons, so that Ctrl-C need not wait for a slow endpoint.
            threading.Thread(target=work, daemon=True).start()
        for _ in range(count):
            if isinstance(result := finished.get(), Exception):
                raise result
            yield result
    finally:
        pending.clear()


def _next(pending: deque[Sample]) -> Sample | None:
    with suppress(IndexError):
        return pending.popleft()
    return None
