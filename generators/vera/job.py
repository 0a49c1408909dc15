"""A job with one right way to do it, and what any right way must give. Its tasks are cut from this."""

import random
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from taskmill.episodes.rubrics.attempt import Attempt
from taskmill.episodes.rubrics.checks import passes
from taskmill.episodes.rubrics.setting import Setting
from taskmill.generators.vera.replay import Replay
from taskmill.schemas.hashing import digest
from taskmill.schemas.rubric import ByExecution, Check, Compared, File, Item, Judged, Stored
from taskmill.schemas.task import Asset
from taskmill.schemas.workspace import Entry, Workspace


class Store(dict[str, Entry]):
    """The files that a job's checks refer to, by a hash of each."""

    def put(self, entry: Entry | None) -> Stored:
        if entry is None:
            return None
        name = digest(entry.kind, entry.mode, Asset(entry.data).sha256)[:24]
        self[name] = entry
        return name


class Bounds(NamedTuple):
    """The place in a run of each stage's first step. The plan starts at 0."""

    setup: int
    verify: int
    execute: int
    submit: int


class Fault(NamedTuple):
    """A stage's result with one mistake in it."""

    path: str  # of the file in which it was made
    tree: Workspace


@dataclass(frozen=True)
class Review:
    """What an agent needs to tell a sound result of a stage from a broken one."""

    suspects: str  # a sentence on the files that may hold the fault
    faults: Callable[[random.Random], Iterable[Fault]]  # each one has failed the stage's rubric
    beside: Mapping[str, Entry | None] = field(default_factory=dict)  # changes to the workspace, sound or not


@dataclass(frozen=True, kw_only=True)
class Job:
    request: str
    setting: Setting
    replay: Replay  # of the right way
    reply: str  # and its answer
    bounds: Bounds
    requirements: Sequence[Item]  # of the whole job
    deliverables: Sequence[str]  # the paths that the right way changes, scratch files aside
    plan: Item | None = None  # None if no file has to be discovered
    setup: Sequence[Item] = ()
    setup_review: Review | None = None  # for the stage `verify`
    result_review: Review | None = None  # for the stage `submit`
    slow: tuple[str, ...] = ()  # globs over commands that are answered from the record
    imported: bool = False  # taskmill did not write its commands
    restarted: bool = False  # its steps before `execute` are the valid beginning of a failed run


def item(id: str, demand: str, check: Check, *, stage: str = "execute", weight: int = 1) -> Item:
    return Item(id=id, stage=stage, demand=demand, check=check, weight=weight)


def compared_files(items: Iterable[Item]) -> dict[str, File]:
    """The files that these items compare, each with its form."""
    checks = (each.check for each in items if isinstance(each.check, Compared))
    return {path: form for check in checks for path, form in check.files.items()}


def first_failed(items: Iterable[Item], setting: Setting, attempt: Attempt) -> Item | None:
    """An item that the attempt fails, or None. Those that run nothing are tried first."""
    checked = (each for each in items if not isinstance(each.check, Judged))
    ranked = sorted(checked, key=lambda each: isinstance(each.check, ByExecution))
    return next((each for each in ranked if not passes(each.check, setting, attempt)), None)
