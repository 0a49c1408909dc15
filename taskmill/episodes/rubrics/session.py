"""Plays and grades one task with a rubric. The rubric and the expected files never enter the shell."""

from collections.abc import Mapping

from taskmill.engines.llm import configured_judge
from taskmill.engines.shell.session import CommandResult
from taskmill.episodes.rubrics.checks import Action, Attempt, Setting, passes
from taskmill.episodes.rubrics.llm_judge import verdicts
from taskmill.episodes.rubrics.rewards import complete, end_to_end_score, stage_score
from taskmill.episodes.rubrics.simulate_slow_commands import stand_in
from taskmill.episodes.rubrics.upgrade_stored_rubrics import with_recorded_numbers
from taskmill.episodes.shared_tools import show_command_result
from taskmill.schemas.errors import EngineError
from taskmill.schemas.family import Grade
from taskmill.schemas.hashing import digest
from taskmill.schemas.rubric import END_TO_END, Judged, Rubric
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
        spec = self._task.spec
        # The stored JSON is hashed, so that a field added to a check later changes no stored task's digest.
        if digest(spec["rubric"]) != spec["rubric_digest"]:
            raise EngineError("The rubric is not the one that this sandbox was admitted with.")
        rubric = Rubric.model_validate(spec["rubric"])
        for submission in self._task.reference[-1:]:
            rubric = with_recorded_numbers(rubric, submission["arguments"]["answer"])
        # A tree too large to read back counts as no tree. The shell is given up first: checks need their own.
        attempt = Attempt(self._shell.snapshot() or Workspace(), self._actions, answer)
        self._shell.close()
        judged = [item for item in rubric.items if isinstance(item.check, Judged)]
        results = {
            item.id: passes(item.check, self._setting, attempt) for item in rubric.items if item not in judged
        }
        success = complete(rubric.items, results)
        if judged and (judge := configured_judge()):
            # The judge is not even asked about work that has failed a check.
            failed = dict.fromkeys((item.id for item in judged), False)
            results |= (
                verdicts(judge, self._task.prompt[-1]["content"], judged, attempt) if success else failed
            )
        score = end_to_end_score if self._task.kind == END_TO_END else stage_score
        return Grade(success, score(rubric.items, results), results)

    def close(self) -> None:
        self._shell.close()
