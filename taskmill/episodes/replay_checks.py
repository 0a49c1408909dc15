"""Replays a task's reference and its cheats through the public grader, for the gates and `verify` alike."""

from collections.abc import Mapping

from taskmill.episodes.episode import Episode, replay
from taskmill.schemas.errors import EngineError
from taskmill.schemas.family_registry import family_of
from taskmill.schemas.score import Score
from taskmill.schemas.task import Asset, Call, Task


def reference_score(task: Task, assets: Mapping[str, Asset], *, trusted: bool) -> Score:
    """The reference's score, with its shaped reward. Raises `EngineError` if the grader fails."""
    return _graded(task, assets, task.reference, trusted)


def cheat_scores(task: Task, assets: Mapping[str, Asset], *, trusted: bool) -> dict[str, Score]:
    """Each cheat's score, by its name. Raises `EngineError` if the grader fails."""
    return {
        name: _graded(task, assets, calls, trusted) for name, calls in family_of(task).cheats(task).items()
    }


def reference_transcript(task: Task, assets: Mapping[str, Asset]) -> list[tuple[Call, str]]:
    """The calls of a reference that taskmill wrote, up to its answer, each with its reply."""
    with Episode(task, assets, trusted=True) as episode:
        return [(call, episode.call(call["tool"], **call["arguments"])) for call in task.reference[:-1]]


def _graded(task: Task, assets: Mapping[str, Asset], calls: list[Call], trusted: bool) -> Score:
    score = replay(task, assets, calls, trusted=trusted)
    if score.status == "error":
        # A cheat that met a broken grader has not been beaten.
        raise EngineError(f"{task.id}: the grader failed: {score.parts['reason']}")
    return score
