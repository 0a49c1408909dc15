"""The report's section on gates: each family's funnel, heat map and reasons for rejection."""

import json
from collections import defaultdict
from collections.abc import Collection, Sequence
from itertools import accumulate

from taskmill.corpora.history.versions_and_diff import Yield
from taskmill.corpora.report.context import ReportContext, total_yield
from taskmill.schemas.task import Json

EXAMPLES = 3  # of each reason
REASONS = 40  # of each family
ENVIRONMENTS = 200  # rows of a heat map

HeldCells = Collection[tuple[str, str]]  # the environment and the gate that each hold names


def gates(context: ReportContext) -> list[Json]:
    """For each family, what gates.html.jinja shows.

    It covers only the candidates of this version's own build.
    """
    corpus = context.corpus
    dropped: defaultdict[str, list[Json]] = defaultdict(list)
    for path in corpus.manifest.own("rejections/"):
        for row in corpus.table(path).to_pylist():
            dropped[row["family"]].append(row)
    return [_family(context, name, dropped[name]) for name in corpus.manifest.families]


def _family(context: ReportContext, name: str, dropped: Sequence[Json]) -> Json:
    manifest, own = context.corpus.manifest, total_yield(context.yields, name)
    order = list(dict.fromkeys([*manifest.families[name].gates, *sorted(own.rejections)]))
    rejected_so_far = accumulate(own.rejections[gate] for gate in order)
    held = {(hold.environment, hold.gate) for hold in manifest.holds if hold.family == name}
    # A hold may name a place that rejected nothing, such as the reading of a source.
    stops = sorted({gate for _, gate in held if not own.rejections[gate]})
    rows, reasons = _heat_rows(context, name, held), _reasons(dropped, held)
    return {
        "name": name,
        "own": own,
        "record": manifest.families[name],
        "remaining": {gate: own.proposed - count for gate, count in zip(order, rejected_so_far, strict=True)},
        "columns": [*stops, *(gate for gate in order if own.rejections[gate])],
        "held": held,
        "rows": rows[:ENVIRONMENTS],
        "more_rows": len(rows[ENVIRONMENTS:]),
        "reasons": reasons[:REASONS],
        "more_reasons": len(reasons[REASONS:]),
    }


def _heat_rows(context: ReportContext, family: str, held: HeldCells) -> list[Json]:
    """The heat map's rows: held environments, even one that proposed nothing; then the lowest yields."""
    blamed = {environment for environment, _ in held}
    found = dict.fromkeys(sorted(blamed), Yield())
    found |= {environment: own for (name, environment), own in context.yields.items() if name == family}
    order = sorted(found, key=lambda name: (name not in blamed, found[name].rate))
    change = {name: context.yield_changes.get((family, name)) for name in order}
    return [
        {"name": name, "own": found[name], "held": name in blamed, "change": change[name]} for name in order
    ]


def _reasons(dropped: Sequence[Json], held: HeldCells) -> list[Json]:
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


def _examples(rows: Sequence[Json], held: HeldCells) -> list[Json]:
    """A few rejections, from different environments if possible, preferring those with a candidate."""
    ranked = sorted(
        rows, key=lambda row: ((row["environment"], row["gate"]) not in held, not row["candidate"])
    )
    firsts: dict[str, Json] = {}
    for row in ranked:
        if row["candidate"] or not firsts:
            firsts.setdefault(row["environment"], row)
    others = [row for row in ranked[: 2 * EXAMPLES] if row is not firsts.get(row["environment"])]
    return [
        row | {"candidate": _candidate_fields(row["candidate"])}
        for row in [*firsts.values(), *others][:EXAMPLES]
    ]


def _candidate_fields(candidate: str | None) -> Json:
    found = json.loads(candidate or "{}")
    return found if isinstance(found, dict) else {"candidate": found}
