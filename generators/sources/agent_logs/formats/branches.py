"""Follows the links of a session that is kept as a tree, in which each record names the one before it."""

from collections.abc import Sequence


def parent_places(ids: Sequence[str | None], parents: Sequence[str | None]) -> list[int]:
    """The place of each record's parent, or -1 for a root. A broken link goes to the record above."""
    places, seen, is_linked = [], dict[str | None, int](), any(parents)
    for place, (id, parent) in enumerate(zip(ids, parents, strict=True)):
        places.append(-1 if is_linked and id and not parent else seen.get(parent or "", place - 1))
        seen[id] = place
    return places


def ancestors(parents: Sequence[int], place: int) -> set[int]:
    """The places of a record and of all that lead to it."""
    found = set()
    while place >= 0:
        found.add(place)
        place = parents[place]
    return found
