"""The clauses that look at the records of a linked collection."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from taskmill.generators.shellops.bash_builder import Script
from taskmill.generators.shellops.file_formats.base import Record, Unclear
from taskmill.generators.shellops.filters import SEEN, Predicate
from taskmill.generators.shellops.project import Comparison, Field, Link, Scene
from taskmill.generators.shellops.record_query import Clause, Query, Test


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
        return Test(f"({cells[0]} in seen)", self.others.pipeline(script, [self.link.parent.key]), SEEN)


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
