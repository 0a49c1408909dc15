"""Says what a report shows, in the handbook's terms."""

from dataclasses import dataclass

from taskmill.generators.common.deep.graded_report import GradedReport
from taskmill.generators.common.english import plural
from taskmill.generators.common.rules import expressions as x
from taskmill.generators.common.rules.to_english import Wording


@dataclass(frozen=True)
class ReportWording:
    measure: str  # "Net Fee"
    records: str  # "Reportable Orders in the Review Period"
    group: str  # "customer country"
    columns: str  # a sentence on the result's form


def report_wording(graded: GradedReport) -> ReportWording:
    report = graded.report
    wording = Wording(graded.subject.noun, report.terms)
    population, *period = x.cited_by(report.where)
    records = " in the ".join([plural(population), *period])
    group = report.by.name if isinstance(report.by, x.Cited) else wording.measure(report.by)
    columns = (
        f"the {group}, the number of {plural(graded.subject.noun)} and the total"
        if graded.counts
        else f"the {group} and the total"
    )
    form = f"one row for each {group} that has any: {columns}"
    return ReportWording(wording.measure(report.value), records, group, form)
