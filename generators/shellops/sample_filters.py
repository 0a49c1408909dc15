"""Draws clauses that suit the records at hand. Each maker gives None where it has nothing to offer."""

import random
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from taskmill.generators.shellops import filters, join_filters
from taskmill.generators.shellops.file_formats.base import Record, Unclear
from taskmill.generators.shellops.file_formats.source_code import FILES
from taskmill.generators.shellops.project import Collection, Field, Project, Scene
from taskmill.generators.shellops.record_query import Clause, Query
from taskmill.schemas.rejection import Reject

T = TypeVar("T")
Outer = tuple[Collection, ...]  # the collections that a nested query lies within, and must not lead back to

_TRIES = 12
_EXCEPT_CHANCE = 0.22
_IDENTIFIER = re.compile(
    r"\b[A-Za-z]{2,}(?:_[a-z]{2,}|[a-z][A-Z][a-z]{2,})\w*\b|(?m:^)[a-z_]{4,}(?= \")", re.ASCII
)


class NothingFits(Reject):
    """The records at hand offer nothing for this piece. A sampler that has another to try catches it."""

    def __init__(self, reason: str = "no piece fits") -> None:
        super().__init__(reason)


def pick(rng: random.Random, options: Sequence[T]) -> T:
    if not options:
        raise NothingFits
    return rng.choice(options)


def holds_files(collection: Collection) -> bool:
    return FILES in collection.parts.values()


@dataclass(frozen=True)
class Narrower:
    """Adds clauses to queries over one project."""

    project: Project
    rng: random.Random
    pro: bool

    def narrowed(
        self, query: Query, least: int, *, makers: Sequence["Maker"] = (), outer: Outer = ()
    ) -> Query:
        """One more clause, which drops a record and keeps at least `least`."""
        scene, rng = self.project.scene, self.rng
        records = query.records(scene)
        joined = sum(clause.inner is not None for clause in query.clauses)
        may_join = joined < 1 + self.pro and len(outer) < 1 + self.pro
        makers = makers or (*_FILTERS, *_JOINS * may_join, *PRO_FILTERS * (self.pro and not outer))
        taken = {clause.fields[-1].name for clause in query.clauses if clause.inner is None}
        for _ in range(_TRIES):
            try:
                clause = rng.choice(makers)(self, query.collection, records, outer)
                if query.clauses and rng.random() < _EXCEPT_CHANCE and _reads_well_negated(clause):
                    clause = filters.Except(clause)
                kept = sum(map(clause.predicate(scene), records))
            except (NothingFits, Unclear):
                continue
            if least <= kept < len(records) and clause.fields[-1].name not in taken:
                return Query(query.collection, (*query.clauses, clause))
        raise NothingFits

    def field(self, collection: Collection, *roles: str) -> Field:
        return pick(self.rng, [field for field in collection.fields if field.role in roles and field.phrase])

    def value(self, records: Sequence[Record], field: Field) -> str:
        return pick(self.rng, [record[field.name] for record in records if record.get(field.name)])


Maker = Callable[[Narrower, Collection, Sequence[Record], Outer], Clause]


def _reads_well_negated(clause: Clause) -> bool:
    return not isinstance(clause, join_filters.Orphaned | filters.Latest) and getattr(clause, "least", 1) > 0


def _one_of(among: Narrower, collection: Collection, records: Sequence[Record], outer: Outer) -> Clause:
    field = among.field(collection, "category")
    if any(link.field == field and link.parent in outer for link in collection.links):
        raise NothingFits  # it would only name the record that the outer query is about
    values = {among.value(records, field) for _ in range(1 if outer else among.rng.choice((1, 1, 2)))}
    return filters.OneOf(field, tuple(sorted(values)))


def named(among: Narrower, collection: Collection, records: Sequence[Record], outer: Outer) -> Clause:
    field = among.field(collection, "id")
    return filters.OneOf(field, (among.value(records, field),))


