"""Builds a built-in world: its tables, and believable values for their rows.

    staff = world.table("staff", id="staff_id")
    staff.add(name=Col.LABEL(world.person()), team=teams.ref(team), skill=world.around(1))

A row is a plain namespace. Only the values given through `Col` or `ref` are published as columns, so it can
also carry hidden traits, such as `skill`, from which correlated values in other tables are drawn.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, timedelta
from enum import Enum
from itertools import accumulate, product
from random import Random
from types import SimpleNamespace as Row
from typing import Any, TypeVar

import pyarrow as pa
from faker import Faker

from taskmill.schemas.database import (
    ARROW_TYPES,
    Column,
    Database,
    ForeignKey,
    Role,
    Table,
    pack_tables,
)
from taskmill.schemas.source import Source

T = TypeVar("T")

_MAIL_DOMAINS = {"example.com": 10, "example.org": 4, "example.net": 3, "mail.example": 2, "post.example": 1}


class Col(Enum):
    """A column's type, its role, and whether its sum means something. Called, it publishes a value."""

    ID = "integer", Role.KEY, False
    CODE = "text", Role.KEY, False
    LABEL = "text", Role.LABEL, False
    CATEGORY = "text", Role.CATEGORY, False
    FLAG = "boolean", Role.CATEGORY, False
    COUNT = "integer", Role.MEASURE, True
    AMOUNT = "real", Role.MEASURE, True
    SCORE = "integer", Role.MEASURE, False
    RATE = "real", Role.MEASURE, False
    YEAR = "integer", Role.YEAR, False
    DATE = "date", Role.DATE, False
    TIMESTAMP = "timestamp", Role.DATE, False

    def __call__(self, value: Any) -> "_PublishedValue":
        return _PublishedValue(self, value)


@dataclass(slots=True)
class _PublishedValue:
    column: "Col | TableBuilder"  # a table, for a foreign key into it
    value: Any


@dataclass
class TableBuilder:
    """A table being filled. Its columns are those that its rows publish, in that order."""

    name: str
    id: str | None  # the name of a first column that numbers the rows from 1
    key_width: int
    fields: dict[str, "Col | TableBuilder"] = field(default_factory=dict)
    rows: list[Row] = field(default_factory=list)

    def add(self, **values: Any) -> Row:
        """Adds a row, and gives it back with its plain values."""
        if self.id:
            values = {self.id: Col.ID(len(self.rows) + 1), **values}
        for name, given in values.items():
            if isinstance(given, _PublishedValue):
                self.fields[name], values[name] = given.column, given.value
        self.rows.append(Row(**values))
        return self.rows[-1]

    def ref(self, row: Row | None) -> _PublishedValue:
        """Publishes a foreign key to one of this table's rows."""
        return _PublishedValue(self, row)

    def column(self, name: str) -> Column:
        declared = self.fields[name]
        if isinstance(declared, Col):
            return Column(name, *declared.value)
        # `origin=airports.ref(...)` is published as origin_code, because the key of airports is airport_code.
        return Column(f"{name}_{declared.key.name.rpartition('_')[2]}", declared.key.type, Role.KEY)

    @property
    def key(self) -> Column:
        return self.column(next(iter(self.fields)))

    def values(self, name: str) -> list[Any]:
        declared, cells = self.fields[name], [getattr(row, name) for row in self.rows]
        if isinstance(declared, TableBuilder):
            key = declared.key.name
            return [parent and getattr(parent, key) for parent in cells]
        return [round(cell, 2) if isinstance(cell, float) else cell for cell in cells]

    def table(self) -> Table:
        columns = tuple(map(self.column, self.fields))
        data = {
            column.name: pa.array(self.values(name), ARROW_TYPES[column.type])
            for name, column in zip(self.fields, columns, strict=True)
        }
        return Table(self.name, columns, pa.table(data), tuple(data)[: self.key_width])

    def foreign_keys(self) -> list[ForeignKey]:
        return [
            ForeignKey(self.name, (self.column(name).name,), parent.name, (parent.key.name,))
            for name, parent in self.fields.items()
            if isinstance(parent, TableBuilder)
        ]


