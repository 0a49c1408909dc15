"""Puts tasks in splits. Only names and the recipe's `splits` have a say: never the seed or the tasks made."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from difflib import get_close_matches

from taskmill.schemas.errors import InputError
from taskmill.schemas.hashing import digest
from taskmill.schemas.manifest import SplitRecord
from taskmill.schemas.recipe import Recipe
from taskmill.schemas.source import Sources
from taskmill.schemas.task import SPLITS, Task

HELD_OUT = ("test", "validation")  # in the order in which they are given environments
SHARE = 0.1  # of each
TOO_FEW = "There are too few unrelated environments to hold one out, so tasks are split by skeleton."

Group = tuple[str, ...]  # environments that hold the same data, sorted


def check_splits(recipe: Recipe, sources: Sources, parent: SplitRecord | None = None) -> None:
    """Refuses a recipe whose `splits` cannot be honoured. Quick, so call it before any work."""
    assign_splits(recipe, sources, parent)


def assign_splits(recipe: Recipe, sources: Sources, parent: SplitRecord | None = None) -> SplitRecord:
    if parent:
        return _extended(recipe, sources, parent)
    kin = _kin(sources)
    assigned = _named(recipe, sources, kin, settled=())
    if recipe.splits.by == "skeleton":
        if assigned:
            raise InputError("splits: environments are named, but `by` is skeleton. Remove one or the other.")
        return SplitRecord(by="skeleton")
    # Each kind of source is split on its own, so that every family has something held out.
    kind_of = {source.name: source.kind for source in sources.usable}
    kinds = defaultdict(list)
    for group in sorted(set(kin.values())):
        kinds[kind_of[group[0]]].append(group)
    kinds.pop("text2sql", None)  # its tasks belong to the databases that it asks about
    unnamed = [split for split in HELD_OUT if split not in assigned.values()]
    for groups in kinds.values():
        for split in unnamed:
            assigned |= dict.fromkeys(_held_out(split, groups, assigned), split)
    if not assigned:
        return SplitRecord(by="skeleton", notes=(TOO_FEW,))
    return SplitRecord(
        by="environment", environments={name: assigned.get(kin[name], "train") for name in kind_of}
    )


def split_of(task: Task, splits: SplitRecord) -> str:
    if splits.by == "skeleton":
        return _by_chance(task.skeleton)
    return splits.environments.get(task.environment) or _by_chance(task.environment)


def empty_split_notes(filled: Mapping[str, Collection[str]], splits: SplitRecord) -> list[str]:
    """`filled` gives the splits in which each family has tasks."""
    fix = "Add sources, or name environments under `splits`" if splits.by == "environment" else "Ask for more"
    empty = {family: [split for split in SPLITS if split not in held] for family, held in filled.items()}
    return [f"{family} has no {' or '.join(names)} tasks. {fix}." for family, names in empty.items() if names]


def _extended(recipe: Recipe, sources: Sources, parent: SplitRecord) -> SplitRecord:
    """Nothing moves. A new source goes with its kin, or where the recipe names it, or by chance."""
    named = {name: split for split in HELD_OUT for name in getattr(recipe.splits, split)}
    if parent.by == "skeleton":
        if named:
            raise _would_move("the version to extend is split by skeleton, so no environment can be named")
        return SplitRecord(by="skeleton", notes=(TOO_FEW,) if TOO_FEW in parent.notes else ())
    if recipe.splits.by == "skeleton":
        raise _would_move("the version to extend is split by environment, not by skeleton")
    for name, split in named.items():
        if parent.environments.get(name, split) != split:
            raise _would_move(f"{name!r} is in {parent.environments[name]} already, not in {split}")
    kin = _kin(sources)
    assigned = _named(recipe, sources, kin, settled=parent.environments)
    environments = dict(parent.environments)
    for name in [name for name in kin if name not in environments]:
        bound = {parent.environments.get(other) for other in kin[name]} | {assigned.get(kin[name])}
        splits = sorted(filter(None, bound))
        if len(splits) > 1:
            raise _would_move(
                f"{name!r} and the sources with the same data would be in {' and '.join(splits)}"
            )
        chance = _by_chance(kin[name][0])
        environments[name] = splits[0] if splits else "train" if chance in named.values() else chance
    return SplitRecord(by="environment", environments=environments)


def _would_move(cause: str) -> InputError:
    return InputError(f"splits: {cause}. No task may change split: change the recipe, or build afresh.")


def _distance(name: str, split: str) -> float:
    """Every name has a fixed place between 0 and 1. Test is at one end, and validation at the other."""
    place = int(digest("split", name), 16) / 16**64
    return place if split == "test" else 1 - place


def _by_chance(name: str) -> str:
    return next((split for split in HELD_OUT if _distance(name, split) < SHARE), "train")


def _held_out(split: str, groups: Sequence[Group], assigned: Mapping[Group, str]) -> list[Group]:
    """Those that chance picks, within bounds. Between the bounds, a new source moves no other."""
    free = sorted((group for group in groups if group not in assigned), key=lambda g: _distance(g[0], split))
    by_chance = sum(_by_chance(group[0]) == split for group in free)
    fewest = 1 if len(groups) < 15 else 2  # a second, in case the first gives no tasks
    most = max(1, len(groups) // 5)
    spare = max(0, len(free) - len(groups) // 2 - 1)  # train keeps more than half
    return free[: min(max(by_chance, fewest), most, spare)]


def _kin(sources: Sources) -> dict[str, Group]:
    kin: dict[str, Group] = {source.name: (source.name,) for source in sources.usable}
    for names in sources.kin:
        group = tuple(sorted({member for name in names for member in kin.get(name, ())}))
        kin |= dict.fromkeys(group, group)
    return kin


def _named(
    recipe: Recipe, sources: Sources, kin: Mapping[str, Group], settled: Collection[str]
) -> dict[Group, str]:
    assigned: dict[Group, str] = {}
    for split in HELD_OUT:
        for name in getattr(recipe.splits, split):
            if name in settled:
                continue
            if name not in kin:
                raise InputError(f"splits.{split}: {_unknown(name, sources)}")
            if assigned.setdefault(kin[name], split) != split:
                names = " and ".join(map(repr, kin[name]))
                why = "hold the same data, so they " if len(kin[name]) > 1 else ""
                raise InputError(f"splits: {names} {why}cannot be in both validation and test. Choose one.")
    return assigned


def _unknown(name: str, sources: Sources) -> str:
    for skipped in sources.skipped:
        if skipped.name == name:
            return f"{name!r} cannot be used ({skipped.reason}). Mend {skipped.file}, or remove the name."
    nearest = get_close_matches(name, [source.name for source in sources.usable], n=1)
    fix = f"Did you mean {nearest[0]!r}?" if nearest else "Name one of the recipe's sources."
    return f"there is no environment {name!r}. {fix}"
