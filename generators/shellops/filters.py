"""The pieces that filter. Each is a predicate in Python, a test in awk, and a phrase."""

import operator
import re
import shlex
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from taskmill.generators.common.english import alternatives
from taskmill.generators.shellops.bash_builder import Script, literal
from taskmill.generators.shellops.file_formats.base import Record
from taskmill.generators.shellops.project import PATH, Collection, Field, Scene
from taskmill.generators.shellops.record_query import Clause, Query, Test

Predicate = Callable[[Record], bool]

_OPERATORS = {">": operator.gt, ">=": operator.ge, "<": operator.lt, "<=": operator.le}
_NUMBER_WORDS = {">": "more than", ">=": "at least", "<": "under", "<=": "at most"}
_DATE_WORDS = {">=": "on or after", "<": "before", "<=": "on or before"}
_MONTHS = "January February March April May June July August September October November December"
_DAY = len("2024-01-31")
SEEN = "seen[$1]"


def whole_word(word: str) -> re.Pattern[str]:
    return re.compile(rf"\b{re.escape(word)}\b", re.ASCII)


@dataclass(frozen=True)
class _OnField(Clause):
    field: Field

    @property
    def fields(self) -> tuple[Field, ...]:
        return (self.field,)


@dataclass(frozen=True)
class OneOf(_OnField):
    values: tuple[str, ...]

    @property
    def phrase(self) -> str:
        return alternatives(self.field.phrase, self.values)

    @property
    def shape(self) -> object:
        return ["OneOf", len(self.values)]

    def predicate(self, scene: Scene) -> Predicate:
        return lambda record: record.get(self.field.name) in self.values

    def test(self, script: Script, cells: Sequence[str]) -> Test:
        return Test(" || ".join(f"{cells[0]} == {literal(value)}" for value in self.values))

    def loosened(self) -> Iterator[tuple[str, Clause]]:
        for value in self.values if len(self.values) > 1 else ():
            yield f"'{value}'", replace(self, values=tuple(v for v in self.values if v != value))


@dataclass(frozen=True)
class StartsWith(_OnField):
    """A name by its first word, or a date by its month."""

    prefix: str

    @property
    def phrase(self) -> str:
        if self.field.role != "date":
            return f"whose {self.field.noun} starts with `{self.prefix}`"
        year, month = self.prefix.split("-")
        return self.field.phrase.format(f"in {_MONTHS.split()[int(month) - 1]} {year}")

    def predicate(self, scene: Scene) -> Predicate:
        return lambda record: record[self.field.name].startswith(self.prefix)

    def test(self, script: Script, cells: Sequence[str]) -> Test:
        return Test(f"index({cells[0]}, {literal(self.prefix)}) == 1")


@dataclass(frozen=True)
class Bound(_OnField):
    """A number, or the day of a date, against one limit or between two."""

    limits: tuple[tuple[str, str], ...]  # an operator and a value

    @property
    def phrase(self) -> str:
        if len(self.limits) == 2:
            low, high = (value for _, value in self.limits)
            return self.field.phrase.format(f"between {low} and {high}") + " (inclusive)"
        ((sign, value),) = self.limits
        words = _DATE_WORDS if self.field.role == "date" else _NUMBER_WORDS
        return self.field.phrase.format(f"{words[sign]} {value}")

    @property
    def shape(self) -> object:
        return ["Bound", self.field.role, len(self.limits)]

    def predicate(self, scene: Scene) -> Predicate:
        def key(value: str) -> str | int:
            return value[:_DAY] if self.field.role == "date" else int(value)

        name, limits = self.field.name, [(_OPERATORS[sign], key(value)) for sign, value in self.limits]
        return lambda record: all(holds(key(record[name]), limit) for holds, limit in limits)

    def test(self, script: Script, cells: Sequence[str]) -> Test:
        if self.field.role == "date":
            return Test(" && ".join(f'substr({cells[0]}, 1, {_DAY}) {sign} "{v}"' for sign, v in self.limits))
        return Test(" && ".join(f"{cells[0]} {sign} {value}" for sign, value in self.limits))

    def loosened(self) -> Iterator[tuple[str, Clause]]:
        for kept, (_, value) in zip(self.limits, reversed(self.limits), strict=True):
            if len(self.limits) == 2:
                yield f"the limit {value}", replace(self, limits=(kept,))


