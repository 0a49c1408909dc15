"""The yield guard: expectations that a build yields much as its parent did. An unmet one holds the version.

It compares the share of candidates that pass their family's gates. Duplicates and those over a quota count
as passing, so a source that is merely used up holds nothing back.
"""

from typing import Any

from taskmill.corpora.history.versions_and_diff import Yield, yields
from taskmill.corpora.read.corpus import Corpus
from taskmill.corpora.release.expectations import evaluate, great_expectations
from taskmill.schemas.family_registry import installed_families
from taskmill.schemas.manifest import Expectation, Hold, Manifest
from taskmill.schemas.rejection import DUPLICATE, PROPOSE, QUOTA
from taskmill.schemas.task import Json

SOURCE = "source"  # in place of a gate's name: the environment never reached one
MAX_FALL = 4  # a share that falls by more than this factor has collapsed
MIN_SAMPLE = 20  # fewer candidates than this say nothing
MIN_PASSED = 3  # proof enough that a source once worked, if it has changed and now gives nothing

YieldPair = tuple[Yield, Yield]  # the parent's, then the new version's


def check_yield(parent: Corpus, child: Corpus) -> tuple[tuple[Hold, ...], list[Expectation]]:
    """Compares what `child` added with what `parent` added. Gives the holds, and every result."""
    guard = _Guard(parent, child.manifest)
    guard.check_sources()
    before, now = yields(parent), yields(child)
    for family in child.manifest.families:
        tried = [name for own, name in before if own == family and guard.was_tried(family, name)]
        if tried:
            guard.check_family(family, {n: (before[family, n], now.get((family, n), Yield())) for n in tried})
    return tuple(guard.holds), guard.results


class _Guard:
    def __init__(self, parent: Corpus, new: Manifest) -> None:
        self.parent, self.old, self.new = parent, parent.manifest, new
        self.holds: list[Hold] = []
        self.results: list[Expectation] = []

    def was_tried(self, family: str, environment: str) -> bool:
        old, new = (side.families[family].shards.get(environment, 0) for side in (self.old, self.new))
        return new > old

    def check_sources(self) -> None:
        """Expects the sources that gave tasks to be usable still, unless the recipe has dropped them."""
        family_of = dict(zip(*self.parent.columns("environment", "family").to_pydict().values(), strict=True))
        causes = {s.name: f"{s.file} can no longer be used ({s.reason})" for s in self.new.skipped}
        same_recipe = all(
            self.old.recipe.get(key) == self.new.recipe.get(key) for key in ("sources", "exclude")
        )
        rows = []
        for source in self.old.sources:
            family = family_of.get(source.name) or _family_served(source.kind, self.old)
            due = source.name in causes or (same_recipe and source.kind != "trajectory")  # logs come and go
            if family and due and not source.retired:
                rows.append({"family": family, "environment": source.name})
                causes.setdefault(source.name, f"{source.file} is no longer there")
        still_usable = great_expectations().expectations.ExpectColumnValuesToBeInSet(
            column="environment",
            value_set=[source.name for source in self.new.sources if not source.retired],
            description="the parent's sources can still be used",
        )
        for row in self._unmet(rows, still_usable):
            name = row["environment"]
            sentence = f"{name} stopped at the gate `{SOURCE}`: {causes[name]}."
            self.holds.append(Hold(**row, gate=SOURCE, sentence=sentence))

    def check_family(self, family: str, pairs: dict[str, YieldPair]) -> None:
        """Expects each changed source to keep its yield, and then the family's other sources together."""
        old, new = ({source.name: source.sha256 for source in side.sources} for side in (self.old, self.new))
        changed = [_row(name, *pair) for name, pair in pairs.items() if old.get(name) != new.get(name)]
        # A curated version proposed nothing, and other levels or kinds have other yields.
        same_mix = _asked(self.old, family) == _asked(self.new, family)
        measured = same_mix and PROPOSE in self.old.families[family].gates
        collapse = [_share_holds_up(f"each changed source of {family}")] if measured else []
        for row in self._unmet(changed, _still_yields(family), *collapse):
            self._hold(family, row["name"], *pairs.pop(row["name"]), "its source has changed")
        # Where the data is not to blame the machine or the code is, and then the whole family suffers.
        totals = (sum((pair[side] for pair in pairs.values()), Yield()) for side in (0, 1))
        if measured and self._unmet([_row(family, *totals)], _share_holds_up(family)):
            worst = max(pairs, key=lambda name: _passed(pairs[name][0]) - _passed(pairs[name][1]))
            self._hold(family, worst, *pairs[worst], "the family as a whole fell too")

    def _unmet(self, rows: list[Json], *expectations: Any) -> list[Json]:
        """Records the expectations' results, and gives the rows that fail any of them."""
        evaluations = evaluate(rows, *expectations)
        self.results += [each.record for each in evaluations]
        return [rows[n] for n in sorted({n for each in evaluations for n in each.unexpected_rows})]

    def _hold(self, family: str, environment: str, before: Yield, now: Yield, hint: str) -> None:
        def growth(gate: str) -> float:
            return now.share(now.rejections[gate]) - before.share(before.rejections[gate])

        gate = max(sorted(now.rejections.keys() - {DUPLICATE, QUOTA}), key=growth, default=PROPOSE)
        sentence = (
            f"{environment} fell at the gate `{gate}`: {_passed(now):,} of {now.proposed:,} {family} "
            f"candidates passed, against {_passed(before):,} of {before.proposed:,} in the parent, "
            f"and {hint}."
        )
        self.holds.append(Hold(family=family, environment=environment, gate=gate, sentence=sentence))


def _asked(manifest: Manifest, family: str) -> tuple[object, ...]:
    """What a version's count was spread over. Format 1 had no levels."""
    options = manifest.recipe.get("tasks", {}).get(family, {})
    return manifest.format == 1, options.get("levels") or None, options.get("kinds") or None


def _row(name: str, before: Yield, now: Yield) -> Json:
    return {
        "name": name,
        "proposed": now.proposed,
        "passed": _passed(now),
        "passed_before": _passed(before),
        "share": now.share(_passed(now)),
        "lowest_share": before.share(_passed(before)) / MAX_FALL,
    }


def _share_holds_up(subject: str) -> Any:
    gxe = great_expectations().expectations
    column = gxe.row_conditions.Column
    return gxe.ExpectColumnPairValuesAToBeGreaterThanB(
        column_A="share",
        column_B="lowest_share",
        or_equal=True,
        row_condition=(column("passed_before") >= MIN_SAMPLE) & (column("proposed") >= MIN_SAMPLE),
        description=f"{subject} keeps at least 1/{MAX_FALL} of the parent's share of candidates that pass",
    )


def _still_yields(family: str) -> Any:
    gxe = great_expectations().expectations
    worked = gxe.row_conditions.Column("passed_before") >= MIN_PASSED
    proposed = gxe.row_conditions.Column("proposed")
    return gxe.ExpectColumnValuesToBeBetween(
        column="passed",
        min_value=1,
        row_condition=(worked & (proposed == 0)) | (worked & (proposed >= MIN_SAMPLE)),
        description=f"each changed source of {family} still has candidates that pass",
    )


def _family_served(kind: str, manifest: Manifest) -> str | None:
    """The family that uses a file of text-to-SQL questions, whose tasks go by the databases' names."""
    suited = (name for name, family in installed_families().items() if kind in family.default_counts)
    return next((name for name in suited if kind == "text2sql" and name in manifest.families), None)


def _passed(made: Yield) -> int:
    return made.accepted + made.rejections[DUPLICATE] + made.rejections[QUOTA]
