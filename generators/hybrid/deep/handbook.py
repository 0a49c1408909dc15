"""The kind `handbook`: a business question whose terms are defined, amended and superseded in documents."""

import random
from dataclasses import replace

from taskmill.engines.sql.dialects import SqlDialect
from taskmill.generators.common.deep.candidate import DeepKind, Draft
from taskmill.generators.common.deep.drawn_report import DrawnReport, Program, ReportLevel
from taskmill.generators.common.deep.handbook_chapter import Revisions
from taskmill.generators.common.deep.loaded_data import batch_means_sql, in_cents
from taskmill.generators.common.deep.report_wording import report_wording
from taskmill.generators.common.deep.source import VISIBLE, DeepSource
from taskmill.generators.common.literals import sql_name, sql_rows
from taskmill.generators.common.rules.sample_report import Shape
from taskmill.generators.common.rules.to_sql import query_sql
from taskmill.generators.hybrid.deep.drafts import COMPUTED, deep_brief, deep_spec, deep_tools, run_sql

MAX_TRAPS = 4


LEVELS = {
    1: ReportLevel(Shape(1), Revisions(), 3),
    2: ReportLevel(Shape(1, period=True), Revisions(0, 1), 3),
    3: ReportLevel(Shape(1, grouping=1, period=True), Revisions(0, 2), 3),
    4: ReportLevel(Shape(1, grouping=1), Revisions(1, 2), 4),
    5: ReportLevel(Shape(1, grouping=1, period=True), Revisions(2, 2), 4),
    6: ReportLevel(Shape(2, (0,), period=True), Revisions(4, 3), 6),
    7: ReportLevel(Shape(3, (1,), 1, period=True), Revisions(6, 5), 8),
    8: ReportLevel(Shape(4, (1, 2), 1, True, True), Revisions(9, 7, True), 10),
    9: ReportLevel(Shape(5, (1, 2), 2, True, True), Revisions(12, 9, True), 12, True),
    10: ReportLevel(Shape(6, (1, 2, 3), 2, True, True), Revisions(15, 12, True), 14, True),
}

_QUESTIONS = (
    "What is the total {measure} of {records}, by {group}? The reporting date is {date}. "
    "{guide} Give {columns}.",
    "For the management pack of {date}, I need {records} broken down by {group}, with their total {measure}. "
    "That day is the reporting date. {guide} The table should have {columns}.",
    "{guide} With {date} as the reporting date, how does the total {measure} of {records} "
    "split by {group}? Show "
    "{columns}.",
    "The auditors have asked for the total {measure} by {group}, for {records} only. Please "
    "prepare it as at the "
    "reporting date of {date}, with {columns}. {guide}",
)
_GUIDES = (
    "Use the terms as the handbook defines them; {} explains how it works.",
    "Finance's definitions apply, and their guide is {}.",
    "Start from {}, the guide to our reporting handbook.",
)


class HandbookPlan:
    def __init__(
        self, source: DeepSource, level: ReportLevel, rng: random.Random, dialect: SqlDialect
    ) -> None:
        self._dialect = dialect
        self._rng = rng
        self._drawn = drawn = DrawnReport(source, level, rng.random() < 0.4, rng)
        self.tables, self.outline, self.omissions = drawn.graded.tables, drawn.graded.outline, drawn.omissions

    def write(self) -> Draft:
        drawn, rng = self._drawn, self._rng
        graded, handbook = drawn.graded, drawn.handbook
        question = rng.choice(_QUESTIONS).format(
            **vars(report_wording(graded)),
            date=handbook.library.reporting_date,
            guide=rng.choice(_GUIDES).format(handbook.guide),
        )
        expected = graded.expected_in(self._dialect)
        looks = [
            f"SELECT * FROM {sql_name(self.tables[0])} LIMIT 1",
            *map(batch_means_sql, in_cents(drawn.staging)),
        ]
        memorised = {name: self._sql(program) for name, program in drawn.memorised().items()}
        return Draft(
            brief=deep_brief(COMPUTED, self._dialect),
            question=question,
            tools=deep_tools(self._dialect),
            assets=drawn.assets,
            spec=deep_spec(
                drawn.data.datasets[VISIBLE],
                dict(zip(drawn.data.datasets, expected, strict=True)),
                self._dialect,
            ),
            calls=[*handbook.reading(), *map(run_sql, looks)],
            answer=self._sql(drawn.right),
            trial=run_sql,
            needed=handbook.needed,
            traps={name: self._sql(program) for name, program in self._traps().items()},
            cheats={"literals": sql_rows(expected[0], self._dialect), **memorised},
        )

    def _traps(self) -> dict[str, Program]:
        right, handbook = self._drawn.right, self._drawn.handbook
        misreadings = [*handbook.missed, *handbook.trusted]
        chosen = self._rng.sample(misreadings, min(MAX_TRAPS, len(misreadings)))
        return {str(each): replace(right, report=each.applied(right.report)) for each in chosen}

    def _sql(self, program: Program) -> str:
        steps, tables = self._drawn.steps(program), self._drawn.data.datasets[VISIBLE].tables
        return query_sql(steps, program.report.terms, dialect=self._dialect, tables=tables)


HANDBOOK = DeepKind("handbook", LEVELS, HandbookPlan)
