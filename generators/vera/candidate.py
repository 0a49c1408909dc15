"""One stage of a job as a candidate: what the gates ask of it, and the task that it becomes."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

from taskmill.episodes.repository.session import PATCH, SUITE, TREE, starting_tree
from taskmill.episodes.rubrics.attempt import Attempt
from taskmill.episodes.rubrics.session import STORED
from taskmill.episodes.tool_schemas import bash
from taskmill.families.vera import SPEC_VERSION, tools
from taskmill.generators.vera.job import Job, compared_files, first_failed
from taskmill.generators.vera.parse_commands import programs
from taskmill.generators.vera.prompt import write_prompt
from taskmill.generators.vera.stages import Stage, cut_stage
from taskmill.schemas.hashing import digest, stream, to_json
from taskmill.schemas.patch import pack_patch
from taskmill.schemas.rejection import Reject
from taskmill.schemas.rubric import Intact, Rubric, basis_of
from taskmill.schemas.task import Asset, Json, Task, draft_task, submit
from taskmill.schemas.workspace import Workspace

LEAST_TURNS, TURNS_PER_LEVEL = 20, 8


class JobSource(Protocol):
    """A run that a job is made from. Its tasks share the work of that."""

    @property
    def fingerprint(self) -> str: ...

    @property
    def job(self) -> Job:
        """Raises `Reject` if the run gives none."""

    def findings(self, gate: str) -> Json:
        """The evidence for one of the gates on a run. Raises that gate's `Reject`."""

    def describe(self) -> Json: ...


@dataclass(frozen=True)
class VeraCandidate:
    environment: str
    source: JobSource
    kind: str
    level: int

    @property
    def program(self) -> str:
        return digest(self.source.fingerprint, self.kind)

    @cached_property
    def stage(self) -> Stage:
        return cut_stage(self.source.job, self.kind, stream(self.program))

    def met_by_idleness(self) -> bool:
        """Whether doing nothing passes all that the stage requires."""
        setting, required = self.stage.setting, (each for each in self.stage.items if each.required)
        return not first_failed(required, setting, Attempt(setting.start))

    @cached_property
    def _rubric(self) -> Json:
        return Rubric(items=tuple(self.stage.items)).model_dump(mode="json")

    @cached_property
    def assets(self) -> dict[str, Asset]:
        setting, used = self.stage.setting, to_json(self._rubric)
        stored = {
            STORED: Asset(Workspace({n: entry for n, entry in setting.stored.items() if n in used}).pack())
        }
        if not (setting.tree and setting.suite):
            return {"workspace": Asset(setting.start.pack()), **stored}
        base = starting_tree({"workspace": setting.tree})
        changes = setting.start.changes_since(base)
        files = {path: entry for path, entry in changes.items() if not entry or entry.kind == "file"}
        assets = {TREE: setting.tree, SUITE: setting.suite, PATCH: Asset(pack_patch(base, files)), **stored}
        if {
            p
            for p, e in starting_tree(assets).changes_since(setting.start).items()
            if not e or e.kind != "folder"
        }:
            raise Reject("the start cannot be stored as a patch", "a link or an empty folder changes")
        return assets

    @cached_property
    def task(self) -> Task:
        job, stage = self.source.job, self.stage
        environment, steps = stage.setting.environment, job.replay.steps
        turns = max(LEAST_TURNS, TURNS_PER_LEVEL * self.level, 2 * len(stage.steps) + 2)
        prompt = write_prompt(job.request, stage, turns)
        spec = {
            "version": SPEC_VERSION,
            "max_turns": turns,
            "voids": False,
            "untrusted": job.imported,
            "built_in": stage.setting.built_in,
            "mount": environment.mount,
            "one_shell": environment.one_shell,
            "git": environment.git,
            "basis": basis_of(stage.items),
            "rubric": self._rubric,
            "rubric_digest": digest(self._rubric),
            "slow": {
                "patterns": list(job.slow),
                "recorded": {s.command: s.output or "" for s in steps if s.slow},
            },
            # The rest serves the cheats, and the check for unfilled placeholders.
            "spoilable": self._spoilable(),
            "files": list(stage.setting.start.files)[:200],
            "quoted": sorted(set(re.findall(r"\{[\w. ]+\}", prompt[-1]["content"]))),
        }
        return draft_task(
            family="vera",
            kind=self.kind,
            environment=self.environment,
            level=self.level,
            skeleton=digest(self.kind, [sorted(programs(step.command)) for step in steps], job.deliverables)[
                :16
            ],
            prompt=prompt,
            tools=tools(one_shell=environment.one_shell),
            reference=[*(bash(steps[place].command) for place in stage.steps), submit(stage.answer)],
            assets=self.assets,
            spec=spec,
        )

    def _spoilable(self) -> dict[str, str]:
        """Files that the built-in cheats corrupt: one that is asked for, and one that must be left alone."""
        items, files = self.stage.items, self.stage.setting.start.files
        guards = (each.check for each in items if isinstance(each.check, Intact))
        protected = [
            path
            for guard in guards
            for path in files
            if path not in guard.spare and not path.endswith(guard.spare_suffixes)
        ]
        found = {"a deliverable": list(compared_files(items)), "another file": protected}
        return {name: paths[0] for name, paths in found.items() if paths}

    def describe(self) -> Json:
        return {"kind": self.kind, **self.source.describe()}
