"""The yield guard: what went so much worse than in the parent that a person should look before a release.

It compares the share of candidates that pass their family's gates. Duplicates and those over a quota count
as passing, so a source that is merely used up holds nothing back.
"""

from collections.abc import Iterator

from taskmill.corpora.history.versions_and_diff import Yield, yields
from taskmill.corpora.read.corpus import Corpus
from taskmill.schemas.family_registry import installed_families
from taskmill.schemas.manifest import Hold, Manifest
from taskmill.schemas.rejection import DUPLICATE, PROPOSE, QUOTA

SOURCE = "source"  # in place of a gate's name: the environment never reached one
FALL = 4  # a share that falls by more than this factor has collapsed
SAMPLE = 20  # fewer candidates than this say nothing
PASSED_BEFORE = 3  # is proof enough that a source once worked, if it has changed and now gives nothing


def find_holds(parent: Corpus, child: Corpus) -> tuple[Hold, ...]:
    old, new = parent.manifest, child.manifest
    before, now = yields(parent), yields(child)
    holds = list(_lost_sources(parent, new))
    for family in new.families:
        tried = [name for own, name in before if own == family and _was_tried(old, new, family, name)]
        pairs = {name: (before[family, name], now.get((family, name), Yield())) for name in tried}
        changed = [name for name in tried if _source_hash(old, name) != _source_hash(new, name)]
        # A curated version proposed nothing, so it has no share to fall from.
        measured = bool(tried) and PROPOSE in old.families[family].gates
        fallen = [n for n in changed if (measured and _collapsed(*pairs[n])) or _dried_up(*pairs[n])]
        holds += [_fall(family, name, *pairs.pop(name), "its source has changed") for name in fallen]
        # Where the data is not to blame the machine or the code is, and then the whole family suffers.
        totals = (sum((pair[side] for pair in pairs.values()), Yield()) for side in (0, 1))
        if measured and _collapsed(*totals):
            worst = max(pairs, key=lambda name: _passed(pairs[name][0]) - _passed(pairs[name][1]))
            holds.append(_fall(family, worst, *pairs[worst], "the family as a whole fell too"))
    return tuple(holds)


def _lost_sources(parent: Corpus, new: Manifest) -> Iterator[Hold]:
    old = parent.manifest
    rows = parent.columns("environment", "family").to_pydict()
    family_of = dict(zip(rows["environment"], rows["family"], strict=True))
    skipped = {source.name: source for source in new.skipped}
    kept = {source.name for source in new.sources if not source.retired}
    same_recipe = all(old.recipe.get(key) == new.recipe.get(key) for key in ("sources", "exclude"))
    for source in old.sources:
        name = source.name
        if source.retired or name in kept:
            continue
        if name in skipped:
            cause = f"{skipped[name].file} can no longer be used ({skipped[name].reason})"
        elif same_recipe and source.kind != "trajectory":  # logs come and go
            cause = f"{source.file} is no longer there"
        else:
            continue
        if family := family_of.get(name) or _family_served(source.kind, old):
            sentence = f"{name} stopped at the gate `{SOURCE}`: {cause}."
            yield Hold(family=family, environment=name, gate=SOURCE, sentence=sentence)


def _family_served(kind: str, manifest: Manifest) -> str | None:
    """A file of text-to-SQL questions has no tasks of its own: they go to the databases that it names."""
    suited = (name for name, family in installed_families().items() if kind in family.default_counts)
    return next((name for name in suited if kind == "text2sql" and name in manifest.families), None)


def _was_tried(old: Manifest, new: Manifest, family: str, environment: str) -> bool:
    return new.families[family].shards.get(environment, 0) > old.families[family].shards.get(environment, 0)


def _source_hash(manifest: Manifest, name: str) -> str | None:
    return next((source.sha256 for source in manifest.sources if source.name == name), None)


def _passed(made: Yield) -> int:
    return made.accepted + made.rejections[DUPLICATE] + made.rejections[QUOTA]


def _collapsed(before: Yield, now: Yield) -> bool:
    enough = _passed(before) >= SAMPLE and now.proposed >= SAMPLE
    return enough and FALL * now.share(_passed(now)) < before.share(_passed(before))


def _dried_up(before: Yield, now: Yield) -> bool:
    return _passed(before) >= PASSED_BEFORE and not _passed(now) and not 0 < now.proposed < SAMPLE


def _fall(family: str, environment: str, before: Yield, now: Yield, hint: str) -> Hold:
    def growth(gate: str) -> float:
        return now.share(now.rejections[gate]) - before.share(before.rejections[gate])

    gate = max(sorted(now.rejections.keys() - {DUPLICATE, QUOTA}), key=growth, default=PROPOSE)
    sentence = (
        f"{environment} fell at the gate `{gate}`: {_passed(now):,} of {now.proposed:,} {family} candidates "
        f"passed, against {_passed(before):,} of {before.proposed:,} in the parent, and {hint}."
    )
    return Hold(family=family, environment=environment, gate=gate, sentence=sentence)
