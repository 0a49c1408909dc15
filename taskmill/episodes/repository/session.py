"""Plays a task in a whole repository."""

from collections.abc import Mapping
from functools import cached_property, lru_cache
from pathlib import Path

from taskmill.engines.suites.shell import PACKAGES, RepositoryShell, host_paths
from taskmill.episodes.repository.grader import RepositoryGrader
from taskmill.episodes.shared_tools import show_command_result
from taskmill.episodes.tool_schemas import tool
from taskmill.schemas.family import Grade
from taskmill.schemas.patch import unpack_patch
from taskmill.schemas.suite import Suite
from taskmill.schemas.task import Asset, Task
from taskmill.schemas.workspace import Workspace

SPEC_VERSION = 2
TREE, SUITE, PATCH = "tree", "suite", "patch"  # the assets: the right code, its suite, and the task's start
TOOLS = [
    tool(
        "bash",
        "Run a command and see what it prints. The folder and variables persist; processes do not.",
        command="A bash command or script.",
    ),
    tool("submit", "End the task.", answer="A note on what was done. It is not graded, and may be empty."),
]


def prepare(task: Task, assets: Mapping[str, Asset]) -> Path | None:
    """Installs the packages of a task's suite, if it has one, and gives their folder. Raises EngineError."""
    return host_paths(_unpacked(assets[SUITE])).get(PACKAGES) if SUITE in assets else None


@lru_cache(maxsize=16)
def _unpacked(suite: Asset) -> Suite:
    return Suite.unpack(suite.data)


def starting_tree(assets: Mapping[str, Asset]) -> Workspace:
    """The files that a task in a shell begins with, whether they are stored whole or as a patch."""
    if PATCH not in assets:
        return Workspace.unpack(assets["workspace"].data)
    base = _unpacked_tree(assets[TREE])
    return base.changed(unpack_patch(base, assets[PATCH].data))


@lru_cache(maxsize=16)
def _unpacked_tree(tree: Asset) -> Workspace:
    return Workspace.unpack(tree.data)


class RepositorySession:
    def __init__(self, task: Task, assets: Mapping[str, Asset], trusted: bool) -> None:
        self._start, self._suite = starting_tree(assets), _unpacked(assets[SUITE])
        self._grader = RepositoryGrader(assets[TREE], assets[SUITE], self._start, task.spec, trusted)
        self._sandbox_optional = trusted and task.spec["built_in"]

    @cached_property
    def _shell(self) -> RepositoryShell:
        """Made on first use, so that packages which cannot be installed end the episode as an error."""
        return RepositoryShell(self._start, self._suite, trusted=self._sandbox_optional)

    def run(self, tool: str, arguments: Mapping[str, str]) -> str:
        return show_command_result(self._shell.run(arguments["command"]))

    def grade(self, answer: str, budget_used: float) -> Grade:
        left = self._shell.snapshot(self._suite.sources)
        self.close()
        return self._grader.grade(left)

    def close(self) -> None:
        if "_shell" in vars(self):
            self._shell.close()
