"""A version's identity, from its content alone: not from the order of rows, or the files that they are in."""

from collections.abc import Iterable

from taskmill.schemas.hashing import digest
from taskmill.schemas.task import Task


def task_digest(task: Task) -> str:
    return digest(vars(task) | {"assets": [(ref["name"], ref["sha256"]) for ref in task.assets]})


def corpus_digest(task_digests: Iterable[str], asset_hashes: Iterable[str], parent: str | None) -> str:
    return digest(sorted(task_digests), sorted(asset_hashes), parent)
