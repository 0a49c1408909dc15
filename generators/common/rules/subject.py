"""Finds what a database's business is about: its tables of records, with the fields that their keys reach."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from taskmill.generators.common.column_names import head_word, singular, word_set, words
from taskmill.generators.common.currencies import MONEY, currency_columns
from taskmill.generators.common.plain_names import identifier, parent_noun, plain_name, row_noun
from taskmill.generators.common.repeated_tables import repeating_keys
from taskmill.generators.common.rules.expressions import Field, Link
from taskmill.schemas.database import Column, Database, ForeignKey, Role, Table
from taskmill.schemas.rejection import Unsupported

MIN_RECORDS = 30
MAX_SUBJECTS = 4
MAX_HOPS = 4
MAX_LINKS = 10
MAX_FIELDS = 40
MAX_CATEGORY_VALUES = 60
MAX_VALUE_CHARS = 60
MIN_ENTITIES = 8

# These lists choose what reads naturally. A rule always names its field, so no grade depends on them.
_NO_BUSINESS_USE = word_set("""
    address alt altitude birth blood bytes colour contact courtesy del deleted description diastolic dob
    elevation email first forename gender head height last lat latitude lng lon long longitude max
    milliseconds min note old ref reorder round sex smoker street surname systolic text url
""")
_LEVELS = word_set("available capacity stock")  # they add up over things, but not over time
_STANDING_DATES = word_set("commissioning created founded hire installation join opened signup")
_QUANTITIES = word_set("quantity qty unit case")
_LABELS = ("name", "title")


@dataclass(frozen=True, eq=False)
class Subject:
    """A table of records. Links and fields come nearest first."""

    links: tuple[Link, ...]
    fields: tuple[Field, ...]
    primary_key: tuple[Field, ...]
    entities: tuple[Field, ...]  # fields that many records share each value of, such as the customer
    dated_by: Field | None  # the date or year in which a record falls
    eventful: float = 0  # from 0 to 1: how surely its records are things that happened

    @property
    def own(self) -> Link:
        return self.links[0]

    @property
    def noun(self) -> str:
        return self.own.noun

    @property
    def amounts(self) -> list[Field]:
        """The record's own numbers that can be added up."""
        numbers = [field for field in self.of_sort("number") if field.link is self.own]
        return [field for field in numbers if field.additive and _LEVELS.isdisjoint(words(field.column))]

    def of_sort(self, *sorts: str) -> list[Field]:
        return [field for field in self.fields if field.sort in sorts]


def is_money(field: Field) -> bool:
    """Whether a field's name reads as a sum of money."""
    return singular(head_word(field.name.partition(" per ")[0])) in MONEY


def price_of(quantity: Field, subject: Subject) -> Field | None:
    """The nearest price that is for one of what the field counts."""
    counted = {singular(word) for word in words(quantity.name)}
    for field in subject.of_sort("number"):
        what, _, unit = field.name.lower().partition(" per ")
        priced = unit in counted if unit else counted <= _QUANTITIES
        if head_word(what) == "price" and priced and len(field.link.path) <= 2:
            return field
    return None


def subjects_of(database: Database) -> list[Subject]:
    """The richest tables of records, the best first. Raises `Unsupported` if none will do."""
    if not database.foreign_keys:
        raise Unsupported("no related tables", "the source has no foreign key")
    children = {key.table for key in database.foreign_keys if key.table != key.parent}
    children -= {key.table for key in repeating_keys(database)}
    tables = [each for each in database.tables if each.name in children and len(each.data) >= MIN_RECORDS]
    if not tables:
        raise Unsupported("too few records", f"no table with a foreign key has {MIN_RECORDS} rows")
    found = [_SubjectReader(database, table).subject() for table in tables]
    found = [each for each in found if len(each.of_sort("category", "number", "year", "date")) >= 3]
    if not found:
        raise Unsupported("too few fields", "no table reaches three categories, measures or dates")
    return sorted(found, key=lambda each: -_richness(each))[:MAX_SUBJECTS]


