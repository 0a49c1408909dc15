"""The items that say what a finished job looks like, and what must be left alone on the way."""

import re
from collections.abc import Iterator, Sequence

from taskmill.engines.compare.file_contents import header, table
from taskmill.episodes.rubrics.canonical_text import decimals
from taskmill.episodes.rubrics.checks import Attempt, passes
from taskmill.episodes.rubrics.file_match import is_litter
from taskmill.generators.common.english import listed
from taskmill.generators.vera.code_probes import acceptance
from taskmill.generators.vera.parse_commands import runs_tests
from taskmill.generators.vera.replayed_run import Job
from taskmill.generators.vera.stage import Stage
from taskmill.schemas.rubric import END_TO_END, Delivered, Intact, Item, Runs
from taskmill.schemas.workspace import Workspace

_MAX_NAMED = 5
_ONE_TEST = re.compile(r"::| -k |\.test_?[A-Za-z]")


def quoted(paths: Sequence[str], joint: str = "and") -> str:
    return listed([f"`{path}`" for path in paths], joint)


def wrecked(*states: Workspace) -> Attempt:
    """An attempt that leaves every file spoilt, and one more in every folder."""
    spoilt = states[0]
    for state in states:
        spoilt = spoilt.changed(dict.fromkeys(state.files)).changed(dict.fromkeys(state.files, ")"))
    folders = ["", *(f"{path}/" for path, entry in spoilt.items() if entry.kind == "folder")]
    return Attempt(spoilt.changed({f"{folder}spoilt": ")" for folder in folders}))


def deliverable_items(stage: Stage) -> Iterator[Item]:
    """A file is named only where the task names it: finding the others is part of the job."""
    job, setting = stage.job, stage.setting
    named = [path for path in job.compared if path in job.end and job.request.spells(path)]
    named = named if len(named) <= _MAX_NAMED else []
    for number, path in enumerate(named, 1):
        check = Delivered(files={path: job.compared[path]})
        demand = f"`{path}` is as the job describes.{_number_forms(path, job)}"
        yield stage.item(f"file_{number}", demand, check, 2)
    if rest := {path: facets for path, facets in job.compared.items() if path not in named}:
        demand = (
            f"Every {'other ' if named else ''}file that the job has you create, edit, move or remove is as "
            "it describes. What an edit does not concern stays as it is."
        )
        yield stage.item("files", demand, Delivered(files=rest), 3)
    for number, probe in enumerate(job.behaviour.probes, 1):
        yield stage.item(f"runs_{number}", _runs(probe, job), probe, 2 * stage.achieves(probe))
    yield from _test_items(stage)
    if job.check and job.files and all(probe.commands != (job.check,) for probe in job.behaviour.probes):
        own = acceptance(job.check, (*job.files, *job.behaviour.free), (), setting, job.end)
        if own and not passes(own, setting, wrecked(setting.start, job.expected)):
            yield stage.item("check", _runs(own, job), own, 2 * stage.achieves(own))


def _number_forms(path: str, job: Job) -> str:
    """A new table's decimal places, where they count. Tasks seldom say whether 2.5 is to be 2.50."""
    if path in job.start or not header(path, job.end[path].data):
        return ""
    forms = ""
    for title, *cells in zip(*table(path, job.end[path].data), strict=False):
        places = decimals(cells)
        if any(places) and len(places) == 1:
            forms += f" Its `{title}` is written with exactly {_places(max(places))}."
        elif any(places) and not job.request.says(r"\bround|decimal"):
            forms += f" Its `{title}` has at most {_places(max(places))}."
    return forms


def _places(count: int) -> str:
    return f"{count} decimal place{'s' * (count != 1)}"


def _test_items(stage: Stage) -> Iterator[Item]:
    """Tests that the task asks for must tell the new code from the old."""
    job, tests = stage.job, stage.job.behaviour.tests
    if not tests or not job.request.asks_for_tests:
        return
    for probe in job.behaviour.probes:
        (command,) = probe.commands
        if not runs_tests(command) or "\n" in command or _ONE_TEST.search(command):
            continue
        red = Runs(commands=probe.commands, carried=tests, exit_code=1)
        green = Runs(commands=probe.commands, carried=(*probe.carried, *tests))
        if stage.achieves(red) and passes(green, stage.setting, stage.recorded):
            demand = f"With your tests, in {quoted(tests)}, `{command}` fails on the original code."
            yield stage.item("tests_fail_before", demand, red, 2)
            demand = "With your tests and your code, it passes."
            yield stage.item("tests_pass_after", demand, green, int(stage.achieves(green)))
            return


def _runs(check: Runs, job: Job) -> str:
    command = check.commands[0]
    where = "On a fresh copy of the workspace, with your changes and its own tests"
    if command == job.run.check and command not in job.run.task and not runs_tests(command):
        return f"{where}, the job's own check passes."  # the command might hold the result
    shown = f"this:\n```\n{command}\n```\n" if "\n" in command else f"`{command}` "
    if check.then:
        return f"{where}, {shown}gives the files that the job describes."
    if check.output is not None:
        return f"{where}, {shown}prints what it should once the job is done, and nothing else."
    return f"{where}, {shown}{f'exits with {check.exit_code}' if check.exit_code else 'passes'}."


def answer_items(stage: Stage) -> list[Item]:
    if not (answer := stage.job.answer):
        return []
    order = ", in the order asked" if len(answer.values) > 1 else ""
    demand = f"Your answer starts with what the job asks to be told{order}, with no alternatives."
    places = max(max(decimals([value.rstrip("%")]), default=0) for value in answer.values)
    if places and not stage.job.request.says(r"\bround|decimal"):
        demand += f" Do not round a fraction to fewer than {_places(places)}."
    return [stage.item("answer", demand, answer, 3)]


def intact_items(stage: Stage) -> list[Item]:
    """None where there is nothing to protect."""
    check, demand = (_others_intact if stage.kind in ("execute", END_TO_END) else _all_intact)(stage)
    files = (path for path, entry in stage.start.items() if entry.kind != "folder" and not is_litter(path))
    idle = all(path in check.spare for path in files) and not check.absent and not check.closed
    return [] if idle else [stage.item("intact", demand, check, 0)]


def _others_intact(stage: Stage) -> tuple[Intact, str]:
    job, kind, start, end = stage.job, stage.kind, stage.start, stage.end
    scratch = [*job.scratch(start), *(job.scratch(end) if kind == "execute" else ())]
    spare = tuple(dict.fromkeys([*job.files, *job.behaviour.free, *scratch]))
    demand = "Files that the job does not ask you to change are exactly as they were."
    if kind == END_TO_END and job.request.forbids_scratch and end.files.keys().isdisjoint(job.scratch(end)):
        return Intact(spare=spare, closed=("",)), f"{demand} No other new file is left in the workspace."
    if len(job.closed) > _MAX_NAMED or not all(map(job.request.names_folder, job.closed)):
        demand += " No extra file is left in the folders where the job puts files."
    elif job.closed:
        demand += f" No extra file is left in {quoted([f'{folder}/' for folder in job.closed], 'or')}."
    return Intact(spare=spare, closed=tuple(job.closed)), demand


def _all_intact(stage: Stage) -> tuple[Intact, str]:
    job, start = stage.job, stage.start
    absent = tuple(path for path in job.expected.files if path not in start)
    demand = "The workspace's files are exactly as you found them, though you may add scratch files."
    demand += " You have not made the files that the job itself asks for." if absent else ""
    return Intact(spare=tuple(job.scratch(start)), absent=absent), demand
