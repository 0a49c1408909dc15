"""Finds the replay that is nearest to a run's record, and says where the two part."""

import re
from collections import Counter
from dataclasses import replace

from taskmill.corpora.release.secret_patterns import is_secret_path
from taskmill.engines.shell.session import TIMED_OUT, CommandResult
from taskmill.episodes.rubrics.setting import Environment
from taskmill.episodes.rubrics.text import path_words, steady_lines, words
from taskmill.generators.vera.parse_commands import programs, segments, simple_commands, suite_commands
from taskmill.generators.vera.recorded.strip_archive_times import timeless
from taskmill.generators.vera.replay import Replay, play
from taskmill.schemas.rejection import Reject
from taskmill.schemas.trajectory import Step, Trajectory
from taskmill.schemas.workspace import Workspace

_LONG_OUTPUT, _KEPT_SHARE = 300, 0.8  # words; and of a record that was cut, how much the replay must have
_MISSING = re.compile(r"(\S+): (?:command )?not found|No module named '?([\w.]+)")
_NO_NETWORK = ("not resolve", "name resolution", "Network is unreachable", "Connection refused")
# A traceback differs between versions of Python, and a long listing between machines.
_UNSTEADY = re.compile(
    r"(?m)^Traceback \(most recent call last\):\r?\n(?:[ \t].*\n)*|^[-dl][-rwxsStT]{9}.*|^total \d+\S*$"
)
# These describe the machine or the history, and not the workspace.
_MACHINE = {
    *("command", "date", "df", "du", "env", "file", "find", "git", "hostname", "id", "ls", "nproc", "pip"),
    *("pip3", "ps", "stat", "time", "tree", "type", "uname", "which", "whoami"),
}
_ABSOLUTE = re.compile(r"[ '\"\u2018]/")
_KEEPS_STATE = {"cd", "export", "source", "."}


def faithful_replay(
    run: Trajectory, environment: Environment, start: Workspace
) -> tuple[Replay, Environment]:
    """The replay that is nearest to the record. A log seldom says whether its commands shared a shell."""
    steps = tuple(filter(None, map(_as_it_ran, run.steps)))
    stateful = [step for step in steps if programs(step.command) & _KEEPS_STATE or "export " in step.command]
    only_moves = any(programs(step.command) <= _KEEPS_STATE for step in stateful)
    first = replace(
        environment, one_shell=environment.one_shell or (bool(stateful) and (run.one_shell or only_moves))
    )
    found = play(first, steps, start), first
    if stateful and departure(found[0]):
        second = replace(first, one_shell=not first.one_shell)
        other = play(second, steps, start)
        found = found if departure(other) else (other, second)
    settled = {id(state): timeless(state, start) for state in found[0].states}
    return replace(found[0], states=tuple(settled[id(state)] for state in found[0].states)), found[1]


def departure(replay: Replay) -> Reject | None:
    """The first step whose result is not the recorded one."""
    for place, (step, ran) in enumerate(zip(replay.steps, replay.results, strict=True)):
        if _agrees(step, ran) or (not replay.changes(place) and _is_about_the_machine(step, ran)):
            continue
        where, recorded = f"step {place + 1}, `{step.command.splitlines()[0]:.80}`", step.output or ""
        if (missing := _MISSING.search(ran.shown)) and missing[0] not in recorded:
            key = "; give `requirements`" if missing[2] else ""
            return Reject(
                "needs a program that the sandbox lacks", f"{missing[1] or missing[2]}, in {where}{key}"
            )
        if any(sign in ran.shown and sign not in recorded for sign in _NO_NETWORK):
            return Reject("needs the network", f"{where}; `slow` has a command answered from the record")
        shown = path_words(recorded, "") if "No such file" in ran.shown else ()
        if left_out := sorted(path for path in shown if is_secret_path(path) and path not in replay.start):
            return Reject(
                "needs a file that is named like a secret", f"{where}; {left_out[0]:.80} is left out"
            )
        if ran.exit_code == TIMED_OUT:
            return Reject("step is too slow", f"{where}; `slow` has a command answered from the record")
        line = next((line for line in steady_lines(ran.shown) if not contains(recorded, line)), None)
        line = line or " ".join(_said(ran.shown) - _said(recorded))
        cause = f"printed {line!r:.120}, which the record lacks" if line else f"exited with {ran.exit_code}"
        return Reject("does not reproduce its record", f"{where}, {cause}")
    return None


def contains(record: str, printed: str) -> bool:
    """Whether a record has all the words that were printed, in any order and any wrapping."""
    recorded, found = _said(record), _said(printed)
    was_cut = found.total() > max(_LONG_OUTPUT, recorded.total())
    return not found - recorded or (was_cut and (recorded & found).total() >= _KEPT_SHARE * recorded.total())


def _as_it_ran(step: Step) -> Step | None:
    """None for a step that only installs packages, or only calls a program that the recorder lacked."""
    parts = [part for part in simple_commands(step.command) if part.split()[0] not in ("cd", "head", "tail")]
    if parts and all(" install " in part and "pip" in part.partition(" install ")[0] for part in parts):
        return None
    missing = next(
        (name for name in programs(step.command) if f"{name}: command not found" in (step.output or "")), ""
    )
    if not missing:
        return step
    if len(segments(step.command)) == 1 and step.command.split()[0] == missing and ">" not in step.command:
        return None
    stand_in = f"{missing}() {{ echo '{missing}: command not found' >&2; return 127; }}"
    return replace(step, command=f"{stand_in}\n{step.command}")


def _agrees(step: Step, ran: CommandResult) -> bool:
    if step.exit_code is not None and bool(step.exit_code) != bool(ran.exit_code):
        return False
    if step.output is None or (not ran.exit_code and not step.verbatim):
        return True
    if suite_commands(step.command):  # a runner's versions word their reports differently
        counts = (line for line in steady_lines(ran.shown) if line.startswith(("FAILED", "OK")))
        return not _MISSING.search(ran.shown) and all(
            contains(step.output, line.split()[0]) for line in counts
        )
    # Two versions of a program may complain in different words, but name the same error.
    last = " ".join(steady_lines(ran.shown)[-1:])
    return contains(step.output, ran.shown) or bool(
        ran.exit_code and contains(step.output, last.partition(":")[0]) and "Error" in last
    )


def _said(output: str) -> Counter[str]:
    return Counter(word for line in steady_lines(_UNSTEADY.sub("", output)) for word in words(line))


def _is_about_the_machine(step: Step, ran: CommandResult) -> bool:
    """False if it also misses a file of the workspace."""
    if any("No such file" in line and not _ABSOLUTE.search(line) for line in ran.shown.splitlines()):
        return False
    asks_version = any(part.split()[1:] in (["-V"], ["-v"]) for part in simple_commands(step.command))
    names_version = any(sign in step.command for sign in ("--version", "sys.version"))
    return bool(programs(step.command) & _MACHINE) or asks_version or names_version
