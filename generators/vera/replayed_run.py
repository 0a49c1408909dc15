"""What a replayed run was for: the files and the answer that any right way must give."""

import re
from dataclasses import dataclass
from functools import cached_property

from taskmill.episodes.rubrics.checks import Setting
from taskmill.episodes.rubrics.file_match import is_litter
from taskmill.episodes.rubrics.output_match import names, steady_lines
from taskmill.generators.vera.code_probes import Behaviour, CodeChange
from taskmill.generators.vera.deliverables import closed_folders, deliverables, is_free_text
from taskmill.generators.vera.extract_answer import expected_answer, known_answer
from taskmill.generators.vera.extract_questions import questions
from taskmill.generators.vera.parse_instructions import Request
from taskmill.generators.vera.replay import Replay
from taskmill.schemas.rejection import Reject
from taskmill.schemas.rubric import Answered, Facet
from taskmill.schemas.trajectory import Trajectory
from taskmill.schemas.workspace import Workspace

_MAX_INPUTS = 500
_MAX_SEEN_CHARS = 200_000  # of each file, when looking for the names that an answer might be


@dataclass(frozen=True)
class Job:
    run: Trajectory
    replay: Replay

    @property
    def start(self) -> Workspace:
        return self.replay.states[0]

    @property
    def end(self) -> Workspace:
        return self.replay.states[-1]

    @cached_property
    def request(self) -> Request:
        return Request(self.run.task, self.start, self.run.mount)

    @cached_property
    def typed(self) -> str:
        return "\n".join(step.command for step in self.replay.steps)

    @cached_property
    def files(self) -> dict[str, tuple[Facet, ...]]:
        """The deliverables, each with what the task fixes about its form."""
        paths = deliverables(self.request, self.end, self.typed)
        return {path: self.request.facets(path, self.start.get(path), self.end.get(path)) for path in paths}

    @cached_property
    def closed(self) -> list[str]:
        return closed_folders(self.request, self.end, self.files)

    @cached_property
    def expected(self) -> Workspace:
        return Workspace({path: self.end[path] for path in self.files if path in self.end})

    def setting(self, start: Workspace) -> Setting:
        return Setting(start, self.expected, self.run.mount, not self.run.imported)

    @property
    def check(self) -> str | None:
        return self.run.check or self.request.stated_check

    @cached_property
    def behaviour(self) -> Behaviour:
        if not self.run.imported:  # a built-in edit has one right text
            return Behaviour()
        recorded = [step.command for step in reversed(self.replay.steps) if not step.slow]
        commands = [*self.request.commands, *recorded]
        change = CodeChange(
            self.request, self.setting(self.start), self.end, self.files, commands, self.check
        )
        return change.behaviour()

    @cached_property
    def compared(self) -> dict[str, tuple[Facet, ...]]:
        """The deliverables that are held against the recorded ones."""
        by_behaviour = {*self.behaviour.graded, *self.behaviour.free}
        return {path: facets for path, facets in self.files.items() if path not in by_behaviour}

    @cached_property
    def questions(self) -> list[str]:
        if self.run.answer == "":
            return []
        return questions(self.run.task, self.run.reply or "", changes_files=bool(self.files))

    @cached_property
    def answer(self) -> Answered | None:
        files = (self.end[path] for path in dict.fromkeys([*self.files, *self.inputs]) if path in self.end)
        texts = (entry.text[:_MAX_SEEN_CHARS] for entry in files if b"\0" not in entry.data)
        outputs = (step.output or "" for step in self.replay.steps)
        seen = "\n".join([*outputs, *self.start, *self.files, *texts])
        if self.run.answer is not None:
            return known_answer(self.run.task, self.run.answer, self.run.reply or "", seen)
        return expected_answer(self.run.task, self.questions, self.run.reply or "", seen)

    @cached_property
    def inputs(self) -> list[str]:
        """The original files that the task or the run refers to. All of them, if that cannot be told."""
        text = f"{self.run.task}\n{self.typed}"
        files = [path for path, entry in self.start.items() if entry.kind != "folder" and not is_litter(path)]
        found = [path for path in files if path in self.files or names(text, path, self.run.mount)]
        if len(found) > _MAX_INPUTS:
            found = [
                path
                for path in found
                if path in self.files or names(text, path, self.run.mount, folders=False)
            ]
        return found or files

    @cached_property
    def foreseeable(self) -> tuple[str, ...]:
        """The files that a plan can be expected to name. Where files move, the old paths will do."""
        moves = any(path not in self.end for path in self.files)
        return tuple(
            path
            for path in self.files
            if path not in self.behaviour.free and (self.end.get(path) or self.start[path]).kind != "folder"
            if path in self.start or not moves or self.request.spells(path)
        )

    @cached_property
    def new_lines(self) -> list[str]:
        """The lines that the run put into its deliverables, and that no original file has."""
        texts = (entry.text for entry in self.expected.files.values() if b"\0" not in entry.data)
        lines = {line for text in texts for line in steady_lines(text) if re.search(r"\w.*\w.*\w", line)}
        for path in self.inputs if lines else ():
            lines -= set(steady_lines(self.start[path].text))
        return sorted(line for line in lines if line.isprintable() and line not in self.run.task)

    @cached_property
    def fixed_lines(self) -> list[str]:
        """The new lines that any right way would write alike, which leaves out code and JSON."""
        paths = (
            path for path in self.compared if path in self.expected and not path.endswith((".json", ".jsonl"))
        )
        fixed = {line for path in paths for line in steady_lines(self.expected[path].text)}
        return [line for line in self.new_lines if line in fixed]

    def scratch(self, state: Workspace) -> list[str]:
        """What a state holds that is neither original nor a deliverable."""
        return [
            path
            for path in state
            if path not in self.start and path not in self.files and not is_litter(path)
        ]

    def require_gradable(self) -> None:
        if not self.files and not self.answer:
            raise Reject(
                "no deliverable or answer", "it changes no file that the task names, and gives no value"
            )
        if not self.answer and (asked := self.questions):
            raise Reject(
                "answer cannot be told", f"the reply has no value for {asked[0]!r:.100}; give `answer`"
            )
        for path in self.compared:
            if path in self.end.files and is_free_text(path, self.end, self.request, self.typed):
                raise Reject("deliverable is free text", f"{path} could rightly be worded in other ways")
