"""Plain text-to-SQL seeds, written from the schema of a database that has none."""

import random
from collections.abc import Callable
from dataclasses import dataclass

from sqlglot import exp

from taskmill.generators.common.column_names import singular, words
from taskmill.schemas.database import Column, Database, Role, Table
from taskmill.schemas.hashing import digest
from taskmill.schemas.source_questions import SqlSeed

MAX_GROUPS = 25  # a category with more values picks out too few rows to ask about

_Written = tuple[str, exp.Select]


class _Lacking(Exception):
    """The table has no column of the sort that a question needs."""


@dataclass(frozen=True)
class _View:
    """One table as a question sees it, with random choices among its columns."""

    table: Table
    rng: random.Random

    @property
    def noun(self) -> str:
        *first, last = words(self.table.name) or (self.table.name,)
        return " ".join([*first, singular(last)])

    @property
    def rows(self) -> exp.Select:
        return exp.Select().from_(self.named)

    @property
    def named(self) -> exp.Table:
        return exp.table_(self.table.name)

    def pick(self, *roles: Role) -> Column:
        wanted = ("integer", "real") if Role.MEASURE in roles else ("text",)
        fit = [c for c in self.table.columns if c.role in roles and c.type in wanted]
        fit = [
            c
            for c in fit
            if c.role is not Role.CATEGORY or len(self.table.data[c.name].unique()) <= MAX_GROUPS
        ]
        # People ask for names, not for addresses.
        named = {c for c in fit if {"name", "title"} & set(words(c.name))}
        fit = [column for column in fit if column.role is not Role.LABEL or column in named or not named]
        if not fit:
            raise _Lacking
        return self.rng.choice(fit)

    def ref(self, column: Column) -> exp.Column:
        return exp.column(column.name, self.table.name)

    def value(self, column: Column) -> str:
        if not (values := self.table.data[column.name].drop_null()):
            raise _Lacking
        return values[self.rng.randrange(len(values))].as_py()

    def equals(self, column: Column) -> tuple[str, exp.Expr]:
        value = self.value(column)
        return f"whose {_said(column)} is “{value}”", self.ref(column).eq(value)

    def exceeds(self, column: Column) -> tuple[str, exp.Expr]:
        rounded = float(f"{self.value(column):.2g}")
        limit = int(rounded) if rounded % 1 == 0 else rounded
        return f"whose {_said(column)} value is above {limit}", self.ref(column) > limit

    def narrowed(self) -> tuple[str, list[exp.Expr]]:
        """To one category, and to values above a limit."""
        whose, test = self.equals(self.pick(Role.CATEGORY))
        above, more = self.exceeds(self.pick(Role.MEASURE))
        return f"{whose} and {above}", [test, more]

    def figure(self) -> tuple[str, exp.Expr]:
        column = self.pick(Role.MEASURE)
        total = column.additive and self.rng.random() < 0.6
        word, function = ("total", exp.Sum) if total else ("average", exp.Avg)
        return f"{word} {_said(column)}", function(this=self.ref(column))


def plain_sql_seed(name: str, database: Database, kind: str, rng: random.Random) -> SqlSeed | None:
    """A seed that may suit the kind. None if the tables that were drawn offer nothing to ask about."""
    try:
        question, tree = rng.choice(_WRITERS[kind])(database, rng)
    except _Lacking:
        return None
    query = tree.sql("sqlite", identify=True)
    return SqlSeed(f"{name}#plain-{digest(query)[:8]}", name, question, query)


def _top_row(database: Database, rng: random.Random) -> _Written:
    view = _View(rng.choice(database.tables), rng)
    label, measure = view.pick(Role.LABEL), view.pick(Role.MEASURE)
    among, test = view.equals(view.pick(Role.CATEGORY))
    end, order = rng.choice([("highest", view.ref(measure).desc()), ("lowest", view.ref(measure).asc())])
    question = f"Of the {view.noun} records {among}, which has the {end} {_said(measure)} value?"
    return question, view.rows.select(view.ref(label)).where(test).order_by(order).limit(1)


