"""Selects a build's tasks from its shards: drops duplicates, applies quotas, plans the next round.

It holds only hashes and counts. Tasks and rejections stay in the checkpoints, and are read back from there.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

from taskmill.corpora.history.left_out import require_nothing_left_out
from taskmill.corpora.history.parent_version import HASH_DIGITS, programs_of, tasks_in
from taskmill.corpora.history.retracted import allowed_after, was_retracted
from taskmill.corpora.read.corpus import Corpus
from taskmill.corpora.release.release_version import VersionContents
from taskmill.generators.base import Environment, Shard, generator_of
from taskmill.generators.builder.checkpoints import ShardCheckpoints
from taskmill.generators.builder.default_tasks import with_default_tasks
from taskmill.generators.builder.quota_planner import QuotaPlanner
from taskmill.generators.builder.run_shard import SAME_PROGRAM, SAME_PROMPT, Accepted, Unfilled
from taskmill.generators.builder.split_keeper import SplitKeeper
from taskmill.generators.builder.task_mix import TaskMix
from taskmill.generators.clause_tally import ClauseTally
from taskmill.schemas.errors import InputError, TaskmillError
from taskmill.schemas.hashing import digest, to_json
from taskmill.schemas.recipe import Recipe
from taskmill.schemas.rejection import (
    CRASH,
    DUPLICATE,
    EXAMPLES_PER_REASON,
    PROPOSE,
    QUOTA,
    Reject,
    Rejection,
)
from taskmill.schemas.source import Sources
from taskmill.schemas.task import Task

T = TypeVar("T")

SKELETON_SHARE = 0.015
SKELETON_FLOOR = 3  # the cap in a small corpus
CRASH_SHARE = 0.02
CRASH_FLOOR = 2  # tolerated in a small corpus
RETRACTED = "retracted"  # the reason why a task that was taken out of an ancestor is dropped


class TaskSelector:
    """Checkpoint the shards of `round`, from anywhere and in any order, then `settle`, until none is left."""

    def __init__(
        self, recipe: Recipe, sources: Sources, checkpoints: ShardCheckpoints, parent: Corpus | None = None
    ) -> None:
        self.recipe = with_default_tasks(recipe)
        self.wanted = self.recipe.counts
        if not self.wanted:
            raise InputError("The recipe's `tasks` asks for nothing. Give a family a count above 0.")
        self.checkpoints = checkpoints
        self.parent = parent
        self.notes: list[tuple[str, str]] = []  # on environments, each after its name
        if parent:
            require_nothing_left_out(parent, self.recipe, sources)
            allowed = allowed_after(parent.manifest, self.recipe, sources)
            self._sources, self.notes = allowed.sources, allowed.notes
            self._splits = SplitKeeper(allowed.recipe, allowed.sources, allowed.splits)
        else:
            self._sources, self._splits = sources, SplitKeeper(self.recipe, sources, None)
        self._retracted = frozenset(parent.manifest.retracted.tasks if parent else ())
        self._settled: list[tuple[Shard, dict[int, Reject]]] = []  # with the tasks refused here, by index
        self._programs: dict[str, str] = {}  # of the tasks that are kept, by id
        self._first_with: dict[str, str] = {}  # a task's id, by the hash of its program or prompt
        self._skeletons: Counter[tuple[str, str]] = Counter()
        self._inherited: Counter[str] = Counter()  # this and the next two go by family
        self._proposed: Counter[str] = Counter()
        self._crashes: defaultdict[str, list[Rejection]] = defaultdict(list)
        self._inherited_clauses: defaultdict[str, ClauseTally] = defaultdict(ClauseTally)  # by family
        if parent:
            self._inherit(parent)
        self._planners = {family: self._planner(family) for family in self.wanted}
        self.round = self._plan()

    @property
    def kept(self) -> int:
        """How many tasks have been selected so far."""
        return len(self._programs)

    def settle(self) -> None:
        """Selects from the round's results in order, and plans the next round. Raises on many crashes."""
        for shard in self.round:
            result = self.checkpoints.result(shard)
            planner, refused = self._planners[shard.family], {}
            for made in result.accepted:
                if refusal := self._select(shard, made):
                    refused[made.index] = refusal
                    planner.note(shard, Unfilled(made.target, refusal.gate or QUOTA, refusal.reason))
            self._settled.append((shard, refused))
            for unfilled in result.unfilled:
                planner.note(shard, unfilled)
            self._proposed[shard.family] += len(result.accepted) + len(result.rejections)
            self._crashes[shard.family] += [each for each in result.rejections if each.gate == CRASH]
        for family in self.wanted:
            self._check_crashes(family)
        self.round = self._plan()

    def tasks(self) -> Iterator[Task]:
        """The selected tasks, read from the checkpoints."""
        for shard, refused in self._settled:
            yield from (
                made.task for made in self.checkpoints.result(shard).accepted if made.index not in refused
            )

    def rejections(self) -> Iterator[Rejection]:
        """Every dropped candidate in order. Only the first few of each reason keep their example."""
        examples: Counter[tuple[str, str, str]] = Counter()
        for shard, refused in self._settled:
            result = self.checkpoints.result(shard)
            late = [_dropped(shard, m, refused[m.index]) for m in result.accepted if m.index in refused]
            dropped = sorted([*result.rejections, *late], key=lambda rejection: rejection.index)
            if any(
                each.reason == RETRACTED for each in late
            ):  # its example, or its duplicates', would show it
                dropped = [replace(each, detail="", candidate=None) for each in dropped]
            for rejection in dropped:
                reason = (rejection.family, rejection.gate, rejection.reason)
                examples[reason] += rejection.candidate is not None
                yield (
                    rejection
                    if examples[reason] <= EXAMPLES_PER_REASON
                    else replace(rejection, candidate=None)
                )

    def contents(self) -> VersionContents:
        """All that `release` needs to write the version."""
        gates = {name: [PROPOSE, *generator_of(name).gate_names, DUPLICATE, QUOTA] for name in self.wanted}
        return VersionContents(
            recipe=self.recipe,
            sources=self._sources,
            tasks=_Reiterable(self.tasks),
            asset=self.checkpoints.asset,
            rejections=_Reiterable(self.rejections),
            wanted=self.wanted,
            gates=gates,
            splits=self._splits.final(),
            parent=self.parent,
            programs=self._programs,
            shards={family: +planner.shard_numbers for family, planner in self._planners.items()},
            shortfalls={family: planner.shortfall() for family, planner in self._planners.items()},
        )

    def _planner(self, family: str) -> QuotaPlanner:
        mix = TaskMix(family, self.recipe.tasks[family])
        environments = list(filter(self._is_allowed, mix.generator.environments(self._sources, mix.options)))
        self.notes += [(each.name, note) for each in environments for note in each.notes]
        before = self.parent.manifest.families.get(family) if self.parent else None
        used = before.shards if before else {}
        clauses = self._inherited_clauses[family]
        return QuotaPlanner(self.recipe, mix, environments, self._splits.planned, used, clauses)

    def _is_allowed(self, environment: Environment) -> bool:
        """False for a retracted environment with no source, such as a built-in project."""
        name, note = environment.name, "it was retracted, so it is left out"
        if not self.parent or not was_retracted(self.parent.manifest, name):
            return True
        if any(source.name == name for source in self._sources.usable):
            return True
        if (name, note) not in self.notes:
            self.notes.append((name, note))
        return False

    def _inherit(self, parent: Corpus) -> None:
        self._first_with = dict.fromkeys(programs_of(parent), f"a task of {parent.version}")
        for task in tasks_in(parent, parent.manifest.shards()):
            self._first_with[digest(task.prompt)[:HASH_DIGITS]] = task.id
            self._skeletons[task.family, task.skeleton] += 1
            self._inherited[task.family] += 1
            self._inherited_clauses[task.family] = self._inherited_clauses[task.family].plus([task])
            self._splits.add(task, inherited=True)

    def _plan(self) -> Sequence[Shard]:
        shards = [shard for planner in self._planners.values() for shard in planner.next_round()]
        return sorted(shards, key=lambda shard: (shard.environment.name, shard.family, shard.number))

    def _select(self, shard: Shard, made: Accepted) -> Reject | None:
        """Keeps a task, or gives the rejection that drops it."""
        task = made.task
        hashes = {SAME_PROGRAM: made.program[:HASH_DIGITS], SAME_PROMPT: made.prompt[:HASH_DIGITS]}
        if not self._retracted.isdisjoint(hashes.values()):
            return Reject(RETRACTED, gate=DUPLICATE)
        for reason, hash in hashes.items():
            if hash in self._first_with:
                return Reject(reason, self._first_with[hash], gate=DUPLICATE)
        whole = self._inherited[task.family] + self.wanted[task.family]
        cap = max(SKELETON_FLOOR, int(SKELETON_SHARE * whole))
        if self._skeletons[task.family, task.skeleton] >= cap:
            return Reject(
                "skeleton is at its cap", f"{cap} tasks have the skeleton {task.skeleton}", gate=QUOTA
            )
        if self._splits.has_twin_elsewhere(task):
            return Reject("same rows as a task of another split", gate=DUPLICATE)
        if refusal := self._planners[task.family].admit(shard, made):
            return refusal
        self._splits.add(task)
        self._first_with |= dict.fromkeys(hashes.values(), task.id)
        self._skeletons[task.family, task.skeleton] += 1
        self._programs[task.id] = hashes[SAME_PROGRAM]
        return None

    def _check_crashes(self, family: str) -> None:
        crashes, proposed = self._crashes[family], self._proposed[family]
        if len(crashes) > max(CRASH_FLOOR, CRASH_SHARE * proposed):
            [(reason, _)] = Counter(crash.reason for crash in crashes).most_common(1)
            example = next(crash for crash in crashes if crash.reason == reason)
            raise TaskmillError(
                f"{family}: {len(crashes):,} of {proposed:,} candidates crashed, mostly with {reason}, "
                f"as in {example.environment} at {' '.join(example.detail.split()):.200}\n"
                "Nothing was released. Run `taskmill doctor`, mend the family if it is your own, "
                "or list that source in exclude.environments."
            )


@dataclass(frozen=True)
class _Reiterable(Generic[T]):
    """An iterable that calls `read` afresh for each pass, so that nothing is held in memory."""

    read: Callable[[], Iterator[T]]

    def __iter__(self) -> Iterator[T]:
        return self.read()


def _dropped(shard: Shard, made: Accepted, reject: Reject) -> Rejection:
    task = made.task
    example = to_json({name: getattr(task, name) for name in ("kind", "level", "difficulty", "reference")})
    cause = reject.gate or QUOTA, reject.reason, reject.detail
    return Rejection(task.family, task.environment, *cause, shard.number, made.index, example)
