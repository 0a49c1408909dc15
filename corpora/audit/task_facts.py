"""Reads what the audit compares of each task, and keeps no more of it."""

import re
import sys
from dataclasses import dataclass

from taskmill.corpora.audit.canonical_sql import is_query
from taskmill.corpora.history.parent_version import tasks_in
from taskmill.corpora.read.corpus import Corpus
from taskmill.corpora.read.task_data import seed_of
from taskmill.schemas.hashing import digest
from taskmill.schemas.task import Json, Origin, Task, origin_of

_STATEMENT = re.compile(r"(?:'[^']*'|[^;])+")
_VIEW = re.compile(r"\s*create\s+(?:or\s+replace\s+)?view\s+\S+\s+as\s", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class TaskFacts:
    id: str
    environment: str
    split: str
    paragraphs: tuple[str, ...]  # of what the user asks; tasks share the strings that they have in common
    answer: str | None  # if it is a query
    queries: tuple[str, ...]  # all that the reference runs or submits, views too
    reference: str  # a hash of its calls, whatever their spacing and quotes
    data: str  # the hash of its first asset
    origin: Origin
    seed: Json


def task_facts(corpus: Corpus) -> list[TaskFacts]:
    return [_facts(task) for task in tasks_in(corpus, corpus.manifest.shards())]


def _facts(task: Task) -> TaskFacts:
    asked = [message["content"] or "" for message in task.prompt if message["role"] == "user"]
    texts = [str(text) for call in task.reference for text in call["arguments"].values()]
    statements = [_VIEW.sub("", part, 1) for text in texts for part in _STATEMENT.findall(text)]
    return TaskFacts(
        task.id,
        task.environment,
        task.split,
        tuple(sys.intern(paragraph) for text in asked for paragraph in text.split("\n\n")),
        answer=sys.intern(texts[-1]) if texts and is_query(texts[-1]) else None,
        queries=tuple(sys.intern(text) for text in statements if is_query(text)),
        reference=digest(["".join(text.replace("'", '"').split()) for text in texts]),
        data=task.assets[0]["sha256"] if task.assets else "",
        origin=origin_of(task.evidence),
        seed=seed_of(task.evidence),
    )
