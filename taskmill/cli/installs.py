"""The commands that need more than `taskmill-play` installs, and what to install for them."""

from importlib.util import find_spec

from taskmill.schemas.errors import TaskmillError

_BUILDING = (
    ("prefect", "great_expectations", "polars", "faker", "chardet", "fastexcel"),
    "the full `taskmill` has it. Run `pip install .` in a clone, in another environment than the trainer's",
)
_NEEDS = {
    **dict.fromkeys(("build", "init", "preview", "curate", "audit", "retract"), _BUILDING),
    "advantages": (
        ("rapidfuzz", "tree_sitter", "tree_sitter_bash"),
        "`taskmill-play[advantages]` has it. Run `pip install './packaging/play[advantages]'` in a clone",
    ),
}


def why_missing(command: str) -> str | None:
    """Which install has a command that this one lacks, or None if this one has it."""
    modules, advice = _NEEDS.get(command, ((), ""))
    return None if all(map(find_spec, modules)) else f"This install lacks `taskmill {command}`: {advice}."


def require_install(command: str) -> None:
    if reason := why_missing(command):
        raise TaskmillError(reason)
