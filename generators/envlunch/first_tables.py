"""Chooses the table at which each random walk starts, so that tables get tasks by their weight."""

import random
from collections import Counter
from collections.abc import Sequence

from taskmill.generators.envlunch.column_meanings import subjects
from taskmill.generators.envlunch.encoded_database import EncodedDatabase
from taskmill.generators.envlunch.levels import Level
from taskmill.generators.envlunch.outlines import Ending, Outlines
from taskmill.generators.envlunch.query_plan import QueryPlan
from taskmill.schemas.database import Role
from taskmill.schemas.rejection import Unsupported

_SMALLEST = 0.03  # the share of the largest table's rows that any table counts for
_VIEW = 0.2  # of the weight, for a table that repeats another
_UNUSED_KEY = 6  # times the chance, for a table with a foreign key that no task has joined on yet
_DECAY = 0.75  # of a table's chance, for each walk in a row that gave no task


class FirstTables:
    """One shard's tables, and how each has fared at one level."""

    def __init__(self, tables: Sequence[QueryPlan], level: Level, endings: Sequence[Ending]) -> None:
        large = [plan for plan in tables if plan.frame().size >= level.least_rows]
        if not large:
            raise Unsupported(f"no table has {level.least_rows} rows")
        self.outlines = {plan: found for plan in large if (found := Outlines(plan, level, endings))}
        if not self.outlines:
            raise Unsupported(f"no table of {level.least_rows} rows has the categories, dates or keys needed")
        self._weights = {plan: table_weight(plan.db, plan.table) for plan in self.outlines}
        self._made: Counter[str] = Counter()
        self._failures: Counter[str] = Counter()
        db, has_joins = tables[0].db, max(level.depths) > 1
        self._unused_keys = [fk for fk in db.foreign_keys if has_joins and fk.child not in db.views]

    def choose(self, rng: random.Random) -> QueryPlan:
        """A table, most likely one that has fewer tasks than its weight calls for."""
        per_weight = (self._made.total() + 1) / sum(self._weights.values())
        chances = [
            weight
            * ((weight * per_weight + 1) / (self._made[plan.table] + 1)) ** 3
            * _DECAY ** self._failures[plan.table]
            * (_UNUSED_KEY if any(fk.child == plan.table for fk in self._unused_keys) else 1)
            for plan, weight in self._weights.items()
        ]
        [plan] = rng.choices(list(self._weights), chances)
        self._failures[plan.table] += 1  # `note_accepted` undoes this
        return plan

    def note_accepted(self, tables: Sequence[str]) -> None:
        """Takes a task's tables, the first one first."""
        self._made[tables[0]] += 1
        self._failures[tables[0]] = 0
        self._unused_keys = [fk for fk in self._unused_keys if not {fk.child, fk.parent} <= set(tables)]


def table_weight(db: EncodedDatabase, table: str) -> float:
    """Grows with rows, foreign keys and measures, so a fact table weighs most and a link table little."""
    frame = db.visible.tables[table]
    roles = Counter(field.role for field in frame.fields if field in subjects(db))
    content = 0.2 + min(roles[Role.MEASURE], 2) + 0.5 * min(roles[Role.CATEGORY] + roles[Role.DATE], 2)
    parents = sum(fk.child == table for fk in db.foreign_keys)
    # Beside a huge table, the small ones still hold most of what people ask about.
    rows = max(frame.size, _SMALLEST * max(each.size for each in db.visible.tables.values()))
    return float(rows**0.5 * content * (1 + min(parents, 2)) ** 1.5) * (_VIEW if table in db.views else 1)
