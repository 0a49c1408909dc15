"""Counts a version's tasks and rejections by family, gate and reason, for `taskmill stats` and the card."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain

import pyarrow as pa
import pyarrow.compute as pc

from taskmill.corpora.read.corpus import Corpus
from taskmill.corpora.read.variety import variety
from taskmill.schemas.errors import InputError
from taskmill.schemas.rejection import CRASH
from taskmill.schemas.task import DIFFICULTIES, SPLITS, Json

EXAMPLES = 3  # of each reason
EXAMPLES_OF_ONE_GATE = 20


def stats(corpus: Corpus, *, by_environment: bool = False, gate: str | None = None) -> Json:
    """A version's counts, as `taskmill stats --json` prints them.

    Throughout, proposed = accepted + rejected + crashes. `gate` narrows the funnels, not the totals.
    """
    manifest = corpus.manifest
    tasks = corpus.columns("family", "environment", "split", "difficulty", "kind", "skeleton")
    dropped = corpus.rejections()
    known = {name: _gate_order(name, record.gates, dropped) for name, record in manifest.families.items()}
    gates = dict.fromkeys(chain.from_iterable(known.values()))
    if gate not in (None, CRASH, *gates):
        raise InputError(f"{corpus.location}: there is no gate {gate!r}. Choose from {', '.join(gates)}.")
    families = {}
    for name, record in manifest.families.items():
        its_tasks, its_dropped = _where(tasks, "family", name), _where(dropped, "family", name)
        families[name] = {
            "wanted": record.wanted,
            "shortfall": record.shortfall and record.shortfall.model_dump(mode="json"),
            **_funnel(its_tasks, its_dropped, known[name], gate),
            **_mix(its_tasks),
            **variety(corpus, name),
        }
        if by_environment:
            families[name]["environments"] = _by_environment(its_tasks, its_dropped, known[name], gate)
    return {
        "name": manifest.recipe.get("name"),
        "version": manifest.version,
        "digest": manifest.digest,
        **_totals(tasks, dropped),
        "families": families,
        "splits": manifest.splits.model_dump(mode="json"),
        "skipped": [source.model_dump() for source in manifest.skipped],
    }


def _gate_order(family: str, gates: Sequence[str], dropped: pa.Table) -> list[str]:
    """The steps of a family's funnel: `propose`, then its own gates, then those that every family passes."""
    others = sorted(set(_counts(_where(dropped, "family", family), "gate")) - {CRASH, *gates})
    return sorted([*gates, *others], key=lambda gate: gate != "propose")


def _totals(tasks: pa.Table, dropped: pa.Table) -> Json:
    crashes = _counts(dropped, "gate")[CRASH]
    return {
        "proposed": len(tasks) + len(dropped),
        "accepted": len(tasks),
        "rejected": len(dropped) - crashes,
        "crashes": crashes,
    }


def _funnel(tasks: pa.Table, dropped: pa.Table, gates: Iterable[str], only: str | None) -> Json:
    """The totals, then how many candidates each gate rejected and why. With `only`, that one gate's."""
    totals = _totals(tasks, dropped)
    examples = EXAMPLES_OF_ONE_GATE if only else EXAMPLES
    remaining = totals["proposed"] - totals["crashes"]
    steps = []
    for gate in gates:
        rows = _where(dropped, "gate", gate)
        remaining -= len(rows)
        if only in (None, gate):
            reasons = _reasons(rows, examples)
            steps.append({"gate": gate, "rejected": len(rows), "remaining": remaining, "reasons": reasons})
    return totals | {"gates": steps, "crash_reasons": _reasons(_where(dropped, "gate", CRASH), examples)}


def _reasons(rows: pa.Table, max_examples: int) -> list[Json]:
    reasons = []
    for reason, count in _counts(rows, "reason").most_common():
        examples = _where(rows, "reason", reason)[:max_examples].to_pylist()
        reasons.append({"reason": reason, "count": count, "examples": [_example(row) for row in examples]})
    return reasons


def _example(row: Json) -> Json:
    candidate = json.loads(row["candidate"]) if row["candidate"] else None
    return {key: row[key] for key in ("environment", "detail", "shard", "index")} | {"candidate": candidate}


def _mix(tasks: pa.Table) -> Json:
    skeletons = _counts(tasks, "skeleton")
    return {
        "splits": dict.fromkeys(SPLITS, 0) | _counts(tasks, "split"),
        "difficulties": dict.fromkeys(DIFFICULTIES, 0) | _counts(tasks, "difficulty"),
        "kinds": dict(_counts(tasks, "kind").most_common()),
        "skeletons": len(skeletons),
        "largest_skeleton_share": max(skeletons.values()) / len(tasks) if skeletons else 0.0,
    }


def _by_environment(tasks: pa.Table, dropped: pa.Table, gates: Sequence[str], only: str | None) -> Json:
    names = sorted({*_counts(tasks, "environment"), *_counts(dropped, "environment")})
    return {
        name: _funnel(_where(tasks, "environment", name), _where(dropped, "environment", name), gates, only)
        for name in names
    }


def _where(table: pa.Table, column: str, value: str) -> pa.Table:
    return table.filter(pc.equal(table[column], value))


def _counts(table: pa.Table, column: str) -> Counter[str]:
    pairs = pc.value_counts(table[column]).to_pylist()
    return Counter(dict(sorted((pair["values"], pair["counts"]) for pair in pairs)))
