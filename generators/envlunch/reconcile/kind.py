"""Draws a `reconcile` task: a report, its handbook, a pipeline with faults, and the totals that it misses."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

from taskmill.episodes.document_tools import DOCUMENTS
from taskmill.families.envlunch import PIPELINE_SPEC_VERSION
from taskmill.generators.common.deep.candidate import DeepKind, Draft, call
from taskmill.generators.common.deep.graded_report import GradedReport, same_rows
from taskmill.generators.common.deep.handbook import Handbook, Revisions
from taskmill.generators.common.deep.report_wording import report_wording
from taskmill.generators.common.deep.source import VISIBLE, DeepSource, choose_subject
from taskmill.generators.common.rules.sample_report import ReportSampler, Shape
from taskmill.generators.common.rules.steps import LatestLoads, report_steps
from taskmill.generators.common.rules.to_english import value_text
from taskmill.generators.envlunch.reconcile import languages
from taskmill.generators.envlunch.reconcile.faults import Fault, FaultFinder, Program, with_faults
from taskmill.generators.envlunch.reconcile.languages import Language
from taskmill.generators.envlunch.reconcile.loaded_data import (
    VARIANTS,
    LoadedData,
    add_conventions,
    loaded_data,
)
from taskmill.schemas.rejection import Reject

MAX_PARTIAL_REPAIRS = 3  # that are kept as traps, besides the pipeline as it is


@dataclass(frozen=True)
class Level:
    shape: Shape
    revisions: Revisions
    faults: int
    least_chain: int
    dirt: bool = True


LEVELS = {
    5: Level(Shape(1, grouping=1, period=True), Revisions(1, 1), 2, 4, dirt=False),
    6: Level(Shape(2, (0,), period=True), Revisions(3, 2), 2, 6, dirt=False),
    7: Level(Shape(3, (1,), 1, period=True), Revisions(4, 3), 3, 7),
    8: Level(Shape(4, (1,), 1, period=True, revised=True), Revisions(6, 5), 4, 9),
    9: Level(Shape(4, (1, 2), 1, period=True, revised=True), Revisions(8, 6), 5, 10),
    10: Level(Shape(5, (1, 2), 2, period=True, revised=True), Revisions(10, 8), 6, 11),
}

_QUESTIONS = (
    "`{report}` should give the total {measure} of {records}, with {columns}. It does not "
    "reconcile: {controls}. "
    "{rules} Please mend the pipeline.",
    "We report the {measure} of {records} in `{report}`, with {columns}. But {controls}, and the report "
    "disagrees. {rules} Find what is wrong, and fix it.",
    "Finance will not sign off `{report}`, our report of {measure} for {records}. They say that {controls}. "
    "{rules} Bring the pipeline into line with the rules. It must still have {columns}.",
)
_CONTROLS = (
    "the ledger has {count} of these records, and a total of {total:.2f}, of which "
    "{group_total:.2f} is for the "
    "{group} {value}"
)


class ReconcilePlan:
    def __init__(self, language: Language, source: DeepSource, level: Level, rng: random.Random) -> None:
        self._language, self._level, self._rng = language, level, rng
        self._subject = subject = choose_subject(source.subjects, rng)
        self._data = LoadedData(source.datasets)
        if level.dirt:
            self._data = loaded_data(source, subject, rng.randrange(VARIANTS))
        records = [each.records(subject, self._data.staging) for each in self._data.datasets.values()]
        self._sampler = ReportSampler(subject, records[0], rng)
        self._right = Program(self._sampler.report(level.shape), self._data.staging)
        self._graded = GradedReport(subject, self._right.report, records, counts=True)
        self._finder = FaultFinder(self._right, self._graded, self._data.datasets[VISIBLE])
        self.tables, self.outline = self._graded.tables, self._graded.outline

    @cached_property
    def _handbook(self) -> Handbook:
        return Handbook(self._graded, self._sampler, self._level.revisions, self._rng)

    @cached_property
    def _faults(self) -> list[Fault]:
        misreadings = [*self._handbook.missed, *self._handbook.trusted]
        return self._finder.choose(self._level.faults, misreadings, self._rng)

    def omissions(self) -> Iterator[tuple[str, bool]]:
        yield from self._graded.omissions()
        for fault in self._faults:
            yield f"the repair of {fault}", same_rows(self._graded.expected[0], self._finder.rows([fault]))

    def write(self) -> Draft:
        graded, handbook, language = self._graded, self._handbook, self._language
        pipeline = self._sources(with_faults(self._right, self._faults))
        report = list(pipeline)[-1]
        tables = {name.lower() for name in self._data.datasets[VISIBLE].tables}
        if clash := tables.intersection([*pipeline, *self._sources(self._right)]):
            raise Reject("a step has a table's name", min(clash))

        def mended(program: Program) -> str:
            return "\n\n".join(
                text for name, text in self._sources(program).items() if pipeline.get(name) != text
            )

        def left_in(faults: Sequence[Fault]) -> str:
            return mended(with_faults(self._right, faults))

        staging = [step for step in self._data.staging if step.table in self.tables]
        conventions = (
            [add_conventions(handbook.library, self._subject, self._data.staging)] if staging else []
        )
        memorised = {
            name: mended(replace(self._right, report=each)) for name, each in graded.memorised().items()
        }
        unrepaired = self._rng.sample(self._faults, min(MAX_PARTIAL_REPAIRS, len(self._faults)))
        trial = partial(language.run, report)
        return Draft(
            brief=language.brief,
            question=self._question(report, conventions),
            tools=language.tools,
            assets={
                **{name: each.asset for name, each in self._data.datasets.items()},
                DOCUMENTS: handbook.library.packed(),
            },
            spec={
                "version": PIPELINE_SPEC_VERSION,
                "pipeline": [list(step) for step in pipeline.items()],
                "expected": [[list(row) for row in rows] for rows in graded.expected],
            },
            calls=[
                trial(""),
                *(call("read_step", name=name) for name in self._reading_order(pipeline)),
                *(call("open_document", id=number) for number in conventions),
                *handbook.reading(),
                *(
                    language.by_batch(step)
                    for step in staging
                    if isinstance(step, LatestLoads) and step.in_cents
                ),
            ],
            answer=mended(self._right),
            trial=trial,
            needed=[*conventions, *handbook.needed],
            traps={"no repair": "", **{str(fault): left_in([fault]) for fault in unrepaired}},
            cheats={"literals": language.literals(graded.expected[0]), **memorised},
            coined=self._coined(),
        )

    def _sources(self, program: Program) -> dict[str, str]:
        steps = report_steps(
            self._subject, program.report, counts=True, staging=program.staging, inner=program.inner
        )
        return {step.name: self._language.source(step, program.report.terms) for step in steps}

    def _reading_order(self, pipeline: dict[str, str]) -> list[str]:
        """The steps that the report reads, each after one that names it."""
        order = list(pipeline)[-1:]
        for name in reversed(list(pipeline)[:-1]):
            order += [name] * any(name in pipeline[each] for each in order)
        return order

    def _coined(self) -> set[str]:
        """A repair may bring in fields and terms that the pipeline lacked, under names of its own."""
        subject, terms = self._subject, self._right.report.terms.values()
        return {each.alias for named in (subject.fields, subject.links, terms) for each in named}

    def _question(self, report: str, conventions: Sequence[str]) -> str:
        wording, controls, handbook = report_wording(self._graded), self._finder.controls, self._handbook
        stated = _CONTROLS.format(
            count=controls.records,
            total=controls.total,
            group_total=controls.group_total,
            group=wording.group,
            value=value_text(self._finder.group),
        )
        date, loading = handbook.library.reporting_date, "".join(f", and {n} on loading" for n in conventions)
        rules = f"The reporting date is {date}. See {handbook.guide} on the handbook's rules{loading}."
        return self._rng.choice(_QUESTIONS).format(
            **vars(wording), report=report, controls=stated, rules=rules
        )


SQL_RECONCILE = DeepKind("reconcile", LEVELS, partial(ReconcilePlan, languages.SQL))
PANDAS_RECONCILE = DeepKind("reconcile", LEVELS, partial(ReconcilePlan, languages.PANDAS))
