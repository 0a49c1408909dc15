"""Writes text-to-SQL questions from templates, for a database that comes with none."""

import random
from collections.abc import Callable
from dataclasses import dataclass

from sqlglot import exp

from taskmill.generators.common.column_names import word_set, words
from taskmill.generators.common.currencies import currency_columns
from taskmill.generators.common.english import plural
from taskmill.generators.common.plain_names import row_noun
from taskmill.generators.common.repeated_tables import repeating_keys
from taskmill.generators.hybrid.bridge_values import is_quotable
from taskmill.generators.hybrid.column_wording import spoken_name, total_of
from taskmill.schemas.database import Column, Database, Role, Table
from taskmill.schemas.hashing import digest
from taskmill.schemas.source_questions import SqlQuestion

MAX_GROUPS = 25  # a category with more values picks out too few rows to ask about

# Nobody ranks or averages by a coordinate, and a flag or a name like `written_by` is no noun.
_COORDINATES = word_set("lat latitude lng lon long longitude")
_FLAGS, _PREPOSITIONS = word_set("is has if"), word_set("at by for from in on to")

_Written = tuple[str, exp.Select]  # a question and its query


class _NothingToAsk(Exception):
    """The database lacks the column, value or foreign key that a template needs."""


@dataclass(frozen=True)
class _QuestionParts:
    """Draws parts of a question on one table, each both in words and as SQL."""

    database: Database
    table: Table
    rng: random.Random
    joined_on: tuple[str, ...] = ()  # a test or a group on these would repeat the join

    @property
    def noun(self) -> str:
        return row_noun(self.table.name)

    @property
    def nouns(self) -> str:
        return self.noun if self.noun.endswith("series") else plural(self.noun)

    @property
    def rows(self) -> exp.Select:
        return exp.Select().from_(exp.table_(self.table.name))

    def pick(self, *roles: Role) -> Column:
        """A random column with one of these roles."""
        types = ("integer", "real") if Role.MEASURE in roles else ("text",)
        fit = [c for c in self.table.columns if c.role in roles and c.type in types]
        unasked = {*self.joined_on, *currency_columns(self.database, self.table)}
        fit = [c for c in fit if c.name not in unasked and _suits_a_question(c)]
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

    def spoken(self, column: Column) -> str:
        return spoken_name(self.table, column.name)

    def value(self, column: Column) -> str:
        if not (values := self.table.data[column.name].drop_null()):
            raise _NothingToAsk
        return values[self.rng.randrange(len(values))].as_py()

    def equals(self, *roles: Role) -> tuple[str, exp.Expr]:
        """A test that a column with one of these roles has one of its values."""
        value = self.value(column := self.pick(*roles))
        if not is_quotable(value):  # a time, a ratio or a one-letter code
            raise _NothingToAsk
        return f"with the {self.spoken(column)} “{value}”", self.ref(column).eq(value)

    def narrowed(self) -> tuple[str, list[exp.Expr]]:
        """Two tests: for one category, and for a measure above a round limit."""
        among, test = self.equals(Role.CATEGORY)
        column = self.pick(Role.MEASURE)
        rounded = float(f"{self.value(column):.2g}")
        limit = int(rounded) if rounded % 1 == 0 else rounded
        return f"{among} and with {self.spoken(column)} above {limit}", [test, self.ref(column) > limit]

    def figure(self) -> tuple[str, exp.Expr]:
        """The total or the average of a measure."""
        column = self.pick(Role.MEASURE)
        if column.additive and self.rng.random() < 0.6:
            return total_of(self.spoken(column)), exp.Sum(this=self.ref(column))
        return f"average {self.spoken(column)}", exp.Avg(this=self.ref(column))


def tables_to_ask_about(database: Database) -> Database:
    """The database without the tables that only repeat another's rows, as a view of live orders does."""
    repeats = {key.table for key in repeating_keys(database)}
    return Database(
        tuple(table for table in database.tables if table.name not in repeats),
        tuple(key for key in database.foreign_keys if key.table not in repeats),
    )


def write_sql_question(name: str, database: Database, kind: str, rng: random.Random) -> SqlQuestion | None:
    """A question on the database `name` that may suit the kind. None if the drawn tables offer none."""
    try:
        question, tree = rng.choice(_TEMPLATES[kind])(database, rng)
    except _NothingToAsk:
        return None
    query = tree.sql("sqlite", identify=True)
    return SqlQuestion(f"{name}#plain-{digest(query)[:8]}", name, question, query)


def _top_row(database: Database, rng: random.Random) -> _Written:
    table = _QuestionParts(database, rng.choice(database.tables), rng)
    label, measure = table.pick(Role.LABEL), table.pick(Role.MEASURE)
    among, test = table.equals(Role.CATEGORY)
    end, order = rng.choice([("highest", table.ref(measure).desc()), ("lowest", table.ref(measure).asc())])
    best = f"has the {end} {table.spoken(measure)}"
    question = rng.choice(
        [f"Which {table.noun} {among} {best}?", f"Among the {table.nouns} {among}, which {best}?"]
    )
    return question, table.rows.select(table.ref(label)).where(test).order_by(order).limit(1)


