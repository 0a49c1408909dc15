"""Finds sources that hold the same data under other names, so that they can share a split.

Single values prove little: many tables list the same countries or dates. So the evidence is pairs of
distinctive values that stand in one row, whatever the columns are called or their order.
"""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
import polars as pl

from taskmill.corpora.row_pairs import Hashes, distinct, most_varied, pair_hashes
from taskmill.schemas.database import Database, Role, Table
from taskmill.schemas.source import Source
from taskmill.schemas.trajectory import Trajectory
from taskmill.schemas.workspace import Workspace

MIN_SHARED = 5  # pairs
MIN_OVERLAP = 0.3  # of the smaller source's pairs


def find_duplicates(sources: Sequence[Source]) -> tuple[tuple[str, ...], ...]:
    """Groups of names of sources that have equal bytes, overlapping data, or one recorded task."""
    groups = {source.name: {source.name} for source in sources}
    by_task: dict[str, set[str]] = {}  # recorded runs of one task
    for source in sources:
        if isinstance(source.content, Trajectory):
            groups[source.name] = by_task.setdefault(source.content.task, set())
            groups[source.name].add(source.name)
    others = [source for source in sources if source.kind != "trajectory"]
    hashes = {source.name: _pair_hashes(source.content) for source in others}
    for one, other in combinations(others, 2):
        if one.sha256 == other.sha256 or _overlap(hashes[one.name], hashes[other.name]):
            merged = groups[one.name] | groups[other.name]
            groups.update(dict.fromkeys(merged, merged))
    return tuple(sorted({tuple(sorted(group)) for group in groups.values() if len(group) > 1}))


def _overlap(one: Hashes, other: Hashes) -> bool:
    few, many = sorted((one, other), key=len)
    if len(few) < MIN_SHARED:
        return False
    shared = (many[np.searchsorted(many, few).clip(max=len(many) - 1)] == few).sum()
    return bool(shared >= max(MIN_SHARED, MIN_OVERLAP * len(few)))


def _pair_hashes(content: object) -> Hashes:
    """Sorted, distinct hashes of a database's pairs of values, or of a repository's files."""
    if isinstance(content, Workspace):  # two versions of a repository have most of their files in common
        files = [entry.data for entry in content.files.values() if entry.data]
        return np.unique(pl.Series(files, dtype=pl.Binary).hash().to_numpy())
    tables = content.tables if isinstance(content, Database) else ()
    return distinct(hashes for table in tables for hashes in _pairs(table))


def _pairs(table: Table) -> list[Hashes]:
    frame = pl.DataFrame(table.data)
    informative = [
        frame[column.name]
        for column in table.columns
        if column.role is not Role.KEY or column.type == "text"  # row numbers are the same everywhere
    ]
    return pair_hashes(most_varied(informative))
