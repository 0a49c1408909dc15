"""Suites for a family that has a project and its right code, and makes no faults of its own."""

from dataclasses import dataclass, replace

from taskmill.engines.suites.runner import SuiteRunner
from taskmill.generators.shellops.whole.baseline import MAX_SUITE_SECONDS, measure_baseline
from taskmill.generators.shellops.whole.tested_project import draft_project
from taskmill.generators.sources.projects.proposal import NoTests, propose_tests
from taskmill.schemas.patch import Changes
from taskmill.schemas.source import RepositoryDetails
from taskmill.schemas.suite import Language, Suite
from taskmill.schemas.workspace import Workspace


@dataclass(frozen=True)
class MeasuredSuite:
    suite: Suite
    failing_anyway: list[str]  # on the right code
    failing: tuple[int, ...]  # these three are as in a task's spec
    failing_files: tuple[str, ...] | None
    canary_files: tuple[str, ...]


def drafted_suite(
    files: Workspace, test: str | None, requirements: tuple[str, ...] | None
) -> tuple[Workspace, Suite]:
    """As `draft_project`, for a project that may have no tests."""
    try:
        test = test or propose_tests(files).test
    except NoTests:
        test = "python3 -m unittest"
    return draft_project(files, RepositoryDetails(test, requirements, (), True))


def measured_suite(right: Workspace, command: str, draft: Suite | None, undone: Changes) -> MeasuredSuite:
    """Runs `command` on the right code, and with the changes `undone`. Raises `Unsupported`."""
    language: Language = "javascript" if command.startswith("node") else "python"
    blank = Suite(language=language, command="", seconds=MAX_SUITE_SECONDS, import_paths=(".",))
    baseline = measure_baseline(right, replace(draft or blank, command=command), built_in=False)
    suite = replace(baseline.suite, sources=(".",))  # the work may lie in files that no test has run before
    before = SuiteRunner(right, suite, trusted=False).run(undone, only=suite.passing)
    failing = [test for test in suite.passing if test not in before.passed]
    files = {baseline.tests[test].collected_from for test in failing}
    return MeasuredSuite(
        suite,
        [test for test, why in baseline.set_aside.items() if why in ("fails already", "cannot be loaded")],
        tuple(map(suite.passing.index, failing)),
        None if "" in files else tuple(sorted(files)),
        suite.canary_files[:1],
    )
