"""The pieces that give an answer. Each is a function in Python, a stage in bash, and a question."""

import statistics
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

from taskmill.generators.common.english import plural
from taskmill.generators.shellops.bash_builder import literal, tsv
from taskmill.generators.shellops.file_formats.base import Unclear
from taskmill.generators.shellops.project import Field
from taskmill.generators.shellops.record_query import Subject

Table = Sequence[Sequence[str]]  # a row a record, with a value for each of the reduction's fields


@dataclass(frozen=True)
class Reduction:
    fields: tuple[Field, ...]

    pro = False  # the standard tier never uses it
    decimals = 0

    @property
    def shown(self) -> Field | None:
        """The field whose value is the answer, unless the answer is worked out."""
        return None

    def answers(self, table: Table) -> list[str]:
        """More than one is a tie."""
        raise NotImplementedError

    def stage(self) -> str:
        raise NotImplementedError

    def questions(self, subject: Subject) -> Sequence[str]:
        raise NotImplementedError

    @property
    def shape(self) -> object:
        return [type(self).__name__, [field.via is not None for field in self.fields]]

    @property
    def _noun(self) -> str:
        return self.fields[0].noun

    def _rounded(self, value: Fraction) -> list[str]:
        scaled = value * 10**self.decimals
        if scaled.denominator == 2:
            raise Unclear("the answer could be rounded either way")
        return [f"{round(scaled) / 10**self.decimals:.{self.decimals}f}"]


def _numbers(table: Table) -> list[int]:
    return [int(row[0]) for row in table]


class Count(Reduction):
    def answers(self, table: Table) -> list[str]:
        return [str(len(table))]

    def stage(self) -> str:
        return "wc -l"

    def questions(self, subject: Subject) -> Sequence[str]:
        return f"Can you count {subject.many}?", f"I need a count of {subject.many}."


class Total(Reduction):
    def answers(self, table: Table) -> list[str]:
        return [str(sum(_numbers(table)))]

    def stage(self) -> str:
        return tsv('{ total += $1 } END { printf "%.0f\\n", total }')

    def questions(self, subject: Subject) -> Sequence[str]:
        return (
            f"What is the total {self._noun} of {subject.many}?",
            f"Add up the {self._noun} of {subject.many}.",
        )


class Mean(Reduction):
    decimals = 2

    def answers(self, table: Table) -> list[str]:
        return self._rounded(Fraction(sum(_numbers(table)), len(table)))

    def stage(self) -> str:
        return tsv('{ total += $1 } END { if (NR) printf "%.2f\\n", total / NR }')

    def questions(self, subject: Subject) -> Sequence[str]:
        return (
            f"To two decimal places, what is the average {self._noun} of {subject.many}?",
            f"Work out the mean {self._noun} of {subject.many}. Two decimal places will do.",
        )


class Median(Reduction):
    pro, decimals = True, 1

    def answers(self, table: Table) -> list[str]:
        return self._rounded(Fraction(statistics.median(_numbers(table))))

    def stage(self) -> str:
        middle = "(x[int((NR + 1) / 2)] + x[int(NR / 2) + 1]) / 2"
        return "sort -n | " + tsv(f'{{ x[NR] = $1 }} END {{ printf "%.1f\\n", {middle} }}')

    def questions(self, subject: Subject) -> Sequence[str]:
        return (
            f"What is the median {self._noun} of {subject.many}? With an even count, average the middle two.",
        )


class Spread(Reduction):
    def answers(self, table: Table) -> list[str]:
        return [str(max(_numbers(table)) - min(_numbers(table)))]

    def stage(self) -> str:
        return "sort -n | " + tsv("NR == 1 { low = $1 } { high = $1 } END { print high - low }")

    def questions(self, subject: Subject) -> Sequence[str]:
        return (f"Among {subject.many}, how big is the gap between the highest and the lowest {self._noun}?",)


@dataclass(frozen=True)
class Distinct(Reduction):
    least: int = 1  # how often a value must occur

    @property
    def pro(self) -> bool:  # type: ignore[override]
        return self.least > 1

    @property
    def shape(self) -> object:
        return [super().shape, self.pro]

    def answers(self, table: Table) -> list[str]:
        return [str(sum(count >= self.least for count in Counter(row[0] for row in table).values()))]

    def stage(self) -> str:
        return tsv(f"++n[$1] == {self.least}") + " | wc -l"

    def questions(self, subject: Subject) -> Sequence[str]:
        often = f" at least {self.least} times" if self.least > 1 else ""
        return (f"Among {subject.many}, how many different {plural(self._noun)} turn up{often}?",)