def _top_parent(database: Database, rng: random.Random) -> _Written:
    parent, child, rows = _joined(database, rng)
    label, (phrase, figure) = parent.pick(Role.LABEL), child.figure()
    among, test = child.equals(Role.CATEGORY)
    asked = f"{parent.noun} has the highest {phrase} across its {child.nouns}"
    question = rng.choice([f"Which {asked} {among}?", f"Counting only {child.nouns} {among}, which {asked}?"])
    identity = dict.fromkeys([*parent.table.primary_key, label.name])
    keys = [exp.column(name, parent.table.name) for name in identity]
    grouped = rows.select(parent.ref(label)).where(test).group_by(*keys)
    return question, grouped.order_by(figure.desc()).limit(1)


def _figure_of_parent(database: Database, rng: random.Random) -> _Written:
    parent, child, rows = _joined(database, rng)
    (phrase, figure), (among, test) = child.figure(), parent.equals(Role.LABEL, Role.CATEGORY)
    taken = f"the {child.nouns} that belong to any {parent.noun} {among}"
    question = rng.choice([f"What is the {phrase} of {taken}?", f"Take {taken}. What is their {phrase}?"])
    return question, rows.select(figure).where(test)


def _counts_by_category(database: Database, rng: random.Random) -> _Written:
    parent, child, rows = _joined(database, rng)
    group, (among, test) = child.pick(Role.CATEGORY), parent.equals(Role.LABEL, Role.CATEGORY)
    if child.table.data[group.name].null_count:  # some would count the rows without one, and some would not
        raise _NothingToAsk
    taken = f"the {child.nouns} that belong to any {parent.noun} {among}"
    each = f"for each {child.spoken(group)} that occurs among them"
    question = rng.choice([f"Take {taken}. How many are there {each}?", f"Count {taken}, {each}."])
    return question, rows.select(child.ref(group), "COUNT(*)").where(test).group_by(child.ref(group))


def _count_in_category(database: Database, rng: random.Random) -> _Written:
    table = _QuestionParts(database, rng.choice(database.tables), rng)
    among, tests = table.narrowed()
    question = rng.choice([f"How many {table.nouns} are there {among}?", f"Count the {table.nouns} {among}."])
    return question, table.rows.select("COUNT(*)").where(*tests)


def _rows_in_category(database: Database, rng: random.Random) -> _Written:
    table = _QuestionParts(database, rng.choice(database.tables), rng)
    among, tests = table.narrowed()
    question = rng.choice([f"Which are the {table.nouns} {among}?", f"List the {table.nouns} {among}."])
    return question, table.rows.select(table.ref(table.pick(Role.LABEL))).where(*tests)


def _parents_with_child(database: Database, rng: random.Random) -> _Written:
    parent, child, rows = _joined(database, rng)
    among, tests = child.narrowed()
    have = f"have at least one {child.noun} {among}"
    question = rng.choice([f"Which {parent.nouns} {have}?", f"List the {parent.nouns} that {have}."])
    return question, rows.select(parent.ref(parent.pick(Role.LABEL))).distinct().where(*tests)


def _joined(database: Database, rng: random.Random) -> tuple[_QuestionParts, _QuestionParts, exp.Select]:
    """A parent, a child and their join. Only one key links them, so "its records" means one thing."""
    all_keys = database.foreign_keys
    pairs = [{key.table, key.parent} for key in all_keys]
    keys = [k for k in all_keys if k.table != k.parent and pairs.count({k.table, k.parent}) == 1]
    if not keys:
        raise _NothingToAsk
    key, tables = rng.choice(keys), {table.name: table for table in database.tables}
    same = [
        exp.column(ours, key.table).eq(exp.column(theirs, key.parent))
        for ours, theirs in zip(key.columns, key.parent_columns, strict=True)
    ]
    parent, child = (
        _QuestionParts(database, tables[key.parent], rng),
        _QuestionParts(database, tables[key.table], rng, key.columns),
    )
    return parent, child, child.rows.join(exp.table_(key.parent), on=exp.and_(*same))


def _suits_a_question(column: Column) -> bool:
    parts = words(column.name) or ("",)
    return parts[0] not in _FLAGS and parts[-1] not in _PREPOSITIONS | _COORDINATES


_TEMPLATES: dict[str, tuple[Callable[[Database, random.Random], _Written], ...]] = {
    "sql2s": (_top_row, _top_parent),
    "s2sql": (_figure_of_parent, _counts_by_category, _count_in_category),
    "parallel": (_rows_in_category, _parents_with_child),
}
