"""Finds tasks, and environments, that are so alike across splits that one gives the other away."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache

from taskmill.corpora.audit.benchmark import squeezed
from taskmill.corpora.audit.canonical_sql import canonical
from taskmill.corpora.audit.near_prompts import near_prompts
from taskmill.corpora.audit.same_data import CorpusData
from taskmill.corpora.audit.task_facts import TaskFacts
from taskmill.schemas.manifest import SplitRecord

_CONSTANT = re.compile(r"'((?:[^']|'')*)'|(?<![\w.])(\d{2,})")
_READ = re.compile(r"""\b(?:from|join)\s+["`]?(\w+)""")
_DEFINED = re.compile(r"""(\w+)["`]?\s+as\s*\(""")


@dataclass(frozen=True)
class Twins:
    """Tasks, or else whole environments, of more than one split."""

    reason: str
    splits: tuple[str, ...]
    environments: tuple[str, ...]
    tasks: tuple[str, ...] = ()


def find_twins(tasks: Sequence[TaskFacts], data: CorpusData, splits: SplitRecord) -> list[Twins]:
    """Each group once, under the first reason that it has. Where splits go by skeleton, they share data."""
    words = cache(lambda paragraph: hash(squeezed(paragraph)))
    # Parsing is slow, so only queries that could be alike are parsed.
    alike = _across_splits(tasks, lambda task: task.answer and _outline(task.answer))
    groups: dict[str, Iterable[Sequence[TaskFacts]]] = {
        "the same prompt": _across_splits(tasks, lambda task: tuple(map(words, task.paragraphs))),
        "nearly the same prompt": near_prompts(tasks),
        "the same program": [
            *(group for some in alike for group in _across_splits(some, _query_key)),
            *_across_splits(tasks, lambda task: not task.answer and (task.reference, task.data)),
        ],
        "the same source question": _across_splits(tasks, lambda task: task.seed.get("id")),
        "the same rows": _across_splits(tasks, lambda t: t.origin.selection and (t.data, t.origin.selection)),
    }
    found = list(_same_data(tasks, data)) if splits.by == "environment" else []
    seen: set[frozenset[str]] = set()
    for reason, listed in groups.items():
        for group in listed:
            if (ids := frozenset(task.id for task in group)) not in seen:
                seen.add(ids)
                splits_in, names = (
                    dict.fromkeys(getattr(t, k) for t in group) for k in ("split", "environment")
                )
                found.append(Twins(reason, tuple(splits_in), tuple(names), tuple(task.id for task in group)))
    return found


def _across_splits(tasks: Iterable[TaskFacts], key: Callable[[TaskFacts], Hashable]) -> list[list[TaskFacts]]:
    """The groups of tasks that have one key and several splits. A task whose key is false is in none."""
    groups = defaultdict(list)
    for task in tasks:
        if own := key(task):
            groups[own].append(task)
    return [group for group in groups.values() if len({task.split for task in group}) > 1]


def _outline(query: str) -> Hashable:
    """The tables and constants of a query, which no change of aliases or spacing touches."""
    text = query.casefold()
    return frozenset(_READ.findall(text)) - set(_DEFINED.findall(text)), frozenset(_CONSTANT.findall(text))


def _query_key(task: TaskFacts) -> str | None:
    query = canonical(task.answer or "")
    return query.key if query else None


def _same_data(tasks: Sequence[TaskFacts], data: CorpusData) -> Iterator[Twins]:
    """Environments that are largely copies, and those whose tasks are about a table that both have."""
    split_of = {task.environment: task.split for task in tasks}
    subjects = {(task.environment, table) for task in tasks for table in task.origin.tables[:1]}
    reasons = {tuple(sorted(pair)): "the same data" for pair in data.copies()}
    for one, other, _ in data.shared:
        if {(one.environment, one.table), (other.environment, other.table)} <= subjects:
            tables = " and ".join(f"{part.environment}.{part.table}" for part in (one, other))
            reasons.setdefault(
                tuple(sorted([one.environment, other.environment])), f"the same rows in {tables}"
            )
    for names, reason in sorted(reasons.items()):
        if split_of[names[0]] != split_of[names[1]]:
            yield Twins(reason, (split_of[names[0]], split_of[names[1]]), names)
