"""Turns a build's accepted tasks into a version: split, written, verified, validated, then made visible."""

from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path

from taskmill.corpora.card import render_card
from taskmill.corpora.corpus import load
from taskmill.corpora.expectations import validate
from taskmill.corpora.provenance import recipe_record, skipped_record, tool_versions
from taskmill.corpora.publish import Released, publish, reuse, staging, write_file
from taskmill.corpora.splits import assign_splits, check_splits, empty_split_notes, split_of
from taskmill.corpora.stats import stats
from taskmill.corpora.writer import Writer
from taskmill.schemas.errors import TaskmillError
from taskmill.schemas.manifest import (
    CARD,
    MANIFEST,
    Cause,
    FamilyRecord,
    Manifest,
    Shortfall,
    SourceRecord,
    SplitRecord,
    version_name,
)
from taskmill.schemas.recipe import Recipe
from taskmill.schemas.rejection import Rejection
from taskmill.schemas.source import Sources
from taskmill.schemas.task import Asset, Task

__all__ = ["Draft", "Released", "check_splits", "release"]

LEADING_REASONS = 3


@dataclass(frozen=True)
class Draft:
    """All that a version is made from."""

    recipe: Recipe
    sources: Sources
    tasks: Iterable[Task] = field(repr=False)  # accepted and in order; read twice
    asset: Callable[[str], Asset]  # by sha256
    rejections: Iterable[Rejection] = field(repr=False)
    wanted: Mapping[str, int]  # by family
    gates: Mapping[str, Sequence[str]]  # by family, in the order in which they ran
    splits: SplitRecord | None = None  # another version's, for tasks that must keep their splits


def release(draft: Draft, out: Path, *, verify: Callable[[Path], None]) -> Released:
    """`verify` gets a folder that `load` can open, and raises to stop the release.

    It is not called if `out` already holds this version, which was verified when it was made.
    """
    splits = draft.splits or assign_splits(draft.recipe, draft.sources)
    with staging(out) as folder:
        writer = Writer(folder)
        manifest = _write(draft, splits, writer)
        if released := reuse(out, manifest.version):
            return released
        write_file(folder / MANIFEST, manifest.to_bytes())
        verify(folder)
        corpus = load(folder)
        manifest = manifest.model_copy(update={"expectations": validate(corpus)})
        writer.add_file(CARD, render_card(manifest, stats(corpus)).encode())
        write_file(folder / MANIFEST, manifest.model_copy(update={"files": writer.listing()}).to_bytes())
        return publish(folder, out, manifest.version)


def _write(draft: Draft, splits: SplitRecord, writer: Writer) -> Manifest:
    hashes: defaultdict[str, dict[str, None]] = defaultdict(dict)
    environments = dict(splits.environments)
    for task in draft.tasks:
        hashes[task.environment] |= dict.fromkeys(ref["sha256"] for ref in task.assets)
        if splits.by == "environment":  # one with no source behind it is recorded too
            environments[task.environment] = split_of(task, splits)
    for environment, used in hashes.items():
        writer.add_assets(environment, used, draft.asset)
    writer.add_tasks(replace(task, split=split_of(task, splits)) for task in draft.tasks)
    writer.add_rejections(draft.rejections)
    if not writer.accepted:
        causes = "; ".join(f"{c.gate}: {c.reason} ({c.count:,})" for c in _leading(writer, draft.wanted))
        raise TaskmillError(
            f"No task was accepted, so nothing was released. {causes or 'Check the sources.'}"
        )

    filled = defaultdict(list)
    for family, split in sorted(writer.accepted):
        filled[family].append(split)
    notes = tuple(dict.fromkeys([*splits.notes, *empty_split_notes(filled, splits)]))
    digest = writer.digest()
    return Manifest(
        version=version_name(digest),
        digest=digest,
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        recipe=recipe_record(draft.recipe),
        sources=tuple(map(SourceRecord.model_validate, draft.sources.usable)),
        skipped=tuple(map(skipped_record, draft.sources.skipped)),
        splits=SplitRecord(by=splits.by, environments=environments, notes=notes),
        families={family: _family(family, draft, writer) for family in [*draft.wanted, *filled]},
        tools=tool_versions(),
        files=writer.listing(),
    )


def _family(family: str, draft: Draft, writer: Writer) -> FamilyRecord:
    accepted = sum(count for (name, _), count in writer.accepted.items() if name == family)
    wanted = draft.wanted.get(family, accepted)
    shortfall = Shortfall(missing=wanted - accepted, reasons=_leading(writer, [family]))
    return FamilyRecord(
        wanted=wanted,
        accepted=accepted,
        gates=tuple(draft.gates.get(family, ())),
        shortfall=shortfall if accepted < wanted else None,
    )


def _leading(writer: Writer, families: Container[str]) -> tuple[Cause, ...]:
    counts: Counter[tuple[str, str]] = Counter()
    for (family, gate, reason), count in sorted(writer.rejected.items()):
        if family in families:
            counts[gate, reason] += count
    leading = counts.most_common(LEADING_REASONS)
    return tuple(Cause(gate=gate, reason=reason, count=count) for (gate, reason), count in leading)
