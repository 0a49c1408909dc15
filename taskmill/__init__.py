"""Verifiable tasks for RL trainers. Start with `taskmill.load`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from taskmill.corpora.read.corpus import Corpus
    from taskmill.episodes.episode import Episode
    from taskmill.generators.common.file_tree_view import reveal
    from taskmill.schemas.errors import InputError, TaskmillError
    from taskmill.schemas.score import Score
    from taskmill.schemas.task import Task
    from taskmill.trainers.load_corpus import load
    from taskmill.trainers.signals.turn_advantages import advantages

    __version__: str

__all__ = [
    "Corpus",
    "Episode",
    "InputError",
    "Score",
    "Task",
    "TaskmillError",
    "__version__",
    "advantages",
    "load",
    "reveal",
]

_DISTRIBUTIONS = ("taskmill", "taskmill-play")

# Imported on first use: every worker process imports this package, and most need little of it.
_HOMES = {
    "load": "trainers.load_corpus",
    "advantages": "trainers.signals.turn_advantages",
    "reveal": "generators.common.file_tree_view",
    "Corpus": "corpora.read.corpus",
    "Episode": "episodes.episode",
    "InputError": "schemas.errors",
    "TaskmillError": "schemas.errors",
    "Score": "schemas.score",
    "Task": "schemas.task",
}


def __getattr__(name: str) -> Any:
    if name == "__version__":
        metadata = import_module("importlib.metadata")
        return next(found.version for one in _DISTRIBUTIONS for found in metadata.distributions(name=one))
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
