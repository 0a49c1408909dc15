"""Each depth gate rejects a task that was spoilt in the way that it guards against."""

from dataclasses import replace
from types import SimpleNamespace

import pytest

from taskmill.episodes.tool_schemas import call
from taskmill.gates import depth
from taskmill.gates.dependent_calls import rounds_of
from taskmill.generators.common.deep.graded_report import GradedReport
from taskmill.generators.common.rules import expressions as x
from taskmill.schemas.rejection import Reject
from tests.generators.deep.making import accepted, source


def spoilt(candidate, **changes):
    draft = replace(candidate.draft, **changes)
    return replace(candidate, plan=SimpleNamespace(write=lambda: draft, tables=["t"], outline=[]))


def graded(*terms):
    """A report on the shop's richest table, of the records in the last of these terms."""
    subject = source().subjects[0]
    by = next(each for each in subject.of_sort("category") if not each.nullable and each.name)
    report = x.Report({term.name: term for term in terms}, subject.amounts[0], x.Cited(terms[-1].name), by)
    return GradedReport(
        subject, report, [each.records(subject) for each in source().datasets.values()], False
    )


def at_least(figure, value=None):
    return x.Comparison(">=", value or source().subjects[0].amounts[0], x.Constant(figure))


def test_necessary_rejects_a_condition_that_another_implies():
    with pytest.raises(Reject, match="without a missing condition in Large"):
        depth.necessary(graded(x.Term("Large", "class", x.all_of(at_least(2), at_least(3)))))


def test_a_report_is_rejected_if_rounding_could_decide_a_threshold():
    third = x.Term("Part", "value", x.Arithmetic("*", source().subjects[0].amounts[0], x.Constant(0.1)))
    with pytest.raises(Reject, match="lies on a threshold"):
        graded(third, x.Term("Large", "class", at_least(0.3, x.Cited("Part"))))


def test_a_report_is_rejected_if_a_memorised_mean_passes():
    mean = x.Term("Mean", "figure", x.Average(source().subjects[0].amounts[0], None))
    with pytest.raises(Reject, match="a memorised answer passes"):
        graded(mean, x.Term("Any", "class", at_least(0, x.Cited("Mean")))).memorised()


def test_a_report_is_rejected_if_memorised_totals_pass():
    subject = source().subjects[0]
    total = x.Term("Volume", "value", x.Total(x.ONE, None, subject.entities[0]), subject.entities[0])
    with pytest.raises(Reject, match="fixed Volume"):
        graded(total, x.Term("Any", "class", at_least(0, x.Cited("Volume")))).memorised()


@pytest.mark.parametrize(
    ("tool", "reason"), [("search", "uses what was not shown"), ("open_document", "is not opened")]
)
def test_grounded_rejects_a_reference_that_skips_its_reading(tool, reason):
    candidate = accepted("handbook", 5)
    with pytest.raises(Reject, match=reason):
        depth.grounded(spoilt(candidate, calls=[c for c in candidate.draft.calls if c["tool"] != tool]))


@pytest.mark.parametrize(
    ("name", "line"),
    [("sql", "CREATE VIEW v AS SELECT 1 + 86421.5;"), ("pandas", "def v():\n    return 86421.5")],
)
def test_grounded_rejects_a_constant_from_nowhere(name, line):
    candidate = accepted(name, 5)
    with pytest.raises(Reject, match="86421"):
        depth.grounded(spoilt(candidate, answer=f"{candidate.draft.answer}\n{line}"))


def test_grounded_rejects_a_short_chain():
    with pytest.raises(Reject, match="too short"):
        depth.grounded(replace(accepted("handbook", 5), least_chain=10))


def test_a_call_comes_one_round_after_what_first_showed_its_words():
    transcript = [
        (call("search", query="rebate"), "HB2200"),
        (call("open_document", id="HB2200"), "12.50% of the fee in sales"),
        (call("search", query="fee rebate"), "HB3300"),
        (call("search", query="tariff"), "HB3300"),
        (call("open_document", id="HB3300"), ""),
        (call("run_sql", query="SELECT fee * 12.5 FROM sales"), ""),
    ]
    assert rounds_of(transcript, "The rebate on the tariff", by_word=True) == [1, 2, 3, 1, 2, 3]
    assert rounds_of(transcript, "The rebate on the tariff", rests_on={5: [2]}, by_word=True)[-1] == 4
    with pytest.raises(Reject, match="fee rebate"):
        rounds_of(transcript, "The rebate on the tariff")


def test_traps_counts_no_error_no_right_answer_and_no_result_twice():
    candidate = accepted("handbook", 5)
    first, second, *_ = candidate.draft.traps.values()
    traps = {"a": first, "same": first, "right": candidate.draft.answer, "error": "SELECT nope", "b": second}
    with pytest.raises(Reject, match="2 of 3"):
        depth.traps(spoilt(candidate, traps=traps))


def test_no_shortcut_rejects_a_question_that_names_every_document():
    candidate = accepted("handbook", 5)
    question = " ".join([candidate.draft.question, *candidate.draft.needed])
    with pytest.raises(Reject, match="finds every document"):
        depth.no_shortcut(spoilt(candidate, question=question))
