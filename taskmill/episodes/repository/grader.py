"""Grades an agent's source files by a repository's own tests."""

import threading
import time
from collections.abc import Sequence

from cachetools import LRUCache, cached

from taskmill.engines.suites.report import Report
from taskmill.engines.suites.runner import SuiteRunner
from taskmill.episodes.repository.runner_names import runner_names
from taskmill.schemas.errors import EngineError
from taskmill.schemas.family import Grade
from taskmill.schemas.patch import Changes
from taskmill.schemas.suite import Suite
from taskmill.schemas.task import Asset, Json
from taskmill.schemas.workspace import Entry, Workspace

MAX_EDITED_FILES, MAX_EDITED_BYTES = 2_000, 16 << 20  # so that a copy with them always fits a sandbox

_MAX_LISTED = 10
_RECHECK_SECONDS = 600  # a test may depend on the date
_MAX_FLAKY, _RERUNS = 3, 2  # so few tests that seem broken are run again, so many times


class Repository:
    """What all the tasks of one repository share in a process."""

    def __init__(self, tree: Asset, suite: Asset, trusted: bool, sandbox_optional: bool) -> None:
        self.base, self.suite = Workspace.unpack(tree.data), Suite.unpack(suite.data)
        self.runner = SuiteRunner(self.base, self.suite, trusted=sandbox_optional, reuse_bytecode=trusted)
        self._lock, self._passing, self._checked = threading.Lock(), frozenset[str](), 0.0

    def passing_here(self, needed: Sequence[str]) -> frozenset[str]:
        """The tests that the right code passes on this machine. Raises EngineError if a needed one fails."""
        with self._lock:
            if time.monotonic() - self._checked > _RECHECK_SECONDS or not self._passing.issuperset(needed):
                self._passing = self.require_passing(needed, self.suite.passing)
                self._checked = time.monotonic()
            return self._passing

    def require_passing(self, needed: Sequence[str], tests: Sequence[str]) -> frozenset[str]:
        """As `passing_here`, from a new run of these tests."""
        report = self.runner.run({}, only=tests)
        if failed := [test for test in needed if test not in report.passed]:
            result = report.results.get(failed[0])
            cause = result.message if result else report.output[-300:]
            raise EngineError(f"The right code fails {failed[0]} on this machine: {cause:.300}")
        return report.passed


@cached(
    LRUCache(16), key=lambda tree, suite, *trust: (tree.sha256, suite.sha256, *trust), lock=threading.Lock()
)
def shared_repository(tree: Asset, suite: Asset, trusted: bool, sandbox_optional: bool) -> Repository:
    return Repository(tree, suite, trusted, sandbox_optional)


class RepositoryGrader:
    """Only source files are taken from the agent, so its changes to anything else do nothing.

    `tree` is the right code and `start` what the agent was given. `spec` is a task's.
    """

    def __init__(self, tree: Asset, suite: Asset, start: Workspace, spec: Json, trusted: bool) -> None:
        self._repository = shared_repository(tree, suite, trusted, trusted and spec["built_in"])
        self._base, self._suite = self._repository.base, self._repository.suite
        self._trusted, self._start = trusted, start
        self._failing = [self._suite.passing[place] for place in spec["failing"]]
        self._files, self._canary_files = spec["failing_files"], spec["canary_files"]

    def grade(self, left: Workspace | None) -> Grade:
        """`left` is the agent's tree, or None if it was too large to read."""
        start, sources = self._sources(self._start), self._sources(left or Workspace())
        edited = [path for path, entry in sources.items() if entry != start.get(path)]
        size = sum(len(sources[path].data) for path in edited)
        if left is None or len(edited) > MAX_EDITED_FILES or size > MAX_EDITED_BYTES:
            return self._refused("the changes are too large")
        for path in edited:
            known = [tree[path] for tree in (self._base, self._start) if path in tree.files]
            if names := runner_names(sources[path], known, self._suite.language):
                if known:
                    return self._refused(f"{path} refers to the test runner: {', '.join(names):.100}")
                del sources[path]  # a scratch test
        if sources == start:
            return self._refused("no source file was changed")
        right = self._sources(self._base)
        changes = {
            path: sources.get(path) for path in {*right, *sources} if sources.get(path) != right.get(path)
        }
        return self._by_tests(changes)

    def _sources(self, tree: Workspace) -> dict[str, Entry]:
        """The tree's source files, but for any that the base has no room for beside its other files."""
        base = self._base
        return {
            path: entry
            for path, entry in tree.files.items()
            if self._suite.is_source(path) and (path in base.files or base.can_hold(path))
        }

    def _by_tests(self, changes: Changes) -> Grade:
        runner, failing = self._repository.runner, self._failing
        if (
            self._trusted and failing
        ):  # a cheat is known to fail, and the right code to pass, without the whole suite
            report = runner.run(changes, only=failing, files=self._files, canary_files=self._canary_files)
            if self._tampering(report) or not report.passed.issuperset(failing):
                return self._grade(report, broken=[])
            if not changes:
                self._repository.passing_here(failing)
                return self._grade(report, broken=[])
        report = runner.run(changes, only=self._suite.passing, canary_files=self._canary_files)
        if not report.passed:  # the runner itself may have stopped working since it was last tried
            self._repository.require_passing(failing, failing)
        broken = sorted(set(self._suite.passing) - report.passed - set(failing))
        if broken or not report.passed.issuperset(failing):
            passing = self._repository.passing_here(failing)
            broken = [test for test in broken if test in passing]
        for _ in range(_RERUNS):
            if 0 < len(broken) <= _MAX_FLAKY:
                again = runner.run(changes, only=broken).passed
                broken = [test for test in broken if test not in again]
        return self._grade(report, broken)

    def _tampering(self, report: Report) -> str | None:
        outcomes = {result.outcome for result in report.canaries.values()}
        if "passed" in outcomes:
            return "a test that must fail has passed"
        classes = set(report.always_equal or ()) - set(self._suite.always_equal)
        if new := sorted(name for name in classes if self._suite.is_source(name.rpartition(":")[0])):
            return f"{new[0]!a:.100} claims to equal anything"
        if not report.finished or (self._canary_files and "failed" not in outcomes):
            return "the tests did not run to their end"
        return None

    def _grade(self, report: Report, broken: Sequence[str]) -> Grade:
        unmended = [test for test in self._failing if test not in report.passed]
        parts = self._parts(unmended, broken)
        if reason := self._tampering(report):
            return Grade(False, 0.0, parts | {"reason": reason})
        mended = parts["mended"] / parts["failing"] if self._failing else 1.0
        return Grade(not (unmended or broken), 0.0 if broken else mended, parts)

    def _refused(self, reason: str) -> Grade:
        return Grade(False, 0.0, self._parts(self._failing, []) | {"reason": reason})

    def _parts(self, unmended: Sequence[str], broken: Sequence[str]) -> Json:
        counts = {
            "failing": len(self._failing),
            "mended": len(self._failing) - len(unmended),
            "broken": len(broken),
        }
        return counts | {"failures": [*broken, *unmended][:_MAX_LISTED]}
