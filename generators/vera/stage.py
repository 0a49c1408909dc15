"""One stage of a job, as its rubric's writer sees it: where it starts, and what the recorded steps did."""

import re
from dataclasses import dataclass, replace
from functools import cached_property

from taskmill.episodes.rubrics.checks import Attempt, Setting, passes
from taskmill.episodes.rubrics.output_match import lines_of, steady_lines
from taskmill.generators.vera.replayed_run import Job
from taskmill.schemas.rubric import END_TO_END, Check, Item
from taskmill.schemas.workspace import Workspace

_MAX_PLAN_CHARS, _MAX_LISTED_INPUTS = 600, 20
_QUOTABLE = re.compile(r"(?=.*\w).{1,200}")


@dataclass(frozen=True)
class Stage:
    job: Job
    kind: str
    spans: dict[str, range]
    history: str = ""

    @property
    def steps(self) -> range:
        return self.spans[self.kind]

    @property
    def start(self) -> Workspace:
        return self.job.replay.states[self.steps.start]

    @property
    def end(self) -> Workspace:
        return self.job.replay.states[self.steps.stop]

    @cached_property
    def setting(self) -> Setting:
        prepared = self.job.scratch(self.end) if self.kind == "setup" else []
        expected = self.job.expected.changed({path: self.end[path] for path in prepared})
        return replace(self.job.setting(self.start), expected=expected)

    @cached_property
    def recorded(self) -> Attempt:
        """What the recorded steps did, with the answer that they lead to."""
        return Attempt(self.end, self.job.replay.actions(self.steps), self._answer())

    def item(self, id: str, demand: str, check: Check, weight: int = 1, *, required: bool = True) -> Item:
        stage = self.kind if self.kind != END_TO_END else "submit" if id == "answer" else "execute"
        return Item(id=id, stage=stage, demand=demand, check=check, weight=weight, required=required)

    def achieves(self, check: Check) -> bool:
        """Only what the recorded steps achieved, and idleness does not, is asked of anyone else."""
        idle = Attempt(self.start)
        return passes(check, self.setting, self.recorded) and not passes(check, self.setting, idle)

    def _answer(self) -> str:
        if self.kind == "plan":
            return self._plan()
        if self.kind == "verify" or (self.kind == "submit" and not self.job.answer):
            return self._quotation()
        answers = self.kind in ("submit", END_TO_END) or (self.kind == "execute" and not self.job.files)
        return (self.job.run.reply or "") if answers else ""

    def _plan(self) -> str:
        """The agent's own remarks, and the files that it went on to read and change."""
        job = self.job
        remarks = " ".join(word for step in job.replay.steps for word in step.thought.split())
        lists = {"Reads": job.inputs[:_MAX_LISTED_INPUTS], "Changes": job.foreseeable}
        lines = (f"{label}: {', '.join(paths)}" for label, paths in lists.items() if paths)
        return "\n".join([remarks[:_MAX_PLAN_CHARS], *lines]).strip()

    def _quotation(self) -> str:
        """A line that the stage prints in every replay. The record's wording of it holds no time of ours."""
        replay = self.job.replay
        printed = steady_lines(
            "\n".join(line for each in replay.actions(self.steps) for line in each.findings)
        )
        record = [line for place in self.steps for line in lines_of(replay.steps[place].output or "")]
        lines = [line for line in record if steady_lines(line)[0] in printed] or printed
        return max((line for line in lines if _QUOTABLE.fullmatch(line)), key=len, default="")
