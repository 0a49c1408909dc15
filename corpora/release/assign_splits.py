"""Assigns tasks to train, validation and test, by names and the recipe's `splits`, never by the seed."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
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

Group = tuple[str, ...]  # names that must share a split, such as environments with the same data; sorted


def assign_splits(recipe: Recipe, sources: Sources, parent: SplitRecord | None = None) -> SplitRecord:
    """Decides whether to split by environment or by skeleton, and each environment's split.

    With `parent`, its assignments stay. Raises `InputError` if the recipe's `splits` cannot be honoured.
    """
    if parent:
        return _extended(recipe, sources, parent)
    group_of = source_groups(sources)
    assigned = _named_groups(recipe, sources, group_of, settled=())
    if recipe.splits.by == "skeleton":
        if assigned:
            raise InputError("splits: environments are named, but `by` is skeleton. Remove one or the other.")
        return SplitRecord(by="skeleton")
    # Each kind of source is split on its own, so that every family has something held out.
    kind_of = {source.name: source.kind for source in sources.usable}
    kinds = defaultdict(list)
    for group in sorted(set(group_of.values())):
        kinds[kind_of[group[0]]].append(group)
    kinds.pop("text2sql", None)  # its tasks belong to the databases that it asks about
    unnamed = [split for split in HELD_OUT if split not in assigned.values()]
    for groups in kinds.values():
        for split in unnamed:
            assigned |= dict.fromkeys(_held_out(split, groups, assigned), split)
    if not assigned:
        return SplitRecord(by="skeleton", notes=(TOO_FEW,))
    return SplitRecord(
        by="environment", environments={name: assigned.get(group_of[name], "train") for name in kind_of}
    )


def split_of(task: Task, splits: SplitRecord) -> str:
    """The task's split: that of its environment or its skeleton, as recorded or else by a hash."""
    return split_of_name(getattr(task, splits.by), splits)


def split_of_name(name: str, splits: SplitRecord) -> str:
    """The split of an environment or a skeleton, whichever the splits go by."""
    recorded = splits.skeletons if splits.by == "skeleton" else splits.environments
    return recorded.get(name) or _split_by_hash(name)


def empty_split_notes(filled: Mapping[str, Collection[str]], splits: SplitRecord) -> list[str]:
    """A sentence for each family with an empty split. `filled` gives the splits in which each has tasks."""
    fix = "Add sources, or name environments under `splits`" if splits.by == "environment" else "Ask for more"
    empty = {family: [split for split in SPLITS if split not in held] for family, held in filled.items()}
    return [f"{family} has no {' or '.join(names)} tasks. {fix}." for family, names in empty.items() if names]


def source_groups(sources: Sources) -> dict[str, Group]:
    """Each usable source with those that hold the same data."""
    names = dict.fromkeys(source.name for source in sources.usable)
    groups = grouped([name for name in same if name in names] for same in sources.duplicates)
    return {name: groups.get(name, (name,)) for name in names}


def grouped(links: Iterable[Iterable[str]]) -> dict[str, Group]:
    """Each name with all that are linked to it, directly or through others."""
    members: dict[str, set[str]] = {}
    for names in links:
        sets = sorted((members.setdefault(name, {name}) for name in names), key=len, reverse=True)
        for other in sets[1:]:
            if other is not sets[0]:
                sets[0] |= other
                members |= dict.fromkeys(other, sets[0])
    groups = [tuple(sorted(group)) for group in {id(group): group for group in members.values()}.values()]
    return {name: group for group in groups for name in group}


def _extended(recipe: Recipe, sources: Sources, parent: SplitRecord) -> SplitRecord:
    """Adds new sources to the parent's splits: with their duplicates, as the recipe says, or by hash."""
    named = {name: split for split in HELD_OUT for name in getattr(recipe.splits, split)}
    if parent.by == "skeleton":
        if named:
            raise _would_move("the version to extend is split by skeleton, so no environment can be named")
        notes = (TOO_FEW,) if TOO_FEW in parent.notes else ()
        return SplitRecord(by="skeleton", skeletons=parent.skeletons, notes=notes)
    if recipe.splits.by == "skeleton":
        raise _would_move("the version to extend is split by environment, not by skeleton")
    for name, split in named.items():
        if parent.environments.get(name, split) != split:
            raise _would_move(f"{name!r} is in {parent.environments[name]} already, not in {split}")
    group_of = source_groups(sources)
    assigned = _named_groups(recipe, sources, group_of, settled=parent.environments)
    environments = dict(parent.environments)
    for name in [name for name in group_of if name not in environments]:
        bound = {parent.environments.get(other) for other in group_of[name]} | {assigned.get(group_of[name])}
        splits = sorted(filter(None, bound))
        if len(splits) > 1:
            raise _would_move(
                f"{name!r} and the sources with the same data would be in {' and '.join(splits)}"
            )
        hashed = _split_by_hash(group_of[name][0])
        environments[name] = splits[0] if splits else "train" if hashed in named.values() else hashed
    return SplitRecord(by="environment", environments=environments)


def _would_move(cause: str) -> InputError:
    return InputError(f"splits: {cause}. No task may change split: change the recipe, or build afresh.")


def _distance(name: str, split: str) -> float:
    """A name's hash as a number from 0 to 1, measured from test's end of that range or validation's."""
    place = int(digest("split", name), 16) / 16**64
    return place if split == "test" else 1 - place


def _split_by_hash(name: str) -> str:
    return next((split for split in HELD_OUT if _distance(name, split) < SHARE), "train")


def _held_out(split: str, groups: Sequence[Group], assigned: Mapping[Group, str]) -> list[Group]:
    """The groups whose hash puts them in `split`, within bounds. Between those, a new one moves no other."""
    free = sorted((group for group in groups if group not in assigned), key=lambda g: _distance(g[0], split))
    by_hash = sum(_split_by_hash(group[0]) == split for group in free)
    fewest = 1 if len(groups) < 15 else 2  # a second, in case the first gives no tasks
    most = max(1, len(groups) // 5)
    spare = max(0, len(free) - len(groups) // 2 - 1)  # train keeps more than half
    return free[: min(max(by_hash, fewest), most, spare)]


def _named_groups(
    recipe: Recipe, sources: Sources, group_of: Mapping[str, Group], settled: Collection[str]
) -> dict[Group, str]:
    assigned: dict[Group, str] = {}
    for split in HELD_OUT:
        for name in getattr(recipe.splits, split):
            if name in settled:
                continue
            if name not in group_of:
                raise InputError(f"splits.{split}: {_unknown(name, sources)}")
            if assigned.setdefault(group_of[name], split) != split:
                names = " and ".join(map(repr, group_of[name]))
                why = "hold the same data, so they " if len(group_of[name]) > 1 else ""
                raise InputError(f"splits: {names} {why}cannot be in both validation and test. Choose one.")
    return assigned


def _unknown(name: str, sources: Sources) -> str:
    for skipped in sources.skipped:
        if skipped.name == name:
            return f"{name!r} cannot be used ({skipped.reason}). Mend {skipped.file}, or remove the name."
    nearest = get_close_matches(name, [source.name for source in sources.usable], n=1)
    fix = f"Did you mean {nearest[0]!r}?" if nearest else "Name one of the recipe's sources."
    return f"there is no environment {name!r}. {fix}"
