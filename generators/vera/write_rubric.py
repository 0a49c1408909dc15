"""Writes each stage's rubric. An item tests an outcome, and has a sentence that tells the agent of it."""

import posixpath
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from taskmill.episodes.rubrics.checks import Attempt, passes, rehearse
from taskmill.episodes.rubrics.output_match import names, steady_lines
from taskmill.generators.vera.deliverables import is_source
from taskmill.generators.vera.outcome_rubric_items import (
    answer_items,
    deliverable_items,
    intact_items,
    quoted,
)
from taskmill.generators.vera.parse_commands import runnable_parts, runs_tests
from taskmill.generators.vera.stage import Stage
from taskmill.schemas.rubric import END_TO_END, Delivered, Intact, Item, Listed, Printed, Quoted, Runs, Used
from taskmill.schemas.workspace import Workspace, ancestors

_MAX_HANDOVER_CHARS = 3_000
_MAX_COPIES, _MAX_PREVIEWS = 4, 2_000

_LOOKED = "You listed or read some of the files that the job works on."
_READS = "The plan has a line that starts with `Reads:`, and lists the files that the job will read."
_CHANGES = (
    "The plan has a line that starts with `Changes:`, and lists every file that the job will create, edit or "
    "remove (for a move, the old path), and no file that stays as it is. Leave scratch files out."
)
_PREVIEWED_LINE = (
    "A trial of yours worked out and printed a whole line, just as the job will write it to a file."
)
_PREVIEWED_PATH = (
    "A trial of yours worked out and printed the path that one of the job's new files will have."
)
_REPORTED = "Your answer quotes a whole line of your commands' output, other than one that you only echoed."
_CHECKED = (
    "A command of yours read or listed files that the job changed, or their folder, and printed something."
)


def write_rubric(stage: Stage) -> list[Item]:
    """Empty if the stage has no outcome that could be stated and checked."""
    items = list(_WRITERS[stage.kind](stage))
    return [*items, *intact_items(stage)] if any(item.weight and item.required for item in items) else []


def _plan(stage: Stage) -> Iterator[Item]:
    job, inputs = stage.job, tuple(stage.job.inputs)
    if not stage.achieves(Used(paths=inputs)):
        return
    yield stage.item("looked", _LOOKED, Used(paths=inputs))
    yield stage.item("reads", _READS, Listed(label="reads", paths=inputs, every=False))
    if changed := job.foreseeable:
        optional = tuple(path for path in (*job.files, *job.behaviour.free) if path not in changed)
        check = Listed(label="changes", paths=changed, every=True, optional=optional)
        yield stage.item("changes", _CHANGES, check, 2)


def _setup(stage: Stage) -> Iterator[Item]:
    job, made = stage.job, stage.job.scratch(stage.end)
    files = {path: entry.data for path, entry in stage.end.files.items() if path in made}
    copies = _copies(job.start, files)
    copied = {path for group in copies.values() for path in group}
    handover = _handover(stage, [path for path in files if path not in copied])
    if handover:
        yield handover
    for number, ((copy, original), paths) in enumerate(list(copies.items())[:_MAX_COPIES], 1):
        check = Delivered(files=dict.fromkeys(paths, ("text",)))
        yield stage.item(
            f"copy_{number}", f"`{copy}` is a copy of `{original}`.", check, required=not handover
        )
    homes = {folder for path in job.files for folder in ancestors(path)}
    if folders := [path for path in made if path in homes]:
        demand = f"There is a folder {quoted(folders, 'and a folder')}."
        yield stage.item(
            "folders", demand, Delivered(files=dict.fromkeys(folders, ())), required=not handover
        )


def _handover(stage: Stage, written: Sequence[str]) -> Item | None:
    """What was prepared is right if the next stage's commands then get the job done, and no more."""
    job, execute = stage.job, stage.spans["execute"]
    places = [place for place in execute if job.replay.changes(place)] if job.files else [execute[-1]]
    commands = tuple(job.replay.steps[place].command for place in places)
    script = "\n".join(commands)
    needed = [path for path in written if names(script, path, job.run.mount, folders=False)]
    if not needed or job.behaviour.probes or len(script) > _MAX_HANDOVER_CHARS:
        return None
    made = tuple(job.scratch(stage.end))
    spare = (*job.files, *made, *job.scratch(job.replay.states[execute.stop]))
    done = (Delivered(files=job.files), Intact(spare=spare, closed=tuple(job.closed)))
    then = done if job.files or not job.answer else (job.answer,)
    check = Runs(commands=commands, carried=made, exit_code=None, then=then)
    without = Attempt(stage.end.changed(dict.fromkeys(needed)))
    if not stage.achieves(check) or passes(check, stage.setting, without):
        return None
    goal = "do the job's work on the files" if job.files else "print the answer before any other such value"
    demand = (
        f"You made {quoted(needed)}, such that the next stage's commands {goal}. They will be run as they "
        f"stand, on a fresh copy of the workspace with what you made:\n```\n{script}\n```"
    )
    return stage.item("handover", demand, check, 3)


