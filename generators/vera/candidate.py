"""One stage of a run as a candidate: what the gates ask of it, and the task that it becomes."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial

from taskmill.engines.llm import ChatModel
from taskmill.episodes.rubrics.checks import Attempt, passes
from taskmill.episodes.rubrics.file_match import is_litter
from taskmill.episodes.tool_schemas import bash
from taskmill.families.vera import SPEC_VERSION, TOOLS
from taskmill.generators.vera import stage_leaks
from taskmill.generators.vera.describe_earlier_steps import history
from taskmill.generators.vera.levels import LEVELS, is_long
from taskmill.generators.vera.llm_written_rubric_items import extra_items
from taskmill.generators.vera.outcome_rubric_items import wrecked
from taskmill.generators.vera.prompt import prompt
from taskmill.generators.vera.replay import play
from taskmill.generators.vera.replayed_run import Job
from taskmill.generators.vera.run_checks import Study
from taskmill.generators.vera.stage import Stage
from taskmill.generators.vera.write_rubric import write_rubric
from taskmill.schemas.hashing import digest
from taskmill.schemas.rejection import Reject
from taskmill.schemas.rubric import END_TO_END, Delivered, Intact, Item, Judged, Rubric, Runs
from taskmill.schemas.task import Asset, Json, Task, draft_task, submit

MIN_TURNS, MIN_END_TO_END_TURNS = 12, 20


@dataclass(frozen=True)
class VeraCandidate:
    study: Study
    kind: str
    model: ChatModel | None = None

    @property
    def job(self) -> Job:
        return self.study.job

    @property
    def steps(self) -> range:
        return self.study.spans[self.kind]

    @property
    def happened(self) -> bool:
        return bool(self.steps or (self.kind == "submit" and self.job.answer))

    @property
    def program(self) -> str:
        return digest(self.study.fingerprint, self.kind)

    @cached_property
    def stage(self) -> Stage:
        replay = self.job.replay
        coming = [
            replay.steps[place].command
            for place in self.steps
            if self.kind == "execute" and replay.changes(place)
        ]
        told = history(
            replay.steps[: self.steps.start], partial(stage_leaks.gives_away, self.job, self.kind), coming
        )
        return Stage(self.job, self.kind, self.study.spans, told)

    @cached_property
    def items(self) -> list[Item]:
        items = list(self.study.whole_rubric) if self.kind == END_TO_END else write_rubric(self.stage)
        return items + extra_items(self.model, self.stage, items) if items and self.model else items

    @property
    def giveaway(self) -> Reject | None:
        return stage_leaks.giveaway(self.stage)

    def failable(self) -> Iterator[tuple[str, bool]]:
        stage = self.stage
        idle, wreck = Attempt(stage.start), wrecked(stage.start, self.job.expected)
        for item in self.items:
            if not isinstance(item.check, Judged):  # the judge was put to this test when the item was added
                yield item.id, not passes(item.check, stage.setting, wreck if item.guard else idle)

    def restarted(self) -> list[str]:
        if not self.steps.start:
            return []  # the second replay was this very restart
        job, setting = self.job, self.study.whole.setting
        end = play(job.run, job.replay.steps[self.steps.start :], self.stage.start).states[-1]
        attempt = Attempt(end, answer=job.run.reply or "")
        return [item.id for item in self.study.whole_rubric if not passes(item.check, setting, attempt)]

    @cached_property
    def assets(self) -> dict[str, Asset]:
        setting = self.stage.setting
        return {"workspace": Asset(setting.start.pack()), "expected": Asset(setting.expected.pack())}

    @cached_property
    def task(self) -> Task:
        run, steps = self.job.run, self.job.replay.steps
        rubric = Rubric(items=tuple(self.items)).model_dump(mode="json")
        turns = max(MIN_END_TO_END_TURNS if self.kind == END_TO_END else MIN_TURNS, 2 * len(self.steps) + 2)
        spec = {
            "version": SPEC_VERSION,
            "max_turns": turns,
            "untrusted": run.imported,
            "mount": run.mount,
            "loopback": False,  # not every sandbox can give it
            "rubric": rubric,
            "rubric_digest": digest(rubric),
            "slow": {
                "patterns": list(run.slow),
                "recorded": {s.command: s.output or "" for s in steps if s.slow},
            },
            "spoilable": self._spoilable(),
            "quoted": self._quoted_braces(),
        }
        shape = [re.sub(r"\w+", "w", step.command) for step in steps]
        return draft_task(
            family="vera",
            kind=self.kind,
            environment=self.study.name,
            level=LEVELS[self.kind][is_long(self.study.content)],
            skeleton=digest(self.kind, shape)[:16],
            prompt=prompt(run, self.kind, self.stage.history, self.items, turns),
            tools=TOOLS,
            reference=[
                *(bash(steps[place].command) for place in self.steps),
                submit(self.stage.recorded.answer),
            ],
            assets=self.assets,
            spec=spec,
        )

    def _quoted_braces(self) -> list[str]:
        """What the prompt takes from the run, and the release might mistake for an unfilled template."""
        theirs = [self.job.run.task, self.stage.history, *(item.demand for item in self.items)]
        return sorted(set(re.findall(r"\{[\w. ]+\}", "\n".join(theirs))))

    def _spoilable(self) -> dict[str, str]:
        """Files that the built-in cheats corrupt: one that is asked for, and one that must be left alone."""
        asked, protected = list[str](), list[str]()
        for check in (item.check for item in self.items if item.required):
            if isinstance(check, Delivered):
                asked += check.files
            elif isinstance(check, Runs):
                asked += [path for path in self.job.behaviour.graded[:1] if path in check.carried]
            elif isinstance(check, Intact):
                protected += [p for p in self.stage.start.files if p not in check.spare and not is_litter(p)]
        if self.kind == "submit":
            asked += self.job.expected.files
        found = {"a deliverable": asked, "another file": [path for path in protected if path not in asked]}
        return {name: paths[0] for name, paths in found.items() if paths}

    def describe(self) -> Json:
        if isinstance(run := self.study.content, Reject):
            return {"kind": self.kind}
        return {"kind": self.kind, "task": run.task[:1_000], "steps": len(run.steps)}
