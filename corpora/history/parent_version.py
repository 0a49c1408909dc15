"""Reads what `build --extend` needs of the version that it extends: its tasks and their programs' hashes."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from taskmill.corpora.parquet_bytes import footer_of
from taskmill.corpora.read.corpus import Corpus, load
from taskmill.corpora.verify import check_files
from taskmill.schemas.errors import TaskmillError
from taskmill.schemas.manifest import LATEST
from taskmill.schemas.task import Task, task_from_row

# A key in a task shard's Parquet footer: the hash of each row's program, by which duplicates are known.
PROGRAMS = "taskmill.programs"
HASH_DIGITS = 20  # of a program's or a prompt's hash


def open_parent(out: Path) -> Corpus | None:
    """The output folder's latest version, or None if it has none yet. Raises if that version is damaged."""
    if not (out / LATEST).exists():
        return None
    parent = load(out)
    if problems := check_files(parent):
        raise TaskmillError(f"{problems[0]}\nA damaged version cannot be extended.")
    return parent


def tasks_in(corpus: Corpus, shards: Iterable[str]) -> Iterator[Task]:
    """The tasks in these shard files, with one file in memory at a time."""
    for path in shards:
        yield from map(task_from_row, corpus.table(path).to_pylist())


def programs_of(corpus: Corpus) -> Iterator[str]:
    """The hash of each task's program, by which a later build knows duplicates."""
    return (program for _, program in programs_by_id(corpus))


def programs_by_id(corpus: Corpus) -> Iterator[tuple[str, str]]:
    """Each task's id, with the hash of its program."""
    for path in corpus.manifest.shards():
        if programs := footer_of(corpus.read(path), PROGRAMS).split():
            yield from zip(corpus.table(path, ["id"])["id"].to_pylist(), programs, strict=True)
