"""Source code is graded by what it does. This finds the commands that tell right code from the original."""

import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from taskmill.episodes.rubrics.checks import Attempt, Setting, passes, rehearse
from taskmill.episodes.rubrics.file_match import alike
from taskmill.episodes.rubrics.output_match import names, steady_lines
from taskmill.generators.vera.deliverables import has_own_words, is_source, is_test, was_typed
from taskmill.generators.vera.parse_commands import runnable_parts, runs_code, runs_tests
from taskmill.generators.vera.parse_instructions import Request
from taskmill.schemas.rejection import Reject
from taskmill.schemas.rubric import Delivered, Facet, Paths, Runs
from taskmill.schemas.workspace import Workspace

MAX_PROBES, MAX_TRIED = 4, 12
MAX_PROBE_CHARS = 600  # a probe is quoted in the prompt

_STRING = re.compile(r"([\"']).*?\1|(?<=echo ).*")
_MECHANICAL = r"\b(?:renam|replac|bump|releas|version|header|comment|whitespace|shebang|licen[cs]e|typo)"
_FEATURE = r"\badd\b[^.]{0,40}\b(?:flag|option|function|method|support)\b"
_REPAIR = r"\b(?:fix|bug|implement|refactor|repair|debug|optimi[sz]|crash|fail)"


@dataclass(frozen=True)
class Behaviour:
    probes: tuple[Runs, ...] = ()
    graded: Paths = ()  # sources that the probes answer for
    free: Paths = ()  # sources that another right way might change, or leave alone
    tests: Paths = ()  # those that the run wrote or changed


def acceptance(check: str, carried: Paths, supplied: Paths, setting: Setting, end: Workspace) -> Runs | None:
    """The job's own check, if it holds on a fresh copy that is given these files alone."""
    bare = Runs(commands=(check,), carried=carried, supplied=supplied)
    ran, _ = rehearse(bare, setting, end)
    if ran.exit_code:
        return None
    return _with_verdict(bare, ran.output) if runs_tests(check) else bare


def _with_verdict(bare: Runs, output: str) -> Runs:
    """Code can exit with 0 before any test has run, so the runner's last line is demanded too."""
    summaries = [line for line in steady_lines(output) if re.match(r"OK\b|.*\b\d+ passed\b", line)]
    return bare.model_copy(update={"verdict": summaries[-1] if summaries else None})


