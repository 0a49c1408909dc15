"""Plays and grades one task with a rubric. The rubric and the expected files never enter the shell."""

from collections.abc import Mapping

from taskmill.engines.shell.session import CommandResult
from taskmill.episodes.rubrics.attempt import Attempt as Work
from taskmill.episodes.rubrics.grade import graded, stored_rubric
from taskmill.episodes.rubrics.simulate_slow_commands import stand_in
from taskmill.episodes.rubrics.version1.checks import Action, Attempt, Setting, passes
from taskmill.episodes.rubrics.version1.restore_numbers import with_recorded_numbers
from taskmill.episodes.rubrics.version1.rubric import Rubric, Runs
from taskmill.episodes.shared_tools import show_command_result
from taskmill.schemas.family import Grade
from taskmill.schemas.rubric import Judged
from taskmill.schemas.task import Asset, Task
from taskmill.schemas.workspace import Workspace


class RubricSession:
    def __init__(self, task: Task, assets: Mapping[str, Asset], trusted: bool) -> None:
        start, expected = (Workspace.unpack(assets[name].data) for name in ("workspace", "expected"))
        self._task = task
        # Older tasks were admitted with a loopback device, and may need it.
        self._setting = Setting(start, expected, task.spec["mount"], trusted, task.spec.get("loopback", True))
        self._shell = self._setting.shell(start)
        self._actions: list[Action] = []

    def run(self, tool: str, arguments: Mapping[str, str]) -> str:
        command, slow = arguments["command"], self._task.spec["slow"]
        output = stand_in(command, slow["recorded"], slow["patterns"])
        ran = self._shell.run(command) if output is None else CommandResult(output, 0)
        self._actions.append(Action(command, ran.shown))
        return show_command_result(ran)

    def grade(self, answer: str, budget_used: float) -> Grade:
        rubric = Rubric.model_validate(stored_rubric(self._task))
        for submission in self._task.reference[-1:]:
            rubric = with_recorded_numbers(rubric, submission["arguments"]["answer"])
        # A tree too large to read back counts as no tree. The shell is given up first: checks need their own.
        attempt = Attempt(self._shell.snapshot() or Workspace(), self._actions, answer)
        self._shell.close()
        results = {
            item.id: passes(item.check, self._setting, attempt)
            for item in rubric.items
            if not isinstance(item.check, Judged)
        }
        executed = [item.id for item in rubric.items if isinstance(item.check, Runs)]
        work = Work(attempt.end, answer, [action.command for action in self._actions])
        return graded(self._task, rubric.items, results, executed, work)

    def close(self) -> None:
        self._shell.close()
