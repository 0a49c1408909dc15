"""Writes text-to-SQL questions from templates, for a database that comes with none."""

import random
from collections.abc import Callable
from dataclasses import dataclass

from sqlglot import exp

from taskmill.generators.common.column_names import singular, words
from taskmill.schemas.database import Column, Database, Role, Table
from taskmill.schemas.hashing import digest
from taskmill.schemas.source_questions import SqlQuestion

MAX_GROUPS = 25  # a category with more values picks out too few rows to ask about

_Written = tuple[str, exp.Select]  # a question and its query


class _NothingToAsk(Exception):
    """The database lacks the column, value or foreign key that a template needs."""


@dataclass(frozen=True)
class _QuestionParts:
    """Draws parts of a question on one table, each both in words and as SQL."""

    table: Table
    rng: random.Random

    @property
    def noun(self) -> str:
        *first, last = words(self.table.name) or (self.table.name,)
        return " ".join([*first, singular(last)])

    @property
    def rows(self) -> exp.Select:
        return exp.Select().from_(exp.table_(self.table.name))

    def pick(self, *roles: Role) -> Column:
        """A random column with one of these roles."""
        types = ("integer", "real") if Role.MEASURE in roles else ("text",)
        fit = [c for c in self.table.columns if c.role in roles and c.type in types]
        fit = [c for c in fit if c.role is not Role.CATEGORY or self._value_count(c) <= MAX_GROUPS]
        # People ask for names, not for addresses.
        named = {c for c in fit if {"name", "title"} & set(words(c.name))}
        fit = [column for column in fit if column.role is not Role.LABEL or column in named or not named]
        if not fit:
            raise _NothingToAsk
        return self.rng.choice(fit)

    def _value_count(self, column: Column) -> int:
        return len(self.table.data[column.name].unique())

    def ref(self, column: Column) -> exp.Column:
        return exp.column(column.name, self.table.name)

    def value(self, column: Column) -> str:
        if not (values := self.table.data[column.name].drop_null()):
            raise _NothingToAsk
        return values[self.rng.randrange(len(values))].as_py()

    def equals(self, *roles: Role) -> tuple[str, exp.Expr]:
        """A test that a column with one of these roles has one of its values."""
        value = self.value(column := self.pick(*roles))
        return f"whose {_spoken(column)} is “{value}”", self.ref(column).eq(value)

    def narrowed(self) -> tuple[str, list[exp.Expr]]:
        """Two tests: for one category, and for a measure above a round limit."""
        whose, test = self.equals(Role.CATEGORY)
        column = self.pick(Role.MEASURE)
        rounded = float(f"{self.value(column):.2g}")
        limit = int(rounded) if rounded % 1 == 0 else rounded
        return f"{whose} and whose {_spoken(column)} value is above {limit}", [test, self.ref(column) > limit]

    def figure(self) -> tuple[str, exp.Expr]:
        """The total or the average of a measure."""
        column = self.pick(Role.MEASURE)
        total = column.additive and self.rng.random() < 0.6
        word, function = ("total", exp.Sum) if total else ("average", exp.Avg)
        return f"{word} {_spoken(column)}", function(this=self.ref(column))


def write_sql_question(name: str, database: Database, kind: str, rng: random.Random) -> SqlQuestion | None:
    """A question on the database `name` that may suit the kind. None if the drawn tables offer none."""
    try:
        question, tree = rng.choice(_TEMPLATES[kind])(database, rng)
    except _NothingToAsk:
        return None
    query = tree.sql("sqlite", identify=True)
    return SqlQuestion(f"{name}#plain-{digest(query)[:8]}", name, question, query)


def _top_row(database: Database, rng: random.Random) -> _Written:
    table = _QuestionParts(rng.choice(database.tables), rng)
    label, measure = table.pick(Role.LABEL), table.pick(Role.MEASURE)
    among, test = table.equals(Role.CATEGORY)
    end, order = rng.choice([("highest", table.ref(measure).desc()), ("lowest", table.ref(measure).asc())])
    question = f"Of the {table.noun} records {among}, which has the {end} {_spoken(measure)} value?"
    return question, table.rows.select(table.ref(label)).where(test).order_by(order).limit(1)


