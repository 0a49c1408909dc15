"""VERA's two rewards, from the items' results."""

from collections.abc import Collection, Mapping, Sequence

from taskmill.schemas.rubric import ScoredItem

PROCESS_SHARE, JUDGED_PROCESS_SHARE = 0.2, 0.5  # lambda

Results = Mapping[str, bool]  # by item; one that was not judged, for want of a judge, has none


def complete(items: Sequence[ScoredItem], results: Results) -> bool:
    return all(results[item.id] for item in items if item.required)


def stage_score(items: Sequence[ScoredItem], results: Results) -> float:
    """h times the weighted share of items that pass, where h is 1 if every required item does."""
    graded = [item for item in items if item.id in results]
    earned = sum(item.weight for item in graded if results[item.id])
    return complete(items, results) * earned / sum(item.weight for item in graded)


def end_to_end_score(
    items: Sequence[ScoredItem], results: Results, *, executed: Collection[str], judged: Collection[str]
) -> float:
    """g (lambda p + (1 - lambda) c). The hard gate g is the guards, and the ids in `executed`."""
    gate = complete([item for item in items if not item.weight or item.id in executed], results)
    stages = dict.fromkeys(item.stage for item in items if item.weight and item.id in results)
    scores = [stage_score([item for item in items if item.stage == stage], results) for stage in stages]
    share = JUDGED_PROCESS_SHARE if results.keys() & judged else PROCESS_SHARE
    return round(gate * (share * sum(scores) / len(scores) + (1 - share) * complete(items, results)), 12)