def richest(subjects: list[Subject]) -> list[Subject]:
    """Those that come close to the first."""
    return [each for each in subjects if _richness(each) >= _richness(subjects[0]) - 2]


def _richness(subject: Subject) -> float:
    direct = sum(link.child is subject.own for link in subject.links)
    money = any(is_money(field) for field in subject.of_sort("number") if field.link is subject.own)
    money = money or any(price_of(field, subject) for field in subject.amounts)
    return min(direct, 4) * 1.1 + 2 * bool(subject.dated_by) + 2 * money + 5 * bool(subject.amounts or money)


class _SubjectReader:
    def __init__(self, database: Database, table: Table) -> None:
        self._tables = {each.name: each for each in database.tables}
        self._database, self._keys = database, database.foreign_keys
        self._table = table
        self._aliases: set[str] = set()
        noun = row_noun(table.name)
        measures = {singular(plain_name(each.name)) for each in table.columns if each.role is Role.MEASURE}
        # A row of `degrees` with a column `Degrees` is no degree.
        own = Link(table.name, f"{noun} record" if any(noun in name for name in measures) else noun)
        self._rows = {own: pl.DataFrame(table.data)}  # by link, the row that each record reaches
        self._follow_keys()

    def subject(self) -> Subject:
        own, *parents = links = tuple(self._rows)
        primary_key = [self._field(own, name, plain_name(name), "key") for name in self._table.primary_key]
        fields = [field for link in links for field in self._described(link)][:MAX_FIELDS]
        keys = [
            self._field(link, link.key.parent_columns[0], "", "key")
            for link in parents
            if link.key and not link.key.columns[1:]
        ]
        named = [field for field in fields if field.sort == "category" and field.name]
        entities = [field for field in (*keys, *named) if self._is_entity(field)]
        every = (*fields, *keys, *primary_key)
        dated_by = _dated_by(fields)
        return Subject(links, every, tuple(primary_key), tuple(entities), dated_by, self._eventful(dated_by))

    def _eventful(self, dated_by: Field | None) -> float:
        """Users have a `created_at` as orders do, but there are far fewer of them than of what they did."""
        if not dated_by or _STANDING_DATES.isdisjoint(words(dated_by.column)):
            return float(bool(dated_by))
        return len(self._table.data) / max(len(table.data) for table in self._tables.values())

    def _follow_keys(self) -> None:
        queue = list(self._rows)
        for child in queue:
            keys = [key for key in self._keys if key.table == child.table and len(child.path) <= MAX_HOPS]
            for key in keys:
                if len(queue) < MAX_LINKS and key.parent not in (link.table for link in child.path):
                    queue.extend(self._linked(child, key))

    def _linked(self, child: Link, key: ForeignKey) -> Iterator[Link]:
        """The link that a key gives, unless it has no name of its own, or few records use it."""
        noun = row_noun(key.parent) if key.columns[1:] else parent_noun(key.columns[0], key.parent)
        twins = Counter(link.table for link in self._rows)[child.table] > 1
        taken = {link.alias for link in self._rows}
        nouns = [f"{child.noun} {noun}", f"{child.noun} {plain_name(key.columns[0])}"]
        free = [each for each in ([] if twins else [noun]) + nouns if identifier(each) not in taken]
        parent = pl.DataFrame(self._tables[key.parent].data)
        pairs = zip(key.columns, key.parent_columns, strict=True)
        ours = self._rows[child].select(pl.col(ours).alias(theirs) for ours, theirs in pairs)
        rows = ours.join(parent, on=key.parent_columns, how="left", coalesce=False, maintain_order="left")
        rows = rows.drop(key.parent_columns).rename({f"{name}_right": name for name in key.parent_columns})
        missing = rows[key.parent_columns[0]].null_count()
        if free and 2 * missing < len(rows):
            link = Link(key.parent, free[0], child, key, missing > 0)
            self._rows[link] = rows
            yield link

    def _described(self, link: Link) -> Iterator[Field]:
        """The link's categories, numbers and dates that a rule can name beyond doubt."""
        table = self._tables[link.table]
        pointing = {name for key in self._keys if key.table == table.name for name in key.columns}
        names, in_currencies = Counter(map(_spoken, table.columns)), currency_columns(self._database, table)
        label = _label(table) if link.child else None
        for column in table.columns:
            name, values = _spoken(column), self._rows[link][column.name]
            sort = "category" if column is label else _SORTS.get(column.role)
            if not sort or names[name] > 1 or (column.name in pointing and sort != "year"):
                continue
            useless = not _NO_BUSINESS_USE.isdisjoint(words(column.name)) or column.name in in_currencies
            if column is not label and (useless or (sort == "category" and head_word(name) == "name")):
                continue
            if _usable(sort, column, values):
                name = "amount" if name == "total" and not names["amount"] else name  # not "the total total"
                field = self._field(link, column.name, "" if column is label else name, sort)
                yield replace(field, additive=column.additive, description=column.description)

    def _field(self, link: Link, column: str, name: str, sort: Any) -> Field:
        # By the table's own column: a hidden copy may reach a row that no visible record does.
        nullable = link.optional or self._tables[link.table].data[column].null_count > 0
        field = Field(link, column, name, "", sort, nullable)
        alias = identifier(f"{field.noun} key" if sort == "key" and not name else field.noun)
        while alias in self._aliases:
            alias += "_2"
        self._aliases.add(alias)
        return replace(field, alias=alias)

    def _is_entity(self, field: Field) -> bool:
        values = self._rows[field.link][field.column].drop_nulls()
        named = values.dtype == pl.String or (field.sort == "key" and values.dtype.is_integer())
        return named and MIN_ENTITIES <= values.n_unique() <= len(values) / 2


