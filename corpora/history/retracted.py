"""Keeps a retracted environment out of later builds until its recipe is mended."""

from dataclasses import dataclass, replace

from taskmill.corpora.history.left_out import environments_of, limits_kept
from taskmill.corpora.read.corpus import Corpus
from taskmill.corpora.release.assign_splits import HELD_OUT
from taskmill.corpora.release.source_limits import short_hash, source_record
from taskmill.schemas.errors import TaskmillError
from taskmill.schemas.manifest import Limits, Manifest, RetractedEnvironment, SourceRecord, SplitRecord
from taskmill.schemas.recipe import Recipe
from taskmill.schemas.source import Sources

KEPT_OUT = (
    "it was retracted, so it is left out. It comes back once the recipe keeps more of it out, by "
    "exclude.columns, privacy.pseudonymise or `where`; or, if its data was mended, under a new `name`"
)
BACK = "it was retracted, and is used again now that the recipe keeps more of it out"


@dataclass(frozen=True)
class Allowed:
    """What a build may add to its parent."""

    sources: Sources
    recipe: Recipe  # without the names that are kept out under its `splits`
    splits: SplitRecord  # the parent's, with those of the environments that come back
    notes: list[tuple[str, str]]  # on environments, each after its name


def retracted_environment(corpus: Corpus, name: str) -> RetractedEnvironment:
    """The record that one of a version's environments leaves when it is retracted."""
    record = RetractedEnvironment(name=short_hash(name), split=corpus.manifest.splits.environments.get(name))
    for source in corpus.manifest.sources:
        if source.name == name:
            known = {"sha256": source.sha256, "columns": _columns_hash(source) if source.columns else None}
            return record.model_copy(update=known | {"limits": limits_kept(corpus, source)})
    return record


def was_retracted(manifest: Manifest, name: str) -> bool:
    return any(each.name == short_hash(name) for each in manifest.retracted.environments)


def allowed_after(parent: Manifest, recipe: Recipe, sources: Sources) -> Allowed:
    """Leaves out the sources that were retracted and are not mended. Raises if that leaves none."""
    notes, splits, present = {}, {}, environments_of(parent)
    named = {name for split in HELD_OUT for name in getattr(recipe.splits, split)}
    for source in sources.usable:
        for before in parent.retracted.environments if source.name not in present else ():
            if before.name == short_hash(source.name) or before.sha256 == source.sha256:
                mended = _is_mended(before, source_record(source, recipe))
                notes[source.name] = BACK if mended else KEPT_OUT
                if mended and before.split and source.name not in named:
                    splits[source.name] = before.split
    usable = tuple(source for source in sources.usable if notes.get(source.name) != KEPT_OUT)
    if not usable and notes:
        raise TaskmillError(f"No source is left to extend {parent.version} with. {min(notes)}: {KEPT_OUT}.")
    left = {s: tuple(n for n in getattr(recipe.splits, s) if notes.get(n) != KEPT_OUT) for s in HELD_OUT}
    return Allowed(
        replace(sources, usable=usable),
        recipe.model_copy(update={"splits": recipe.splits.model_copy(update=left)}),
        parent.splits.model_copy(update={"environments": parent.splits.environments | splits}),
        list(notes.items()),
    )


def _is_mended(before: RetractedEnvironment, now: SourceRecord) -> bool:
    """Whether the recipe has a new limit, and one that bears on this source."""
    old, new = before.limits, now.limits or Limits()
    differs = _columns_hash(now) != before.columns
    return bool(
        (set(new.excluded) - set(old.excluded) and now.columns and differs)
        or (set(new.pseudonymised) - set(old.pseudonymised) and now.pseudonymised and differs)
        or set(new.where) - set(old.where)
    )


def _columns_hash(source: SourceRecord) -> str:
    names = sorted(f"{column.table}.{column.name}" for column in source.columns)
    return short_hash(*names, *sorted(source.pseudonymised))
