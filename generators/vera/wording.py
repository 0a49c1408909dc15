"""Puts a run's own text into a prompt as text."""

from collections.abc import Iterable


def quoted(names: Iterable[str], joint: str = "and") -> str:
    """As in "`a`, `b` and `c`"."""
    *others, last = (f"`{name}`" for name in names)
    return f"{', '.join(others)} {joint} {last}" if others else last


def shortened(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[:limit]} [...]"
