"""Turns a build's accepted tasks into a version: split, written, verified, validated, then made visible."""

from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

from taskmill.corpora.atomic_io import write_file
from taskmill.corpora.read.corpus import Corpus, load
from taskmill.corpora.read.stats import stats
from taskmill.corpora.release.assign_splits import assign_splits, empty_split_notes, split_of
from taskmill.corpora.release.commit_version import Released, publish, reuse, staging
from taskmill.corpora.release.dataset_card import render_card
from taskmill.corpora.release.mix_drift import check_drift
from taskmill.corpora.release.provenance import recipe_record, skipped_record, tool_versions
from taskmill.corpora.release.secret_scan import require_no_secrets
from taskmill.corpora.release.source_limits import short_hash, source_record
from taskmill.corpora.release.task_expectations import check_task_rows
from taskmill.corpora.release.write_parquet import VersionWriter
from taskmill.corpora.release.yield_regression import check_yield
from taskmill.schemas.errors import TaskmillError
from taskmill.schemas.manifest import (
    CARD,
    MANIFEST,
    Cause,
    Expectation,
    FamilyRecord,
    Manifest,
    Retracted,
    Shortfall,
    SourceRecord,
    SplitRecord,
    version_name,
)
from taskmill.schemas.recipe import Recipe
from taskmill.schemas.rejection import Rejection
from taskmill.schemas.source import Sources
from taskmill.schemas.task import Asset, Task

LEADING_REASONS = 3

Start = Callable[[Callable[[], Any]], Callable[[], Any]]


@dataclass(frozen=True)
class VersionContents:
    """All that a version is made from."""

    recipe: Recipe
    sources: Sources
    tasks: Iterable[Task] = field(repr=False)  # accepted and in order; read several times
    asset: Callable[[str], Asset]  # by sha256
    rejections: Iterable[Rejection] = field(repr=False)
    wanted: Mapping[str, int]  # by family
    gates: Mapping[str, Sequence[str]]  # by family, in the order in which they ran
    splits: SplitRecord | None = None  # without them, the recipe and the sources' names decide
    parent: Corpus | None = None  # the version that the tasks are added to: the output folder's latest
    programs: Mapping[str, str] = field(default_factory=dict, repr=False)  # a hash for each task, by id
    shards: Mapping[str, Mapping[str, int]] = field(default_factory=dict)  # next numbers, by family
    shortfalls: Mapping[str, Shortfall] = field(default_factory=dict)  # as the planner saw them, by family

    origin: Manifest | None = None  # of the version that the tasks are copied from, in place of `sources`


def release(
    contents: VersionContents,
    out: Path,
    *,
    verify: Callable[[Path], None],
    accept: bool = False,
    start: Start = lambda check: check,
) -> Released:
    """Writes a version into `out`, checks it, and makes it the latest unless the yield guard holds it.

    `verify` gets a folder that `load` can open, and raises to stop the release. It is not called if `out`
    already holds this version, which was verified when it was made.
    `accept` releases a version that the yield guard would hold.
    `start` takes a picklable check, may run it beside `verify`, and gives a function that waits for it.
    """
    parent = contents.parent
    inherited = parent.manifest.splits if parent else None
    splits = contents.splits or assign_splits(contents.recipe, contents.sources, inherited)
    with staging(out) as folder:
        if parent and load(out).version != parent.version:
            raise TaskmillError(
                f"{out}: LATEST moved while {parent.version} was being extended. Build again."
            )
        writer = VersionWriter(folder, parent)
        manifest = _write(contents, splits, writer)
        write_file(folder / MANIFEST, manifest.to_bytes())
        comparisons: list[Expectation] = []
        if parent:
            holds, comparisons = start(partial(check_yield, parent, load(folder)))()
            if not holds and not manifest.own("tasks/"):  # the sources are used up
                return Released(parent.version, out / parent.version, new=False)
            manifest = manifest.model_copy(update={"holds": () if accept else holds})
        require_no_secrets(contents.tasks, contents.asset, contents.recipe, contents.sources)
        manifest = manifest.model_copy(update={"expectations": tuple(comparisons)})
        return check_and_publish(manifest, writer, out, verify=verify, start=start, compared=parent)


def check_and_publish(
    manifest: Manifest,
    writer: VersionWriter,
    out: Path,
    *,
    verify: Callable[[Path], None],
    start: Start = lambda check: check,
    compared: Corpus | None = None,
) -> Released:
    """The last steps of every release: checks what `writer` has staged, adds the card, and publishes it.

    `verify` and `start` are as for `release`. The mix of new tasks is compared with that of `compared`.
    """
    # Two retractions can leave the same tasks, and yet differ in the rejections and records that they keep.
    if manifest.removed is None and (released := reuse(out, manifest.version, manifest.holds)):
        return released
    folder = writer.folder
    write_file(folder / MANIFEST, manifest.to_bytes())
    expectations = start(partial(_check_tasks, compared, load(folder)))
    verify(folder)
    manifest = manifest.model_copy(update={"expectations": (*expectations(), *manifest.expectations)})
    writer.add_file(CARD, render_card(manifest, stats(load(folder))).encode())
    write_file(folder / MANIFEST, manifest.model_copy(update={"files": writer.listing()}).to_bytes())
    return publish(folder, out, manifest.version, manifest.holds)


