"""Parses JSON as people save it: several values in one file, with comments or a code fence round them."""

import json
import re
from collections.abc import Iterator
from typing import Any

MAX_JSON_BYTES = 1 << 27  # of a file that is held in memory whole

_GAP = re.compile(r"(?:[\s,\ufeff]+|(?:```|//|#)[^\r\n]*)*+")
_DECODER = json.JSONDecoder()


def next_value_start(text: str, place: int = 0) -> int:
    """The index of the next value from `place` on, past spaces, commas, comments and fences."""
    gap = _GAP.match(text, place)
    return gap.end() if gap else place


def parse_values(text: str) -> Iterator[Any]:
    """Each top-level value in the text. Raises as `json.loads` does."""
    place = 0
    while (place := next_value_start(text, place)) < len(text):
        value, place = _DECODER.raw_decode(text, place)
        yield value
