"""Finds the fields by which a file's records are sorted, and words that order."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple
from unicodedata import normalize

from taskmill.episodes.rubrics.file_match import NUMBER
from taskmill.episodes.rubrics.records import Records, field
from taskmill.generators.vera.recorded.recording import Recording
from taskmill.schemas.rejection import Reject

_LEAST_RECORDS, _MAX_KEYS = 3, 3
_SORTS_BY_A_KEY = ("key=", "sort -k", "ORDER BY", "order by", "most_common", "sort_by")


class SortKey(NamedTuple):
    key: int | str
    descending: bool


def sort_keys(records: Sequence[Any]) -> list[SortKey]:
    """The first field, if any, by which the records are sorted, then those that order its ties."""
    if len(records) < _LEAST_RECORDS or not isinstance(records[0], dict | list):
        return []
    keys = list(records[0]) if isinstance(records[0], dict) else list(range(len(records[0])))
    found, pairs = list[SortKey](), list(pairwise(records))
    while pairs and len(found) < _MAX_KEYS:
        for key in keys:
            steps = [_compare(field(one, key), field(other, key)) for one, other in pairs]
            if set(steps) - {0} in ({1}, {-1}):
                found.append(SortKey(key, -1 in steps))
                pairs = [pair for pair, step in zip(pairs, steps, strict=True) if not step]
                break
        else:
            break
    return found


def _compare(one: Any, other: Any) -> int | None:
    """1 if the second comes later, -1 if earlier, and None if sorting programs would not agree on it."""
    texts = str(one), str(other)
    if all(map(NUMBER.fullmatch, texts)):
        return (float(other) > float(one)) - (float(other) < float(one))
    if not isinstance(one, str) or not isinstance(other, str):
        return None if one != other else 0
    folded = one.casefold(), other.casefold()
    unaccented = normalize("NFKD", folded[0]), normalize("NFKD", folded[1])
    orders = {(b > a) - (b < a) for a, b in (texts, folded, unaccented)}
    return orders.pop() if len(orders) == 1 else None


def order_of(
    recording: Recording, path: str, records: Records, *, header: bool
) -> tuple[dict[str, Any], list[str]]:
    rows = records.items[header:]
    free = {"any_order": True, "header": header}
    if len(rows) < 2:
        return free, []
    scalars = not isinstance(rows[0], dict | list)
    keys = sort_keys([[row] for row in rows] if scalars else rows)
    if keys and scalars:
        return {}, [f"is in {_direction(keys[0])} order"]
    if keys:
        names = [
            f"`{records.items[0][key]}`" if header and isinstance(key, int) else _field_name(key)
            for key, _ in keys
        ]
        order = ", then by ".join(f"{name} {_direction(key)}" for name, key in zip(names, keys, strict=True))
        return free | {"sorted_by": tuple(key for key, _ in keys)}, [f"is sorted by {order}"]
    writing = "\n".join(recording.replay.steps[place].command for place in recording.replay.changing([path]))
    if any(sign in writing for sign in _SORTS_BY_A_KEY):
        raise Reject(
            "order cannot be told", f"{path} was sorted, but by none of its own fields; give `check`"
        )
    return free, ["may have its entries in any order"]


def _field_name(key: int | str) -> str:
    return f"field {key + 1}" if isinstance(key, int) else f"`{key}`"


def _direction(key: SortKey) -> str:
    return "descending" if key.descending else "ascending"


def is_sorted(values: list[Any]) -> bool:
    rows = [each if isinstance(each, dict) else [each] for each in values]
    return len(values) > 2 and bool(sort_keys(rows))


def inner_order(values: list[Any]) -> str:
    key = sort_keys([each if isinstance(each, dict) else [each] for each in values])[0]
    return _direction(key) + (f" by `{key.key}`" if isinstance(key.key, str) else "")


def inner_lists(values: Sequence[Any]) -> Iterator[list[Any]]:
    for value in values:
        if isinstance(value, list):
            yield value
        if isinstance(value, list | dict):
            yield from inner_lists(list(value.values()) if isinstance(value, dict) else value)
