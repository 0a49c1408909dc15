"""A subject's tables as a careless loader leaves them: rows loaded twice, batches in cents, old versions."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
import polars as pl
import pyarrow as pa

from taskmill.generators.common.deep.source import Dataset, DeepSource
from taskmill.generators.common.literals import sql_name
from taskmill.generators.common.plain_names import identifier
from taskmill.generators.common.rules.expressions import Field
from taskmill.generators.common.rules.steps import IS_CURRENT, LOAD_BATCH, CurrentRows, LatestLoads, Staging
from taskmill.generators.common.rules.subject import Subject, is_money
from taskmill.schemas.hashing import digest, stream

VARIANTS = 2  # of one subject's tables; each is stored once, and shared by its tasks
BATCHES = range(102, 110)
RELOADED_SHARE = 0.12
CHANGED_SHARE = 0.6  # of a linked table's rows, which may have an older version


@dataclass(frozen=True)
class LoadedData:
    datasets: Mapping[str, Dataset]  # the visible data first
    staging: tuple[Staging, ...] = ()  # the steps that give the clean tables back


def draw_data(source: DeepSource, subject: Subject, dirt: bool, rng: random.Random) -> LoadedData:
    """The source's own datasets, or with `dirt` one variant of the subject's tables."""
    return _with_dirt(source, subject, rng.randrange(VARIANTS)) if dirt else LoadedData(source.datasets)


@lru_cache(maxsize=16)
def _with_dirt(source: DeepSource, subject: Subject, variant: int) -> LoadedData:
    """The subject's tables with their dirt. The same batches are in cents in every dataset."""
    seed = *source.seed, subject.own.table, variant
    rng, tables = stream(*seed), {table.name: table.data for table in source.database.tables}
    linked = [link.table for link in subject.links]
    free = [
        name
        for name in linked
        if {LOAD_BATCH, IS_CURRENT}.isdisjoint(map(str.lower, tables[name].column_names))
    ]
    staging: list[Staging] = []
    money = [field.column for field in subject.amounts if is_money(field)]
    key = tuple(field.column for field in subject.primary_key)
    if (key or money) and subject.own.table in free:
        batches = tuple(sorted(rng.sample(BATCHES, 2))) if money else ()
        name = f"{identifier(subject.own.table)}_latest"
        staging.append(LatestLoads(name, subject.own.table, key, True, money[0] if money else "", batches))
    once = [
        f for f in subject.of_sort("category") if f.name and f.link.child and linked.count(f.link.table) == 1
    ]
    changing = [field for field in once if field.link.table in free and len(field.link.path) == 2]
    changed = rng.choice(changing) if changing else None
    if changed:
        staging.append(CurrentRows(f"{identifier(changed.link.table)}_current", changed.link.table))
    datasets = {}
    for name, dataset in source.datasets.items():
        generator = np.random.default_rng(int(digest(*seed, name), 16))
        dirty = {table: dataset.tables[table] for table in linked}
        for step in staging:
            rows = pl.DataFrame(dirty[step.table])
            if isinstance(step, LatestLoads):
                rows = _loaded(rows, step, subject.amounts, generator)
            elif changed:
                rows = _with_history(rows, changed.column, generator)
            dirty[step.table] = _shuffled(rows, dirty[step.table].schema, generator)
        datasets[name] = Dataset(dirty)
    return LoadedData(datasets, tuple(staging))


def staging_slips(step: Staging) -> dict[str, Staging]:
    """The ways to get a cleaning step wrong without any error, by name."""
    if isinstance(step, CurrentRows):
        return {"a join that multiplies rows": replace(step, filtered=False)}
    slips: dict[str, Staging] = {
        f"batch {batch} left in cents": replace(step, in_cents=tuple(n for n in step.in_cents if n != batch))
        for batch in step.in_cents
    }
    if step.key:
        slips |= {
            "the earliest load": replace(step, latest=False),
            "rows loaded twice": replace(step, key=()),
        }
    return slips


def batch_means_sql(step: LatestLoads) -> str:
    """A query that shows which batches are in cents."""
    means = f"SELECT {LOAD_BATCH}, avg({sql_name(step.amount)}) FROM {sql_name(step.table)}"
    return f"{means} GROUP BY 1 ORDER BY 1"


def in_cents(staging: Sequence[Staging]) -> list[LatestLoads]:
    """The steps that have batches to find."""
    return [step for step in staging if isinstance(step, LatestLoads) and step.in_cents]


def _loaded(
    rows: pl.DataFrame, step: LatestLoads, amounts: list[Field], rng: np.random.Generator
) -> pl.DataFrame:
    rows = rows.with_columns(pl.Series(LOAD_BATCH, rng.choice(BATCHES, len(rows))))
    if step.key:
        stale = rows.filter(rng.random(len(rows)) < RELOADED_SHARE)
        factors = pl.Series(rng.choice([0.5, 0.8, 1, 1.25, 2], len(stale)))
        wrong = [(stale[f.column] * factors).round(2).cast(stale[f.column].dtype) for f in amounts]
        rows = pl.concat([rows, stale.with_columns(*wrong, pl.col(LOAD_BATCH) - 1)])
    if step.in_cents:
        amount = pl.col(step.amount)
        scaled = pl.when(pl.col(LOAD_BATCH).is_in(step.in_cents)).then((amount * 100).round(6))
        rows = rows.with_columns(scaled.otherwise(amount).alias(step.amount))
    return rows


def _with_history(rows: pl.DataFrame, column: str, rng: np.random.Generator) -> pl.DataFrame:
    older = rows.with_columns(rows[column].gather(rng.permutation(len(rows))))
    differs = older[column].ne_missing(rows[column]).to_numpy()
    older = older.filter(differs & (rng.random(len(rows)) < CHANGED_SHARE))
    return pl.concat([each.with_columns(pl.lit(each is rows).alias(IS_CURRENT)) for each in (rows, older)])


def _shuffled(rows: pl.DataFrame, schema: pa.Schema, rng: np.random.Generator) -> pa.Table:
    table = rows[rng.permutation(len(rows))].to_arrow()
    return table.cast(schema.append(table.schema.field(-1)))
