"""Moves as few environments, or skeletons, as it takes for each split to have each level."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

from taskmill.corpora.release.assign_splits import HELD_OUT, Group, split_of_name
from taskmill.schemas.hashing import digest
from taskmill.schemas.manifest import SplitRecord

FamilyLevel = tuple[str, int]
BY_NEED = ("train", *HELD_OUT)  # a level that is in too few groups for all goes to the first of these


@dataclass(frozen=True)
class _Unit:
    """A group of environments or of skeletons, which can only move together."""

    names: Group
    levels: frozenset[FamilyLevel]
    families: tuple[str, ...]  # a family for each name that has tasks of it


Move = dict[_Unit, str]


def cover_levels(
    splits: SplitRecord,
    tasks: Mapping[FamilyLevel, Counter[str]],
    group_of: Mapping[str, Group],
    settled: Collection[str],
    closed: Collection[str],
) -> SplitRecord:
    """The splits, changed only where that gives a split a level that it lacked.

    `tasks` counts each level's tasks by environment or by skeleton, whichever the splits go by. A group
    with a `settled` name stays where it is, and a `closed` split takes no other.
    """
    due = {level for level, counts in tasks.items() if counts.total() >= len(BY_NEED)}
    place = {unit: split_of_name(unit.names[0], splits) for unit in _units(tasks, group_of, due)}
    free = [unit for unit in place if not any(name in settled for name in unit.names)]
    moved: Move = {}
    while move := _best_move(place, free, [split for split in BY_NEED if split not in closed]):
        place |= move
        moved |= move
    key = f"{splits.by}s"
    changes = {name: split for unit, split in moved.items() for name in unit.names}
    return splits.model_copy(update={key: getattr(splits, key) | changes})


def _units(
    tasks: Mapping[FamilyLevel, Counter[str]], group_of: Mapping[str, Group], due: set[FamilyLevel]
) -> list[_Unit]:
    """The groups that have tasks, the smallest first."""
    found = defaultdict(set)
    for level, counts in tasks.items():
        for name in counts:
            found[group_of.get(name, (name,))].add((level, name))
    return [
        _Unit(
            names,
            frozenset(level for level, _ in found[names] if level in due),
            tuple(sorted(family for family, _ in {(level[0], name) for level, name in found[names]})),
        )
        for names in sorted(found, key=lambda names: (len(names), digest("split", names[0])))
    ]


def _best_move(place: Move, free: Sequence[_Unit], splits: Sequence[str]) -> Move | None:
    """The move that covers most, if one covers more than now and leaves train over half of each family."""
    covers = Counter((split, level) for unit, split in place.items() for level in unit.levels)
    lacking = {level for _, level in covers if not all(covers[split, level] for split in BY_NEED)}
    lead: Counter[str] = Counter()  # of train over the others
    for unit, split in place.items():
        for family in unit.families:
            lead[family] += 1 if split == "train" else -1

    def gain(move: Move) -> tuple[int, ...]:
        change, led = Counter[tuple[str, FamilyLevel]](), Counter[str]()
        for unit, split in move.items():
            change.update((split, level) for level in unit.levels)
            change.subtract((place[unit], level) for level in unit.levels)
            for family in unit.families:
                led[family] += 2 * ((split == "train") - (place[unit] == "train"))
        if any(step < 0 and lead[family] + step <= 0 for family, step in led.items()):
            return ()
        gained: Counter[str] = Counter()
        for key, step in change.items():
            gained[key[0]] += (covers[key] + step > 0) - (covers[key] > 0)
        return tuple(gained[split] for split in BY_NEED)

    alike = {(place[unit], unit.levels, unit.families): unit for unit in reversed(free)}
    chosen = set(alike.values())  # one stands for all that would change the same
    best = max(_moves([u for u in free if u in chosen], place, splits, lacking), key=gain, default=None)
    return best if best and gain(best) > (0,) * len(BY_NEED) else None


def _moves(
    units: Sequence[_Unit], place: Move, splits: Sequence[str], lacking: set[FamilyLevel]
) -> Iterator[Move]:
    """Each move of one unit that has a lacking level, then each exchange of such a unit with another."""
    for unit in units:
        if unit.levels & lacking:
            yield from ({unit: split} for split in splits if split != place[unit])
    for one, other in combinations(units, 2) if lacking else ():
        if place[one] != place[other] and (one.levels | other.levels) & lacking:
            yield {one: place[other], other: place[one]}
