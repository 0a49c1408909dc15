"""Counts a family's tasks by level, kind, beginning and table, for `stats`, the report and the card."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import TypeVar

from taskmill.corpora.read.corpus import Corpus
from taskmill.schemas.task import SPLITS, Json, origin_of

T = TypeVar("T", str, tuple[str, str])

COMMONEST_BEGINNINGS = 5


def variety(corpus: Corpus, family: str) -> Json:
    """The keys `levels`, `beginnings` and `tables`. The last two come from the tasks' origins."""
    levels: defaultdict[int, Counter[tuple[str, str, str, str | None]]] = defaultdict(Counter)
    environments, tables, main = Counter[str](), Counter[tuple[str, str]](), Counter[tuple[str, str]]()
    for path in corpus.manifest.shards(family):
        for row in corpus.table(path, ["level", "kind", "split", "environment", "evidence"]).to_pylist():
            origin, environment = origin_of(json.loads(row["evidence"])), row["environment"]
            levels[row["level"]][row["kind"], row["split"], environment, origin.beginning] += 1
            environments[environment] += 1
            tables.update((environment, table) for table in origin.tables)
            main.update((environment, table) for table in origin.tables[:1])
    return {
        "levels": {str(level): _level(counts) for level, counts in sorted(levels.items())},
        "beginnings": _beginnings(key[3] for counts in levels.values() for key in counts.elements()),
        "tables": [
            {
                "environment": environment,
                "table": table,
                "tasks": count,
                "main": main[environment, table],
                "share": count / environments[environment],
            }
            for (environment, table), count in _commonest_first(tables)
        ],
    }


def _level(counts: Counter[tuple[str, str, str, str | None]]) -> Json:
    kinds, splits, environments, beginnings = zip(*counts.elements(), strict=True)
    return {
        "tasks": len(kinds),
        "kinds": dict(_commonest_first(Counter(kinds))),
        "splits": dict.fromkeys(SPLITS, 0) | Counter(splits),
        "environments": len(set(environments)),
        "largest_environment_share": max(Counter(environments).values()) / len(kinds),
        "beginnings": _beginnings(beginnings),
    }


def _beginnings(texts: Iterable[str | None]) -> Json:
    counts = Counter(filter(None, texts))
    return {
        "distinct": len(counts),
        "largest_share": max(counts.values()) / counts.total() if counts else 0.0,
        "commonest": dict(_commonest_first(counts)[:COMMONEST_BEGINNINGS]),
    }


def _commonest_first(counts: Counter[T]) -> list[tuple[T, int]]:
    """Ties go by name, so that the order does not depend on how the tasks are filed."""
    return sorted(counts.items(), key=lambda item: (-item[1], item[0]))
