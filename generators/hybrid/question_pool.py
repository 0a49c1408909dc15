"""Sorts the sources' seeds into environments, and tells which of them can be used."""

import random
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

from taskmill.generators.base import Environment, Shard
from taskmill.generators.hybrid.bridge_values import has_bridge
from taskmill.generators.hybrid.query_runner import Bench, Gold
from taskmill.generators.hybrid.question_checks import is_ungrammatical
from taskmill.generators.hybrid.rename_entities import Plot, plot_of
from taskmill.generators.hybrid.sqlite_to_duckdb import parse
from taskmill.generators.hybrid.template_search_questions import plain_search_seed
from taskmill.generators.hybrid.template_sql_questions import plain_sql_seed
from taskmill.schemas.database import Database
from taskmill.schemas.hashing import digest, stream
from taskmill.schemas.recipe import FamilyOptions
from taskmill.schemas.rejection import Reject
from taskmill.schemas.source import Sources
from taskmill.schemas.source_questions import BrokenSeed, SearchSeed, Seed, SqlSeed

PLAIN_DRAWS = 400  # for one kind in one shard
_SPREAD = 0.618  # shards start this far round the seeds from each other, and so seldom meet


@dataclass(frozen=True)
class Holdings:
    """An environment's content."""

    database: Database | None
    seeds: tuple[Seed, ...] = field(repr=False)
    built_in: bool = False


def environments(sources: Sources, options: FamilyOptions) -> list[Environment]:
    """A database with its seeds, a file of search seeds, or the records of a file that fit no database."""
    databases = {source.name.casefold(): source.name for source in sources.of_kind("database")}
    seeds: dict[str, list[Seed]] = defaultdict(list)
    for source in [*sources.of_kind("text2sql"), *sources.of_kind("search")]:
        for seed in source.content:
            home = databases.get(seed.database.casefold()) if isinstance(seed, SqlSeed) else None
            seeds[home or source.name].append(seed)
    return [
        Environment(
            source.name,
            digest(source.sha256, source.decisions, repr(seeds[source.name])),
            Holdings(
                source.content if source.kind == "database" else None,
                tuple(seeds[source.name]),
                source.file == "built-in",
            ),
        )
        for source in sources.usable
        if source.kind == "database" or seeds[source.name]
    ]


def about_question(reject: Reject, id: str, question: str) -> Reject:
    """The same rejection, with the source question's id in its detail and its text as the example."""
    detail = f"{id}: {reject.detail}".removesuffix(": ")
    return Reject(reject.reason, detail, gate=reject.gate, example={"seed": id, "question": question})


class Stock:
    """One shard's seeds. Each is examined once, when it is first wanted."""

    def __init__(self, shard: Shard) -> None:
        self._shard, self._name = shard, shard.environment.name
        self._holdings: Holdings = shard.environment.content
        self._examined: dict[Seed, Gold | Plot | Reject] = {}

    @cached_property
    def bench(self) -> Bench:
        # The copies do not depend on the shard, so an environment's tasks share them.
        database = self._holdings.database or Database(())
        return Bench(database, self._shard.seed, self._shard.family, self._name)

    def dropped(self) -> Iterator[Reject]:
        """Every seed that no kind can use. An environment's first shard reports them, so each counts once."""
        for seed in self._holdings.seeds if self._shard.number == 0 else ():
            if isinstance(fault := self.examine(seed), Reject):
                # A seed of an unknown database may be from a benchmark that the recipe keeps clean.
                private = isinstance(seed, BrokenSeed) or (
                    isinstance(seed, SqlSeed) and not self._holdings.database
                )
                yield about_question(fault, seed.id, "" if private else getattr(seed, "question", ""))

    def offer(self, kind: str, rng: random.Random) -> Iterator[Gold | Plot]:
        """Usable seeds for a kind: the user's, or else plain ones."""
        wanted = Plot if kind.startswith("search_") else Gold
        seeds = list(self._holdings.seeds)
        stream(self._shard.seed, self._name, kind).shuffle(seeds)
        start = int(self._shard.number * _SPREAD % 1 * len(seeds))
        for seed in [*seeds[start:], *seeds[:start]] or self._plain(kind, rng):
            if isinstance(seed, SearchSeed) == (wanted is Plot) and isinstance(
                made := self.examine(seed), wanted
            ):
                yield made

    def examine(self, seed: Seed) -> Gold | Plot | Reject:
        if seed not in self._examined:
            try:
                self._examined[seed] = self._usable(seed)
            except Reject as fault:
                self._examined[seed] = fault
        return self._examined[seed]

    def _usable(self, seed: Seed) -> Gold | Plot:
        if isinstance(seed, BrokenSeed):
            raise Reject("broken record", seed.reason, gate="seed")
        if is_ungrammatical(seed.question):
            raise Reject("question is ungrammatical", gate="seed")
        if isinstance(seed, SearchSeed):
            return plot_of(seed)
        if self._holdings.database is None:
            raise Reject("unknown database", seed.database, gate="seed")
        if first := self._repeats.get(seed.id):
            raise Reject("repeats another seed", first, gate="seed")
        gold = self.bench.vet(seed)
        if not has_bridge(gold):
            raise Reject("no bridge for any kind", gate="membership")
        return gold

    @cached_property
    def _repeats(self) -> dict[str, str]:
        """For each seed whose query an earlier one has, that one's id."""
        first: dict[str, str] = {}
        repeats = {}
        for seed in self._holdings.seeds:
            if isinstance(seed, SqlSeed) and not is_ungrammatical(seed.question):
                with suppress(Reject):
                    query = parse(seed.query, self.bench.database).sql(normalize=True)
                    if first.setdefault(query, seed.id) != seed.id:
                        repeats[seed.id] = first[query]
        return repeats

    def _plain(self, kind: str, rng: random.Random) -> Iterator[Seed]:
        seen = set()
        for _ in range(PLAIN_DRAWS):
            seed: Seed | None
            if kind.startswith("search_"):
                seed = plain_search_seed(self._name, rng) if self._holdings.built_in else None
            else:
                seed = plain_sql_seed(self._name, self.bench.database, kind, rng)
            if seed and seed.id not in seen:
                seen.add(seed.id)
                yield seed
