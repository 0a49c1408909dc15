"""Records scripted runs in the real sandbox, and puts them through the mill."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from taskmill.engines.shell.session import ShellSession
from taskmill.engines.shell.workspace_io import write_tree
from taskmill.episodes.episode import Episode
from taskmill.episodes.shared_tools import show_command_result
from taskmill.generators.base import Environment, Shard
from taskmill.generators.builder.run_shard import ShardResult, run_shard
from taskmill.generators.sources.read_recipe_sources import read_sources
from taskmill.generators.vera.generator import TARGETS, VERA
from taskmill.schemas.recipe import Recipe
from taskmill.schemas.rubric import KINDS
from taskmill.schemas.score import Score
from taskmill.schemas.source import Sources
from taskmill.schemas.task import Asset, Task
from taskmill.schemas.workspace import Entry, Workspace


@dataclass(frozen=True)
class Run:
    task: str
    files: Mapping[str, str | bytes | Entry]
    commands: Sequence[str]
    reply: str
    # Whole solutions, whose last line of output is the answer.
    right: Sequence[str] = ()
    wrong: Sequence[str] = ()
    entry: Mapping[str, object] = field(default_factory=dict)  # more keys for the recipe


def record(run: Run, folder: Path) -> Path:
    """Writes an OpenAI chat log, with the starting workspace beside it."""
    workspace = Workspace(run.files)
    (folder / "workspace").mkdir(parents=True)
    write_tree(workspace, folder / "workspace")
    messages: list[dict] = [{"role": "user", "content": run.task}]
    with ShellSession(workspace, trusted=True, mount=str(run.entry.get("mount", "/workspace"))) as shell:
        for number, command in enumerate(run.commands):
            function = {"name": "bash", "arguments": json.dumps({"command": command})}
            messages += [
                {
                    "role": "assistant",
                    "content": "",
                    "tool_calls": [{"id": str(number), "function": function}],
                },
                {
                    "role": "tool",
                    "tool_call_id": str(number),
                    "content": show_command_result(shell.run(command)),
                },
            ]
    log = folder / "run.json"
    log.write_text(json.dumps({"messages": [*messages, {"role": "assistant", "content": run.reply}]}))
    return log


@dataclass(frozen=True)
class Bank:
    result: ShardResult

    @property
    def tasks(self) -> dict[str, Task]:
        return {made.task.kind: made.task for made in self.result.accepted}

    @property
    def reasons(self) -> set[tuple[str, str]]:
        return {(rejection.gate, rejection.reason) for rejection in self.result.rejections}

    def prompt(self, kind: str = "end_to_end") -> str:
        return self.tasks[kind].prompt[-1]["content"]

    def successes(self, *ways: str) -> list[bool]:
        assert self.tasks, self.result.rejections
        return [self.play("end_to_end", way).success for way in ways]

    def assets(self, kind: str) -> dict[str, Asset]:
        return {ref["name"]: self.result.assets[ref["sha256"]] for ref in self.tasks[kind].assets}

    def episode(self, kind: str, **options) -> Episode:
        return Episode(self.tasks[kind], self.assets(kind), reward="shaped", **options)

    def play(self, kind: str, *commands: str, answer: str | None = None) -> Score:
        """With no answer given, submits the last line that was printed."""
        with self.episode(kind) as episode:
            replies = [episode.call("bash", command=command) for command in commands]
            episode.call("submit", answer=replies[-1].splitlines()[-1] if answer is None else answer)
            return episode.score()


def mill(log: Path, kinds: Sequence[str] = KINDS, options: Mapping | None = None, **entry) -> Bank:
    sources = {"trajectories": [{"path": log.name, **entry}]}
    recipe = Recipe.model_validate({"sources": sources, "tasks": {"vera": {"count": 6, **(options or {})}}})
    (environment,) = VERA.environments(read_sources(recipe, log.parent), recipe.tasks["vera"])
    return run_targets(environment, recipe, kinds)


def run_targets(
    environment: Environment, recipe: Recipe, kinds: Sequence[str], level: int | None = None
) -> Bank:
    wanted = {
        name: 1
        for name, target in TARGETS.items()
        if target.kinds[0] in kinds and level in (None, target.level) and name not in environment.unsupported
    }
    return Bank(run_shard(Shard("vera", environment, 0, 0, recipe.tasks["vera"], wanted)))


def built_in(name: str, level: int, kinds: Sequence[str] = KINDS) -> Bank:
    recipe = Recipe.model_validate({"tasks": {"vera": {"count": 6, "levels": level}}})
    environments = VERA.environments(Sources(()), recipe.tasks["vera"])
    return run_targets(next(each for each in environments if each.name == name), recipe, kinds, level)


def banked(run: Run, folder: Path, kinds: Sequence[str] = KINDS, options: Mapping | None = None) -> Bank:
    return mill(record(run, folder), kinds, options, **run.entry)
