"""A report's right rows on each dataset, and whether another report would be graded the same."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from taskmill.engines.results.records import Row
from taskmill.engines.sql.dialects import SQLITE, SqlDialect
from taskmill.generators.common.rules import expressions as x
from taskmill.generators.common.rules.edits import omissions
from taskmill.generators.common.rules.evaluate import Evaluator, Group, Records
from taskmill.generators.common.rules.steps import Join, report_steps
from taskmill.generators.common.rules.subject import Subject
from taskmill.schemas.rejection import Reject

MIN_ROWS, MAX_VISIBLE_ROWS, MAX_ROWS = 2, 40, 200
MAX_STORED_KEYS = 300  # a cheat that lists more is checked, and not stored


def same_rows(ours: Sequence[Sequence[object]], theirs: Sequence[Sequence[object]]) -> bool:
    """Whether two lists of rows agree in order, within ten times the grader's tolerance."""

    def same(one: object, other: object) -> bool:
        if isinstance(one, float) and isinstance(other, float):
            return math.isclose(one, other, rel_tol=1e-5, abs_tol=1e-3)
        return one == other

    return len(ours) == len(theirs) and all(all(map(same, *pair)) for pair in zip(ours, theirs, strict=True))


class GradedReport:
    """`records` has the visible data first. Raises `Reject` if the report's rows would not grade fairly."""

    def __init__(self, subject: Subject, report: x.Report, records: Sequence[Records], counts: bool) -> None:
        self.subject, self.report, self.counts = subject, report, counts
        self._evaluators = [Evaluator(each, report.terms) for each in records]
        self.expected = [self.rows(report, place) for place in range(len(records))]
        sizes = list(map(len, self.expected))
        if min(sizes) < MIN_ROWS or sizes[0] > MAX_VISIBLE_ROWS or max(sizes) > MAX_ROWS:
            raise Reject("too few or too many groups", str(sizes))
        for values in self._evaluators:
            _require_no_near_tie(report, values)

    @property
    def visible(self) -> Evaluator:
        return self._evaluators[0]

    @property
    def tables(self) -> list[str]:
        return [link.table for link in self.links]

    @cached_property
    def links(self) -> list[x.Link]:
        """Those that the report reads, its records' own first."""
        steps = report_steps(self.subject, self.report)
        return [link for step in steps if isinstance(step, Join) for link in step.links]

    @property
    def outline(self) -> list[str]:
        """The kinds of node in each term."""
        terms = self.report.terms_used()
        return [" ".join(type(node).__name__ for node in x.nodes(term.expression)) for term in terms]

    def rows(self, report: x.Report, place: int = 0) -> list[Row]:
        """A report's rows on one dataset, with the columns that the task asks for."""
        return self._columns(self._evaluators[place].result(report))

    def expected_in(self, dialect: SqlDialect) -> list[list[Row]]:
        """The right rows as the dialect's engine gives them. SQLite's booleans are 1 and 0."""
        return [
            [[int(c) if isinstance(c, bool) and dialect is SQLITE else c for c in row] for row in rows]
            for rows in self.expected
        ]

    def shows(self, other: x.Report) -> bool:
        """Whether another report gives other rows on the visible data."""
        return not same_rows(self.expected[0], self.rows(other))

    def accepts(self, other: x.Report) -> bool:
        """Whether another report gives the right rows on every dataset."""
        return all(same_rows(rows, self.rows(other, place)) for place, rows in enumerate(self.expected))

    def omissions(self) -> Iterator[tuple[str, bool]]:
        """Each clause of each term, and whether the report is accepted without it."""
        for term in self.report.terms_used():
            for edit in omissions(term):
                yield str(edit), self.accepts(edit.applied(self.report))

    def memorised(self) -> dict[str, x.Report]:
        """Reports that repeat a mean or a list of keys from the visible data. `Reject` if one passes."""
        report, values, found = self.report, self.visible, {}
        for term in report.terms_used():
            cited = x.Cited(term.name)
            if isinstance(term.expression, x.Average):
                found[f"fixed {term.name}"] = report.redefined(term.name, x.Constant(float(values(cited)[0])))
            elif isinstance(term.expression, x.Total) and self._accepts_as_seen(
                term.name, term.expression.per
            ):
                raise Reject("a memorised answer passes", f"fixed {term.name}")
            elif term.sort == "class" and term.per:
                found[f"key list for {term.name}"] = report.redefined(
                    term.name, self._listed(term.per, cited)
                )
        if len(self.subject.primary_key) == 1:
            found["key list"] = replace(report, where=self._listed(self.subject.primary_key[0], report.where))
        if passed := next((name for name, other in found.items() if self.accepts(other)), None):
            raise Reject("a memorised answer passes", passed)
        return {
            name: other for name, other in reversed(found.items()) if _keys_listed(other) <= MAX_STORED_KEYS
        }

    def _accepts_as_seen(self, name: str, per: x.Field) -> bool:
        """Whether the report is accepted with each entity's total as it is on the visible data."""
        entities = map(self.visible.records.name, self.visible(per))
        seen = dict(zip(entities, self.visible(x.Cited(name)), strict=True))
        for values, rows in zip(self._evaluators[1:], self.expected[1:], strict=True):
            totals = np.array([seen.get(values.records.name(code), 0) for code in values(per)])
            found = Evaluator(values.records, self.report.terms, {name: totals}).result(self.report)
            if not same_rows(rows, self._columns(found)):
                return False
        return True

    def _columns(self, groups: Sequence[Group]) -> list[Row]:
        return list(groups) if self.counts else [(group, total) for group, _, total in groups]

    def _listed(self, key: x.Field, condition: x.Expression) -> x.Expression:
        codes = np.unique(self.visible(key)[self.visible(condition)])
        return x.OneOf(key, tuple(self.visible.records.name(code) for code in codes[~np.isnan(codes)]))


def _keys_listed(report: x.Report) -> int:
    nodes = x.nodes(report.where, *(term.expression for term in report.terms.values()))
    return max((len(node.values) for node in nodes if isinstance(node, x.OneOf)), default=0)


def _require_no_near_tie(report: x.Report, values: Evaluator) -> None:
    """The order of a sum must not decide which side of a threshold it falls on."""
    for term in report.terms_used():
        if term.sort == "figure" and np.isnan(values(x.Cited(term.name))).any():
            raise Reject("a mean has no records", term.name)
        for node in x.nodes(term.expression):
            if isinstance(node, x.Comparison) and x.cited_by(node):
                left, right = values(node.left), values(node.right)
                if np.isclose(left, right, rtol=1e-9, atol=0).any() and not _exact(node, values):
                    raise Reject("a computed value lies on a threshold", term.name)


def _exact(node: x.Comparison, values: Evaluator) -> bool:
    """Whether the comparison is exact: of a stored value with a constant, or of sums of quarters."""
    right = values.terms[node.right.name].expression if isinstance(node.right, x.Cited) else node.right
    left = values.terms[node.left.name].expression if isinstance(node.left, x.Cited) else node.left
    if not isinstance(right, x.Constant):
        return False
    parts = values(left.value if isinstance(left, x.Total) else left)
    return isinstance(left, x.Field | x.OrZero) or bool((np.nan_to_num(parts) % 0.25 == 0).all())
