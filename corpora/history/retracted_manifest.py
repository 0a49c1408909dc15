"""The manifest of a retraction: its parent's, less all that it said of what was retracted."""

import copy
from collections.abc import Set
from datetime import UTC, datetime

from taskmill.corpora.release.assign_splits import HELD_OUT, TOO_FEW, empty_split_notes
from taskmill.corpora.release.source_limits import entries_of_kind, names_source
from taskmill.corpora.release.write_parquet import VersionWriter
from taskmill.schemas.manifest import FORMAT, FamilyRecord, Manifest, Obstacle, Retracted, version_name
from taskmill.schemas.task import Json


def manifest_without(
    parent: Manifest, names: Set[str], touched: Set[str], retracted: Retracted, writer: VersionWriter
) -> Manifest:
    """`names` are the environments that go, `touched` those that lose a task, and `writer` has the files."""
    files, digest = writer.listing(), writer.digest()
    notes = [note for note in parent.splits.notes if note == TOO_FEW]
    splits = {
        "environments": {name: own for name, own in parent.splits.environments.items() if name not in names},
        "notes": (*notes, *empty_split_notes(writer.splits_filled(), parent.splits)),
    }
    families = {
        name: _family_without(record, writer.tasks_of(name), names, touched)
        for name, record in parent.families.items()
    }
    changes = {
        "format": FORMAT,
        "version": version_name(digest),
        "digest": digest,
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "parent": parent.version,
        # The parent's own files stay so, since the next night's yield is compared with theirs.
        "inherited": tuple(path for path in parent.inherited if path in files),
        "holds": (),
        "removed": parent.rows(parent.shards()) - writer.accepted.total(),
        "retracted": retracted,
        "recipe": _recipe_without(parent, names),
        "sources": tuple(source for source in parent.sources if source.name not in names),
        "skipped": tuple(source for source in parent.skipped if source.name not in names),
        "splits": parent.splits.model_copy(update=splits),
        "families": families,
        "expectations": (),
        "files": files,
    }
    return parent.model_copy(update=changes)


def _family_without(record: FamilyRecord, accepted: int, names: Set[str], touched: Set[str]) -> FamilyRecord:
    def narrowed(obstacle: Obstacle) -> Obstacle:
        left = tuple(name for name in obstacle.environments if name not in names)
        shown = obstacle.environments[0] not in names | touched and obstacle.detail.split("#")[0] not in names
        return obstacle.model_copy(update={"environments": left, "detail": obstacle.detail if shown else ""})

    if shortfall := record.shortfall:
        obstacles = tuple(each for each in map(narrowed, shortfall.obstacles) if each.environments)
        # The leading reasons were counted over every environment.
        reasons = shortfall.reasons if names.isdisjoint(record.shards) else ()
        shortfall = shortfall.model_copy(update={"obstacles": obstacles, "reasons": reasons})
    return FamilyRecord(
        wanted=record.wanted - (record.accepted - accepted),
        accepted=accepted,
        gates=record.gates,
        shortfall=shortfall,
        shards={name: number for name, number in record.shards.items() if name not in names},
    )


def _recipe_without(parent: Manifest, names: Set[str]) -> Json:
    recipe = copy.deepcopy(parent.recipe)
    for source in parent.sources:
        if source.name in names:
            entries = entries_of_kind(source, recipe)
            entries[:] = [entry for entry in entries if not names_source(entry, source)]
    lists = [recipe.get("allow_secrets", []), *(recipe.get("splits", {}).get(key, []) for key in HELD_OUT)]
    for section in ("exclude", "privacy"):
        lists += [value for value in recipe.get(section, {}).values() if isinstance(value, list)]
    prefixes = tuple(f"{name.casefold()}." for name in names)
    for listed in lists:
        listed[:] = [pattern for pattern in listed if not f"{pattern}.".casefold().startswith(prefixes)]
    return recipe
