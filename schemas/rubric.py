"""A rubric: weighted yes-or-no items, each a sentence for the prompt and a check for the grader."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

STAGES = ("plan", "setup", "verify", "execute", "submit")
END_TO_END = "end_to_end"
KINDS = (*STAGES, END_TO_END)

Paths = tuple[str, ...]
# What a task may fix about a file, beyond what the file says.
Facet = Literal[
    "any_order", "text", "line_ends", "final_newline", "indent", "key_order", "comments", "mode",
    "executable", "member_order", "member_owners", "member_times", "member_folders",
]  # fmt: skip


class Frozen(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Intact(Frozen):
    """The files that the sandbox began with are as they were."""

    type: Literal["intact"] = "intact"
    spare: Paths = ()  # these may change
    absent: Paths = ()  # these may not be made yet
    closed: Paths = ()  # folders that may gain no other file; "" is the whole workspace


class Delivered(Frozen):
    """Each path is like its namesake among the expected files, or is gone if it has none."""

    type: Literal["delivered"] = "delivered"
    files: dict[str, tuple[Facet, ...]]


class Answered(Frozen):
    """The answer gives these values before any other of their sort."""

    type: Literal["answered"] = "answered"
    values: tuple[str, ...]
    rivals: tuple[str, ...] = ()  # names that might have been given instead
    context: tuple[str, ...] = ()  # numbers and dates that may be repeated on the way to the answer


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


class Judged(Frozen):
    """A model inspects the workspace, and says whether the item's demand is met."""

    type: Literal["judged"] = "judged"


Check = Intact | Delivered | Runs | Used | Printed | Quoted | Listed | Answered | Holds | Judged


class Item(Frozen):
    id: str
    stage: str
    demand: str  # as the prompt states it
    check: Annotated[Check, Field(discriminator="type")]
    weight: int = Field(default=1, ge=0)
    required: bool = True

    @property
    def guard(self) -> bool:
        """Doing nothing meets it, so it earns nothing."""
        return self.weight == 0


class Rubric(Frozen):
    items: tuple[Item, ...]

    @model_validator(mode="after")
    def _demands_something(self) -> Self:
        if not any(item.required and item.weight for item in self.items):
            raise ValueError("a rubric needs a required item that has weight")
        if len({item.id for item in self.items}) < len(self.items):
            raise ValueError("two items have one id")
        if any(item.required and isinstance(item.check, Judged) for item in self.items):
            raise ValueError("success may not rest on a judge")
        return self
