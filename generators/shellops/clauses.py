"""The pieces that filter and join. Each is a predicate in Python, a test in awk, and a phrase."""

import operator
import re
import shlex
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from taskmill.generators.shellops.formats.format import Record, Unclear
from taskmill.generators.shellops.model import PATH, Collection, Comparison, Field, Link, Scene
from taskmill.generators.shellops.query import Clause, Query, Test
from taskmill.generators.shellops.script import Script, literal
from taskmill.generators.shellops.wording import alternatives

Predicate = Callable[[Record], bool]

_OPERATORS = {">": operator.gt, ">=": operator.ge, "<": operator.lt, "<=": operator.le}
_NUMBER_WORDS = {">": "more than", ">=": "at least", "<": "under", "<=": "at most"}
_DATE_WORDS = {">=": "on or after", "<": "before", "<=": "on or before"}
_MONTHS = "January February March April May June July August September October November December"
_DAY = len("2024-01-31")
_SEEN = "seen[$1]"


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

        name = self.field.name
        return lambda record: all(_OPERATORS[sign](key(record[name]), key(v)) for sign, v in self.limits)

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
        return Test(f"({cells[0]} in seen)", f"grep -rlwF -- {shlex.quote(self.word)} . | cut -c3-", _SEEN)


@dataclass(frozen=True)
class Broken(_OnField):
    @property
    def phrase(self) -> str:
        return f"whose {self.field.noun} does not exist"

    def predicate(self, scene: Scene) -> Predicate:
        return lambda record: record[self.field.name] not in scene.workspace

    def test(self, script: Script, cells: Sequence[str]) -> Test:
        return Test(f"!({cells[0]} in seen)", "find . | cut -c3-", _SEEN)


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
        return f"with no later {self.among.one} at all for the same {self.group.noun}"

    def predicate(self, scene: Scene) -> Predicate:
        records, date, group = scene.records(self.among), self.date.name, self.group.name
        last = {record[group]: record[date] for record in sorted(records, key=lambda record: record[date])}
        return lambda record: record[date] == last[record[group]]

    def test(self, script: Script, cells: Sequence[str]) -> Test:
        source = script.reader(self.among, [self.date.name, self.group.name])
        return Test(f"{cells[0]} == last[{cells[1]}]", source, 'if ($1 > last[$2] "") last[$2] = $1')


@dataclass(frozen=True)
class _Join(Clause):
    link: Link
    others: Query

    @property
    def inner(self) -> Query:
        return self.others

    @property
    def fields(self) -> tuple[Field, ...]:
        return (self.link.field,)

    @property
    def shape(self) -> object:
        return [type(self).__name__, self.others.shape]

    def loosened(self) -> Iterator[tuple[str, Clause]]:
        return ((name, replace(self, others=looser)) for name, looser in self.others.loosened())


@dataclass(frozen=True)
class Through(_Join):
    """Records whose parent is one of the others."""

    @property
    def phrase(self) -> str:
        return self.link.phrase.format(self.others.phrase())

    def predicate(self, scene: Scene) -> Predicate:
        keys = {record[self.link.parent.key.name] for record in self.others.records(scene)}
        return lambda record: record[self.link.field.name] in keys

    def test(self, script: Script, cells: Sequence[str]) -> Test:
        return Test(f"({cells[0]} in seen)", self.others.pipeline(script, [self.link.parent.key]), _SEEN)


@dataclass(frozen=True)
class Orphaned(Through):
    @property
    def phrase(self) -> str:
        return f"whose {self.link.field.noun} is not one of the {self.link.parent.many} on file"

    def predicate(self, scene: Scene) -> Predicate:
        has_parent = super().predicate(scene)
        return lambda record: not has_parent(record)

    def test(self, script: Script, cells: Sequence[str]) -> Test:
        test = super().test(script, cells)
        return test._replace(condition=f"!{test.condition}")


@dataclass(frozen=True)
class Having(_Join):
    """Parents of at least so many of the others, or with 0, of none."""

    least: int

    @property
    def fields(self) -> tuple[Field, ...]:
        return (self.link.parent.key,)

    @property
    def phrase(self) -> str:
        amount = {0: "no", 1: "at least one"}.get(self.least, f"at least {self.least}")
        return f"with {amount} {self.others.phrase(singular=self.least == 1)}"

    @property
    def shape(self) -> object:
        return [super().shape, min(self.least, 2)]

    def predicate(self, scene: Scene) -> Predicate:
        counts = Counter(record[self.link.field.name] for record in self.others.records(scene))
        key = self.link.parent.key.name
        return lambda record: counts[record[key]] >= self.least if self.least else not counts[record[key]]

    def test(self, script: Script, cells: Sequence[str]) -> Test:
        condition = f"n[{cells[0]}] >= {self.least}" if self.least else f"!n[{cells[0]}]"
        return Test(condition, self.others.pipeline(script, [self.link.field]), "n[$1]++")


@dataclass(frozen=True)
class Against(_Join):
    """Records that exceed, or differ from, what their parent lays down."""

    comparison: Comparison
    own: Field

    @property
    def fields(self) -> tuple[Field, ...]:
        return (self.link.field, self.own)

    @property
    def phrase(self) -> str:
        return self.comparison.phrase

    def predicate(self, scene: Scene) -> Predicate:
        parents = scene.parents(self.link)

        def holds(record: Record) -> bool:
            if (parent := parents.get(record[self.link.field.name])) is None:
                if self.comparison.operator == ">":
                    raise Unclear("a record has no parent")
                return False
            own, theirs = record[self.own.name], parent[self.comparison.theirs]
            return int(own) > int(theirs) if self.comparison.operator == ">" else own != theirs

        return holds

    def test(self, script: Script, cells: Sequence[str]) -> Test:
        key, own = cells
        cast = " + 0" if self.comparison.operator == ">" else ' ""'  # or 1.10 would equal 1.1
        source = script.reader(self.link.parent, [self.link.parent.key.name, self.comparison.theirs])
        return Test(
            f"({key} in of) && {own} {self.comparison.operator} of[{key}]", source, f"of[$1] = $2{cast}"
        )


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
