"""Draws a `reconcile` task: a report, its handbook, a pipeline with faults, and the totals that it misses."""

import random
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial

from taskmill.engines.sql.dialects import SqlDialect
from taskmill.episodes.tool_schemas import call
from taskmill.families.envlunch import PIPELINE_SPEC_VERSION
from taskmill.generators.common.deep.candidate import DeepKind, Draft
from taskmill.generators.common.deep.drawn_report import DrawnReport, Program, ReportLevel
from taskmill.generators.common.deep.graded_report import same_rows
from taskmill.generators.common.deep.handbook_chapter import Revisions
from taskmill.generators.common.deep.loaded_data import in_cents
from taskmill.generators.common.deep.report_wording import report_wording
from taskmill.generators.common.deep.source import VISIBLE, DeepSource
from taskmill.generators.common.rules.sample_report import Shape
from taskmill.generators.common.rules.to_english import value_text
from taskmill.generators.envlunch.reconcile import languages
from taskmill.generators.envlunch.reconcile.faults import Fault, FaultFinder, with_faults
from taskmill.generators.envlunch.reconcile.languages import Language
from taskmill.schemas.rejection import Reject

MAX_PARTIAL_REPAIRS = 3  # that are kept as traps, besides the pipeline as it is


@dataclass(frozen=True)
class Level(ReportLevel):
    faults: int = 2


LEVELS = {
    5: Level(Shape(1, grouping=1, period=True), Revisions(1, 1), 4),
    6: Level(Shape(2, (0,), period=True), Revisions(3, 2), 6),
    7: Level(Shape(3, (1,), 1, period=True), Revisions(4, 3), 7, dirt=True, faults=3),
    8: Level(Shape(4, (1,), 1, True, True), Revisions(6, 5, True), 9, dirt=True, faults=4),
    9: Level(Shape(4, (1, 2), 1, True, True), Revisions(8, 6, True), 10, dirt=True, faults=5),
    10: Level(Shape(5, (1, 2), 2, True, True), Revisions(10, 8, True), 11, dirt=True, faults=6),
}

_QUESTIONS = (
    "`{report}` should give the total {measure} of {records}, with {columns}. It does not reconcile, for "
    "{controls}. {rules} Please mend the pipeline.",
    "We report the {measure} of {records} in `{report}`, with {columns}. But {controls}, and the report "
    "disagrees. {rules} Find what is wrong, and fix it.",
    "Finance will not accept `{report}`, our report of {measure} for {records}. They say that {controls}. "
    "{rules} Bring the pipeline into line with the rules. It must still have {columns}.",
)
_CONTROLS = (
    "the signed-off return has {records} of these records, and a total of {total:.2f}, of which "
    "{group_total:.2f} is for "
    "the {group} {value}"
)


class ReconcilePlan:
    def __init__(
        self, language: Language, source: DeepSource, level: Level, rng: random.Random, dialect: SqlDialect
    ) -> None:
        self._language, self._level, self._rng, self._dialect = language, level, rng, dialect
        self._drawn = drawn = DrawnReport(source, level, True, rng, language.spelling)
        self._finder = FaultFinder(drawn)
        self.tables, self.outline = drawn.graded.tables, drawn.graded.outline

    @cached_property
    def _faults(self) -> list[Fault]:
        handbook = self._drawn.handbook
        return self._finder.choose(self._level.faults, [*handbook.missed, *handbook.trusted], self._rng)

    @cached_property
    def _pipeline(self) -> dict[str, str]:
        """Each step's source, with the faults in it."""
        return self._sources(with_faults(self._drawn.right, self._faults))

    def omissions(self) -> Iterator[tuple[str, bool]]:
        yield from self._drawn.omissions()
        for fault in self._faults:
            yield f"the repair of {fault}", same_rows(self._finder.rows([]), self._finder.rows([fault]))

    def write(self) -> Draft:
        drawn, language, pipeline = self._drawn, self._language, self._pipeline
        tables = {name.lower() for name in drawn.data.datasets[VISIBLE].tables}
        if clash := tables.intersection([*pipeline, *self._sources(drawn.right)]):
            raise Reject("a step has a table's name", min(clash))
        left_in = self._rng.sample(self._faults, min(MAX_PARTIAL_REPAIRS, len(self._faults)))
        traps = {str(fault): self._changes(with_faults(drawn.right, [fault])) for fault in left_in}
        memorised = {name: self._changes(program) for name, program in drawn.memorised().items()}
        report = list(pipeline)[-1]
        trial = partial(language.run, report)
        return Draft(
            brief=language.brief,
            question=self._question(report),
            tools=language.tools,
            assets=drawn.assets,
            spec={
                "version": PIPELINE_SPEC_VERSION,
                "pipeline": [list(step) for step in pipeline.items()],
                "expected": drawn.graded.expected_in(self._dialect),
            },
            calls=[
                trial(""),
                *(call("read_step", name=name) for name in self._reading_order(pipeline)),
                *drawn.handbook.reading(),
                *map(language.by_batch, in_cents(drawn.staging)),
            ],
            answer=self._answer(report),
            trial=trial,
            needed=drawn.handbook.needed,
            traps={**traps, "no repair": ""},
            cheats={"literals": language.literals(drawn.graded.expected[0]), **memorised},
            reset="".join(f"{text}\n\n" for text in pipeline.values()),
            coined=self._coined(),
        )

    def _sources(self, program: Program) -> dict[str, str]:
        source, terms = self._language.source, program.report.terms
        steps, tables = self._drawn.steps(program), self._drawn.data.datasets[VISIBLE].tables
        return {step.name: text for step in steps if (text := source(step, terms, tables))}

    def _answer(self, report: str) -> str:
        """The changed steps; or for SQLite all of them, so that its own program needs only the tables."""
        if ending := self._language.ending:
            return "\n\n".join([*self._sources(self._drawn.right).values(), ending(report)])
        return self._changes(self._drawn.right)

    def _changes(self, program: Program) -> str:
        """The answer that turns the pipeline into this program."""
        sources = self._sources(program).items()
        return "\n\n".join(text for name, text in sources if self._pipeline.get(name) != text)

    def _reading_order(self, pipeline: dict[str, str]) -> list[str]:
        """The steps that the report reads, each after one that names it."""
        order = list(pipeline)[-1:]
        for name in reversed(list(pipeline)[:-1]):
            order += [name] * any(name in pipeline[each] for each in order)
        return order

    def _coined(self) -> set[str]:
        """A repair may bring in fields and terms that the pipeline lacked, under names of its own."""
        subject, terms = self._drawn.subject, self._drawn.right.report.terms.values()
        return {each.alias for named in (subject.fields, subject.links, terms) for each in named}

    def _question(self, report: str) -> str:
        wording, handbook = report_wording(self._drawn.graded), self._drawn.handbook
        value = value_text(self._finder.group)
        controls = _CONTROLS.format(**vars(self._finder.controls), group=wording.group, value=value)
        date = handbook.library.reporting_date
        rules = f"The reporting date is {date}, and {handbook.guide} is the guide to the rules."
        question = self._rng.choice(_QUESTIONS)
        return question.format(
            **vars(wording), report=self._language.spelling.table(report), controls=controls, rules=rules
        )


def _in_sql(source: DeepSource, level: Level, rng: random.Random, dialect: SqlDialect) -> ReconcilePlan:
    return ReconcilePlan(languages.SQL[dialect], source, level, rng, dialect)


SQL_RECONCILE = DeepKind("reconcile", LEVELS, _in_sql)
PANDAS_RECONCILE = DeepKind("reconcile", LEVELS, partial(ReconcilePlan, languages.PANDAS))
