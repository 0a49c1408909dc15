"""The checks that a rubric of version 1 may have."""

from typing import Annotated, Literal

from pydantic import Field

from taskmill.schemas.rubric import Answered, Frozen, Intact, Judged, Paths

# What a task may fix about a file, beyond what the file says.
Facet = Literal[
    "any_order", "text", "line_ends", "final_newline", "indent", "key_order", "comments", "mode",
    "executable", "member_order", "member_owners", "member_times", "member_folders",
]  # fmt: skip


class Delivered(Frozen):
    """Each path is like its namesake among the expected files, or is gone if it has none."""

    type: Literal["delivered"] = "delivered"
    files: dict[str, tuple[Facet, ...]]


class Runs(Frozen):
    """Commands do their job on a fresh copy of the sandbox, given only the agent's `carried` files."""

    type: Literal["runs"] = "runs"
    commands: tuple[str, ...]
    carried: Paths
    exit_code: int | None = 0  # of the last command
    output: tuple[str, ...] | None = None  # its lines, with times masked
    verdict: str | None = None  # a line that it must print, such as the last of a test run
    then: tuple[Delivered | Intact | Answered, ...] = ()  # of the tree after it, and of its output
    supplied: Paths = ()  # taken from the expected files, such as tests that the recorded run added


class Used(Frozen):
    """A command worked on one of these files, and printed something."""

    type: Literal["used"] = "used"
    paths: Paths
    run: bool = False  # they are programs, and reading one does not count


class Printed(Frozen):
    """A command printed one of these lines, without being given it."""

    type: Literal["printed"] = "printed"
    lines: tuple[str, ...]


class Quoted(Frozen):
    """The answer holds a line that a command printed."""

    type: Literal["quoted"] = "quoted"


class Listed(Frozen):
    """The answer's line that starts with `label` names these files."""

    type: Literal["listed"] = "listed"
    label: str
    paths: Paths
    every: bool  # all of them and no other file that exists; otherwise one will do
    optional: Paths = ()


class Holds(Frozen):
    """A file holds some text."""

    type: Literal["holds"] = "holds"
    path: str
    text: str


Check = Intact | Delivered | Runs | Used | Printed | Quoted | Listed | Answered | Holds | Judged


class Item(Frozen):
    id: str
    stage: str
    demand: str  # as the prompt states it
    check: Annotated[Check, Field(discriminator="type")]
    weight: int = Field(default=1, ge=0)
    required: bool = True


class Rubric(Frozen):
    items: tuple[Item, ...]