def _copies(originals: Workspace, made: Mapping[str, bytes]) -> dict[tuple[str, str], list[str]]:
    """The files that are copies, by what was copied where: a whole folder, or else the file itself."""
    found: dict[tuple[str, str], list[str]] = {}
    files = {path: entry.data for path, entry in originals.files.items()}
    for path, data in made.items():
        if not (twins := [old for old, content in files.items() if data and content == data]):
            continue
        twin = max(twins, key=lambda old: len(posixpath.commonprefix([old[::-1], path[::-1]])))
        pair = path, twin
        for copy, folder in zip(ancestors(path), ancestors(twin), strict=False):
            inside = (old for old in files if old.startswith(f"{folder}/"))
            if all(made.get(copy + old.removeprefix(folder)) == files[old] for old in inside):
                pair = copy, folder
        found.setdefault(pair, []).append(path)
    return found


def _verify(stage: Stage) -> Iterator[Item]:
    items = [*filter(None, [_tests(stage, "tried") or _trial(stage), _preview(stage)])]
    yield from items
    if items:
        yield stage.item("reported", _REPORTED, Quoted())


def _preview(stage: Stage) -> Item | None:
    """Part of the result, shown in advance. What can simply be read off somewhere does not count."""
    job, start = stage.job, stage.start
    texts = (start[path].text for path in (*job.inputs, *job.scratch(start)) if path in start)
    known = "\n".join([job.run.task, stage.history, *texts])
    paths = [path for path in job.expected.files if path not in start]
    for demand, lines in ((_PREVIEWED_LINE, job.fixed_lines), (_PREVIEWED_PATH, paths)):
        check = Printed(lines=tuple([line for line in lines if line not in known][:_MAX_PREVIEWS]))
        if stage.achieves(check):
            return stage.item("previewed", demand, check, 2)
    return None


def _trial(stage: Stage) -> Item | None:
    """The recorded trial's subject: a program, or else something that the setup made."""
    job, commands = stage.job, "\n".join(action.command for action in stage.recorded.actions)
    named = [path for path in stage.start.files if names(commands, path, job.run.mount, folders=False)]
    prepared = tuple(path for path in named if path not in job.start)
    run = "\n".join(runnable_parts(commands))
    programs = tuple(
        path
        for path in named
        if is_source(path, stage.start[path]) and names(run, path, job.run.mount, folders=False)
    )
    for verb, check in (("ran", Used(paths=programs, run=True)), ("examined", Used(paths=prepared))):
        if stage.achieves(check):
            demand = f"A command of yours {verb} {quoted(check.paths, 'or')}, and printed something."
            return stage.item("tried", demand, check, 2)
    return None


def _tests(stage: Stage, id: str, *, required: bool = True) -> Item | None:
    for part in (part for action in stage.recorded.actions for part in runnable_parts(action.command)):
        if runs_tests(part) and "\n" not in part:
            ran, _ = rehearse(Runs(commands=(part,), carried=()), stage.setting, stage.start)
            if stage.achieves(check := Printed(lines=tuple(steady_lines(ran.output)[-1:]))):
                # A trial fix on a copy would end in another line, so the prompt says which files are meant.
                demand = f"You ran `{part}` on the files as you found them, and saw the end of its output."
                return stage.item(id, demand, check, required=required)
    return None


def _execute(stage: Stage) -> Iterable[Item]:
    return deliverable_items(stage) if stage.job.files else answer_items(stage)


def _submit(stage: Stage) -> Iterator[Item]:
    answers, looked = answer_items(stage), Used(paths=tuple(stage.job.files))
    yield from answers
    checked = _tests(stage, "checked", required=not answers)
    if not checked and stage.achieves(looked):
        checked = stage.item("checked", _CHECKED, looked, required=not answers)
    if checked:
        yield checked
    if checked and not answers:
        yield stage.item("reported", _REPORTED, Quoted())


def _end_to_end(stage: Stage) -> Iterable[Item]:
    return [*deliverable_items(stage), *answer_items(stage)]


_WRITERS: dict[str, Callable[[Stage], Iterable[Item]]] = {
    "plan": _plan,
    "setup": _setup,
    "verify": _verify,
    "execute": _execute,
    "submit": _submit,
    END_TO_END: _end_to_end,
}
