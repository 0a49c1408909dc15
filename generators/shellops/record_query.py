"""Which records a request is about: a collection, narrowed by clauses that hold in any order."""

import random
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from taskmill.generators.common.english import CLAUSAL, chained, weight
from taskmill.generators.shellops.bash_builder import Script, tsv
from taskmill.generators.shellops.file_formats.base import Record
from taskmill.generators.shellops.project import Collection, Field, Scene


class Test(NamedTuple):
    """A clause in awk. It may first run `load` on each line that the command `source` prints."""

    condition: str
    source: str = ""
    load: str = ""


class Clause:
    """A piece that filters or joins."""

    pro = False  # the standard tier never uses it
    negative = False  # it names what to leave out

    @property
    def fields(self) -> tuple[Field, ...]:
        raise NotImplementedError

    @property
    def phrase(self) -> str:
        """Follows the records' noun, singular or plural."""
        raise NotImplementedError

    def predicate(self, scene: Scene) -> Callable[[Record], bool]:
        raise NotImplementedError

    def test(self, script: Script, cells: Sequence[str]) -> Test:
        """`cells` holds the awk expression for each of `fields`."""
        raise NotImplementedError

    @property
    def shape(self) -> object:
        return type(self).__name__

    @property
    def inner(self) -> "Query | None":
        """The records of another collection that it looks at."""
        return None

    def loosened(self) -> Iterator[tuple[str, "Clause"]]:
        """Each part that a careless reader might pass over, and the clause without it."""
        return iter(())


class Subject(NamedTuple):
    """The records, in words."""

    many: str  # "the orders placed in May"
    one: str = ""  # "the order placed in May"; empty where `lead` is needed
    lead: str = ""  # sentences that say which are meant, when one phrase would be too long


@dataclass(frozen=True)
class Query:
    collection: Collection
    clauses: tuple[Clause, ...] = ()

    def records(self, scene: Scene) -> list[Record]:
        records: Iterable[Record] = scene.records(self.collection)
        for clause in self.clauses:
            records = filter(clause.predicate(scene), records)
        return list(records)

    def pipeline(self, script: Script, fields: Sequence[Field]) -> str:
        """Prints a line a record, which starts with these fields."""
        columns = [field.via.field.name if field.via else field.name for field in fields] or ["path"]
        tests = []
        for clause in self.clauses:
            columns += [field.name for field in clause.fields if field.name not in columns]
            tests.append(clause.test(script, [f"${columns.index(f.name) + 1}" for f in clause.fields]))
        stages = list(_stages(script, tests))
        for place, field in enumerate(fields, 1):
            if field.via:
                parents = script.reader(field.via.parent, [field.via.parent.key.name, field.name])
                stages.append(
                    script.looking_up(parents, "of[$1] = $2", f"{{ ${place} = of[${place}]; print }}")
                )
        return " |\n  ".join([script.reader(self.collection, columns), *stages])

    def phrase(self, *, singular: bool = False) -> str:
        """The noun and its clauses. One that names other records comes last, or the rest seem theirs."""
        phrases = [clause.phrase for clause in sorted(self.clauses, key=_place)]
        noun = self.collection.one if singular else self.collection.many
        return chained(noun, phrases)

    @property
    def is_brief(self) -> bool:
        joins = sum(clause.inner is not None for clause in self.clauses)
        if joins and any(c.inner is None and weight(c.phrase) == CLAUSAL for c in self.clauses):
            return False  # "whose amount is above the average and placed by" does not parse
        return len(self.clauses) <= 2 and joins <= 1 and not any(c.negative for c in self.clauses)

    def subject(self, rng: random.Random) -> Subject:
        if self.is_brief:
            return Subject(f"the {self.phrase()}", f"the {self.phrase(singular=True)}")
        wanted = sorted((c for c in self.clauses if not c.negative), key=_place)
        opening = 2 if len(wanted) > 2 and replace(self, clauses=tuple(wanted[:2])).is_brief else 1
        sentences = [rng.choice(_OPENINGS).format(replace(self, clauses=tuple(wanted[:opening])).phrase())]
        narrowings, exceptions = rng.sample(_NARROWINGS, 3), rng.sample(_EXCEPTIONS, 3)
        sentences += [narrowings.pop().format(clause.phrase) for clause in wanted[opening:]]
        sentences += [exceptions.pop().format(clause.phrase) for clause in self.clauses if clause.negative]
        return Subject(f"the matching {self.collection.many}", lead=" ".join(sentences))

    def loosened(self) -> Iterator[tuple[str, "Query"]]:
        for place, clause in enumerate(self.clauses):
            before, after = self.clauses[:place], self.clauses[place + 1 :]
            yield f"'{clause.phrase}'", replace(self, clauses=before + after)
            for name, looser in clause.loosened():
                yield name, replace(self, clauses=(*before, looser, *after))

    def walk(self) -> Iterator["Query"]:
        yield self
        for clause in self.clauses:
            if clause.inner:
                yield from clause.inner.walk()

    @property
    def shape(self) -> object:
        formats = sorted({form.name for form in self.collection.parts.values()})
        return [formats, sorted((clause.shape for clause in self.clauses), key=repr)]


def _stages(script: Script, tests: Sequence[Test]) -> Iterator[str]:
    """The tests that look nothing up share one awk."""
    if plain := [test.condition for test in tests if not test.source]:
        yield tsv(plain[0] if len(plain) == 1 else " && ".join(f"({each})" for each in plain))
    yield from (script.looking_up(test.source, test.load, test.condition) for test in tests if test.source)


def _place(clause: Clause) -> tuple[bool, int]:
    return clause.inner is not None, weight(clause.phrase)


_OPENINGS = ("This is about the {}.", "Start from the {}.", "I'm interested in the {}.", "Look at the {}.")
_NARROWINGS = (
    "Of those, I only want the ones {}.",
    "Narrow that down to the ones {}.",
    "Among them, only those {} matter.",
)
_EXCEPTIONS = ("Leave out any {}.", "The ones {} don't count.", "Make an exception for any {}: skip those.")
