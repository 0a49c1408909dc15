"""Finds the scripts with which a run exercised its code: parts of its steps, and the calls in them."""

import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

from taskmill.episodes.rubrics.file_match import is_text
from taskmill.generators.vera.parse_commands import (
    VIEWERS,
    programs,
    segments,
    simple_commands,
    suite_commands,
)
from taskmill.generators.vera.recorded.recording import Recording
from taskmill.schemas.workspace import Entry, Workspace

SCRATCH = ".scratch-of-the-run"  # carries what the run had under /tmp

_MAX_SCRIPT_CHARS, _MAX_SEGMENTS, _MAX_CALLS, _MAX_SCRATCH_BYTES = 2_500, 16, 8, 300_000
_TRACE = "exec 19>>\"$HOME/.trace\"; BASH_XTRACEFD=19; PS4=$'\\036$PWD\\037'; set -x"
_END = "END_OF_FILE"
_RUNNERS = {"awk", "bash", "make", "node", "perl", "php", "python", "python3", "ruby", "sh", "sqlite3"}
_NO_BEHAVIOUR = ("--help", " -h", "py_compile", "bash -n", "sh -n")


@dataclass(frozen=True)
class Script:
    text: str
    record: str | None = None  # what its step printed, if that came after the code was finished
    scratch: Mapping[str, Entry] = field(default_factory=dict, hash=False)  # by paths under SCRATCH
    helpers: tuple[str, ...] = ()  # the scratch files of the workspace that it begins by writing


def scripts_run(recording: Recording) -> list[Script]:
    """The simplest first. Many are of no use, as only running them shows."""
    replay, found = recording.replay, dict[str, Script]()
    finished = replay.changing(recording.code)[-1]
    calls, scratch = _traced(recording)
    for place, step in enumerate(replay.steps):
        if step.slow or "date" in programs(step.command):
            continue
        record = replay.results[place].shown if place >= finished else None
        parts = [part for part in segments(step.command) if not _reads_source(recording, part)][
            -_MAX_SEGMENTS:
        ]
        heads = [
            each for part in parts for each in simple_commands(part)[:1] if "<" not in part.partition("|")[0]
        ]
        for text in (*calls[place], *heads, *parts):
            if _runs_something(text) and "/tmp" not in text:
                found[text] = _with_helpers(recording, place, Script(text, record))
        # A step may set up what its later parts use, after it has edited the code.
        for first in range(len(parts) if record is not None else 0):
            if _runs_something(text := "\n".join(parts[first:])):
                script = Script(text, record, scratch[place] if "/tmp" in text else {})
                found.setdefault(text, _with_helpers(recording, place, script))
    for text in recording.request.replace("```", "`").split("`")[1::2]:
        if _runs_something(text):
            found.setdefault(text, Script(text))
    return sorted(
        (each for each in found.values() if len(each.text) <= _MAX_SCRIPT_CHARS),
        key=lambda each: len(each.text),
    )


def _with_helpers(recording: Recording, place: int, script: Script) -> Script:
    """The script, made to write the run's own scratch files that it names, such as one that shows a fault."""
    states = recording.replay.states
    helpers = {
        path: entry.text
        for state in states[place : place + 2]
        for path, entry in state.files.items()
        if path not in recording.end and path not in recording.start and "/" not in path and is_text(entry)
        if recording.spells(script.text, path)
    }
    writing = (
        f"cat > {shlex.quote(path)} <<'{_END}'\n{text.rstrip()}\n{_END}\n" for path, text in helpers.items()
    )
    if any(_END in text for text in helpers.values()):
        return script
    return replace(script, text="".join(writing) + script.text, helpers=tuple(helpers))


def _runs_something(text: str) -> bool:
    if suite_commands(text) or any(sign in text for sign in _NO_BEHAVIOUR):
        return False
    names = programs(text) - VIEWERS
    return any(name in _RUNNERS or "." in name[1:] for name in names) or bool(
        names and ("./" in text or ".sh" in text)
    )


def _reads_source(recording: Recording, part: str) -> bool:
    """Whether it shows or lists files that another right solution would write differently."""
    names = programs(part)
    if not names <= VIEWERS:
        return bool(suite_commands(part))
    looks_around = (
        names & {"find", "git", "grep", "ls", "rg", "tree"} and "/tmp" not in part and "$" not in part
    )
    return bool(looks_around) or any(
        recording.covers(part, path) for path in (*recording.code, *recording.docs)
    )


def _traced(recording: Recording) -> tuple[list[list[str]], list[dict[str, Entry]]]:
    """For each step, the programs that it called with their arguments spelt out, and /tmp before it."""
    environment, calls, scratch = recording.setting.environment, list[list[str]](), list[dict[str, Entry]]()
    with environment.agent_shell(recording.start) as shell:
        home = shlex.quote(f"{environment.mount}/{SCRATCH}")
        for step in recording.replay.steps:
            kept: dict[str, Entry] = {}
            if "/tmp" in step.command:
                shell.run(f'mkdir {home}; cp -a "$HOME"/* {home}')
                tree = shell.snapshot([SCRATCH]) or Workspace()
                kept = {path: entry for path, entry in tree.items() if path.startswith(f"{SCRATCH}/")}
                shell.run(f"rm -rf {home}")
            scratch.append(
                kept if sum(len(each.data) for each in kept.values()) <= _MAX_SCRATCH_BYTES else {}
            )
            if not step.slow:
                shell.run(f"{_TRACE}\n{step.command}")
            trace = shell.run('set +x; head -c 18000 "$HOME/.trace"; rm -f "$HOME/.trace"').output
            calls.append(list(_calls(trace, environment.mount))[:_MAX_CALLS])
    return calls, scratch


def _calls(trace: str, mount: str) -> Iterator[str]:
    lines = (record.partition("\037") for record in trace.split("\036"))
    commands = dict.fromkeys(command.strip() for folder, _, command in lines if folder == mount)
    # One that reads its program from standard input means nothing alone.
    yield from (
        each for each in commands if _runs_something(each) and not each.endswith((" -", "python3", "bash"))
    )