def _bound(among: Narrower, collection: Collection, records: Sequence[Record], outer: Outer) -> Clause:
    field, rng = among.field(collection, "number", "number", "date"), among.rng

    def limit() -> str:
        value = among.value(records, field)
        # People pick round limits, yet a value that lies right on one tests the reading of "at least".
        return value[:10] if field.role == "date" else str(round(int(value), 2 - len(value)))

    if rng.random() < 0.8:
        # "After 3 May" may or may not take in noon on that day.
        signs = (">=", "<", "<=") if field.role == "date" else (">", ">=", "<", "<=")
        return filters.Bound(field, ((rng.choice(signs), limit()),))
    low, high = sorted((limit(), limit()), key=lambda value: (len(value), value))
    if low == high:
        raise NothingFits
    return filters.Bound(field, ((">=", low), ("<=", high)))


def _starts_with(among: Narrower, collection: Collection, records: Sequence[Record], outer: Outer) -> Clause:
    field = among.field(collection, "id", "date")
    pattern = r"\d{4}-\d\d" if field.role == "date" else r"_|[a-z]+_|[A-Z][a-z]{2,}(?=[A-Z])"
    return filters.StartsWith(
        field, pick(among.rng, re.findall(f"^(?:{pattern})", among.value(records, field)))
    )


def identifiers(scene: Scene, records: Sequence[Record]) -> list[str]:
    """Compound names, and commands, that occur in more than one of these files."""
    texts = (scene.workspace[record["path"]].text for record in records)
    counts = Counter(word for text in texts for word in dict.fromkeys(_IDENTIFIER.findall(text)))
    return [word for word, count in counts.items() if count > 1]


def _mentions(among: Narrower, collection: Collection, records: Sequence[Record], outer: Outer) -> Clause:
    if not holds_files(collection):
        raise NothingFits
    return filters.Mentions(pick(among.rng, identifiers(among.project.scene, records)))


def _broken(among: Narrower, collection: Collection, records: Sequence[Record], outer: Outer) -> Clause:
    return filters.Broken(pick(among.rng, [field for field in collection.fields if field.name == "target"]))


def _through(among: Narrower, collection: Collection, records: Sequence[Record], outer: Outer) -> Clause:
    link = pick(among.rng, [link for link in collection.links if link.parent not in outer])
    if link.optional and among.rng.random() < 0.5:
        return join_filters.Orphaned(link, Query(link.parent))
    return join_filters.Through(link, among.narrowed(Query(link.parent), 1, outer=(*outer, collection)))


def _having(among: Narrower, collection: Collection, records: Sequence[Record], outer: Outer) -> Clause:
    child, link = pick(
        among.rng, [pair for pair in among.project.children(collection) if pair[0] not in outer]
    )
    others = Query(child)
    if among.rng.random() < 0.85:
        makers = (*_FILTERS, against) if outer or not among.pro else ()
        others = among.narrowed(others, 1, makers=makers, outer=(*outer, collection))
    counts = Counter(record[link.field.name] for record in others.records(among.project.scene))
    return join_filters.Having(link, others, among.rng.choice((0, 1, pick(among.rng, list(counts.values())))))


def against(among: Narrower, collection: Collection, records: Sequence[Record], outer: Outer) -> Clause:
    link, comparison = pick(
        among.rng, [(link, link.comparison) for link in collection.links if link.comparison]
    )
    return join_filters.Against(link, Query(link.parent), comparison, collection.field(comparison.own))


def _above_average(
    among: Narrower, collection: Collection, records: Sequence[Record], outer: Outer
) -> Clause:
    return filters.AboveAverage(among.field(collection, "number"), collection)


def _latest(among: Narrower, collection: Collection, records: Sequence[Record], outer: Outer) -> Clause:
    time = among.field(collection, "date")
    if "T" not in among.value(records, time):
        raise NothingFits  # only events come one after another
    return filters.Latest(time, pick(among.rng, collection.links).field, collection)


_FILTERS: tuple[Maker, ...] = (_one_of, _one_of, _one_of, _bound, _bound, _starts_with, _mentions, _broken)
_JOINS: tuple[Maker, ...] = (_through, _through, _having, _having, against)
PRO_FILTERS: tuple[Maker, ...] = (_above_average, _latest)