def _top_parent(database: Database, rng: random.Random) -> _Written:
    parent, child, rows = _joined(database, rng)
    label, (phrase, figure) = parent.pick(Role.LABEL), child.figure()
    among, test = child.equals(Role.CATEGORY)
    question = f"Which {parent.noun} has the highest {phrase} over its {child.noun} records {among}?"
    identity = dict.fromkeys([*parent.table.primary_key, label.name])
    keys = [exp.column(name, parent.table.name) for name in identity]
    grouped = rows.select(parent.ref(label)).where(test).group_by(*keys)
    return question, grouped.order_by(figure.desc()).limit(1)


def _figure_of_parent(database: Database, rng: random.Random) -> _Written:
    parent, child, rows = _joined(database, rng)
    (phrase, figure), (whose, test) = child.figure(), parent.equals(Role.LABEL, Role.CATEGORY)
    question = f"What is the {phrase} of the {child.noun} records that belong to any {parent.noun} {whose}?"
    return question, rows.select(figure).where(test)


def _counts_by_category(database: Database, rng: random.Random) -> _Written:
    parent, child, rows = _joined(database, rng)
    group, (whose, test) = child.pick(Role.CATEGORY), parent.equals(Role.LABEL, Role.CATEGORY)
    question = (
        f"Take the {child.noun} records that belong to any {parent.noun} {whose}. "
        f"How many are there for each {_spoken(group)} that occurs among them?"
    )
    return question, rows.select(child.ref(group), "COUNT(*)").where(test).group_by(child.ref(group))


def _count_in_category(database: Database, rng: random.Random) -> _Written:
    table = _QuestionParts(rng.choice(database.tables), rng)
    whose, tests = table.narrowed()
    question = f"How many {table.noun} records are there {whose}?"
    return question, table.rows.select("COUNT(*)").where(*tests)


def _rows_in_category(database: Database, rng: random.Random) -> _Written:
    table = _QuestionParts(rng.choice(database.tables), rng)
    whose, tests = table.narrowed()
    question = f"Which {table.noun} records are there {whose}?"
    return question, table.rows.select(table.ref(table.pick(Role.LABEL))).where(*tests)


def _parents_with_child(database: Database, rng: random.Random) -> _Written:
    parent, child, rows = _joined(database, rng)
    whose, tests = child.narrowed()
    question = f"Which {parent.noun} records have at least one {child.noun} record {whose}?"
    return question, rows.select(parent.ref(parent.pick(Role.LABEL))).distinct().where(*tests)


def _joined(database: Database, rng: random.Random) -> tuple[_QuestionParts, _QuestionParts, exp.Select]:
    """A parent, a child and their join. Only one key links them, so "its records" means one thing."""
    all_keys = database.foreign_keys
    pairs = [{key.table, key.parent} for key in all_keys]
    keys = [k for k in all_keys if k.table != k.parent and pairs.count({k.table, k.parent}) == 1]
    if not keys:
        raise _NothingToAsk
    key, tables = rng.choice(keys), {table.name: _QuestionParts(table, rng) for table in database.tables}
    same = [
        exp.column(ours, key.table).eq(exp.column(theirs, key.parent))
        for ours, theirs in zip(key.columns, key.parent_columns, strict=True)
    ]
    parent, child = tables[key.parent], tables[key.table]
    return parent, child, child.rows.join(exp.table_(key.parent), on=exp.and_(*same))


def _spoken(column: Column) -> str:
    return " ".join(words(column.name)) or column.name


_TEMPLATES: dict[str, tuple[Callable[[Database, random.Random], _Written], ...]] = {
    "sql2s": (_top_row, _top_parent),
    "s2sql": (_figure_of_parent, _counts_by_category, _count_in_category),
    "parallel": (_rows_in_category, _parents_with_child),
}
