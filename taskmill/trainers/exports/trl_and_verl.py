"""TRL's and verl's exports: a table of prompts for each split, and CANOPY's recipe as a config.

A row holds a task's id and what the agent sees. All that grading needs stays in the corpus.
"""

import math
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from taskmill.schemas.hashing import digest
from taskmill.schemas.task import Json, Task
from taskmill.trainers.exports.export_folder import ExportCounts, ExportRequest, render, write_text
from taskmill.trainers.exports.task_rows import labels_of, max_turns_of, prompt_of, rows_by_split

AGENT_NAME = "taskmill"
CANOPY = {
    "group_size": 32,
    "learning_rate": "3.0e-6",  # as text that YAML reads as a number
    "kl": "1.0e-4",
    "clip": 0.2,
    "temperature": 0.9,
}
_STEPS = 90  # CANOPY's; a corpus gets the fewest epochs that make as many batches
_RESPONSE_TOKENS = 32_768  # CANOPY's; more only for long tasks
_TOKENS_PER_TURN = 512  # of a task's budget, which is about twice what a solution takes
_TASKS_PER_BATCH = 90
_TASKS_PER_DEVICE = 8  # TRL's batch is this times the number of devices
_CHARS_PER_TOKEN = 2  # cautious, since tables and paths take more tokens than prose


def write_trl(request: ExportRequest, folder: Path) -> ExportCounts:
    """Writes SPLIT.parquet, train.py and config.yaml for TRL's GRPOTrainer."""

    def row(task: Task, _: int) -> Json:
        return {"prompt": prompt_of(task), "environment": _environment_name(task), **labels_of(task)}

    counts = _write(request, folder, row, "trl/train.py", "trl/config.yaml")
    return replace(
        counts, settings={"environments": {_environment_name(task): task.tools for task in request.tasks}}
    )


def write_verl(request: ExportRequest, folder: Path) -> ExportCounts:
    """Writes SPLIT.parquet, train.sh, config.yaml and agent_loop.yaml for verl."""

    def row(task: Task, index: int) -> Json:
        return {
            "prompt": prompt_of(task),
            "data_source": f"taskmill/{task.family}",
            "agent_name": AGENT_NAME,
            "reward_model": {"style": "rule", "ground_truth": ""},  # verl wants it; the episode grades
            "extra_info": {"index": index, **labels_of(task)},
        }

    return _write(request, folder, row, "verl/train.sh", "verl/config.yaml", "verl/agent_loop.yaml")


def _write(
    request: ExportRequest, folder: Path, row: Callable[[Task, int], Json], *templates: str
) -> ExportCounts:
    rows = rows_by_split(request, row)
    for split, listed in rows.items():
        pq.write_table(pa.Table.from_pylist(listed), folder / f"{split}.parquet")
    splits = list(rows)
    longest = max(len(str(task.prompt)) + len(str(task.tools)) for task in request.tasks)
    most_turns = max(task.spec["max_turns"] for task in request.tasks)
    steps_per_epoch = max(1, len(rows[splits[0]]) // _TASKS_PER_BATCH)
    values = CANOPY | {
        "version": request.corpus.version,
        "agent_name": AGENT_NAME,
        "train_split": splits[0],
        "held_out_split": splits[1] if splits[1:] else None,
        "epochs": math.ceil(_STEPS / steps_per_epoch),
        "checkpoint_steps": 10,
        "checkpoints_kept": 5,
        "tasks_per_batch": min(_TASKS_PER_BATCH, len(rows[splits[0]])),
        "tasks_per_device": min(_TASKS_PER_DEVICE, len(rows[splits[0]])),
        "max_turns": max(map(max_turns_of, request.tasks)),
        "response_tokens": max(_RESPONSE_TOKENS, _TOKENS_PER_TURN * most_turns),
        "prompt_tokens": 1024 * (longest // _CHARS_PER_TOKEN // 1024 + 2),
    }
    for template in templates:
        write_text(folder / Path(template).name, render(template, **values))
    return ExportCounts(Counter({split: len(rows[split]) for split in splits}))


def _environment_name(task: Task) -> str:
    """A name for the task's set of tools. TRL has one set an environment, and a family may have several."""
    return f"{task.family}_{digest(task.tools)[:6]}"
