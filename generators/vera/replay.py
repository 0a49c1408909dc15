"""Plays a run's steps in the sandbox, with a snapshot after each."""

from collections.abc import Sequence
from dataclasses import dataclass

from taskmill.engines.shell.cached_session import open_shell
from taskmill.engines.shell.session import CommandResult, ShellSession
from taskmill.episodes.rubrics.checks import Action
from taskmill.episodes.rubrics.file_match import is_litter
from taskmill.schemas.rejection import Reject
from taskmill.schemas.trajectory import Step, Trajectory
from taskmill.schemas.workspace import Entry, Workspace


@dataclass(frozen=True)
class Replay:
    steps: tuple[Step, ...]
    results: tuple[CommandResult, ...]
    states: tuple[Workspace, ...]  # before each step, and after the last

    def changes(self, place: int) -> dict[str, Entry | None]:
        changes = self.states[place + 1].changes_since(self.states[place])
        return {path: entry for path, entry in changes.items() if not is_litter(path)}

    def actions(self, places: Sequence[int]) -> list[Action]:
        return [Action(self.steps[place].command, self.results[place].shown) for place in places]


def play(run: Trajectory, steps: Sequence[Step], start: Workspace, *, afresh: bool = False) -> Replay:
    """Unless `afresh`, a built-in run's steps may be recalled from when they were last played."""
    results, states = [], [start]
    opening = ShellSession if afresh else open_shell
    with opening(start, trusted=not run.imported, mount=run.mount) as shell:
        for number, step in enumerate(steps, 1):
            results.append(
                CommandResult(step.output or "", step.exit_code or 0)
                if step.slow
                else shell.run(step.command)
            )
            if (state := shell.snapshot()) is None:
                raise Reject("workspace too large", f"after step {number}")
            # Files that did not change share their bytes with the state before.
            states.append(states[-1].changed(state.changes_since(states[-1])))
    return Replay(tuple(steps), tuple(results), tuple(states))
