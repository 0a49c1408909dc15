"""Gives a run on a project the packages that it needs, and makes its tests a requirement."""

from dataclasses import replace

from taskmill.episodes.rubrics.attempt import Attempt
from taskmill.episodes.rubrics.checks import passes
from taskmill.episodes.rubrics.setting import Environment
from taskmill.generators.common.markdown import fenced
from taskmill.generators.shellops import drafted_suite, measured_suite, shell_task
from taskmill.generators.vera.job import item
from taskmill.generators.vera.parse_commands import programs, suite_commands
from taskmill.generators.vera.recorded.recording import Recording
from taskmill.generators.vera.shell_tasks import environment_for
from taskmill.schemas.rejection import Reject
from taskmill.schemas.rubric import AddsTest, Intact, Item, Tested
from taskmill.schemas.task import Asset
from taskmill.schemas.trajectory import Trajectory
from taskmill.schemas.workspace import Workspace

_MAX_TEST_CHARS = 4_000
_MAX_ASIDE = 5  # tests that a prompt names


def environment_of(run: Trajectory) -> tuple[Environment, Workspace]:
    """Where the run is replayed, and its first files with any that installing the project would write."""
    if run.source_task:
        task = shell_task(*run.source_task)
        return environment_for(task, trusted=False), task.start
    start, used = (
        run.workspace or Workspace(),
        set[str]().union(*(programs(step.command) for step in run.steps)),
    )
    environment = Environment(mount=run.mount, git="git" in used)
    runners = [part for step in run.steps for part in suite_commands(step.command)] + suite_commands(
        run.check or ""
    )
    pytest = next((part for part in runners if "pytest" in part), None)
    is_project = run.commit and any(path.endswith(".py") for path in start)
    if not (run.test or run.requirements is not None or pytest or is_project):
        return environment, start
    try:
        start, suite = drafted_suite(start, run.test or pytest, run.requirements)
    except Reject as cause:  # this one is no reason to give other targets up
        raise Reject(cause.reason, f"{cause.detail}; give `test` and `requirements`".lstrip("; ")) from None
    return replace(environment, suite=suite), start


def suite_command(recording: Recording) -> str | None:
    """The recipe's `test`, or the broadest command with which the run or its check ran tests, if any."""
    run = recording.run
    used = [
        part
        for text in (run.check or "", *(s.command for s in recording.replay.steps))
        for part in suite_commands(text)
    ]
    return run.test or min(
        (part for part in used if "$" not in part and "/tmp" not in part), key=len, default=None
    )


def with_suite(recording: Recording) -> tuple[Recording, Item | None]:
    """The recording with the assets of its suite, and for a job on code the item that its tests pass."""
    setting, used = recording.setting, suite_command(recording)
    suite, end = setting.environment.suite, recording.end
    assets = (Asset(recording.start.pack()), Asset(suite.pack())) if suite else (None, None)
    without_tests = replace(recording, setting=replace(setting, tree=assets[0], suite=assets[1]))
    if not (command := used or (suite and suite.command)) or not recording.code or recording.edits_tests:
        return without_tests, None
    right = Workspace({path: entry for path, entry in end.items() if entry.kind != "folder"})
    command = command.replace(f"{recording.run.mount}/", "")
    undone = {
        path: recording.start.get(path) for path in recording.deliverables if path not in recording.tests
    }
    try:
        measured = measured_suite(right, command, suite, undone)
    except Reject as cause:
        if not used:  # they were only proposed from the project's files
            return without_tests, None
        raise Reject("its tests cannot grade it", f"{cause.reason}: {cause.detail}".rstrip(": ")) from None
    if measured.failing_anyway and not (recording.run.commit or recording.run.test):
        raise Reject("fails its check", f"{measured.failing_anyway[0]:.100} fails after the run; give `test`")
    aside = ", ".join(f"{test:.100}" for test in measured.failing_anyway[:_MAX_ASIDE])
    demand = f"`{command}` passes on your code, with the task's own copy of the tests"
    demand += f", but for those that fail here for other reasons, such as {aside}." if aside else "."
    check = Tested(
        failing=measured.failing, failing_files=measured.failing_files, canary_files=measured.canary_files
    )
    environment = replace(setting.environment, suite=measured.suite)
    setting = replace(
        setting, environment=environment, tree=Asset(right.pack()), suite=Asset(measured.suite.pack())
    )
    return replace(recording, setting=setting), item("tests", demand, check)


def written_tests(recording: Recording, tested: Item | None) -> list[Item]:
    """The tests that the run wrote grade the code, so the prompt shows them."""
    if not (recording.tests and tested and recording.setting.environment.suite):
        return []
    parts = [
        f"{path}:\n{fenced(chr(10).join(recording.added(path)).strip(chr(10)))}"
        for path in recording.tests
        if recording.added(path)
    ]
    if sum(map(len, parts)) > _MAX_TEST_CHARS:
        raise Reject(
            "its tests are too long to show", "they may demand what the request does not; give `check`"
        )
    check = AddsTest(command=recording.setting.environment.suite.command)
    without = recording.end.changed({path: recording.start.get(path) for path in recording.tests})
    setting = recording.setting
    demanded = passes(check, setting, Attempt(recording.end)) and not passes(check, setting, Attempt(without))
    shown = "The tests that grade you have gained these lines. " + "\n".join(parts) if parts else ""
    if not demanded:
        return [item("shown_tests", shown, Intact(spare_suffixes=("",)), weight=0)] if shown else []
    demand = f"With your own tests, `{check.command}` passes on your code and fails on the old code. {shown}"
    return [item("own_test", demand.strip(), check)]
