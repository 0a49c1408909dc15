"""Lays a report out as named steps, each of which reads tables or earlier steps."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from taskmill.generators.common.english import plural
from taskmill.generators.common.plain_names import identifier
from taskmill.generators.common.rules.expressions import (
    Average,
    Expression,
    Field,
    Link,
    Report,
    Term,
    Total,
    fields_in,
)
from taskmill.generators.common.rules.subject import Subject

LOAD_BATCH, IS_CURRENT = "load_batch", "is_current"  # the columns that a loading process adds


@dataclass(frozen=True)
class LatestLoads:
    """Keeps one row of each `key`, and scales `amount` down in the batches that came in cents."""

    name: str
    table: str
    key: tuple[str, ...]  # empty if no row was loaded twice
    latest: bool = True  # or else the earliest
    amount: str = ""
    in_cents: tuple[int, ...] = ()


@dataclass(frozen=True)
class CurrentRows:
    """Keeps the current rows of a table that also holds their history."""

    name: str
    table: str
    filtered: bool = True  # or else it only drops exact repeats


@dataclass(frozen=True)
class Join:
    """One row for each record, with these fields under their aliases."""

    name: str
    links: tuple[Link, ...]
    fields: tuple[Field, ...]
    staged: Mapping[str, str] = field(default_factory=dict)  # by table, the step that is read in its place
    inner: tuple[Link, ...] = ()  # records that reach no row of these are lost


@dataclass(frozen=True)
class Derive:
    """Adds a column for each term."""

    name: str
    source: str
    terms: tuple[Term, ...]


@dataclass(frozen=True)
class Rollup:
    """A `Total` for each entity, or an `Average` in one row."""

    name: str
    source: str
    alias: str
    aggregate: Total | Average


@dataclass(frozen=True)
class Attach:
    """Joins a rollup back on to the records."""

    name: str
    source: str
    rollup: Rollup


@dataclass(frozen=True)
class Summary:
    """The report itself: its group, the number of records if `counts`, and the total."""

    name: str
    source: str
    report: Report
    counts: bool


Staging = LatestLoads | CurrentRows
Step = Staging | Join | Derive | Rollup | Attach | Summary


def join_step(
    subject: Subject, fields: Sequence[Field], staging: Sequence[Staging] = (), inner: Sequence[Link] = ()
) -> Join:
    """The step that gathers these fields, through no more tables than they need."""
    needed = {link for each in fields for link in each.link.path} | {subject.own}
    links = tuple(link for link in subject.links if link in needed)
    staged = {step.table: step.name for step in staging}
    name = f"{identifier(plural(subject.noun))}_joined"
    return Join(name, links, tuple(each for each in subject.fields if each in fields), staged, tuple(inner))


def report_steps(
    subject: Subject,
    report: Report,
    *,
    counts: bool = False,
    staging: Sequence[Staging] = (),
    inner: Sequence[Link] = (),
) -> list[Step]:
    """The steps that compute a report, each after those that it reads."""
    waiting = report.terms_used()
    trees: list[Expression] = [report.value, report.where, report.by, *(t.expression for t in waiting)]
    join = join_step(subject, fields_in(*trees), staging, inner)
    steps: list[Step] = [*(step for step in staging if step.table in {x.table for x in join.links}), join]
    while waiting:
        later = {term.name for term in waiting}
        ready = [term for term in waiting if later.isdisjoint(term.cites)]
        plain = tuple(term for term in ready if not isinstance(term.expression, Total | Average))
        term, source = (plain or ready)[-1], steps[-1].name
        name = identifier(term.name)
        if isinstance(term.expression, Total | Average):
            rollup = Rollup(f"{name}_rollup", source, term.alias, term.expression)
            steps += [rollup, Attach(f"with_{name}", source, rollup)]
        else:
            steps.append(Derive(f"with_{name}", source, plain))
        waiting = [each for each in waiting if each not in (plain or [term])]
    return [*steps, Summary(f"{identifier(subject.noun)}_report", steps[-1].name, report, counts)]
