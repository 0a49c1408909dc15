"""Names for computed columns, such as `avg_unit_price`. A task has no question, so its headers are clues."""

import re
import unicodedata
from functools import lru_cache

from taskmill.generators.common.plain_names import plain_name
from taskmill.generators.envlunch.numpy_frame import Field, Frame

_MOST_WORDS = 5


@lru_cache(maxsize=4096)
def alias_words(name: str) -> tuple[str, ...]:
    """`unitPrice (Q1)` is (unit, price, q1). Unlike `column_names.words`, it leaves digits on their word."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", name))
    return tuple(re.findall(r"[^\W_]+", spaced.lower()))


def snake_case(name: str) -> str:
    """A name in snake case. A long one keeps its first word and last few, where headers tend to differ."""
    parts = alias_words(name) or ("value",)
    return "_".join(parts if len(parts) <= _MOST_WORDS else [parts[0], *parts[1 - _MOST_WORDS :]])


def alias_stem(field: Field) -> str:
    """What stands for a field within a longer alias: `net_amount` for the stored column `NetAmt`."""
    return snake_case(plain_name(field.name)) if field.table else field.name


def unused_name(name: str, frame: Frame) -> str:
    """`name`, changed if need be into an identifier that no column of the frame has."""
    name = name if name.isidentifier() else f"_{name}"
    taken = {field.name.lower() for field in frame.fields}
    while name in taken:
        name += "_2"
    return name
