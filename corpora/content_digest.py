"""The digest that names a version. It covers the content, not the order of rows or the files they are in."""

from collections.abc import Iterable

from taskmill.schemas.hashing import digest
from taskmill.schemas.manifest import FORMAT
from taskmill.schemas.task import Task


def task_digest(task: Task, format: int = FORMAT) -> str:
    """A hash of the fields that a format stores of a task, without the names of its assets' packs."""
    stored = vars(task) | {"assets": [(ref["name"], ref["sha256"]) for ref in task.assets]}
    if format == 1:
        del stored["level"]
    return digest(stored)


def corpus_digest(task_digests: Iterable[str], asset_hashes: Iterable[str], parent: str | None) -> str:
    """A version's digest, from its tasks' digests, its assets' hashes and its parent's name."""
    return digest(sorted(task_digests), sorted(asset_hashes), parent)