def _top_parent(database: Database, rng: random.Random) -> _Written:
    parent, child, rows = _joined(database, rng)
    label, (said, figure) = parent.pick(Role.LABEL), child.figure()
    among, test = child.equals(child.pick(Role.CATEGORY))
    question = f"Which {parent.noun} has the highest {said} over its {child.noun} records {among}?"
    grouped = rows.select(parent.ref(label)).where(test).group_by(*_identity(parent, label))
    return question, grouped.order_by(figure.desc()).limit(1)


def _figure_of_parent(database: Database, rng: random.Random) -> _Written:
    parent, child, rows = _joined(database, rng)
    (said, figure), (whose, test) = child.figure(), parent.equals(parent.pick(Role.LABEL, Role.CATEGORY))
    question = f"What is the {said} of the {child.noun} records that belong to any {parent.noun} {whose}?"
    return question, rows.select(figure).where(test)


def _counts_by_category(database: Database, rng: random.Random) -> _Written:
    parent, child, rows = _joined(database, rng)
    group, (whose, test) = child.pick(Role.CATEGORY), parent.equals(parent.pick(Role.LABEL, Role.CATEGORY))
    question = (
        f"Take the {child.noun} records that belong to any {parent.noun} {whose}. "
        f"How many are there for each {_said(group)} that occurs among them?"
    )
    return question, rows.select(child.ref(group), "COUNT(*)").where(test).group_by(child.ref(group))


def _count_in_category(database: Database, rng: random.Random) -> _Written:
    view = _View(rng.choice(database.tables), rng)
    whose, tests = view.narrowed()
    question = f"How many {view.noun} records are there {whose}?"
    return question, view.rows.select("COUNT(*)").where(*tests)


def _rows_in_category(database: Database, rng: random.Random) -> _Written:
    view = _View(rng.choice(database.tables), rng)
    whose, tests = view.narrowed()
    question = f"Which {view.noun} records are there {whose}?"
    return question, view.rows.select(view.ref(view.pick(Role.LABEL))).where(*tests)


def _parents_with_child(database: Database, rng: random.Random) -> _Written:
    parent, child, rows = _joined(database, rng)
    whose, tests = child.narrowed()
    question = f"Which {parent.noun} records have at least one {child.noun} record {whose}?"
    return question, rows.select(parent.ref(parent.pick(Role.LABEL))).distinct().where(*tests)


def _joined(database: Database, rng: random.Random) -> tuple[_View, _View, exp.Select]:
    """A parent and a child that only one key links, so that "its records" can mean only one thing."""
    pairs = [{key.table, key.parent} for key in database.foreign_keys]
    keys = [
        k for k, pair in zip(database.foreign_keys, pairs, strict=True) if len(pair) > pairs.count(pair) == 1
    ]
    if not keys:
        raise _Lacking
    key, tables = rng.choice(keys), {table.name: _View(table, rng) for table in database.tables}
    same = [
        exp.column(ours, key.table).eq(exp.column(theirs, key.parent))
        for ours, theirs in zip(key.columns, key.parent_columns, strict=True)
    ]
    parent, child = tables[key.parent], tables[key.table]
    return parent, child, child.rows.join(parent.named, on=exp.and_(*same))


def _identity(view: _View, label: Column) -> list[exp.Column]:
    return [
        exp.column(name, view.table.name) for name in dict.fromkeys([*view.table.primary_key, label.name])
    ]


def _said(column: Column) -> str:
    return " ".join(words(column.name)) or column.name


_WRITERS: dict[str, tuple[Callable[[Database, random.Random], _Written], ...]] = {
    "sql2s": (_top_row, _top_parent),
    "s2sql": (_figure_of_parent, _counts_by_category, _count_in_category),
    "parallel": (_rows_in_category, _parents_with_child),
}
