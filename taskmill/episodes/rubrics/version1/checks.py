"""What each kind of check asks of an attempt. Only `Runs` runs anything, and that in a fresh sandbox."""

import posixpath
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from taskmill.engines.processes.scheduling import ATTEMPTS
from taskmill.engines.shell.cached_session import Shell, open_shell
from taskmill.engines.shell.session import CommandResult
from taskmill.episodes.rubrics.checks import disturbed, gives
from taskmill.episodes.rubrics.version1 import rubric
from taskmill.episodes.rubrics.version1.file_match import alike
from taskmill.episodes.rubrics.version1.output_match import has_phrase, lines_of, names, steady_lines
from taskmill.episodes.rubrics.version1.plan_match import lists_files
from taskmill.schemas.rubric import Answered, Intact
from taskmill.schemas.workspace import Workspace

_NOT_RUN = CommandResult("", 126)
_TELLING = 6  # characters from which a line is unlikely to be printed by chance
_SPELT_OUT = re.compile(r"""\b(?:echo|printf?)\b(?:"[^"]*"|'[^']*'|[^;&|\n])*|\bcat <<(?s:.*)""")
_ECHO = re.compile(r"\s*(?:echo|printf)\b(?!.*\$\()")
_VIEWER = re.compile(r"\s*(?:cat|cp|echo|file|grep|head|less|ls|nl|sed -n|stat|tail|wc)\b")
# Modules that Python or a test runner would load unasked, or in place of its own.
_HOOKS = {"conftest", "sitecustomize", "usercustomize", "pytest", *sys.stdlib_module_names}


class Action(NamedTuple):
    command: str
    output: str

    @property
    def findings(self) -> list[str]:
        """The lines that it printed, other than those that it was given to print."""
        given = " ".join(" ".join(_SPELT_OUT.findall(self.command)).split())
        return [line for line in lines_of(self.output) if not has_phrase(given, line)]


@dataclass(frozen=True)
class Setting:
    """What a sandbox's checks know before any attempt."""

    start: Workspace
    expected: Workspace  # the deliverables alone
    mount: str
    trusted: bool
    loopback: bool = False

    def shell(self, workspace: Workspace) -> Shell:
        return open_shell(workspace, trusted=self.trusted, mount=self.mount, loopback=self.loopback)


@dataclass(frozen=True)
class Attempt:
    end: Workspace
    actions: Sequence[Action] = ()
    answer: str = ""


def passes(check: rubric.Check, setting: Setting, attempt: Attempt) -> bool:
    match check:
        case Intact():
            return not any(disturbed(check, setting.start, attempt.end))
        case rubric.Delivered():
            return all(
                alike(path, setting.expected.get(path), attempt.end.get(path), facets)
                for path, facets in check.files.items()
            )
        case rubric.Runs():
            return _runs(check, setting, attempt.end)
        case rubric.Used():
            return any(_uses(action, check, setting) for action in attempt.actions)
        case rubric.Printed():
            printed = "\n".join(steady_lines("\n".join(line for a in attempt.actions for line in a.findings)))
            return any(has_phrase(printed, line) for line in check.lines)
        case rubric.Quoted():
            printed = "\n".join(line for action in attempt.actions for line in action.findings)
            return any(_quotes(attempt.answer, printed, reading) for reading in (lines_of, steady_lines))
        case rubric.Listed():
            return lists_files(attempt.answer, check, setting.start, setting.mount)
        case Answered():
            return gives(attempt.answer, check)
        case rubric.Holds():
            return check.path in attempt.end and check.text in attempt.end[check.path].text
    raise TypeError(f"only a judge can decide {check}")


def rehearse(check: rubric.Runs, setting: Setting, end: Workspace) -> tuple[CommandResult, Workspace]:
    """The last command's result, and the tree after it."""
    carried = {path: end.get(path) for path in (*check.carried, *_helpers(check, setting, end))}
    supplied = {path: setting.expected.get(path) for path in check.supplied}
    try:
        copy = setting.start.changed(carried | supplied)
    except ValueError:  # the agent put a file where a folder must be
        return _NOT_RUN, Workspace()
    for _ in range(ATTEMPTS):  # a kill that comes every time is the code's own doing
        with setting.shell(copy) as shell:
            results = [shell.run(command) for command in check.commands]
            after = shell.snapshot()
        if not any(result.was_killed for result in results):
            break
    return (_NOT_RUN, Workspace()) if after is None else (results[-1], after)


def _runs(check: rubric.Runs, setting: Setting, end: Workspace) -> bool:
    ran, after = rehearse(check, setting, end)
    lines = steady_lines(ran.output)
    return (
        ran is not _NOT_RUN
        and check.exit_code in (None, ran.exit_code)
        and check.output in (None, tuple(lines))
        and check.verdict in (None, *lines)
        and all(passes(part, setting, Attempt(after, answer=ran.output)) for part in check.then)
    )


def _helpers(check: rubric.Runs, setting: Setting, end: Workspace) -> Iterator[str]:
    """New files that the carried ones refer to, such as a module that was split off."""
    carried = [path for path in check.carried if path in end.files]
    text = "\n".join(end[path].text for path in carried)
    suffixes = {posixpath.splitext(path)[1] for path in carried}
    for path in end.files.keys() - setting.start.keys() - setting.expected.keys():
        stem, suffix = posixpath.splitext(posixpath.basename(path))
        if suffix in suffixes and has_phrase(text, stem) and _HOOKS.isdisjoint([stem, *path.split("/")]):
            yield path


def _uses(action: Action, check: rubric.Used, setting: Setting) -> bool:
    if all("No such file" in line for line in lines_of(action.output)):
        return False
    idle = _VIEWER if check.run else _ECHO
    working = "\n".join(part for part in re.split(r"[;&|\n]", action.command) if not idle.match(part))
    if any(names(working, path, setting.mount, folders=not check.run) for path in check.paths):
        return True
    printed = "\n".join(action.findings)
    return not check.run and any(_shows_file(printed, path, setting.start) for path in check.paths)


def _shows_file(printed: str, path: str, workspace: Workspace) -> bool:
    lines = lines_of(workspace[path].text)[:200] if path in workspace else []
    return has_phrase(printed, path) or any(len(line) >= _TELLING and line in printed for line in lines)


def _quotes(answer: str, printed: str, reading: Callable[[str], list[str]]) -> bool:
    said = " ".join(reading(answer))
    return any(has_phrase(said, line) for line in reading(printed) if re.search(r"\w", line))
