"""Follows the splits of a build's tasks as they are selected: twins stay together, levels are covered."""

from collections import Counter, defaultdict

from taskmill.corpora.release.assign_splits import HELD_OUT, assign_splits, grouped, source_groups, split_of
from taskmill.corpora.release.cover_levels import FamilyLevel, cover_levels
from taskmill.schemas.manifest import SplitRecord
from taskmill.schemas.recipe import Recipe
from taskmill.schemas.source import Sources
from taskmill.schemas.task import Task, origin_of


class SplitKeeper:
    """`planned` is what names alone decide. `final` also knows which levels the sources gave."""

    def __init__(self, recipe: Recipe, sources: Sources, parent: SplitRecord | None) -> None:
        self.planned = assign_splits(recipe, sources, parent)
        self._sources = sources
        self._closed = [split for split in HELD_OUT if getattr(recipe.splits, split)]
        self._settled = {
            *recipe.splits.test,
            *recipe.splits.validation,
            *(parent.environments if parent else ()),
        }
        self._tasks: defaultdict[FamilyLevel, Counter[str]] = defaultdict(Counter)
        self._selections: dict[
            tuple[str, str | None], tuple[str, str]
        ] = {}  # its first task's skeleton, split
        self._twins: set[tuple[str, str]] = set()  # pairs of skeletons

    def has_twin_elsewhere(self, task: Task) -> bool:
        """Whether a task of another split picks the same rows. Only splits by skeleton allow that."""
        first = self._selections.get((task.environment, origin_of(task.evidence).selection))
        return first is not None and first[1] != split_of(task, self.planned)

    def add(self, task: Task, *, inherited: bool = False) -> None:
        name = getattr(task, self.planned.by)
        self._tasks[task.family, task.level][name] += 1
        if inherited:
            self._settled.add(name)
        if self.planned.by == "skeleton" and (selection := origin_of(task.evidence).selection):
            own = name, split_of(task, self.planned)
            self._twins.add((self._selections.setdefault((task.environment, selection), own)[0], name))

    def final(self) -> SplitRecord:
        groups = grouped(self._twins) if self.planned.by == "skeleton" else source_groups(self._sources)
        return cover_levels(self.planned, self._tasks, groups, self._settled, self._closed)