@dataclass(frozen=True)
class CodeChange:
    request: Request
    setting: Setting
    end: Workspace
    files: Mapping[str, tuple[Facet, ...]]  # the deliverables
    commands: Sequence[str]  # those that might exercise them, the likeliest first
    check: str | None

    def behaviour(self) -> Behaviour:
        if not self._written:
            return Behaviour()
        sound = list(filter(self._is_sound, self._probes()))
        telling = [probe for probe in sound if not passes(probe, self.setting, self._undone(self._code))]
        # The others guard what worked already.
        probes = [*telling, *(probe for probe in sound if probe not in telling)][:MAX_PROBES]
        graded = self._answered_for(telling[:MAX_PROBES]) if telling else []
        if graded and self._repairs:
            idle = [path for path in self._code if path not in graded]
            return Behaviour(
                tuple(probes), tuple(graded), (*idle, *self._tests, *self._bystanders), self._tests
            )
        if graded:
            added = [path for path in self._tests if path not in self.setting.start]
            return Behaviour(tuple(probes), tuple(graded), tuple(added), self._tests)
        has_one_text = not (self._repairs or self._extends) or (
            self.request.says(_MECHANICAL) and not self.request.says(r"\bbug")
        )
        if not has_one_text or any(path not in self.setting.start for path in self._written):
            advice = f"nothing that was run tells a right {self._written[0]} from a wrong one; give `check`"
            raise Reject("code has no check", advice)
        return Behaviour()

    def _answered_for(self, telling: Sequence[Runs]) -> list[str]:
        """The sources without whose change a probe fails. All of them, if they only matter together."""
        if len(self._code) == 1:
            return self._code
        return [
            path
            for path in self._code
            if not all(passes(probe, self.setting, self._undone([path])) for probe in telling)
        ] or self._code

    @cached_property
    def _repairs(self) -> bool:
        return bool(re.search(_REPAIR, self.request.text, re.IGNORECASE))

    @property
    def _extends(self) -> bool:
        """Whether the agent thought up new code, which another would word otherwise."""
        code, typed = "\n".join(self.end[path].text for path in self._written), "\n".join(self.commands)
        return self.request.says(_FEATURE) or has_own_words(code, typed, self.request, 1)

    @cached_property
    def _written(self) -> list[str]:
        """The sources whose text was the agent's choice."""
        start, end, typed = self.setting.start, self.end, "\n".join(self.commands)
        sources = [path for path in self.files if is_source(path, end.get(path))]
        return [
            path
            for path in sources
            if (not self._dictated(path) if path in start else was_typed(end[path], typed))
        ]

    def _dictated(self, path: str) -> bool:
        """Whether the task spells the edit out, as with a new name or version: then one text is right."""
        old, new = self.setting.start[path].text, self.end[path].text
        before, after, said = (
            set(re.findall(r"\w+(?:\.\d+)*", text)) for text in (old, new, self.request.in_full)
        )
        if old.split() == new.split() and (old == new or self.request.says(r"\btabs?\b|space|line[- ]end")):
            return True
        if not self.request.says(_MECHANICAL):
            return False
        swapped = after - before and all(word in said or word[0].isdigit() for word in before - after)
        return after - before <= said and bool(not self._repairs or (swapped and before - after))

    @cached_property
    def _tests(self) -> Paths:
        return tuple(path for path in self._written if is_test(path))

    @cached_property
    def _code(self) -> list[str]:
        return [path for path in self._written if path not in self._tests]

    @cached_property
    def _bystanders(self) -> list[str]:
        """Where the task does not say which file is at fault, a repair may lie in another."""
        request = self.request
        if not self._repairs or all(map(request.spells, self._code)):
            return []
        suffixes = {posixpath.splitext(path)[1] for path in self._code}
        parts = (part for command in self.commands for part in runnable_parts(command))
        run = "\n".join(part for part in parts if "\n" not in part)
        return [
            path
            for path, entry in request.workspace.files.items()
            if is_source(path, entry) and posixpath.splitext(path)[1] in suffixes
            if not (path in self.files or is_test(path) or request.spells(path))
            if not names(run, path, request.mount, folders=False)
        ]

    @cached_property
    def _carried(self) -> Paths:
        start = self.setting.start
        sources = (path for path in self.files if is_source(path, self.end.get(path) or start.get(path)))
        return (*(path for path in sources if path not in self._tests), *self._bystanders)

    def _probes(self) -> Iterator[Runs]:
        """Each command, held to what it does with the recorded code. A whole one if no part of it serves."""
        everything = tuple(path for path in (*self.files, *self._bystanders) if path not in self._tests)
        own = self.check and acceptance(self.check, everything, self._tests, self.setting, self.end)
        tried: dict[str, Runs | None] = {self.check: own} if self.check and own else {}
        for command in filter(runs_code, self.commands):
            parts = list(runnable_parts(command))
            for part in (*parts, command):
                served = part == command and any(tried.get(other) for other in parts)
                if not (served or part in tried or len(tried) == MAX_TRIED or len(part) > MAX_PROBE_CHARS):
                    tried[part] = self._probe(part)
        return filter(None, tried.values())

    def _probe(self, command: str) -> Runs | None:
        # First with the other deliverables held back, to see which of them the command makes.
        others = {p: facets for p, facets in self.files.items() if p not in (*self._carried, *self._tests)}
        for carried in dict.fromkeys([self._carried, (*self._carried, *others)]):
            bare = Runs(commands=(command,), carried=carried, supplied=self._tests)
            ran, after = rehearse(bare, self.setting, self.end)
            if ran.exit_code:
                if self.request.says(rf"\b(?:exit|status|return)[^.]{{0,40}}\b{ran.exit_code}\b"):
                    return bare.model_copy(update={"exit_code": ran.exit_code})
                continue
            if runs_tests(command):
                return _with_verdict(bare, ran.output)
            made = {
                path: facets
                for path, facets in others.items()
                if path not in carried and alike(path, self.end.get(path), after.get(path), facets)
            }
            if made:
                return bare.model_copy(update={"then": (Delivered(files=made),)})
            return self._printing(bare, ran.output)
        return None

    def _printing(self, bare: Runs, output: str) -> Runs | None:
        """Held to its output, but not to a wording or an order that the agent chose."""
        (command,), request = bare.commands, self.request
        code = "\n".join(self.end[path].text for path in self._code)
        messages = " ".join(match[0] for match in _STRING.finditer(code))
        given = " ".join([command, *request.workspace])
        if output.lower().startswith("usage:") or has_own_words(output, messages, request, 1, given):
            return None
        rows = request.asks_for_list or any(path.endswith(".sql") for path in self._code)
        if rows and request.leaves_order and "\n" not in command and len(steady_lines(output)) > 1:
            bare = bare.model_copy(update={"commands": (f"{command} | sort",)})
            output = rehearse(bare, self.setting, self.end)[0].output
        lines = tuple(steady_lines(output))
        return bare.model_copy(update={"output": lines}) if lines else None

    def _undone(self, paths: Sequence[str]) -> Attempt:
        return Attempt(self.end.changed({path: self.setting.start.get(path) for path in paths}))

    def _is_sound(self, probe: Runs) -> bool:
        """It passes with the recorded code, fails with broken code, and does not do the mending itself."""
        broken = Attempt(self.end.changed(dict.fromkeys(self._code, ")")))
        before = self._undone(self._code).end
        _, after = rehearse(probe, self.setting, before)
        return (
            all(after.get(path) == before.get(path) for path in self._code)
            and passes(probe, self.setting, Attempt(self.end))
            and not passes(probe, self.setting, broken)
        )
