"""One database as the deep kinds use it: its subjects, its hidden copies, and the records in each."""

import random
from collections.abc import Callable, Mapping, Sequence
from functools import cache, cached_property
from threading import Lock
from typing import Any

import pyarrow as pa
from cachetools import LRUCache, cached

from taskmill.generators.base import Shard
from taskmill.generators.common.hidden_database_copies import make_copies
from taskmill.generators.common.rules.base_amounts import base_amounts
from taskmill.generators.common.rules.evaluate import Records
from taskmill.generators.common.rules.expressions import Link
from taskmill.generators.common.rules.steps import Staging
from taskmill.generators.common.rules.subject import Subject, richest, subjects_of
from taskmill.schemas.database import Database, pack_tables
from taskmill.schemas.rejection import Unsupported
from taskmill.schemas.task import Asset

VISIBLE = "data"  # the asset's name; the hidden copies' names sort after it


class Dataset:
    """The tables of the visible data, or of one hidden copy."""

    def __init__(self, tables: Mapping[str, pa.Table]) -> None:
        self.tables = tables
        self._records = cache(lambda subject, staging, inner: Records(subject, tables, staging, inner))

    @cached_property
    def asset(self) -> Asset:
        return pack_tables(self.tables)

    def records(
        self, subject: Subject, staging: tuple[Staging, ...] = (), inner: tuple[Link, ...] = ()
    ) -> Records:
        return self._records(subject, staging, inner)


class DeepSource:
    """Raises `Unsupported` if the database has no table of records."""

    def __init__(self, database: Database, *seed: object) -> None:
        self.database, self.seed = database, seed
        self.all_subjects = subjects_of(database)
        self.subjects = richest(self.all_subjects)
        self.visible = Dataset({table.name: table.data for table in database.tables})

    @cached_property
    def datasets(self) -> dict[str, Dataset]:
        """The visible data, then the hidden copies, by their assets' names."""
        copies = make_copies(self.database, 1, *self.seed)
        return {VISIBLE: self.visible, **{name: Dataset(tables) for name, tables in copies.items()}}


def choose_subject(subjects: Sequence[Subject], rng: random.Random) -> Subject:
    """One of them: one with money or a tariff if there is any, and more often one of events."""
    worth = {each: max(amount.weight for amount in base_amounts(each)) for each in subjects}
    chosen = [each for each in subjects if worth[each] > 1] or subjects
    weights = [worth[each] * (1 + 3 * each.eventful) / (1 + place) for place, each in enumerate(chosen)]
    return rng.choices(chosen, weights)[0]


@cached(
    LRUCache(12),
    key=lambda shard, _: (shard.family, shard.environment.name, shard.environment.fingerprint, shard.seed),
    lock=Lock(),
)
def source_of(shard: Shard, database: Callable[[Any], Database | None]) -> DeepSource:
    """The source in the shard's environment. All of its shards get the same, so their tasks share assets."""
    if (found := database(shard.environment.content)) is None:
        raise Unsupported("no database", "this kind needs one under `databases`")
    return DeepSource(found, shard.seed, shard.family, shard.environment.name)