_SORTS: Mapping[Role, str] = {
    Role.CATEGORY: "category",
    Role.MEASURE: "number",
    Role.YEAR: "year",
    Role.DATE: "date",
}


def _spoken(column: Column) -> str:
    return column.plain_name or plain_name(column.name)


def _label(table: Table) -> Column | None:
    """The column by which people name the table's rows, if it tells them all apart."""
    noun = row_noun(table.name)
    for column in table.columns:
        name, values = plain_name(column.name), table.data[column.name]
        names_rows = name in (noun, *_LABELS, "company name", *(f"{noun} {word}" for word in _LABELS))
        if names_rows and column.type == "text" and len(values.drop_null().unique()) == len(values):
            return column
    return None


def _usable(sort: str, column: Column, values: pl.Series) -> bool:
    present = values.drop_nulls()
    if 2 * len(present) < len(values) or present.n_unique() < 2:
        return False
    if sort != "category":
        return column.type in (("date", "timestamp") if sort == "date" else ("integer", "real"))
    if present.n_unique() > MAX_CATEGORY_VALUES or column.type not in ("text", "boolean", "integer"):
        return False
    texts = [str(value) for value in present.unique()]
    tidy = all(text.isprintable() and text == text.strip() and len(text) <= MAX_VALUE_CHARS for text in texts)
    return tidy and all(texts) and len({text.casefold() for text in texts}) == len(texts)


def _dated_by(fields: list[Field]) -> Field | None:
    """The record's own first date or year, or else that of the event that it is part of."""
    times = [field for field in fields if field.sort in ("date", "year") and not field.nullable]
    own = [field for field in times if not field.link.child]
    events = [
        field
        for field in times
        if len(field.link.path) == 2
        and field.sort == "date"
        and _STANDING_DATES.isdisjoint(words(field.column))
    ]
    return min(own or events, key=lambda field: field.sort, default=None)