class WorldBuilder(Random):
    """A database being invented, and its only random stream, seeded by its name.

    Faker supplies names alone: its date providers read the clock.
    """

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.name = name
        self.fake = Faker("en_US", use_weighting=False)
        self.fake.seed_instance(name)
        self._tables: list[TableBuilder] = []
        self._names: set[str] = set()

    def table(self, name: str, *, id: str | None = None, key_width: int = 1) -> TableBuilder:
        """Starts a table whose first `key_width` columns, `id` included, are its primary key."""
        self._tables.append(TableBuilder(name, id, key_width))
        return self._tables[-1]

    def source(self) -> Source:
        tables = tuple(table.table() for table in self._tables)
        keys = tuple(key for table in self._tables for key in table.foreign_keys())
        packed = pack_tables({table.name: table.data for table in tables})
        return Source(self.name, "database", "built-in", packed.sha256, Database(tables, keys))

    def unique(self, draw: Callable[[], str]) -> str:
        """A result of `draw` that this world has not used yet."""
        while (name := draw()) in self._names:
            pass
        self._names.add(name)
        return name

    def person(self) -> str:
        return self.unique(lambda: f"{self.fake.first_name()} {self.fake.last_name()}")

    def town(self) -> str:
        return self.unique(self.fake.city)

    def business_name(self, *endings: str) -> str:
        """A surname and one of the endings, as in "Harper Logistics"."""
        return self.unique(lambda: f"{self.fake.last_name()} {self.choice(endings)}")

    def email(self, name: str) -> str:
        return f"{name.lower().replace(' ', '.')}@{self.weighted(_MAIL_DOMAINS)}"

    def phrases(self, count: int, *slots: str) -> list[str]:
        """Distinct phrases made of one comma-separated option from each slot."""
        options = product(*(slot.split(", ") for slot in slots))
        return self.sample([" ".join(words) for words in options], count)

    def chance(self, probability: float) -> bool:
        return self.random() < probability

    def maybe(self, probability: float, value: T) -> T | None:
        return value if self.chance(probability) else None

    def weighted(self, weights: Mapping[T, float]) -> T:
        return self.choices(list(weights), list(weights.values()))[0]

    def around(self, median: float, spread: float = 0.3) -> float:
        """A log-normal value to 2 decimals: positive, with a long tail upwards."""
        return round(median * self.lognormvariate(0, spread), 2)

    def whole_around(self, median: float, spread: float = 0.3) -> int:
        """As `around`, but a whole number of at least 1."""
        return max(1, round(self.around(median, spread)))

    def score(self, mean: float, deviation: float, low: int, high: int) -> int:
        """A normally distributed whole number, clipped to the bounds."""
        return min(high, max(low, round(self.gauss(mean, deviation))))

    def poisson(self, mean: float) -> int:
        """A Poisson count."""
        count, elapsed = 0, self.expovariate(1)
        while elapsed < mean:
            count, elapsed = count + 1, elapsed + self.expovariate(1)
        return count

    def days(self, count: int, first_year: int, last_year: int, busy: Sequence[int] = ()) -> list[date]:
        """Sorted days that grow more frequent over the years, and twice as frequent in the busy months."""
        first, last = date(first_year, 1, 1), date(last_year, 12, 31)
        days = [first + timedelta(offset) for offset in range((last - first).days + 1)]
        weights = [(len(days) + age) * (2 if day.month in busy else 1) for age, day in enumerate(days)]
        return sorted(self.choices(days, weights, k=count))

    def after(self, day: date, median_days: float, spread: float = 0.5) -> date:
        """A later day, by a log-normal number of days."""
        return day + timedelta(self.whole_around(median_days, spread))

    def by_end_of(self, year: int, day: date) -> date | None:
        """The day, or None when it falls after the year at which a world's records stop."""
        return day if day.year <= year else None

    def popular(self, rows: Sequence[Row], idle: int = 0, since: str | None = None) -> "Popularity":
        """Zipf popularity over the rows, `idle` of which are never drawn.

        `since` names the date from which a row exists, so that nobody orders before signing up.
        """
        ranked = enumerate(self.sample(rows, len(rows) - idle), start=2)
        entries = [(getattr(row, since) if since else date.min, 1 / rank, row) for rank, row in ranked]
        starts, weights, drawn = zip(*sorted(entries, key=lambda entry: entry[0]), strict=True)
        return Popularity(self, drawn, starts, tuple(accumulate(weights)))


@dataclass(frozen=True)
class Popularity:
    """Rows to draw from, some far more often than others. `WorldBuilder.popular` makes one."""

    random: Random
    rows: Sequence[Row]
    starts: Sequence[date]
    cumulative_weights: Sequence[float]

    def draw(self, day: date = date.max) -> Row:
        """One of the rows that exist on the day."""
        existing = bisect_right(self.starts, day)
        if not existing:
            raise ValueError(f"No row exists yet on {day}.")
        point = self.random.random() * self.cumulative_weights[existing - 1]
        return self.rows[bisect_left(self.cumulative_weights, point)]
