"""A rubric: weighted yes-or-no items, each a sentence for the prompt and a check for the grader."""

from collections.abc import Sequence
from typing import Annotated, Literal, Protocol, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

STAGES = ("plan", "setup", "verify", "execute", "submit")
END_TO_END = "end_to_end"
KINDS = (*STAGES, END_TO_END)

Paths = tuple[str, ...]
Stored = str | None  # the name of an entry in the task's asset `stored`. None stands for no file
Basis = Literal["compared", "executed", "judged"]


class Frozen(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class File(Frozen):
    """What a path must hold, and how much of its form counts."""

    stored: Stored
    # `content`: its values, rows or words. `lines`: its text but for line ends.
    compare: Literal["content", "lines", "bytes"] = "content"
    any_order: bool = False  # of its records
    sorted_by: tuple[int | str, ...] = ()  # but these fields of them must come in the stored order
    header: bool = False  # and its first record must stay first
    any_order_within: bool = False  # of the lists inside its values
    free_columns: tuple[int, ...] = ()  # of a table, whose cells may hold anything
    byte_order_mark: bool = False  # it must begin with one
    crlf: bool = False  # its lines must end so
    front_matter: bool = False  # it is a page, whose front matter is compared as values and its body by lines
    # A database's ids that may be numbered in any way: table, column, and any table that it refers to.
    free_ids: tuple[tuple[str, str, str], ...] = ()
    comments: tuple[str, ...] = ()  # that it must keep
    mode: int = 0  # the permission bits that count


class Intact(Frozen):
    """The files that the task began with are as they were."""

    type: Literal["intact"] = "intact"
    spare: Paths = ()  # these may change
    spare_suffixes: Paths = ()  # and so may files that end like this
    kept: Paths = ()  # but for these
    absent: Paths = ()  # these may not be made yet
    closed: Paths = ()  # folders that may gain no other file; "" is the whole workspace


class Compared(Frozen):
    """These files are like the stored ones."""

    type: Literal["compared"] = "compared"
    files: dict[str, File]


class Case(Frozen):
    """A script, and what it must do on a fresh copy of the agent's files with the task's own tests."""

    script: str
    given: dict[str, Stored] = {}  # put into the copy first
    own_tests: bool = False  # the agent's tests stay
    exit_code: int | None = 0  # None: any but 0
    output: tuple[str, ...] | None = None  # the lines of standard output, with times masked. None: any
    errors: tuple[str, ...] | bool = False  # those of standard error. True: some. False: any or none
    writes: dict[str, File] | None = None  # all that it does to the files that were there. None: anything
    free: Paths = ()  # but it may do as it likes with these


class Executed(Frozen):
    """Every case does what it must."""

    type: Literal["executed"] = "executed"
    cases: tuple[Case, ...]
    with_answer: bool = False  # the copy has the agent's answer in a file


class Tested(Frozen):
    """The suite in the task's assets passes, with the agent's source files."""

    type: Literal["tested"] = "tested"
    failing: tuple[int, ...]  # these three are as in a task on a whole repository
    failing_files: Paths | None
    canary_files: Paths


class AddsTest(Frozen):
    """With the agent's tests, the command succeeds on the agent's code and fails on the task's."""

    type: Literal["adds_test"] = "adds_test"
    command: str


class Occurs(Frozen):
    """How often these files hold any of these phrases, blanks aside."""

    type: Literal["occurs"] = "occurs"
    where: Paths  # paths, or `*` and a suffix. Tests are left out of those
    phrases: tuple[str, ...]
    least: int = 0
    most: int | None = None


class SameTree(Frozen):
    """The workspace is as a task on a file tree expects it."""

    type: Literal["same_tree"] = "same_tree"
    changes: dict[str, Stored]
    forms: dict[str, Literal["content", "lines", "unordered"]]
    closed: Paths
    spare: Paths = ()  # these do not count


class Answered(Frozen):
    """The answer gives these values before any other of their sort."""

    type: Literal["answered"] = "answered"
    values: tuple[str, ...]
    rivals: tuple[str, ...] = ()  # names that might have been given instead
    context: tuple[str, ...] = ()  # numbers and dates that may be repeated on the way to the answer


class Equals(Frozen):
    """The answer is this value, and offers no other."""

    type: Literal["equals"] = "equals"
    value: str
    decimals: int | None = None  # that a number is asked to


class Names(Frozen):
    """The answer names these files, and no other that the task began with."""

    type: Literal["names"] = "names"
    paths: Paths


class Verdict(Frozen):
    """The answer's first word is `sound`, or `broken`."""

    type: Literal["verdict"] = "verdict"
    sound: bool


class Judged(Frozen):
    """A model inspects the workspace, and says whether the item's demand is met."""

    type: Literal["judged"] = "judged"


ByExecution = Executed | Tested | AddsTest
Check = ByExecution | Intact | Compared | Occurs | SameTree | Answered | Equals | Names | Verdict | Judged


class Item(Frozen):
    id: str
    stage: str
    demand: str  # as the prompt states it
    check: Annotated[Check, Field(discriminator="type")]
    weight: int = Field(default=1, ge=0)  # 0 for a guard, which doing nothing meets
    required: bool = True


class ScoredItem(Protocol):
    """What rewards and the judge need of an item, in any version of the rubric."""

    @property
    def id(self) -> str: ...
    @property
    def stage(self) -> str: ...
    @property
    def demand(self) -> str: ...
    @property
    def weight(self) -> int: ...
    @property
    def required(self) -> bool: ...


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


def basis_of(items: Sequence[Item]) -> Basis:
    """What a rubric's reward rests on."""
    if any(isinstance(item.check, Judged) for item in items):
        return "judged"
    return "executed" if any(isinstance(item.check, ByExecution) for item in items) else "compared"
