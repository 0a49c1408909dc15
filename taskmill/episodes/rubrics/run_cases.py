"""Runs a rubric's scripts on a fresh copy of an agent's files."""

import posixpath
import sys
from collections.abc import Mapping
from dataclasses import dataclass

from taskmill.engines.processes.scheduling import ATTEMPTS
from taskmill.episodes.rubrics.file_match import alike, is_litter
from taskmill.episodes.rubrics.setting import Setting
from taskmill.episodes.rubrics.text import steady_lines
from taskmill.schemas.rubric import Case
from taskmill.schemas.suite import belongs_to_tests
from taskmill.schemas.workspace import Entry, Workspace

# Modules that Python or a test runner would load in place of its own.
_SHADOWED = {"pytest", "_pytest", *sys.stdlib_module_names}
# The shell gives one stream, so standard error is held back and follows this line.
_ERRORS = "--- standard error ---"
_APART = (
    f'( {{}}\n) 2>"$HOME/.stderr"; set -- $?; echo; echo {_ERRORS}; tail -c 8000 "$HOME/.stderr"; (exit $1)'
)


@dataclass(frozen=True)
class Observation:
    """What a script did."""

    exit_code: int
    output: tuple[str, ...]
    errors: tuple[str, ...]
    before: Workspace
    writes: Mapping[str, Entry | None]

    @property
    def printed(self) -> str:
        return "\n".join([*self.output, *self.errors])


def observe(case: Case, setting: Setting, end: Workspace, *, shifted: bool = False) -> Observation | None:
    """None if the copy cannot be laid out, or the script makes it too large to read."""
    start = setting.start
    restored = {
        path: start.get(path)
        for path in (*start.files, *end.files)
        if (belongs_to_tests(path) and not case.own_tests) or (path not in start and _shadows(path))
    }
    try:
        copy = end.changed(restored | {path: setting.entry(name) for path, name in case.given.items()})
    except ValueError:  # the agent put a file where a folder must be
        return None
    for _ in range(ATTEMPTS):  # a kill that comes every time is the code's own doing
        with setting.environment.shell(copy, shifted=shifted) as shell:
            ran, after = shell.run(_APART.format(case.script)), shell.snapshot()
        if not ran.was_killed:
            break
    if after is None:
        return None
    changes = after.changes_since(copy)
    writes = {
        path: entry
        for path, entry in changes.items()
        if not is_litter(path) and (entry or copy[path]).kind != "folder"
    }
    output, _, errors = ran.shown.partition(_ERRORS)
    return Observation(ran.exit_code, tuple(steady_lines(output)), tuple(steady_lines(errors)), copy, writes)


def meets(case: Case, setting: Setting, end: Workspace) -> bool:
    return agrees(case, setting, observe(case, setting, end))


def agrees(case: Case, setting: Setting, seen: Observation | None) -> bool:
    if seen is None or (
        seen.exit_code != case.exit_code if case.exit_code is not None else not seen.exit_code
    ):
        return False
    if case.output not in (None, seen.output) or case.errors not in (False, bool(seen.errors), seen.errors):
        return False
    if case.writes is None:
        return True
    return all(
        path in case.writes or path in case.free or path not in seen.before for path in seen.writes
    ) and all(
        alike(path, setting.entry(form.stored), seen.writes.get(path, seen.before.get(path)), form)
        for path, form in case.writes.items()
    )


def _shadows(path: str) -> bool:
    """Whether a new file at the top of the workspace would be imported in place of a library."""
    return path.endswith(".py") and posixpath.splitext(path.partition("/")[0])[0] in _SHADOWED
