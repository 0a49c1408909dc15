"""Plays a run's steps in the sandbox, with a snapshot after each."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from taskmill.engines.shell.session import CommandResult
from taskmill.episodes.rubrics.file_match import is_litter
from taskmill.episodes.rubrics.setting import Environment
from taskmill.schemas.rejection import Reject
from taskmill.schemas.trajectory import Step
from taskmill.schemas.workspace import Entry, Workspace


@dataclass(frozen=True)
class Replay:
    steps: tuple[Step, ...]
    results: tuple[CommandResult, ...]
    states: tuple[Workspace, ...]  # before each step, and after the last

    @property
    def start(self) -> Workspace:
        return self.states[0]

    @property
    def end(self) -> Workspace:
        return self.states[-1]

    def changes(self, place: int) -> Mapping[str, Entry | None]:
        return self._changes[place]

    @cached_property
    def _changes(self) -> list[dict[str, Entry | None]]:
        return [after.changes_since(before) for before, after in pairwise(self.states)]

    def changing(self, paths: Collection[str]) -> list[int]:
        """The places of the steps that change one of these paths."""
        return [place for place in range(len(self.steps)) if self.changes(place).keys() & paths]


def play(
    environment: Environment, steps: Sequence[Step], start: Workspace, *, shifted: bool = False
) -> Replay:
    """What tools leave behind unasked is kept out of the states. For `shifted`, see `ShellSession`."""
    results, states = [], [start]
    with environment.agent_shell(start, shifted=shifted) as shell:
        for number, step in enumerate(steps, 1):
            recorded = CommandResult(step.output or "", step.exit_code or 0)
            results.append(recorded if step.slow else shell.run(step.command))
            if (state := shell.snapshot()) is None:
                raise Reject("workspace too large", f"after step {number}")
            # Files that did not change share their bytes with the state before.
            changes = state.changes_since(states[-1])
            states.append(
                states[-1].changed({path: changes[path] for path in changes if not is_litter(path)})
            )
    return Replay(tuple(steps), tuple(results), tuple(states))
