"""What the domains share: declaring tables, and drawing believable values for them.

A row is a plain namespace. Only its declared columns are published, so it can also carry hidden traits (a
student's ability, an airport's congestion) from which correlated values in other tables are drawn.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, timedelta
from itertools import accumulate, product
from random import Random
from types import SimpleNamespace as Row
from typing import Any, NamedTuple, TypeVar

import pyarrow as pa
from faker import Faker

from taskmill.schemas.database import (
    ARROW_TYPES,
    Column,
    ColumnType,
    Database,
    ForeignKey,
    Role,
    Table,
    pack_tables,
)
from taskmill.schemas.source import Source

T = TypeVar("T")


class Kind(NamedTuple):
    type: ColumnType
    role: Role
    additive: bool = False


ID = Kind("integer", Role.KEY)  # numbered from 1 as rows are added
CODE = Kind("text", Role.KEY)
LABEL = Kind("text", Role.LABEL)
CATEGORY = Kind("text", Role.CATEGORY)
FLAG = Kind("boolean", Role.CATEGORY)
COUNT = Kind("integer", Role.MEASURE, additive=True)
AMOUNT = Kind("real", Role.MEASURE, additive=True)
SCORE = Kind("integer", Role.MEASURE)
RATE = Kind("real", Role.MEASURE)
YEAR = Kind("integer", Role.YEAR)
DATE = Kind("date", Role.DATE)
TIMESTAMP = Kind("timestamp", Role.DATE)

_MAIL_DOMAINS = {"example.com": 10, "example.org": 4, "example.net": 3, "mail.example": 2, "post.example": 1}


@dataclass
class Draft:
    """A table being filled. A field that names another draft holds that draft's rows, or None."""

    name: str
    fields: Mapping[str, "Kind | Draft"]
    key_width: int
    rows: list[Row] = field(default_factory=list)

    def add(self, **values: Any) -> Row:
        serial = {name: len(self.rows) + 1 for name, kind in self.fields.items() if kind is ID}
        self.rows.append(Row(**serial, **values))
        return self.rows[-1]

    def extend(self, names: str, records: Iterable[Sequence[Any]]) -> None:
        for record in records:
            self.add(**dict(zip(names.split(), record, strict=True)))

    def column(self, name: str) -> Column:
        kind = self.fields[name]
        if isinstance(kind, Kind):
            return Column(name, *kind)
        # `origin=airports` is published as origin_code, because the key of airports is airport_code.
        return Column(f"{name}_{kind.key.name.rpartition('_')[2]}", kind.key.type, Role.KEY)

    @property
    def key(self) -> Column:
        return self.column(next(iter(self.fields)))

    def values(self, name: str) -> list[Any]:
        kind, cells = self.fields[name], [getattr(row, name) for row in self.rows]
        if isinstance(kind, Draft):
            key = kind.key.name
            return [parent and getattr(parent, key) for parent in cells]
        if kind.type != "real":
            return cells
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
            if isinstance(parent, Draft)
        ]


class World(Random):
    """A database being invented, and the only source of chance for it.

    Faker supplies names alone: its date providers read the clock.
    """

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.name = name
        self.fake = Faker("en_US", use_weighting=False)
        self.fake.seed_instance(name)
        self._drafts: list[Draft] = []
        self._names: set[str] = set()

    def table(self, name: str, key_width: int = 1, /, **fields: Kind | Draft) -> Draft:
        """Declare a table whose first `key_width` fields are its primary key."""
        self._drafts.append(Draft(name, fields, key_width))
        return self._drafts[-1]

    def source(self) -> Source:
        tables = tuple(draft.table() for draft in self._drafts)
        keys = tuple(key for draft in self._drafts for key in draft.foreign_keys())
        packed = pack_tables({table.name: table.data for table in tables})
        return Source(self.name, "database", "built-in", packed.sha256, Database(tables, keys))

    def unique(self, draw: Callable[[], str]) -> str:
        while (name := draw()) in self._names:
            pass
        self._names.add(name)
        return name

    def person(self) -> str:
        return self.unique(lambda: f"{self.fake.first_name()} {self.fake.last_name()}")

    def town(self) -> str:
        return self.unique(self.fake.city)

    def named(self, *endings: str) -> str:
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

    def whole(self, median: float, spread: float = 0.3) -> int:
        return max(1, round(self.around(median, spread)))

    def score(self, mean: float, deviation: float, low: int, high: int) -> int:
        return min(high, max(low, round(self.gauss(mean, deviation))))

    def tally(self, mean: float) -> int:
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
        return day + timedelta(self.whole(median_days, spread))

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
    chance: Random
    rows: Sequence[Row]
    starts: Sequence[date]
    cumulative_weights: Sequence[float]

    def draw(self, day: date = date.max) -> Row:
        """One of the rows that exist on the day."""
        existing = bisect_right(self.starts, day)
        if not existing:
            raise ValueError(f"No row exists yet on {day}.")
        point = self.chance.random() * self.cumulative_weights[existing - 1]
        return self.rows[bisect_left(self.cumulative_weights, point)]


def by_end_of(year: int, day: date) -> date | None:
    """The day, or None when it falls after the year at which a world's records stop."""
    return day if day.year <= year else None
