"""The kind `handbook`: a business question whose terms are defined, amended and superseded in documents."""

import random
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from taskmill.episodes.document_tools import DOCUMENTS
from taskmill.generators.common.deep.candidate import DeepKind, Draft
from taskmill.generators.common.deep.graded_report import GradedReport
from taskmill.generators.common.deep.handbook import Handbook, Revisions
from taskmill.generators.common.deep.report_wording import report_wording
from taskmill.generators.common.deep.source import DeepSource, choose_subject
from taskmill.generators.common.literals import sql_name, sql_rows
from taskmill.generators.common.rules import expressions as x
from taskmill.generators.common.rules.sample_report import ReportSampler, Shape
from taskmill.generators.common.rules.steps import report_steps
from taskmill.generators.common.rules.to_sql import query_sql
from taskmill.generators.hybrid.deep.drafts import COMPUTED, TOOLS, deep_spec, run_sql

MAX_TRAPS = 4


@dataclass(frozen=True)
class Level:
    shape: Shape
    revisions: Revisions
    least_chain: int


LEVELS = {
    1: Level(Shape(1), Revisions(), 3),
    2: Level(Shape(1, period=True), Revisions(0, 1), 3),
    3: Level(Shape(1, grouping=1, period=True), Revisions(0, 2), 3),
    4: Level(Shape(1, grouping=1), Revisions(1, 2), 4),
    5: Level(Shape(1, grouping=1, period=True), Revisions(2, 2), 4),
    6: Level(Shape(2, (0,), period=True), Revisions(4, 3), 6),
    7: Level(Shape(3, (1,), 1, period=True), Revisions(6, 5), 8),
    8: Level(Shape(4, (1, 2), 1, period=True, revised=True), Revisions(9, 7), 10),
    9: Level(Shape(5, (1, 2), 2, period=True, revised=True), Revisions(12, 9), 12),
    10: Level(Shape(6, (1, 2, 3), 2, period=True, revised=True), Revisions(15, 12), 14),
}

_QUESTIONS = (
    "What is the total {measure} of {records}, by {group}? The reporting date is {date}. "
    "{guide} Give {columns}.",
    "For the management pack of {date}, I need {records} broken down by {group}, with their total {measure}. "
    "That day is the reporting date. {guide} The table should have {columns}.",
    "{guide} With {date} as the reporting date, how does the {measure} of {records} split by {group}? Show "
    "{columns}.",
    "The auditors have asked for {measure} by {group}, for {records} only. Please prepare it as at the "
    "reporting date of {date}, with {columns}. {guide}",
)
_GUIDES = (
    "Use the terms as the handbook defines them; {} explains how it works.",
    "Finance's definitions apply, and their guide is {}.",
    "Start from {}, the guide to our reporting handbook.",
)


class HandbookPlan:
    def __init__(self, source: DeepSource, level: Level, rng: random.Random) -> None:
        self._source, self._level, self._rng = source, level, rng
        self._subject = subject = choose_subject(source.subjects, rng)
        self._sampler = ReportSampler(subject, source.visible.records(subject), rng)
        self._report = self._sampler.report(level.shape)
        records = [dataset.records(subject) for dataset in source.datasets.values()]
        self._graded = GradedReport(subject, self._report, records, counts=rng.random() < 0.4)
        self.tables, self.outline = self._graded.tables, self._graded.outline

    @cached_property
    def _handbook(self) -> Handbook:
        return Handbook(self._graded, self._sampler, self._level.revisions, self._rng)

    def omissions(self) -> Iterator[tuple[str, bool]]:
        yield from self._graded.omissions()
        for missed in self._handbook.missed:
            yield str(missed), self._graded.accepts(missed.applied(self._report))

    def write(self) -> Draft:
        graded, handbook, datasets = self._graded, self._handbook, self._source.datasets
        memorised = {name: self._sql(report) for name, report in graded.memorised().items()}
        misreadings = [*handbook.missed, *handbook.trusted]
        traps = self._rng.sample(misreadings, min(MAX_TRAPS, len(misreadings)))
        question = self._rng.choice(_QUESTIONS).format(
            **vars(report_wording(graded)),
            date=handbook.library.reporting_date,
            guide=self._rng.choice(_GUIDES).format(handbook.guide),
        )
        return Draft(
            brief=COMPUTED,
            question=question,
            tools=TOOLS,
            assets={
                **{name: each.asset for name, each in datasets.items()},
                DOCUMENTS: handbook.library.packed(),
            },
            spec=deep_spec(self._source, dict(zip(datasets, graded.expected, strict=True))),
            calls=[
                *handbook.reading(),
                run_sql(f"SELECT * FROM {sql_name(self._subject.own.table)} LIMIT 1"),
            ],
            answer=self._sql(self._report),
            trial=run_sql,
            needed=handbook.needed,
            traps={str(trap): self._sql(trap.applied(self._report)) for trap in traps},
            cheats={"literals": sql_rows(graded.expected[0]), **memorised},
        )

    def _sql(self, report: x.Report) -> str:
        return query_sql(report_steps(self._subject, report, counts=self._graded.counts), report.terms)


HANDBOOK = DeepKind("handbook", LEVELS, HandbookPlan)