@dataclass(frozen=True)
class Mentions(Clause):
    word: str

    @property
    def fields(self) -> tuple[Field, ...]:
        return (PATH,)

    @property
    def phrase(self) -> str:
        return f"in which `{self.word}` occurs anywhere as a whole word (case-sensitive)"

    def predicate(self, scene: Scene) -> Predicate:
        pattern = whole_word(self.word)
        return lambda record: bool(pattern.search(scene.workspace[record["path"]].text))

    def test(self, script: Script, cells: Sequence[str]) -> Test:
        return Test(f"({cells[0]} in seen)", f"grep -rlwF -- {shlex.quote(self.word)} . | cut -c3-", SEEN)


@dataclass(frozen=True)
class Broken(_OnField):
    @property
    def phrase(self) -> str:
        return f"whose {self.field.noun} does not exist"

    def predicate(self, scene: Scene) -> Predicate:
        return lambda record: record[self.field.name] not in scene.workspace

    def test(self, script: Script, cells: Sequence[str]) -> Test:
        return Test(f"!({cells[0]} in seen)", "find . | cut -c3-", SEEN)


@dataclass(frozen=True)
class AboveAverage(_OnField):
    among: Collection
    pro = True

    @property
    def phrase(self) -> str:
        return f"whose {self.field.noun} is above the average over all the {self.among.many}"

    def predicate(self, scene: Scene) -> Predicate:
        values = [int(value) for value in scene.column(scene.records(self.among), self.field)]
        total = sum(values)
        return lambda record: int(record[self.field.name]) * len(values) > total

    def test(self, script: Script, cells: Sequence[str]) -> Test:
        return Test(
            f"{cells[0]} * n > total", script.reader(self.among, [self.field.name]), "n++; total += $1"
        )


@dataclass(frozen=True)
class Latest(Clause):
    """The last record of each group."""

    date: Field
    group: Field
    among: Collection
    pro = True

    @property
    def fields(self) -> tuple[Field, ...]:
        return (self.date, self.group)

    @property
    def phrase(self) -> str:
        return f"that came last in time of all the {self.among.many} for the same {self.group.noun}"

    def predicate(self, scene: Scene) -> Predicate:
        records, date, group = scene.records(self.among), self.date.name, self.group.name
        last = {record[group]: record[date] for record in sorted(records, key=lambda record: record[date])}
        return lambda record: record[date] == last[record[group]]

    def test(self, script: Script, cells: Sequence[str]) -> Test:
        source = script.reader(self.among, [self.date.name, self.group.name])
        return Test(f"{cells[0]} == last[{cells[1]}]", source, 'if ($1 > last[$2] "") last[$2] = $1')


@dataclass(frozen=True)
class Except(Clause):
    clause: Clause
    negative = True

    @property
    def fields(self) -> tuple[Field, ...]:
        return self.clause.fields

    @property
    def phrase(self) -> str:
        return self.clause.phrase

    @property
    def inner(self) -> Query | None:
        return self.clause.inner

    @property
    def shape(self) -> object:
        return ["Except", self.clause.shape]

    def predicate(self, scene: Scene) -> Predicate:
        holds = self.clause.predicate(scene)
        return lambda record: not holds(record)

    def test(self, script: Script, cells: Sequence[str]) -> Test:
        test = self.clause.test(script, cells)
        return test._replace(condition=f"!({test.condition})")

    def loosened(self) -> Iterator[tuple[str, Clause]]:
        return ((name, Except(looser)) for name, looser in self.clause.loosened())
