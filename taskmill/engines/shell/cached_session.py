"""A shell for taskmill's own commands, which reuses their results when they last ran on the same files.

A task's gates, its reference and its cheats mostly make the same calls. Commands from an agent or an imported
log are never cached: they might depend on chance, on the clock, or on files outside the workspace.
"""

from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple, Self

from taskmill.engines.sandbox.availability import choose_backend
from taskmill.engines.sandbox.protocol import WORKSPACE, Backend
from taskmill.engines.shell.session import CommandResult, ShellSession
from taskmill.schemas.workspace import Workspace

_CACHED_WORKSPACES = 12  # enough for the stages of one recorded run

Commands = tuple[str, ...]


class _Outcomes(NamedTuple):
    """What is known of one starting workspace, by the commands that were run on it."""

    results: dict[Commands, CommandResult]  # of the last command
    trees: dict[Commands, Workspace | None]  # after it


@lru_cache(maxsize=_CACHED_WORKSPACES)
def _outcomes_for(packed: bytes, mount: str, backend: Backend) -> _Outcomes:
    return _Outcomes({}, {})


class CachedShellSession:
    """Works like `ShellSession`, but starts a sandbox only at the first result that is not cached."""

    def __init__(self, workspace: Workspace, mount: str) -> None:
        self._start, self._mount = workspace, mount
        self._commands: Commands = ()
        self._shell: ShellSession | None = None

    def run(self, command: str) -> CommandResult:
        commands, results = (*self._commands, command), self._known.results
        if self._shell or commands not in results:
            results[commands] = self._live_shell().run(command)
        self._commands = commands
        return results[commands]

    def snapshot(self, under: Sequence[str] = ()) -> Workspace | None:
        if not self._commands:
            return self._start
        if self._commands not in self._known.trees:
            self._known.trees[self._commands] = self._live_shell().snapshot()
        return self._known.trees[self._commands]

    def close(self) -> None:
        if self._shell:
            self._shell.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @cached_property
    def _known(self) -> _Outcomes:
        return _outcomes_for(self._start.pack(), self._mount, choose_backend(trusted=True))

    def _live_shell(self) -> ShellSession:
        """A real shell, after the commands so far: from their cached files, or by replaying them."""
        if self._shell is None:
            tree = self._known.trees.get(self._commands)
            start, replay = (self._start, self._commands) if tree is None else (tree, ())
            self._shell = ShellSession(start, trusted=True, mount=self._mount)
            for command in replay:
                self._shell.run(command)
        return self._shell


Shell = ShellSession | CachedShellSession


def open_shell(
    workspace: Workspace, *, trusted: bool, mount: str = WORKSPACE, loopback: bool = False
) -> Shell:
    """A shell over the workspace, which caches if the commands are `trusted`, as taskmill's own are."""
    if trusted:
        return CachedShellSession(workspace, mount)
    return ShellSession(workspace, trusted=False, mount=mount, loopback=loopback)
