"""A recorded run of an agent, in the one form that every log format is turned into."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from taskmill.schemas.task import Asset, Task
from taskmill.schemas.workspace import Workspace

DEFAULT_MOUNT = "/workspace"


@dataclass(frozen=True)
class Step:
    """One shell command of a recorded run, with what the log says came of it."""

    command: str
    thought: str = ""
    output: str | None = None  # None: the log does not hold it
    exit_code: int | None = None  # None is unknown, which is not 0
    failed: bool = False  # some logs say this much, and give no code
    verbatim: bool = True  # the output is the command's own, and not an editor tool's or a terminal's screen
    slow: bool = False  # answered from the record, never run


class SourceTask(NamedTuple):
    """The task that a run was rolled out on."""

    task: Task
    assets: Mapping[str, Asset]


@dataclass(frozen=True)
class Trajectory:
    task: str
    steps: tuple[Step, ...]
    reply: str | None  # the agent's last word; None if the log ends before it
    succeeded: bool | None = None  # what the log says of the outcome
    mount: str = DEFAULT_MOUNT
    one_shell: bool = False  # the recorder kept the current folder and variables from step to step
    workspace: Workspace | None = field(default=None, repr=False)  # as it was before the first step
    check: str | None = None  # a command that succeeds once the job is done
    answer: str | None = None  # the value that was asked for, where it need not be read out of the reply
    slow: tuple[str, ...] = ()  # globs over commands
    scratch: tuple[str, ...] = ()  # globs over the files that are no part of the job
    test: str | None = None  # this and `requirements` are as for a repository
    requirements: tuple[str, ...] | None = None
    source_task: SourceTask | None = field(default=None, repr=False)
    follow_ups: tuple[str, ...] = ()  # what the person said after the agent had begun, in order
    commit: str | None = None  # that the run began at, from the recipe or else from the log
