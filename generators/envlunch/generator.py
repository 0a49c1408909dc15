"""The generators of `envlunch_sql` and `envlunch_pandas`: their environments, proposer and gates."""

import keyword
import random
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from threading import Lock

from cachetools import LRUCache, cached

from taskmill.engines.sql.dialects import SQLITE
from taskmill.gates import envlunch, shared
from taskmill.gates.base import Candidate
from taskmill.generators.base import Environment, Generator, Propose, Shard, Target
from taskmill.generators.common.deep.candidate import with_deep_kinds
from taskmill.generators.common.hidden_database_copies import make_copies
from taskmill.generators.common.sql_hints import (
    dialect_of,
)
from taskmill.generators.envlunch import dialects
from taskmill.generators.envlunch.candidate import EnvLunchCandidate
from taskmill.generators.envlunch.column_aliases import alias_words
from taskmill.generators.envlunch.dialects import Dialect
from taskmill.generators.envlunch.encoded_database import EncodedDatabase
from taskmill.generators.envlunch.first_tables import FirstTables
from taskmill.generators.envlunch.for_sqlite import as_sqlite_runs_it
from taskmill.generators.envlunch.levels import LEVELS
from taskmill.generators.envlunch.outlines import Ending, endings
from taskmill.generators.envlunch.query_plan import QueryPlan
from taskmill.generators.envlunch.random_walk import walk
from taskmill.generators.envlunch.reconcile.kind import PANDAS_RECONCILE, SQL_RECONCILE
from taskmill.generators.envlunch.walk_state import WalkState
from taskmill.schemas.database import Database
from taskmill.schemas.hashing import digest
from taskmill.schemas.recipe import FamilyOptions
from taskmill.schemas.source import Sources
from taskmill.schemas.task import Task

GATES = (
    envlunch.executes,
    envlunch.informative,
    envlunch.hidden_choice,
    shared.load_bearing,
    envlunch.deterministic,
    envlunch.echo,
    envlunch.key_list,
    envlunch.twins,
    shared.reference,
    shared.cheats,
)
_LEVELS_BY_TARGET = {f"level {level}": level for level in LEVELS}
_RESERVED = {"pd", "np", "df", "result", "len", "print"}
_CACHE_BYTES = 48 << 20  # of packed assets


def _generator(dialect: Dialect) -> Generator:
    environments, proposer = partial(_environments, dialect), partial(_proposer, dialect)
    targets = tuple(
        Target(name, level, tuple(dict.fromkeys(ending.kind for ending in _endings(dialect, level))))
        for name, level in _LEVELS_BY_TARGET.items()
    )
    # A long shard shares the cost of making the copies.
    return Generator(environments, targets, proposer, GATES, patience=25, shard_tasks=100)


def _endings(dialect: Dialect, level: int, kinds: Sequence[str] = ()) -> list[Ending]:
    possible = endings(LEVELS[level], pandas=dialect.pandas)
    return [ending for ending in possible if not kinds or ending.kind in kinds]


def _environments(dialect: Dialect, sources: Sources, options: FamilyOptions) -> list[Environment]:
    preferred, fallback = map(sources.of_kind, dialect.source_kinds)
    found = [
        Environment(source.name, digest(source.sha256, repr(source.content)), source.content)
        for source in (*preferred, *(fallback if dialect.pandas or not preferred else ()))
    ]
    if not preferred:
        return found
    # Lone tables cannot give a pipeline, so pandas takes databases for that alone.
    lower = dict.fromkeys(_LEVELS_BY_TARGET, "the recipe's `tables` give this level")
    return [*found[: len(preferred)], *(replace(each, unsupported=lower) for each in found[len(preferred) :])]


def _cached_size(db: EncodedDatabase) -> int:
    """Capped, so that a database over the limit is still kept until another is needed."""
    return min(sum(len(asset.data) for asset in db.assets.values()), _CACHE_BYTES)


@cached(
    LRUCache(_CACHE_BYTES, _cached_size),
    key=lambda dialect, environment, seed: (dialect.family, environment.name, environment.fingerprint, seed),
    lock=Lock(),
)
def _encode(dialect: Dialect, environment: Environment, seed: int) -> EncodedDatabase:
    """The environment with its hidden copies. They do not depend on the shard, so its tasks share them."""
    database = _as_variables(environment.content) if dialect.pandas else environment.content
    copies = make_copies(database, dialect.thinned_copies, seed, dialect.family, environment.name)
    return EncodedDatabase(database, copies)


def _proposer(dialect: Dialect, shard: Shard) -> Propose:
    if dialect_of(shard) is SQLITE:
        dialect = dialects.IN_SQLITE
    db = _encode(dialect, shard.environment, shard.seed)
    tables = [QueryPlan(db, table) for table in db.fields]
    kinds = shard.options.kinds
    first_tables = cache(lambda level: FirstTables(tables, LEVELS[level], _endings(dialect, level, kinds)))
    tried: set[str] = set()
    known = 0  # accepted tasks that `first_tables` has been told of

    def propose(target: str, rng: random.Random, accepted: Sequence[Task]) -> Candidate:
        nonlocal known
        for task in accepted[known:]:
            first_tables(task.level).note_accepted(task.evidence["origin"]["tables"])
        known, level = len(accepted), _LEVELS_BY_TARGET[target]
        hides = rng.random() < LEVELS[level].hiding_chance
        table = first_tables(level).choose(rng)
        start = WalkState(table, rng, dialect.pandas, hides)
        plan = walk(start, first_tables(level).outlines[table], LEVELS[level], tried)
        if dialect.sql is SQLITE:
            plan = as_sqlite_runs_it(plan)
        return EnvLunchCandidate(dialect, shard.environment.name, level, plan, hides)

    return propose


def _as_variables(database: Database) -> Database:
    """The database with table names that are valid Python variables: `class` becomes `class_table`."""
    names: dict[str, str] = {}
    for table in database.tables:
        plain = table.name.isascii() and table.name.isidentifier()
        name = table.name if plain else "_".join(alias_words(table.name))
        name = name if name.isidentifier() else f"table_{name}" if f"_{name}".isidentifier() else "table"
        while keyword.iskeyword(name) or name in _RESERVED or name in names.values():
            name += "_table"
        names[table.name] = name
    tables = [replace(table, name=names[table.name]) for table in database.tables]
    keys = [replace(key, table=names[key.table], parent=names[key.parent]) for key in database.foreign_keys]
    return Database(tuple(tables), tuple(keys))


SQL = with_deep_kinds(_generator(dialects.SQL), [SQL_RECONCILE], lambda database: database)
PANDAS = with_deep_kinds(_generator(dialects.PANDAS), [PANDAS_RECONCILE], _as_variables)
