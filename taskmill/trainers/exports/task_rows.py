"""What a trainer's row says of its task: the prompt, the budget of turns and the labels. Never an answer."""

from collections.abc import Callable

from taskmill.episodes.episode import prompt_with
from taskmill.episodes.tool_schemas import budget_sentence
from taskmill.schemas.family_registry import family_of
from taskmill.schemas.task import SPLITS, Json, Task
from taskmill.trainers.exports.export_folder import ExportRequest

TEST_BUDGET_FACTOR = 2  # CANOPY gives more turns at test time than in training


def rows_by_split(request: ExportRequest, row: Callable[[Task, int], Json]) -> dict[str, list[Json]]:
    """`row(task, index)` for each task, under the splits that have any, in the order of `SPLITS`."""
    rows: dict[str, list[Json]] = {}
    for index, task in enumerate(request.each_task()):
        family_of(task)  # refuses now what the adapter would refuse in the middle of a run
        rows.setdefault(task.split, []).append(row(task, index))
    return {split: rows[split] for split in SPLITS if split in rows}


def max_turns_of(task: Task) -> int:
    return task.spec["max_turns"] * (1 if task.split == "train" else TEST_BUDGET_FACTOR)


def prompt_of(task: Task) -> list[Json]:
    """The task's prompt, stating the row's budget."""
    return prompt_with(task, budget_sentence(max_turns_of(task)))


def labels_of(task: Task) -> Json:
    labels = {"family": task.family, "kind": task.kind, "difficulty": task.difficulty, "level": task.level}
    return {"task_id": task.id, "max_turns": max_turns_of(task), **labels}
