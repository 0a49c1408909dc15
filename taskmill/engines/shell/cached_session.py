"""A shell for taskmill's own commands, which recalls what they gave when they last ran on the same files.

A task's gates, its reference and its cheats mostly make the same calls. What an agent or an imported log
wrote never comes here: it might depend on chance, on the clock, or on what it left outside the workspace.
"""

from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Self

from taskmill.engines.sandbox import will_isolate
from taskmill.engines.sandbox.supervisor import WORKSPACE
from taskmill.engines.shell.session import CommandResult, ShellSession
from taskmill.schemas.workspace import Workspace

_WORKSPACES = 12  # that are kept in mind: enough for the stages of one run

Commands = tuple[str, ...]


@dataclass(frozen=True)
class _Memory:
    """Where sequences of commands led from one workspace."""

    results: dict[Commands, CommandResult] = field(default_factory=dict)
    trees: dict[Commands, Workspace | None] = field(default_factory=dict)


@lru_cache(maxsize=_WORKSPACES)
def _memory_of(packed: bytes, mount: str, isolated: bool) -> _Memory:
    return _Memory()


class RecallingShell:
    """Takes a sandbox at the first thing that it cannot recall, and goes on from the latest tree it knows."""

    def __init__(self, workspace: Workspace, mount: str) -> None:
        self._start, self._mount = workspace, mount
        self._commands: Commands = ()
        self._shell: ShellSession | None = None

    def run(self, command: str) -> CommandResult:
        commands, results = (*self._commands, command), self._memory.results
        if self._shell or commands not in results:
            results[commands] = self._caught_up().run(command)
        self._commands = commands
        return results[commands]

    def snapshot(self) -> Workspace | None:
        if not self._commands:
            return self._start
        if self._commands not in self._memory.trees:
            self._memory.trees[self._commands] = self._caught_up().snapshot()
        return self._memory.trees[self._commands]

    def close(self) -> None:
        if self._shell:
            self._shell.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @cached_property
    def _memory(self) -> _Memory:
        return _memory_of(self._start.pack(), self._mount, will_isolate(trusted=True))

    def _caught_up(self) -> ShellSession:
        if self._shell is None:
            tree = self._memory.trees.get(self._commands)
            self._shell = ShellSession(self._start if tree is None else tree, trusted=True, mount=self._mount)
            for command in self._commands if tree is None else ():
                self._shell.run(command)
        return self._shell


Shell = ShellSession | RecallingShell


def open_shell(workspace: Workspace, *, trusted: bool, mount: str = WORKSPACE) -> Shell:
    return (
        RecallingShell(workspace, mount) if trusted else ShellSession(workspace, trusted=False, mount=mount)
    )
