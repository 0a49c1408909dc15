"""Turns the results of a rubric's checks into a grade, and asks the judge about the other items."""

from collections.abc import Collection, Sequence

from taskmill.engines.llm import configured_judge
from taskmill.episodes.rubrics.attempt import Attempt
from taskmill.episodes.rubrics.llm_judge import verdicts
from taskmill.episodes.rubrics.rewards import Results, complete, end_to_end_score, stage_score
from taskmill.schemas.errors import EngineError
from taskmill.schemas.family import Grade
from taskmill.schemas.hashing import digest
from taskmill.schemas.rubric import END_TO_END, ScoredItem
from taskmill.schemas.task import Json, Task


def stored_rubric(task: Task) -> Json:
    """A task's rubric as JSON. Raises EngineError if it was changed."""
    # The JSON is hashed, so that a field added to a check later changes no stored task's digest.
    if digest(task.spec["rubric"]) != task.spec["rubric_digest"]:
        raise EngineError("The rubric is not the one that this task was admitted with.")
    return dict(task.spec["rubric"])


def graded(
    task: Task, items: Sequence[ScoredItem], checked: Results, executed: Collection[str], attempt: Attempt
) -> Grade:
    """`checked` has the result of every item but the judge's. The ids in `executed` ran code."""
    results, success = dict(checked), complete(items, checked)
    judged = {item.id: item for item in items if item.id not in checked}
    if judged and (judge := configured_judge()):
        # The judge is not even asked about work that has failed a check.
        prompt, failed = task.prompt[-1]["content"], dict.fromkeys(judged, False)
        results |= verdicts(judge, prompt, list(judged.values()), attempt) if success else failed
    if task.kind == END_TO_END:
        return Grade(success, end_to_end_score(items, results, executed=executed, judged=judged), results)
    return Grade(success, stage_score(items, results), results)
