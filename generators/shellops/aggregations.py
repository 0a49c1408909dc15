"""The pieces that turn the selected records into an answer: a count, a mean, the top record and so on."""

import statistics
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import ClassVar

from taskmill.generators.common.english import plural
from taskmill.generators.shellops.bash_builder import literal, tsv
from taskmill.generators.shellops.plan_piece_base import Piece
from taskmill.generators.shellops.project import RecordField
from taskmill.generators.shellops.record_query import RequestSubject
from taskmill.generators.shellops.rejections import AmbiguousRequest

Rows = Sequence[Sequence[str]]  # a row for each record, with a value for each of the aggregation's fields


@dataclass(frozen=True)
class Aggregation(Piece):
    """Reduces rows, which hold the values of `fields`, to one answer."""

    fields: tuple[RecordField, ...]

    decimals = 0
    answer_column: ClassVar[int | None] = None  # the index of `answer_field` in `fields`

    @property
    def answer_field(self) -> RecordField | None:
        """The field of which the answer is a value, or None if the answer is a computed number."""
        return None if self.answer_column is None else self.fields[self.answer_column]

    def answers(self, rows: Rows) -> list[str]:
        """The oracle's answer, given one row or more. It holds several for a tie, and may be empty."""
        raise NotImplementedError

    def to_bash(self) -> str:
        """A pipeline stage that reads the same rows, with tabs between the values, and prints the answer."""
        raise NotImplementedError

    def questions(self, subject: RequestSubject) -> Sequence[str]:
        """Ways to ask for the answer, of which the request takes one."""
        raise NotImplementedError

    @property
    def shape(self) -> object:
        return [self.stored_name, [field.via is not None for field in self.fields]]

    @property
    def _noun(self) -> str:
        return self.fields[0].noun

    def _rounded(self, value: Fraction) -> list[str]:
        """The value to `decimals` places. Raises AmbiguousRequest if it lies halfway between two."""
        scaled = value * 10**self.decimals
        if scaled.denominator == 2:
            raise AmbiguousRequest("the answer could be rounded either way")
        return [f"{round(scaled) / 10**self.decimals:.{self.decimals}f}"]


def _numbers(rows: Rows) -> list[int]:
    return [int(row[0]) for row in rows]


class Count(Aggregation):
    def answers(self, rows: Rows) -> list[str]:
        return [str(len(rows))]

    def to_bash(self) -> str:
        return "wc -l"

    def questions(self, subject: RequestSubject) -> Sequence[str]:
        return f"Can you count {subject.plural}?", f"I need a count of {subject.plural}."


class Total(Aggregation):
    def answers(self, rows: Rows) -> list[str]:
        return [str(sum(_numbers(rows)))]

    def to_bash(self) -> str:
        return tsv('{ total += $1 } END { printf "%.0f\\n", total }')

    def questions(self, subject: RequestSubject) -> Sequence[str]:
        return (
            f"What is the total {self._noun} of {subject.plural}?",
            f"Add up the {self._noun} of {subject.plural}.",
        )


class Mean(Aggregation):
    decimals = 2

    def answers(self, rows: Rows) -> list[str]:
        return self._rounded(Fraction(sum(_numbers(rows)), len(rows)))

    def to_bash(self) -> str:
        return tsv('{ total += $1 } END { if (NR) printf "%.2f\\n", total / NR }')

    def questions(self, subject: RequestSubject) -> Sequence[str]:
        return (
            f"To two decimal places, what is the average {self._noun} of {subject.plural}?",
            f"Work out the mean {self._noun} of {subject.plural}. Two decimal places will do.",
        )


class Median(Aggregation):
    pro, decimals = True, 1

    def answers(self, rows: Rows) -> list[str]:
        return self._rounded(Fraction(statistics.median(_numbers(rows))))

    def to_bash(self) -> str:
        middle = "(x[int((NR + 1) / 2)] + x[int(NR / 2) + 1]) / 2"
        return "sort -n | " + tsv(f'{{ x[NR] = $1 }} END {{ printf "%.1f\\n", {middle} }}')

    def questions(self, subject: RequestSubject) -> Sequence[str]:
        rule = "With an even count, average the middle two."
        return (f"What is the median {self._noun} of {subject.plural}? {rule}",)


class Spread(Aggregation):
    """The highest value less the lowest."""

    def answers(self, rows: Rows) -> list[str]:
        return [str(max(_numbers(rows)) - min(_numbers(rows)))]

    def to_bash(self) -> str:
        return "sort -n | " + tsv("NR == 1 { low = $1 } { high = $1 } END { print high - low }")

    def questions(self, subject: RequestSubject) -> Sequence[str]:
        gap = f"the gap between the highest and the lowest {self._noun}"
        return (f"Among {subject.plural}, how big is {gap}?",)


