"""A report with fresh rules on one source: its data, its right rows and its handbook."""

import random
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from taskmill.episodes.document_tools import DOCUMENTS
from taskmill.generators.common.deep.graded_report import GradedReport
from taskmill.generators.common.deep.handbook import Handbook
from taskmill.generators.common.deep.handbook_chapter import Revisions
from taskmill.generators.common.deep.loaded_data import draw_data
from taskmill.generators.common.deep.source import VISIBLE, DeepSource, choose_subject
from taskmill.generators.common.literals import SQL_SPELLING, Spelling
from taskmill.generators.common.rules import expressions as x
from taskmill.generators.common.rules.evaluate import Evaluator, Group
from taskmill.generators.common.rules.sample_report import ReportSampler, Shape
from taskmill.generators.common.rules.steps import Staging, Step, report_steps
from taskmill.schemas.task import Asset


@dataclass(frozen=True)
class ReportLevel:
    shape: Shape
    revisions: Revisions
    least_chain: int
    dirt: bool = False  # the tables are as a careless loader left them


@dataclass(frozen=True)
class Program:
    """All that decides a report's rows, right or wrong."""

    report: x.Report
    staging: tuple[Staging, ...] = ()
    inner: tuple[x.Link, ...] = ()  # optional links that are joined as if they were not

    def staged(self, step: Staging) -> "Program":
        """The same, with this step in place of the one of its name."""
        return replace(self, staging=tuple(step if each.name == step.name else each for each in self.staging))


class DrawnReport:
    """Raises `Reject` if the subject that it draws cannot bear the level's rules."""

    def __init__(
        self,
        source: DeepSource,
        level: ReportLevel,
        counts: bool,
        rng: random.Random,
        spelling: Spelling = SQL_SPELLING,
    ) -> None:
        self._level, self._rng, self._spelling = level, rng, spelling
        self.subject = subject = choose_subject(source.subjects, rng)
        self.data = draw_data(source, subject, level.dirt, rng)
        records = [each.records(subject, self.data.staging) for each in self.data.datasets.values()]
        self._sampler = ReportSampler(subject, records[0], rng, money=bool(level.shape.adjustments))
        self.right = Program(self._sampler.report(level.shape), self.data.staging)
        self.graded = GradedReport(subject, self.right.report, records, counts)

    @cached_property
    def handbook(self) -> Handbook:
        return Handbook(
            self.graded, self.data.staging, self._sampler, self._level.revisions, self._rng, self._spelling
        )

    @property
    def staging(self) -> list[Staging]:
        """The steps that clean the tables which the report reads."""
        tables = self.graded.tables
        return [step for step in self.data.staging if step.table in tables]

    @cached_property
    def assets(self) -> dict[str, Asset]:
        datasets = {name: each.asset for name, each in self.data.datasets.items()}
        return {**datasets, DOCUMENTS: self.handbook.packed()}

    def rows(self, program: Program) -> list[Group]:
        """What a program gives on the visible data."""
        if (program.staging, program.inner) == (self.right.staging, ()):
            return self.graded.visible.result(program.report)
        records = self.data.datasets[VISIBLE].records(self.subject, program.staging, program.inner)
        return Evaluator(records, program.report.terms).result(program.report)

    def steps(self, program: Program) -> list[Step]:
        counts = self.graded.counts
        return report_steps(
            self.subject, program.report, counts=counts, staging=program.staging, inner=program.inner
        )

    def memorised(self) -> dict[str, Program]:
        """Programs that repeat a mean or a list of keys, by name. Raises `Reject` if one would pass."""
        return {name: replace(self.right, report=each) for name, each in self.graded.memorised().items()}

    def omissions(self) -> Iterator[tuple[str, bool]]:
        """Each clause and each amendment in force, and whether the report is accepted without it."""
        yield from self.graded.omissions()
        for missed in self.handbook.missed:
            yield str(missed), self.graded.accepts(missed.applied(self.right.report))
