"""Plays and grades one task with a rubric. The rubric and the stored files never enter the shell."""

from collections.abc import Mapping
from functools import cached_property

from taskmill.engines.sandbox.availability import choose_backend
from taskmill.engines.shell.cached_session import Shell
from taskmill.engines.shell.session import CommandResult
from taskmill.episodes.repository.session import SUITE, TREE, starting_tree
from taskmill.episodes.rubrics.attempt import Attempt
from taskmill.episodes.rubrics.checks import passes
from taskmill.episodes.rubrics.grade import graded, stored_rubric
from taskmill.episodes.rubrics.setting import Environment, Setting
from taskmill.episodes.rubrics.simulate_slow_commands import stand_in
from taskmill.episodes.shared_tools import show_command_result
from taskmill.schemas.family import Grade
from taskmill.schemas.rubric import ByExecution, Judged, Rubric
from taskmill.schemas.suite import Suite
from taskmill.schemas.task import Asset, Task
from taskmill.schemas.workspace import Workspace

STORED = "stored"


class RubricSession:
    def __init__(self, task: Task, assets: Mapping[str, Asset], trusted: bool) -> None:
        spec, suite = task.spec, assets.get(SUITE)
        environment = Environment(
            mount=spec["mount"],
            suite=Suite.unpack(suite.data) if suite else None,
            one_shell=spec["one_shell"],
            git=spec["git"],
            trusted=trusted and (not suite or spec["built_in"]),
        )
        choose_backend(trusted=environment.trusted)  # a machine with no sandbox is told so at once
        stored = Workspace.unpack(assets[STORED].data)
        self._setting = Setting(
            environment, starting_tree(assets), stored, assets.get(TREE), suite, spec["built_in"]
        )
        self._task, self._commands = task, list[str]()

    @cached_property
    def _shell(self) -> Shell:
        """Made on first use, so that packages which cannot be installed end the episode as an error."""
        return self._setting.environment.agent_shell(self._setting.start)

    def run(self, tool: str, arguments: Mapping[str, str]) -> str:
        command, slow = arguments["command"], self._task.spec["slow"]
        output = stand_in(command, slow["recorded"], slow["patterns"])
        self._commands.append(command)
        return show_command_result(self._shell.run(command) if output is None else CommandResult(output, 0))

    def grade(self, answer: str, budget_used: float) -> Grade:
        items = Rubric.model_validate(stored_rubric(self._task)).items
        # A tree too large to read back counts as no tree. The shell is given up first: checks need their own.
        attempt = Attempt(self._shell.snapshot() or Workspace(), answer, self._commands)
        self.close()
        results = {
            item.id: passes(item.check, self._setting, attempt)
            for item in items
            if not isinstance(item.check, Judged)
        }
        executed = [item.id for item in items if isinstance(item.check, ByExecution)]
        return graded(self._task, items, results, executed, attempt)

    def close(self) -> None:
        if "_shell" in vars(self):
            self._shell.close()