@dataclass(frozen=True)
class Share(Reduction):
    value: str
    pro, decimals = True, 1

    def answers(self, table: Table) -> list[str]:
        return self._rounded(Fraction(100 * sum(row[0] == self.value for row in table), len(table)))

    def stage(self) -> str:
        return tsv(f'$1 == {literal(self.value)} {{ n++ }} END {{ if (NR) printf "%.1f\\n", 100 * n / NR }}')

    def questions(self, subject: Subject) -> Sequence[str]:
        part = self.fields[0].phrase.format(self.value)
        return (f"Out of {subject.many}, what percentage do the ones {part} make up? Round to one decimal.",)


@dataclass(frozen=True)
class Leader(Reduction):
    """The group with the most records, or the highest total. The fields: group, what is shown, and weight."""

    @property
    def shown(self) -> Field:
        return self.fields[1]

    @property
    def _weighted(self) -> bool:
        return len(self.fields) > 2

    def answers(self, table: Table) -> list[str]:
        totals: Counter[tuple[str, str]] = Counter()
        for row in table:
            totals[row[0], row[1]] += int(row[2]) if self._weighted else 1
        return [shown for (_, shown), total in totals.items() if total == max(totals.values())]

    def stage(self) -> str:
        weight = "$3" if self._weighted else "1"
        program = (
            f"{{ total[$1] += {weight}; shown[$1] = $2 }} END {{ for (k in total) print total[k], shown[k] }}"
        )
        return f"{tsv(program)} | sort -rn | head -n 1 | cut -f2"

    def questions(self, subject: Subject) -> Sequence[str]:
        wins = f"has the highest total {self.fields[2].noun}" if self._weighted else "comes up most often"
        if self.shown != self.fields[0]:
            return (f"Among {subject.many}, one {self._noun} {wins}. What is its {self.shown.noun}?",)
        return (
            f"Among {subject.many}, which {self._noun} {wins}?",
            f"Going by {subject.many}, tell me which {self._noun} {wins}.",
        )


@dataclass(frozen=True)
class Best(Reduction):
    """A field of the record that comes first, or second. The fields: what ranks them, and what is shown."""

    highest: bool
    rank: int = 1

    @property
    def shown(self) -> Field:
        return self.fields[1]

    @property
    def shape(self) -> object:
        return [super().shape, self.fields[0].role, self.rank]

    def answers(self, table: Table) -> list[str]:
        def key(row: Sequence[str]) -> tuple[int, str]:
            return (0, row[0]) if self.fields[0].role == "date" else (int(row[0]), "")

        ranked = sorted(table, key=key, reverse=self.highest)
        if len(ranked) < self.rank:
            return []
        # A tie further up makes "second" mean two things.
        tied = {
            key(ranked[self.rank - 1]),
            *(k for k, n in Counter(map(key, ranked[: self.rank])).items() if n > 1),
        }
        return [row[1] for row in ranked if key(row) in tied]

    def stage(self) -> str:
        flags = ("" if self.fields[0].role == "date" else "n") + ("r" if self.highest else "")
        return f"sort{f' -{flags}' if flags else ''} | sed -n {self.rank}p | cut -f2"

    def questions(self, subject: Subject) -> Sequence[str]:
        second = "second " if self.rank == 2 else ""
        if self.fields[0].role == "date":
            best = f"the {second}{'latest' if self.highest else 'earliest'} {self._noun}"
        else:
            best = f"the {second}{'highest' if self.highest else 'lowest'} {self._noun}"
        if self.shown.role == "id":
            return (f"Of {subject.many}, which has {best}? I need its {self.shown.possessed}.",)
        return (
            f"Of {subject.many}, take the one with {best}. What is its {self.shown.possessed}?",
            f"Among {subject.many}, find the one with {best} and tell me its {self.shown.possessed}.",
        )


class Only(Reduction):
    """A field of the one record there is."""

    @property
    def shown(self) -> Field:
        return self.fields[0]

    def answers(self, table: Table) -> list[str]:
        values = {row[0] for row in table}
        return list(values) if len(values) == 1 else []

    def stage(self) -> str:
        return "cut -f1"

    def questions(self, subject: Subject) -> Sequence[str]:
        if not subject.one:
            return (f"That should leave just one. What is its {self.shown.possessed}?",)
        return (
            f"Can you track down {subject.one}? There's only one, and I need its {self.shown.possessed}.",
            f"I'm looking for {subject.one}. What is its {self.shown.possessed}?",
        )
