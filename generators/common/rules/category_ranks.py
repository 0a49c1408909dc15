"""The order of a category's values, where they have one, so that a rule lists neighbours.

The word lists choose what reads naturally. A rule always names its values, so no grade depends on them.
"""

from collections.abc import Sequence
from typing import Any

MAX_RANKED_CODES = 6  # more are likely to number things, such as stores

_SCALES = (
    "free trial lite basic starter standard plus pro professional premium business enterprise",
    "none basic standard bronze silver gold platinum diamond",
    "lowest low normal medium high highest urgent critical",
    "micro small smb medium mid-market large enterprise",
)


def by_rank(values: Sequence[Any]) -> list[Any] | None:
    """The values, the lowest first, if they are a few integer codes or the steps of one scale."""
    if _are_codes(values):
        return sorted(values)
    for steps in map(str.split, _SCALES):
        if all(str(value).lower() in steps for value in values):
            return sorted(values, key=lambda value: steps.index(str(value).lower()))
    return None


def catch_all(values: Sequence[Any]) -> int | None:
    """The code that stands apart from a scale, as 99 does from 10, 20 and 30."""
    if not (_are_codes(values) and values[2:]):
        return None
    *_, before, last = sorted(values)
    return int(last) if set(str(last)) == {"9"} and last > 2 * before else None


def _are_codes(values: Sequence[Any]) -> bool:
    return len(values) <= MAX_RANKED_CODES and all(type(value) is int for value in values)
