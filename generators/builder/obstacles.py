"""Sums up why sources did not give the levels and kinds that they were asked for."""

from collections import defaultdict
from collections.abc import Iterable

from taskmill.corpora.release.provenance import without_paths
from taskmill.corpora.release.secret_patterns import find_secret
from taskmill.generators.base import Environment
from taskmill.generators.builder.run_shard import Unfilled
from taskmill.generators.builder.task_mix import ANY_LEVEL, Cell
from taskmill.schemas.manifest import Obstacle
from taskmill.schemas.rejection import PROPOSE


def known_cause(environment: Environment, cell: Cell) -> Unfilled | None:
    """Why an environment cannot give a cell, if it says so without being asked."""
    reason = environment.unsupported.get(cell.target)
    return Unfilled(cell.target, PROPOSE, reason, unsupported=True) if reason else None


def obstacles(causes: Iterable[tuple[str, Cell, Unfilled]]) -> tuple[Obstacle, ...]:
    """Merges each environment's cause for each cell, wherever that loses nothing. The widest come first."""
    levels, details = defaultdict(set), dict[tuple[str, ...], str]()
    for environment, cell, cause in sorted(causes, key=lambda each: each[0]):
        levels[environment, cause.gate, cause.reason, cell.kinds].add(cell.level)
        detail = "" if find_secret(cause.detail) else cause.detail
        details.setdefault((environment, cause.reason, *sorted(cell.kinds)[:1]), detail)
    kinds: defaultdict[tuple[str, str, str, tuple[int, ...]], list[str]] = defaultdict(list)
    for (environment, gate, reason, names), own in levels.items():
        kinds[environment, gate, reason, tuple(sorted(own - {ANY_LEVEL}))] += names
    environments = defaultdict(list)
    for (environment, gate, reason, numbers), listed in kinds.items():
        environments[gate, reason, numbers, tuple(sorted(set(listed)))].append(environment)
    merged = [
        Obstacle(
            environments=tuple(where),
            levels=numbers,
            kinds=names,
            gate=gate,
            reason=without_paths(reason),
            detail=without_paths(details[where[0], reason, *names[:1]]),
        )
        for (gate, reason, numbers, names), where in environments.items()
    ]
    return tuple(sorted(merged, key=lambda each: -len(each.environments) * max(1, len(each.levels))))
