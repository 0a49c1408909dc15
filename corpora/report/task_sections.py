"""The report's sections on tasks, inherited ones included: their mix, and a few samples in full."""

import json
import math
from collections import Counter

from taskmill.corpora.read.corpus import Corpus
from taskmill.corpora.read.variety import variety
from taskmill.corpora.report.context import ReportContext
from taskmill.schemas.task import DIFFICULTIES, SPLITS, Json, Task, task_from_row


def mix(context: ReportContext) -> dict[str, Json]:
    """For each family with tasks: its counts by level, split, kind and table, and its variety."""
    manifest = context.corpus.manifest
    return {family: _mix(context.corpus, family) for family in manifest.families if manifest.shards(family)}


def _mix(corpus: Corpus, family: str) -> Json:
    counts = {column: Counter[str]() for column in ("difficulty", "split", "kind", "skeleton")}
    operators: Counter[str] = Counter()
    for path in corpus.manifest.shards(family):
        shard = corpus.table(path)
        for column, count in counts.items():
            count.update(shard[column].to_pylist())
        for spec in shard["spec"].to_pylist():
            if isinstance(
                names := json.loads(spec).get("operators"), list
            ):  # a plugin's spec can hold anything
                operators.update(sorted(set(map(str, names))))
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
        **variety(corpus, family),
    }


def samples(context: ReportContext) -> list[Task]:
    """A task of each family and difficulty. Only from train, so that sharing the page leaks no test task."""
    manifest = context.corpus.manifest
    chosen = []
    for family in manifest.families:
        for path in manifest.shards(family, "train")[-1:]:  # the newest
            rows = sorted(context.corpus.table(path).to_pylist(), key=lambda row: row["id"])
            found = {row["difficulty"]: row for row in rows}
            chosen += [task_from_row(found[name]) for name in DIFFICULTIES if name in found]
    return chosen
