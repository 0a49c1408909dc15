"""Finds the replay that is nearest to a run's record, and says where the two part."""

import re
from collections import Counter
from dataclasses import replace

from taskmill.engines.shell.session import CommandResult
from taskmill.episodes.rubrics.output_match import steady_lines
from taskmill.generators.vera.parse_commands import programs, segments, sets_state, with_carried_state
from taskmill.generators.vera.replay import Replay, play
from taskmill.generators.vera.strip_archive_times import timeless
from taskmill.schemas.rejection import Reject
from taskmill.schemas.trajectory import Step, Trajectory
from taskmill.schemas.workspace import Workspace

_CUT = re.compile(r"\btruncated\b|\[(?:output )?cut\b|(?:lines|characters) (?:omitted|elided)", re.IGNORECASE)
_MISSING = re.compile(r"(\S+): (?:command )?not found|No module named '?([\w.]+)")
_NEEDS = {
    "needs the network": re.compile(r"not resolve|name resolution|Network is unreachable|Connection refused"),
    "needs git history": re.compile(r"not a git repository", re.IGNORECASE),
    "step is too slow": re.compile(r"^\[stopped after", re.MULTILINE),
}
_LOOKS_AROUND = re.compile(r"--version\b|\bls -\w*[aA]|\bgit (?:--no-pager )?(?:status|diff|log|show)\b")
# These describe the machine, not the workspace.
_MACHINE = {
    *("command", "date", "df", "du", "env", "file", "hostname", "id", "nproc", "pip", "pip3", "ps", "stat"),
    *("time", "tree", "type", "uname", "which", "whoami"),
}
_LISTERS = re.compile(r"\b(?:find|ls|grep -\w*[rR])\b.*\|\s*(?:head|tail)\b")


def faithful_replay(run: Trajectory) -> Replay:
    """The replay that is nearest to the record. A log seldom says whether its commands shared a shell."""
    start = run.workspace or Workspace()
    steps = tuple(filter(None, map(_as_it_ran, run.steps)))
    carried = with_carried_state(steps, run.mount)
    one_shell = run.one_shell or any(all(map(sets_state, segments(step.command))) for step in steps)
    replay = play(run, carried if one_shell else steps, start, afresh=True)
    if carried != steps and departure(replay):
        other = play(run, steps if one_shell else carried, start, afresh=True)
        replay = replay if departure(other) else other
    settled = {id(state): timeless(state, start) for state in replay.states}
    return replace(replay, states=tuple(settled[id(state)] for state in replay.states))


def _as_it_ran(step: Step) -> Step | None:
    """A program that the recorder lacked did nothing there, whatever it would do here."""
    missing = re.search(r"([\w.-]+): command not found", step.output or "")
    if not missing or missing[1] not in programs(step.command):
        return step
    if step.command.split()[0] == missing[1] and not re.search(r"[;\n]|\|\||>", step.command):
        return None
    return replace(step, command=f"{missing[1]}() {{ echo '{missing[0]}' >&2; return 127; }}\n{step.command}")


def departure(replay: Replay) -> Reject | None:
    """The first step whose result is not the recorded one."""
    for place, (step, ran) in enumerate(zip(replay.steps, replay.results, strict=True)):
        if _agrees(step, ran) or (not replay.changes(place) and _about_the_machine(step, ran)):
            continue
        where = f"step {place + 1}, `{step.command.splitlines()[0]:.80}`"
        if (missing := _MISSING.search(ran.output)) and missing[0] not in (step.output or ""):
            return Reject("needs a program that the sandbox lacks", f"{missing[1] or missing[2]}, in {where}")
        for reason, sign in _NEEDS.items():
            if sign.search(ran.output) and not sign.search(step.output or ""):
                return Reject(reason, where)
        recorded, found = (Counter(steady_lines(text or "")) for text in (step.output, ran.output))
        was, now = (next(iter(lines), "nothing more") for lines in (recorded - found, found - recorded))
        detail = f"{where}, printed {now!r:.120} where the record has {was!r:.120}"
        if recorded == found:
            detail = f"{where}, exited with {ran.exit_code}, unlike the record"
        return Reject("does not reproduce its record", detail)
    return None


def _agrees(step: Step, ran: CommandResult) -> bool:
    if step.exit_code is not None and bool(step.exit_code) != bool(ran.exit_code):
        return False
    if step.output is None or not step.verbatim:
        # Only a failure that the record does not show can be told.
        complaint = steady_lines(ran.output)[-1:]
        return (
            not ran.exit_code
            or step.output is None
            or all(line in " ".join(step.output.split()) for line in complaint)
        )
    recorded, found = _said(step.output), _said(ran.output)
    if _CUT.search(step.output) or _CUT.search(ran.output):
        return 2 * (recorded & found).total() >= min(recorded.total(), found.total()) - 2
    # Two versions of a program complain in different words.
    return recorded == found or bool(
        ran.exit_code and step.failed and _cause(step.output) == _cause(ran.output)
    )


def _said(output: str) -> Counter[str]:
    """The words in any order, but for a traceback's, which differ between versions of Python."""
    bare = re.sub(r"(?m)^Traceback \(most recent call last\):\r?\n(?:[ \t].*\n)*", "", output)
    return Counter(word for line in steady_lines(bare) for word in line.split())


def _cause(output: str) -> set[str]:
    return set(
        re.findall(r"No such file|not found|No module named|Permission denied|\b\w+Error\b|FAIL\w*", output)
    )


def _about_the_machine(step: Step, ran: CommandResult) -> bool:
    if _LISTERS.search(step.command) and len(steady_lines(step.output or "")) == len(
        steady_lines(ran.output)
    ):
        return True  # the first few of a listing that has no order
    return bool(programs(step.command) & _MACHINE or _LOOKS_AROUND.search(step.command))
