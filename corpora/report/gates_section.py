"""Each family's funnel, heat map and reasons, over the candidates that this version itself proposed."""

import json
from collections import defaultdict
from collections.abc import Collection, Sequence
from itertools import accumulate

from taskmill.corpora.history.versions_and_diff import Yield
from taskmill.corpora.report.context import Subject, total
from taskmill.schemas.task import Json

EXAMPLES = 3  # of each reason
REASONS = 40  # of each family
ENVIRONMENTS = 200  # rows of a heat map

Cells = Collection[tuple[str, str]]  # environments and gates


def gates(subject: Subject) -> list[Json]:
    corpus = subject.corpus
    dropped: defaultdict[str, list[Json]] = defaultdict(list)
    for path in corpus.manifest.own("rejections/"):
        for row in corpus.table(path).to_pylist():
            dropped[row["family"]].append(row)
    return [_family(subject, name, dropped[name]) for name in corpus.manifest.families]


def _family(subject: Subject, name: str, dropped: Sequence[Json]) -> Json:
    manifest, own = subject.corpus.manifest, total(subject.yields, name)
    order = list(dict.fromkeys([*manifest.families[name].gates, *sorted(own.rejections)]))
    gone = accumulate(own.rejections[gate] for gate in order)
    held = {(hold.environment, hold.gate) for hold in manifest.holds if hold.family == name}
    # A hold may name a place that rejected nothing, such as the reading of a source.
    stops = sorted({gate for _, gate in held if not own.rejections[gate]})
    rows, reasons = _heat_rows(subject, name, held), _reasons(dropped, held)
    return {
        "name": name,
        "own": own,
        "record": manifest.families[name],
        "remaining": {gate: own.proposed - count for gate, count in zip(order, gone, strict=True)},
        "columns": [*stops, *(gate for gate in order if own.rejections[gate])],
        "held": held,
        "rows": rows[:ENVIRONMENTS],
        "more_rows": len(rows[ENVIRONMENTS:]),
        "reasons": reasons[:REASONS],
        "more_reasons": len(reasons[REASONS:]),
    }


def _heat_rows(subject: Subject, family: str, held: Cells) -> list[Json]:
    """Held environments first, even one that proposed nothing; then the lowest yields."""
    blamed = {environment for environment, _ in held}
    found = dict.fromkeys(sorted(blamed), Yield())
    found |= {environment: own for (name, environment), own in subject.yields.items() if name == family}
    order = sorted(found, key=lambda name: (name not in blamed, found[name].share(found[name].accepted)))
    return [
        {"name": name, "own": found[name], "held": name in blamed, "change": subject.change(family, name)}
        for name in order
    ]


def _reasons(dropped: Sequence[Json], held: Cells) -> list[Json]:
    groups: defaultdict[tuple[str, str], list[Json]] = defaultdict(list)
    for row in dropped:
        groups[row["gate"], row["reason"]].append(row)
    reasons = [
        {
            "gate": gate,
            "reason": reason,
            "count": len(rows),
            "held": any((row["environment"], gate) in held for row in rows),
            "examples": _examples(rows, held),
        }
        for (gate, reason), rows in groups.items()
    ]
    return sorted(reasons, key=lambda reason: (not reason["held"], -reason["count"]))


def _examples(rows: Sequence[Json], held: Cells) -> list[Json]:
    """One from each environment before a second from any, preferring those whose candidate was kept."""
    ranked = sorted(
        rows, key=lambda row: ((row["environment"], row["gate"]) not in held, not row["candidate"])
    )
    firsts: dict[str, Json] = {}
    for row in ranked:
        if row["candidate"] or not firsts:
            firsts.setdefault(row["environment"], row)
    others = [row for row in ranked[: 2 * EXAMPLES] if row is not firsts.get(row["environment"])]
    return [row | {"candidate": _parts(row["candidate"])} for row in [*firsts.values(), *others][:EXAMPLES]]


def _parts(candidate: str | None) -> Json:
    found = json.loads(candidate or "{}")
    return found if isinstance(found, dict) else {"candidate": found}
