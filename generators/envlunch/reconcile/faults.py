"""The silent faults that a pipeline can have, and a set of them that mask one another."""

import math
import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import astuple, dataclass, replace
from functools import partial, reduce
from itertools import combinations

from taskmill.generators.common.deep.drawn_report import DrawnReport, Program
from taskmill.generators.common.deep.graded_report import same_rows
from taskmill.generators.common.deep.handbook_chapter import Misreading
from taskmill.generators.common.deep.loaded_data import staging_slips
from taskmill.generators.common.rules import expressions as x
from taskmill.generators.common.rules.edits import Edit, omissions, slips
from taskmill.generators.common.rules.evaluate import Group
from taskmill.schemas.rejection import Reject

MAX_DATA_FAULTS = 2
_TRIES = 12  # at a set of faults
_LEAST_GAP = 0.02  # from a control total, which is given to two decimals


@dataclass(frozen=True)
class Fault:
    label: str
    site: str  # a term or a table; no two faults share one
    put_in: Callable[[Program], Program]
    in_data: bool = False  # it changes which rows there are, before any rule applies

    def __str__(self) -> str:
        return f"{self.label} in {self.site}"


@dataclass(frozen=True)
class Controls:
    """What the ledger knows of a report: its records, its total, and one group's total."""

    records: int
    total: float
    group_total: float

    @classmethod
    def of(cls, rows: Sequence[Group], group: object) -> "Controls":
        own = sum(total for value, _, total in rows if value == group)
        return cls(sum(count for _, count, _ in rows), sum(total for *_, total in rows), own)

    def met_by(self, other: "Controls") -> bool:
        pairs = (self.total, other.total), (self.group_total, other.group_total)
        return self.records == other.records and all(math.isclose(*p, abs_tol=_LEAST_GAP) for p in pairs)


def with_faults(program: Program, faults: Sequence[Fault]) -> Program:
    return reduce(lambda each, fault: fault.put_in(each), faults, program)


class FaultFinder:
    """Chooses faults for the right program, by what they do on the visible data."""

    def __init__(self, drawn: DrawnReport) -> None:
        self._drawn, self._right, self._graded = drawn, drawn.right, drawn.graded
        self.group = max(self.rows([]), key=lambda row: row[1])[0]
        self.controls = Controls.of(self.rows([]), self.group)

    def rows(self, faults: Sequence[Fault]) -> list[Group]:
        """The report on the visible data, with these faults in the program."""
        return self._drawn.rows(with_faults(self._right, faults))

    def choose(self, count: int, misreadings: Sequence[Misreading], rng: random.Random) -> list[Fault]:
        """Faults of which one masks another, and of which no part meets the controls. Raises `Reject`."""
        sources = [list(self._data_faults()), [_in_term(each) for each in misreadings], list(self._slips())]
        shows: dict[Fault, bool] = {}
        tried: set[frozenset[Fault]] = set()
        for _ in range(_TRIES):
            chosen: list[Fault] = []
            for fault in _mixed(sources, rng):
                full = len(chosen) == count or (
                    fault.in_data and sum(f.in_data for f in chosen) == MAX_DATA_FAULTS
                )
                if full or any(fault.site == each.site for each in chosen):
                    continue
                if fault not in shows:
                    shows[fault] = not same_rows(self._graded.expected[0], self.rows([fault]))
                chosen += [fault] * shows[fault]
            if len(chosen) < count:
                raise Reject("too few faults change the result", f"{len(chosen)} of {count}")
            if frozenset(chosen) in tried:
                continue
            tried.add(frozenset(chosen))
            if self._masks(chosen) and not any(self._meets(part) for part in _parts(chosen)):
                return chosen
        raise Reject("no faults mask one another")

    def _gaps(self, faults: Sequence[Fault]) -> list[float]:
        pairs = zip(astuple(Controls.of(self.rows(faults), self.group)), astuple(self.controls), strict=True)
        return [abs(ours - theirs) for ours, theirs in pairs]

    def _masks(self, faults: Sequence[Fault]) -> bool:
        """Whether some right repair takes a total further from its control."""
        before = self._gaps(faults)
        repaired = (self._gaps(rest) for rest in combinations(faults, len(faults) - 1))
        return any(
            new > old + _LEAST_GAP for after in repaired for old, new in zip(before, after, strict=True)
        )

    def _meets(self, faults: Sequence[Fault]) -> bool:
        return self.controls.met_by(Controls.of(self.rows(faults), self.group))

    def _slips(self) -> Iterator[Fault]:
        for term in self._right.report.terms_used():
            yield from map(_in_term, (*slips(term, self._graded.subject), *omissions(term)))

    def _data_faults(self) -> Iterator[Fault]:
        for link in self._graded.links:
            if link.optional:
                yield Fault("lost NULLs", f"the join to {link.noun}", partial(_joined, link), True)
        for step in self._drawn.staging:
            for label, wrong in staging_slips(step).items():
                yield Fault(label, step.table, partial(Program.staged, step=wrong), True)


def _in_term(change: Misreading | Edit) -> Fault:
    return Fault(change.label, change.term, lambda each: replace(each, report=change.applied(each.report)))


def _joined(link: x.Link, program: Program) -> Program:
    return replace(program, inner=(*program.inner, link))


def _mixed(sources: Sequence[Sequence[Fault]], rng: random.Random) -> Iterator[Fault]:
    """Every fault, each time from a random source, so that a large source does not crowd out a small one."""
    left = [rng.sample(each, len(each)) for each in sources]
    while left := [each for each in left if each]:
        yield rng.choice(left).pop()


def _parts(faults: Sequence[Fault]) -> Iterator[Sequence[Fault]]:
    for size in range(1, len(faults) + 1):
        yield from combinations(faults, size)
