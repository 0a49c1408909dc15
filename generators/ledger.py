"""A build's books: which shards come next, which tasks are kept, and why each of the others was dropped."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from taskmill.corpora.release import Draft
from taskmill.gates.gate import Reject
from taskmill.generators.generator import Shard
from taskmill.generators.planner import Planner
from taskmill.generators.registry import GENERATORS, with_default_tasks
from taskmill.generators.shard import DUPLICATE, PROPOSE, SAME_PROGRAM, SAME_PROMPT, Accepted, ShardResult
from taskmill.schemas.canonical import to_json
from taskmill.schemas.errors import InputError, TaskmillError
from taskmill.schemas.recipe import Recipe
from taskmill.schemas.rejection import CRASH, EXAMPLES_PER_REASON, Rejection
from taskmill.schemas.source import Sources
from taskmill.schemas.task import Asset, Task

QUOTA = "quota"
SKELETON_SHARE = 0.015
SKELETON_FLOOR = 3  # the cap in a small corpus
CRASH_SHARE = 0.02
CRASH_FLOOR = 2  # borne in a small corpus


class Ledger:
    """Run the shards of `round` anywhere and in any order, `settle` them, and repeat until it is empty."""

    def __init__(self, recipe: Recipe, sources: Sources) -> None:
        self.recipe = with_default_tasks(recipe)
        self.wanted = {family: options.count for family, options in self.recipe.tasks.named().items()}
        if not self.wanted:
            raise InputError("The recipe's `tasks` asks for nothing. Give a family a count above 0.")
        self.tasks: list[Task] = []
        self.rejections: list[Rejection] = []
        self._sources = sources
        self._planners = {family: self._planner(family) for family in self.wanted}
        self._first_with: dict[tuple[str, str], str] = {}  # a task's id, by the hash of its program or prompt
        self._skeletons: Counter[tuple[str, str]] = Counter()
        self._examples: Counter[tuple[str, str, str]] = Counter()
        self.round = self._plan()

    def settle(self, results: Iterable[ShardResult]) -> None:
        """Takes the results in the order of `round`, and plans the next one."""
        for shard, result in zip(self.round, results, strict=True):
            dropped = [*result.rejections]
            for made in result.accepted:
                if refusal := self._enter(made):
                    dropped.append(_dropped(shard, made, *refusal))
            for rejection in sorted(dropped, key=lambda rejection: rejection.index):
                self._record(rejection)
        for family in self.wanted:
            self._check_crashes(family)
        self.round = self._plan()

    def draft(self, asset: Callable[[str], Asset]) -> Draft:
        gates = {
            family: [PROPOSE, *(gate.__name__ for gate in GENERATORS[family].gates), DUPLICATE, QUOTA]
            for family in self.wanted
        }
        return Draft(self.recipe, self._sources, self.tasks, asset, self.rejections, self.wanted, gates)

    def _planner(self, family: str) -> Planner:
        generator, options = GENERATORS[family], self.recipe.tasks.named()[family]
        environments = generator.environments(self._sources, options)
        return Planner(family, options, self.recipe.seed, environments, generator.targets)

    def _plan(self) -> Sequence[Shard]:
        shards = [shard for planner in self._planners.values() for shard in planner.next_round()]
        return sorted(shards, key=lambda shard: (shard.environment.name, shard.family, shard.number))

    def _enter(self, made: Accepted) -> tuple[str, Reject] | None:
        """Keeps a task, or gives the gate and the reason that drop it."""
        task = made.task
        marks = [(SAME_PROGRAM, made.program), (SAME_PROMPT, made.prompt)]
        for mark in marks:
            if mark in self._first_with:
                return DUPLICATE, Reject(mark[0], self._first_with[mark])
        cap = max(SKELETON_FLOOR, int(SKELETON_SHARE * self.wanted[task.family]))
        if self._skeletons[task.family, task.skeleton] >= cap:
            return QUOTA, Reject("skeleton is at its cap", f"{cap} tasks have the skeleton {task.skeleton}")
        if not self._planners[task.family].admit(task.environment, made.target):
            return QUOTA, Reject("count is met", f"no more {made.target} tasks are needed")
        self._first_with |= dict.fromkeys(marks, task.id)
        self._skeletons[task.family, task.skeleton] += 1
        self.tasks.append(task)
        return None

    def _record(self, rejection: Rejection) -> None:
        if rejection.candidate is not None:
            reason = (rejection.family, rejection.gate, rejection.reason)
            self._examples[reason] += 1
            if self._examples[reason] > EXAMPLES_PER_REASON:
                rejection = replace(rejection, candidate=None)
        self.rejections.append(rejection)

    def _check_crashes(self, family: str) -> None:
        dropped = [rejection for rejection in self.rejections if rejection.family == family]
        crashes = [rejection for rejection in dropped if rejection.gate == CRASH]
        proposed = len(dropped) + self._planners[family].kept
        if len(crashes) > max(CRASH_FLOOR, CRASH_SHARE * proposed):
            [(reason, _)] = Counter(crash.reason for crash in crashes).most_common(1)
            example = next(crash for crash in crashes if crash.reason == reason)
            raise TaskmillError(
                f"{family}: {len(crashes):,} of {proposed:,} candidates crashed, mostly with {reason}, "
                f"as in {example.environment} at {' '.join(example.detail.split()):.200}\n"
                "Nothing was released. Run `taskmill doctor`, or list that source in exclude.environments."
            )


def _dropped(shard: Shard, made: Accepted, gate: str, reject: Reject) -> Rejection:
    task = made.task
    example = to_json({"kind": task.kind, "difficulty": task.difficulty, "reference": task.reference})
    return Rejection(
        task.family, task.environment, gate, reject.reason, reject.detail, shard.number, made.index, example
    )
