"""The NeMo Gym export: rows for the routes of `serve`, and what NeMo Gym and verifiers need besides."""

import json
from collections import Counter
from dataclasses import replace
from pathlib import Path

from taskmill.schemas.task import Json, Task
from taskmill.trainers.exports.export_folder import ExportCounts, ExportRequest, render, write_text
from taskmill.trainers.exports.task_rows import labels_of, max_turns_of, prompt_of, rows_by_split

# A tool is called at POST /NAME, and these paths are taken, by NeMo Gym or by `serve`.
_ROUTES = {"seed_session", "verify", "close_session", "aggregate_metrics", "mcp", "episodes"}
_TEMPLATES = ("gym.yaml", "resources_servers/taskmill/app.py", "verifiers.toml", "taskmill_taskset.py")


def write_nemo_gym(request: ExportRequest, folder: Path) -> ExportCounts:
    """Writes SPLIT.jsonl, a config and a resources server for NeMo Gym, and a task set for verifiers."""

    def row(task: Task, _: int) -> Json:
        tools = [{"type": "function", **tool["function"], "strict": False} for tool in task.tools]
        return {
            "responses_create_params": {"input": prompt_of(task), "tools": tools},
            "agent_ref": {"type": "responses_api_agents", "name": "taskmill_agent"},
            "reward_type": request.reward,
            **labels_of(task),
        }

    tasks, left_out = [], Counter[str]()
    for task in request.tasks:
        if taken := _ROUTES.intersection(tool["function"]["name"] for tool in task.tools):
            left_out[f"the tool {min(taken)} has the name of a route"] += 1
        else:
            tasks.append(task)
    rows = rows_by_split(replace(request, tasks=tasks), row)
    for split, listed in rows.items():
        write_text(folder / f"{split}.jsonl", "".join(f"{json.dumps(each)}\n" for each in listed))
    if rows:
        values = {"version": request.corpus.version, "splits": list(rows)}
        for name in _TEMPLATES:
            text = render(f"nemo-gym/{Path(name).name}", max_turns=max(map(max_turns_of, tasks)), **values)
            write_text(folder / name, text)
        write_text(folder / "resources_servers/taskmill/requirements.txt", "nemo-gym\n")
    return ExportCounts(Counter({split: len(listed) for split, listed in rows.items()}), left_out)