def _check_tasks(parent: Corpus | None, child: Corpus) -> list[Expectation]:
    return [*check_task_rows(child), *check_drift(parent, child)]


def _write(contents: VersionContents, splits: SplitRecord, writer: VersionWriter) -> Manifest:
    """Writes the Parquet files, and gives their manifest, as yet without holds or expectations."""
    hashes: defaultdict[str, dict[str, None]] = defaultdict(dict)
    environments = dict(splits.environments)
    for task in contents.tasks:
        hashes[task.environment] |= dict.fromkeys(ref["sha256"] for ref in task.assets)
        if splits.by == "environment":  # one with no source behind it is recorded too
            environments[task.environment] = split_of(task, splits)
    for environment, used in hashes.items():
        writer.add_assets(environment, used, contents.asset)
    writer.add_tasks(
        (replace(task, split=split_of(task, splits)) for task in contents.tasks), contents.programs
    )
    writer.add_rejections(contents.rejections)
    if not writer.accepted:
        causes = "; ".join(
            f"{c.gate}: {c.reason} ({c.count:,})" for c in _leading_causes(writer, contents.wanted)
        )
        widest = [each.obstacles[0].sentence for each in contents.shortfalls.values() if each.obstacles]
        why = f"\nThere was no {widest[0]}. `taskmill preview` gives each source's reason." if widest else ""
        raise TaskmillError(
            f"No task was accepted, so nothing was released. {causes or 'Check the sources.'}{why}"
        )

    filled = writer.splits_filled()
    notes = tuple(dict.fromkeys([*splits.notes, *empty_split_notes(filled, splits)]))
    digest = writer.digest()
    parent = contents.parent.manifest if contents.parent else None
    families = [*contents.wanted, *filled, *(parent.families if parent else ())]
    earlier = parent or contents.origin
    sources = contents.origin.sources if contents.origin else _source_records(contents, parent)
    skipped = contents.origin.skipped if contents.origin else map(skipped_record, contents.sources.skipped)
    return Manifest(
        version=version_name(digest),
        digest=digest,
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        parent=parent.version if parent else None,
        inherited=tuple(parent.parquet("")) if parent else (),
        recipe=recipe_record(contents.recipe),
        retracted=_still_retracted(earlier.retracted, sources) if earlier else Retracted(),
        sources=sources,
        skipped=tuple(skipped),
        splits=splits.model_copy(update={"environments": environments, "notes": notes}),
        families={family: _family_record(family, contents, writer) for family in families},
        tools=tool_versions(),
        files=writer.listing(),
    )


def _source_records(contents: VersionContents, parent: Manifest | None) -> tuple[SourceRecord, ...]:
    """This build's sources, and the parent's others as retired: their tasks stay, so their licences must."""
    inherited = parent.sources if parent else ()
    records = {source.name: source.model_copy(update={"retired": True}) for source in inherited}
    records |= {source.name: source_record(source, contents.recipe) for source in contents.sources.usable}
    return tuple(record for _, record in sorted(records.items()))


def _still_retracted(before: Retracted, sources: Iterable[SourceRecord]) -> Retracted:
    """Without the environments that were mended and have come back."""
    back = {short_hash(source.name) for source in sources}
    environments = tuple(each for each in before.environments if each.name not in back)
    return before.model_copy(update={"environments": environments})


def _family_record(family: str, contents: VersionContents, writer: VersionWriter) -> FamilyRecord:
    inherited = contents.parent.manifest.families if contents.parent else {}
    before = inherited.get(family, FamilyRecord(wanted=0, accepted=0, gates=()))
    accepted = writer.tasks_of(family)
    wanted = before.accepted + contents.wanted[family] if family in contents.wanted else accepted
    counted = {"missing": wanted - accepted, "reasons": _leading_causes(writer, [family])}
    shortfall = contents.shortfalls.get(family, Shortfall(missing=0)).model_copy(update=counted)
    return FamilyRecord(
        wanted=wanted,
        accepted=accepted,
        gates=tuple(contents.gates.get(family, before.gates)),
        shortfall=shortfall if accepted < wanted else None,
        shards=dict(contents.shards.get(family, before.shards)),
    )


def _leading_causes(writer: VersionWriter, families: Container[str]) -> tuple[Cause, ...]:
    counts: Counter[tuple[str, str]] = Counter()
    for (family, gate, reason), count in sorted(writer.rejected.items()):
        if family in families:
            counts[gate, reason] += count
    leading = counts.most_common(LEADING_REASONS)
    return tuple(Cause(gate=gate, reason=reason, count=count) for (gate, reason), count in leading)
