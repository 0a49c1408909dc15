"""Telling names for computed columns: in a task with no question, the header is half of the story."""

import re
import unicodedata
from functools import lru_cache

from taskmill.generators.envlunch.numpy_frame import Field, Frame

_MOST_WORDS = 5


@lru_cache(maxsize=4096)
def words(name: str) -> tuple[str, ...]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", name))
    return tuple(re.findall(r"[^\W_]+", spaced.lower()))


def slug(name: str) -> str:
    """Long headers tend to share a beginning and differ at the end."""
    parts = words(name) or ("value",)
    return "_".join(parts if len(parts) <= _MOST_WORDS else [parts[0], *parts[1 - _MOST_WORDS :]])


def short(field: Field) -> str:
    return slug(field.name) if field.table else field.name


def fresh(name: str, frame: Frame) -> str:
    """An identifier that no column of the frame has."""
    name = name if name.isidentifier() else f"_{name}"
    taken = {field.name.lower() for field in frame.fields}
    while name in taken:
        name += "_2"
    return name
