"""A task's visible tables, with the keys that its prompt states or that names and values suggest."""

import copy
import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import permutations

import numpy as np

from taskmill.generators.common.column_names import names_an_identifier, singular, words
from taskmill.generators.envlunch.encoded_database import EncodedDatabase, ForeignKeyFields
from taskmill.generators.envlunch.numpy_frame import Field
from taskmill.generators.envlunch.operators import AddsColumn, Join
from taskmill.generators.envlunch.query_plan import QueryPlan
from taskmill.schemas.database import ARROW_TYPES, Column, Database, Role, Table, unpack_tables
from taskmill.schemas.task import Asset

_TYPES = {arrow: name for name, arrow in ARROW_TYPES.items()}
_LISTED_KEY = re.compile(r"^- (.+)\((.+)\) -> (.+)\((.+)\)$", re.M)


def open_data(asset: Asset, prompt: str) -> EncodedDatabase:
    db = copy.copy(_encoded(asset))
    stated = list(_stated_keys(db, prompt))
    db.foreign_keys = stated if _LISTED_KEY.search(prompt) else [*stated, *db.foreign_keys]
    return db


@lru_cache(maxsize=1)
def _encoded(asset: Asset) -> EncodedDatabase:
    tables = [
        Table(name, tuple(Column(c.name, _TYPES[c.type], Role.OTHER) for c in data.schema), data)
        for name, data in unpack_tables(asset.data).items()
    ]
    db = EncodedDatabase(Database(tuple(tables)), {})
    db.foreign_keys = list(_likely_keys(db))
    return db


def _stated_keys(db: EncodedDatabase, prompt: str) -> Iterator[ForeignKeyFields]:
    """Those of the schema, and of any line that quotes two columns, of which the second is unique."""
    fields = {str(field): field for table in db.fields.values() for field in table.values()}
    pairs = [
        [[f"{table}.{name}" for name in names.split(", ")] for table, names in (found[:2], found[2:])]
        for found in _LISTED_KEY.findall(prompt)
    ]
    quoted = (re.findall(r"`([^`]+)`", line) for line in prompt.splitlines())
    pairs += [[names[:1], names[1:]] for names in quoted if len(names) == 2]
    for pair in pairs:
        if all(name in fields for names in pair for name in names):
            ours, theirs = (tuple(fields[name] for name in names) for names in pair)
            if _is_key(db, ours, theirs):
                yield ForeignKeyFields(str(ours[0].table), ours, str(theirs[0].table), theirs)


def _likely_keys(db: EncodedDatabase) -> Iterator[ForeignKeyFields]:
    for child, parent in permutations(db.fields, 2):
        theirs, noun = list(db.fields[parent].values()), _stems(parent)
        same = [(a, b) for a in db.fields[child].values() for b in theirs if a.name.lower() == b.name.lower()]
        same = [(a, b) for a, b in same if a.name.lower() != "id" or len(same) == 1 or a.type == "text"]
        named = [(a, b) for a in db.fields[child].values() if noun <= _stems(a.name) for b in theirs[:1]]
        options: list[tuple[tuple[Field, ...], ...]] = [
            ((a,), (b,)) for a, b in dict.fromkeys([*named, *same])
        ]
        found = [option for option in options if _is_key(db, *option)]
        if not found and len(same) > 1 and _is_key(db, *(together := tuple(zip(*same, strict=True)))):
            found = [together]
        yield from (ForeignKeyFields(child, ours, parent, key) for ours, key in found)


def _stems(name: str) -> set[str]:
    return set(map(singular, words(name)))


def _is_key(db: EncodedDatabase, ours: tuple[Field, ...], theirs: tuple[Field, ...]) -> bool:
    child, parent = (db.visible.tables[str(side[0].table)] for side in (ours, theirs))
    if child is parent or any(a.type != b.type for a, b in zip(ours, theirs, strict=True)):
        return False
    found = np.isin(child.distinct(ours[0]), parent.distinct(theirs[0]))
    return len(parent.grouped(theirs).first) == parent.size and found.size > 0 and found.mean() > 0.5


def wide_tables(db: EncodedDatabase) -> list[QueryPlan]:
    """Each table with all its ancestors joined; once more for each other route to one of them."""
    plans: dict[object, QueryPlan] = {}
    for table in db.fields:
        for first in (None, *db.foreign_keys):
            plan = QueryPlan(db, table)
            keys = sorted(db.foreign_keys, key=lambda fk: fk is not first)
            for _ in db.fields:
                for fk in keys:
                    held_back = first and fk.parent == first.parent and fk is not first
                    if fk.child in plan.tables and fk.parent not in plan.tables and not held_back:
                        plan = plan.then(Join(fk.parent, fk.child_fields, fk.parent_fields, left=True))
            if first is None or first.parent in plan.tables:
                plans.setdefault((table, frozenset(plan.steps)), plan)
    return list(plans.values())


def pruned(plan: QueryPlan, *, left: bool) -> QueryPlan:
    """Without the joins and columns that no later step reads, and with inner or left joins."""
    needed: set[Field] = set()
    kept = []
    for step in reversed(plan.steps):
        if isinstance(step, Join):
            if all(field.table != step.table for field in needed):
                continue
            step = Join(step.table, step.uses, step.theirs, left)
        elif isinstance(step, AddsColumn) and step.out not in needed:
            continue
        needed.update(step.uses)
        kept.append(step)
    return plan.before(0).then(*reversed(kept))


def is_amount(field: Field) -> bool:
    return field.numeric and not (field.table and names_an_identifier(field.name))