class Distinct(Aggregation):
    """The number of different values."""

    min_count = 1  # how often a value must occur

    @property
    def shape(self) -> object:
        return [super().shape, self.pro]

    def answers(self, rows: Rows) -> list[str]:
        return [str(sum(count >= self.min_count for count in Counter(row[0] for row in rows).values()))]

    def to_bash(self) -> str:
        return tsv(f"++n[$1] == {self.min_count}") + " | wc -l"

    def questions(self, subject: RequestSubject) -> Sequence[str]:
        often = f" at least {self.min_count} times" if self.min_count > 1 else ""
        return (f"Among {subject.plural}, how many different {plural(self._noun)} turn up{often}?",)


class Repeated(Distinct, stored_as="Distinct"):
    """The number of different values that occur more than once."""

    pro, min_count = True, 2


@dataclass(frozen=True)
class Percentage(Aggregation, stored_as="Share"):
    """The percentage of the records whose field has this value."""

    value: str
    pro, decimals = True, 1

    def answers(self, rows: Rows) -> list[str]:
        return self._rounded(Fraction(100 * sum(row[0] == self.value for row in rows), len(rows)))

    def to_bash(self) -> str:
        return tsv(f'$1 == {literal(self.value)} {{ n++ }} END {{ if (NR) printf "%.1f\\n", 100 * n / NR }}')

    def questions(self, subject: RequestSubject) -> Sequence[str]:
        part = self.fields[0].phrase.format(self.value)
        return (
            f"Out of {subject.plural}, what percentage do the ones {part} make up? Round to one decimal.",
        )


class TopGroup(Aggregation, stored_as="Leader"):
    """The group with the most records, or with the highest total.

    `fields` holds the field to group by, the field to answer with, and optionally the field to total.
    """

    answer_column = 1

    @property
    def _weighted(self) -> bool:
        return len(self.fields) > 2

    def answers(self, rows: Rows) -> list[str]:
        totals: Counter[tuple[str, str]] = Counter()
        for row in rows:
            totals[row[0], row[1]] += int(row[2]) if self._weighted else 1
        return [value for (_, value), total in totals.items() if total == max(totals.values())]

    def to_bash(self) -> str:
        weight = "$3" if self._weighted else "1"
        add = f"{{ total[$1] += {weight}; shown[$1] = $2 }}"
        program = f"{add} END {{ for (k in total) print total[k], shown[k] }}"
        return f"{tsv(program)} | sort -rn | head -n 1 | cut -f2"

    def questions(self, subject: RequestSubject) -> Sequence[str]:
        wins = f"has the highest total {self.fields[2].noun}" if self._weighted else "comes up most often"
        group, asked = self.fields[:2]
        if asked != group:
            return (f"Among {subject.plural}, one {self._noun} {wins}. What is its {asked.noun}?",)
        return (
            f"Among {subject.plural}, which {self._noun} {wins}?",
            f"Going by {subject.plural}, tell me which {self._noun} {wins}.",
        )


@dataclass(frozen=True)
class TopRecord(Aggregation, stored_as="Best"):
    """A field of the record that ranks first, or second.

    `fields` holds the field to rank by, and the field to answer with.
    """

    highest: bool
    rank: int = 1
    answer_column = 1

    @property
    def shape(self) -> object:
        return [super().shape, self.fields[0].role, self.rank]

    def answers(self, rows: Rows) -> list[str]:
        def key(row: Sequence[str]) -> tuple[int, str]:
            return (0, row[0]) if self.fields[0].role == "date" else (int(row[0]), "")

        ranked = sorted(rows, key=key, reverse=self.highest)
        if len(ranked) < self.rank:
            return []
        top = [key(row) for row in ranked[: self.rank]]
        # A tie further up makes "second" mean two things.
        tied = {top[-1], *(value for value in top if top.count(value) > 1)}
        return [row[1] for row in ranked if key(row) in tied]

    def to_bash(self) -> str:
        flags = ("" if self.fields[0].role == "date" else "n") + ("r" if self.highest else "")
        return f"sort{f' -{flags}' if flags else ''} | sed -n {self.rank}p | cut -f2"

    def questions(self, subject: RequestSubject) -> Sequence[str]:
        high, low = ("latest", "earliest") if self.fields[0].role == "date" else ("highest", "lowest")
        best = f"the {'second ' if self.rank == 2 else ''}{high if self.highest else low} {self._noun}"
        asked = self.fields[1].qualified_noun
        if self.fields[1].role == "id":
            return (f"Of {subject.plural}, which has {best}? I need its {asked}.",)
        return (
            f"Of {subject.plural}, take the one with {best}. What is its {asked}?",
            f"Among {subject.plural}, find the one with {best} and tell me its {asked}.",
        )


class OnlyRecord(Aggregation, stored_as="Only"):
    """A field of the one record that the query selects."""

    answer_column = 0

    def answers(self, rows: Rows) -> list[str]:
        values = {row[0] for row in rows}
        return list(values) if len(values) == 1 else []

    def to_bash(self) -> str:
        return "cut -f1"

    def questions(self, subject: RequestSubject) -> Sequence[str]:
        asked = self.fields[0].qualified_noun
        if not subject.singular:
            return (f"That should leave just one. What is its {asked}?",)
        return (
            f"Can you track down {subject.singular}? There's only one, and I need its {asked}.",
            f"I'm looking for {subject.singular}. What is its {asked}?",
        )
