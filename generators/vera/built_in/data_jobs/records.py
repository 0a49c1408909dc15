"""What a data job is made of: rows, rules with their options, parts, and a business domain."""

import random
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, timedelta
from decimal import Decimal
from fractions import Fraction
from string import Template
from typing import Any, NamedTuple

Rows = Sequence[Any]  # named tuples of one type
ZERO = Decimal("0.00")
LOADED = ("id", "day", "account", "item", "quantity")


class Row(NamedTuple):
    """One thing to be billed or paid. The later parts fill in the fields that have defaults."""

    id: str
    day: str  # YYYY-MM-DD, which sorts as text
    account: str
    item: str
    quantity: int
    rate: Decimal = ZERO
    amount: Decimal = ZERO
    running: Decimal | int = 0
    net: Decimal = ZERO


class Option(NamedTuple):
    """One way to settle a rule, for the procedure, for the reference's scripts and for the oracle."""

    sentence: str  # empty for a mistake that no procedure asks for
    code: str
    value: Any


Rules = Mapping[str, Sequence[Option]]


@dataclass(frozen=True, kw_only=True)
class Part:
    """One deliverable. In its texts, `$name` stands for a word, a number or a rule: see `Terms`."""

    name: str
    title: str
    columns: tuple[str, ...]
    text: str
    rules: Rules
    compute: Callable[[Rows, "Terms"], Iterable[Any]]  # the oracle, from the last part's rows
    script: str  # Python that turns `rows`, as read from the last deliverable, into `result`
    check: tuple[str, str]  # a thought, and a command that looks at `$input` and `$output`
    numbers: Mapping[str, Sequence[int]] = field(default_factory=dict)  # one of each is drawn
    table: str = ""  # the path of its reference table
    draw_table: Callable[[Rows, "Terms", random.Random], Rows] = lambda rows, terms, rng: ()
    question: str = ""  # asks for the sum of the last column without signs, if the job ends with this part


@dataclass(frozen=True, kw_only=True)
class Domain:
    words: Mapping[str, str]  # a field's word is also its column's name
    subjects: Sequence[str]  # what a ticket calls the job
    sources: Sequence[str]
    headings: Mapping[str, Sequence[str]]  # what the sources may call each field
    units: Mapping[str, Fraction]  # the size of each, in the deliverables' unit
    items: Sequence[str]
    quantities: range
    rates: range  # in cents
    numbers: Mapping[str, Sequence[int]]  # those of the shared parts that depend on the domain's scale
    running: Part  # its own part, in which each row depends on those before it


@dataclass(frozen=True)
class Terms:
    """All that was drawn for a job. `terms[name]` is a number, or the value of a rule's option."""

    domain: Domain
    month: date  # its first day
    accounts: Sequence[str]
    numbers: Mapping[str, int]
    chosen: Mapping[str, Option]
    tables: Mapping[str, Rows] = field(default_factory=dict)

    def __getitem__(self, name: str) -> Any:
        return self.chosen[name].value if name in self.chosen else self.numbers[name]

    def day(self, offset: int) -> str:
        """The day so long after the first of the month."""
        return (self.month + timedelta(offset)).isoformat()

    def prose(self, text: str, **more: object) -> str:
        """The text with its names filled in, and each indented line joined to the one before."""
        sentences = {name: option.sentence for name, option in self.chosen.items()}
        return self._filled(text, sentences, more).replace("\n  ", " ")

    def code(self, text: str, **more: object) -> str:
        return self._filled(text, {name: option.code for name, option in self.chosen.items()}, more)

    def names(self, columns: Iterable[str]) -> list[str]:
        return [self.domain.words.get(column, column) for column in columns]

    def csv(self, rows: Rows, columns: Sequence[str]) -> str:
        """A header line and the rows, in their order. No value needs quotes."""
        cells = [self.names(columns), *([str(getattr(row, name)) for name in columns] for row in rows)]
        return "".join(",".join(line) + "\n" for line in cells)

    def _filled(self, text: str, rules: Mapping[str, str], more: Mapping[str, object]) -> str:
        months = {"month": self.day(0)[:7], "next_month": self.day(31)[:7]}
        known = {**self.domain.words, **self.numbers, **months, **more}
        fragments = {name: Template(each).substitute(known) for name, each in rules.items()}
        return Template(text).substitute(known | fragments)
