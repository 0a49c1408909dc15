"""A recorded run of an agent, in the one form that every log format is turned into."""

from dataclasses import dataclass, field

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
    imported: bool = True  # taskmill did not write the commands, so they run in the sandbox or not at all
