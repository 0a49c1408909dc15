"""The version's tasks, inherited ones included: how varied they are, and a few in full."""

import json
import math
from collections import Counter

from taskmill.corpora.read.corpus import Corpus
from taskmill.corpora.report.context import Subject
from taskmill.schemas.task import DIFFICULTIES, SPLITS, Json, Task, task_from_row


def mix(subject: Subject) -> dict[str, Json]:
    corpus = subject.corpus
    return {
        family: _mix(corpus, family) for family in corpus.manifest.families if corpus.manifest.shards(family)
    }


def _mix(corpus: Corpus, family: str) -> Json:
    counts = {column: Counter[str]() for column in ("difficulty", "split", "kind", "skeleton")}
    operators: Counter[str] = Counter()
    for path in corpus.manifest.shards(family):
        shard = corpus.table(path)
        for column, count in counts.items():
            count.update(shard[column].to_pylist())
        for spec in shard["spec"].to_pylist():
            operators.update(sorted(set(json.loads(spec).get("operators", ()))))
    tasks = counts["kind"].total()
    shares = [count / tasks for count in counts["skeleton"].values()]
    return {
        "tasks": tasks,
        "difficulties": {name: counts["difficulty"][name] for name in DIFFICULTIES},
        "splits": {name: counts["split"][name] for name in SPLITS},
        "parts_are": "operator" if operators else "kind",
        "parts": (operators or counts["kind"]).most_common(),
        "skeletons": len(shares),
        "effective": round(math.exp(-sum(share * math.log(share) for share in shares))),
        "largest": max(shares),
    }


def samples(subject: Subject) -> list[Task]:
    """One of each family and difficulty. Only from train, so that sharing the page leaks no test."""
    manifest = subject.corpus.manifest
    chosen = []
    for family in manifest.families:
        for path in manifest.shards(family, "train")[-1:]:  # the newest
            rows = sorted(subject.corpus.table(path).to_pylist(), key=lambda row: row["id"])
            found = {row["difficulty"]: row for row in rows}
            chosen += [task_from_row(found[name]) for name in DIFFICULTIES if name in found]
    return chosen
