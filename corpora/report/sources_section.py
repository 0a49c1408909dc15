"""The facts of the report's section on sources."""

from taskmill.corpora.history.versions_and_diff import Yield
from taskmill.corpora.read.column_roles import low_yield_advice
from taskmill.corpora.report.context import ReportContext


def low_yields(context: ReportContext) -> dict[str, str]:
    """For each source that gave few tasks, what its columns' roles have to do with it."""
    advice = {}
    for source in context.corpus.manifest.sources:
        own = [each for (_, name), each in context.yields.items() if name == source.name]
        total = sum(own, Yield())
        if not source.retired and (text := low_yield_advice(source.columns, total.proposed, total.accepted)):
            advice[source.name] = text
    return advice
