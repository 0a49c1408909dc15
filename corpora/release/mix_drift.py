"""Expects each family's new tasks to have much the same mix of kinds and levels as the parent's had.

Drift is a warning, never a hold: every task has passed its gates, whatever the mix.
"""

from collections import Counter
from itertools import product

from taskmill.corpora.history.versions_and_diff import Yield, yields
from taskmill.corpora.read.corpus import Corpus
from taskmill.corpora.release.expectations import evaluate, great_expectations
from taskmill.schemas.manifest import Expectation
from taskmill.schemas.rejection import DUPLICATE, PROPOSE, QUOTA
from taskmill.schemas.task import Json

MIX_COLUMNS = ("kind", "difficulty", "level")
MIN_TASKS = 100  # on each side
MAX_DIVERGENCE = 0.15  # Kullback-Leibler, in nats: about what losing a value with a share of 14% gives
MAX_SURPLUS = 0.15  # duplicates and candidates over a quota, for each task; more means sources run dry


def check_drift(parent: Corpus | None, child: Corpus) -> list[Expectation]:
    """A result for each family and column whose mix can be compared. An unmet one has a `warning`."""
    if not parent:
        return []
    before, now = _steady_families(parent), _steady_families(child)
    comparable = [family for family, settings in now.items() if before.get(family) == settings]
    results: list[Expectation] = []
    for family, column in product(comparable, MIX_COLUMNS):
        if column == "level" and results and results[-1].warning and results[-1].column == "difficulty":
            continue  # it would give the same warning again
        old, new = _mix(parent, family, column), _mix(child, family, column)
        if min(old.total(), new.total()) >= MIN_TASKS:
            results.append(_compare(family, column, old, new))
    return results


def _steady_families(corpus: Corpus) -> dict[str, Json]:
    """The families that were neither curated nor running dry, each with the settings that shape its mix."""
    recipe, by_environment, steady = corpus.manifest.recipe, yields(corpus), {}
    for family, record in corpus.manifest.families.items():
        total = sum((each for (name, _), each in by_environment.items() if name == family), Yield())
        surplus = total.rejections[DUPLICATE] + total.rejections[QUOTA]
        if PROPOSE in record.gates and not record.shortfall and surplus <= MAX_SURPLUS * total.accepted:
            options = recipe.get("tasks", {}).get(family, {}) | {"count": None}
            steady[family] = options | {key: recipe.get(key) for key in ("sources", "exclude", "llm")}
    return steady


def _mix(corpus: Corpus, family: str, column: str) -> Counter[str]:
    """Counts a column's values among the family's tasks that this version added."""
    tables = (corpus.table(path, [column]) for path in corpus.manifest.own(f"tasks/{family}/"))
    return Counter(str(value) for table in tables for value in table[column].drop_null().to_pylist())


def _compare(family: str, column: str, before: Counter[str], now: Counter[str]) -> Expectation:
    values = sorted(before | now)
    smoothed = before + Counter(values)  # or one task of a new kind would diverge infinitely
    noise = 2 * len(values) * (1 / before.total() + 1 / now.total())  # over four times what chance gives
    expectation = great_expectations().expectations.ExpectColumnKLDivergenceToBeLessThan(
        column=column,
        partition_object={"values": values, "weights": [smoothed[v] / smoothed.total() for v in values]},
        threshold=MAX_DIVERGENCE + noise,
        description=f"{family} has the parent's mix of {column}",
    )
    [(record, _)] = evaluate([{column: value} for value in now.elements()], expectation)
    shares = {value: (before[value] / before.total(), now[value] / now.total()) for value in values}
    value, (old, new) = max(shares.items(), key=lambda item: abs(item[1][0] - item[1][1]))
    warning = (
        f"{family}'s mix of {column} has drifted: {value} is {new:.0%}, against {old:.0%} in the parent."
    )
    return record if record.success else record.model_copy(update={"warning": warning})
