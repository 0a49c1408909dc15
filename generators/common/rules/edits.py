"""Small changes to a term: a clause left out, another figure or list, and a likely mistake."""

import random
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date, timedelta
from typing import Any

import numpy as np

from taskmill.generators.common.column_names import head_word
from taskmill.generators.common.rules import expressions as x
from taskmill.generators.common.rules.evaluate import Evaluator
from taskmill.generators.common.rules.sample_conditions import round_figure
from taskmill.generators.common.rules.subject import Subject

_OTHER_BOUNDARY = {">=": ">", ">": ">=", "<": "<=", "<=": "<"}


@dataclass(frozen=True)
class Edit:
    """Puts `new` in place of `old`, within one term."""

    label: str
    term: str
    old: x.Expression
    new: x.Expression

    def __str__(self) -> str:
        return f"{self.label} in {self.term}"

    def applied(self, report: x.Report) -> x.Report:
        return report.redefined(self.term, x.swapped(report.terms[self.term].expression, self.old, self.new))


def omissions(term: x.Term) -> Iterator[Edit]:
    """Each way to leave one clause of the term out."""
    for node in x.nodes(term.expression):
        shorter: list[tuple[str, x.Expression]] = []
        match node:
            case x.Junction(word, parts):
                rests = [parts[:place] + parts[place + 1 :] for place in range(len(parts))]
                shorter = [("a missing condition", x.Junction(word, r) if r[1:] else r[0]) for r in rests]
            case x.Choice(branches, otherwise) if branches[1:]:
                kept = [tuple(each for each in branches if each is not left) for left in branches]
                shorter = [("a missing case", x.Choice(each, otherwise)) for each in kept]
            case x.Arithmetic(_, x.Cited() | x.Field() as left, _) | x.AtMost(left, _):
                shorter = [("a missing adjustment", left)]
            case x.Total(where=where) | x.Average(where=where) if where:
                shorter = [("an unfiltered rollup", replace(node, where=None))]
            case x.Revised(_, _, new, old):
                shorter = [("the old rate throughout", old), ("the new rate throughout", new)]
        yield from (Edit(label, term.name, node, new) for label, new in shorter)


def other_figures(term: x.Term, values: Evaluator, rng: random.Random) -> Iterator[Edit]:
    """Each way to give the term another figure or list, as a policy might have had."""
    constants = [node for node in x.nodes(term.expression) if isinstance(node, x.Constant)]
    years = [n.right for n in x.nodes(term.expression) if isinstance(n, x.Comparison) and _is_year(n.left)]
    for node in constants:
        step = rng.choice([-1, 1])
        if isinstance(node.value, str) or constants.count(node) > 1 or node in (x.ZERO, x.ONE):
            continue
        if isinstance(node.value, date):
            other: float | date = (node.value + timedelta(15 + 31 * step)).replace(day=1)
        elif node in years:
            other = node.value + step
        else:
            other = round_figure(node.value * rng.choice([1.25, 1.5]) ** step)
            other = round(other) if isinstance(node.value, int) else other
        if other and x.Constant(other) not in constants and not _crosses(term, node, other):
            yield Edit("another figure", term.name, node, x.Constant(other))
    lists = [node for node in x.nodes(term.expression) if isinstance(node, x.OneOf)]
    for listed in lists:
        if listed.values[1:]:
            left_out = rng.choice(listed.values)
            fewer = tuple(value for value in listed.values if value != left_out)
            yield Edit("a shorter list", term.name, listed, x.OneOf(listed.field, fewer))
        named = {value for each in lists if each.field is listed.field for value in each.values}
        codes = values(listed.field)
        others = [
            name
            for code in np.unique(codes[~np.isnan(codes)])
            if (name := values.records.name(code)) not in named
        ]
        if others[1:]:
            more = tuple(sorted([*listed.values, rng.choice(others)]))
            yield Edit("a longer list", term.name, listed, x.OneOf(listed.field, more))


def slips(term: x.Term, subject: Subject) -> Iterator[Edit]:
    """Each way to write the term that looks right at a glance, and is not."""
    for node in x.nodes(term.expression):
        match node:
            case x.Comparison(sign, left, _) if not (isinstance(left, x.Field) and left.sort == "date"):
                yield Edit("a shifted boundary", term.name, node, replace(node, sign=_OTHER_BOUNDARY[sign]))  # type: ignore[arg-type]
            case x.OrZero(field):
                yield Edit("lost NULLs", term.name, node, field)
            case x.Not(x.OneOf(field)) if field.nullable:
                yield Edit("lost NULLs", term.name, node, x.all_of(node, x.Not(x.Missing(field))))
            case x.Choice([first, second], otherwise):
                yield Edit("cases out of order", term.name, node, x.Choice((second, first), otherwise))
            case x.Total(per=per):
                for other in subject.entities:
                    if other is not per and (
                        other.link.table == per.link.table or other.link in per.link.path
                    ):
                        yield Edit("the wrong grain", term.name, node, replace(node, per=other))
            case x.Field() if node.sort != "key" and node is not term.per:
                for other in subject.of_sort(node.sort):
                    if other is not node and _alike(node, other):
                        yield Edit("the wrong route", term.name, node, other)


def _crosses(term: x.Term, figure: x.Constant, other: Any) -> bool:
    """Whether the other figure would pass a second bound on the same value, as of the next tier."""
    tests = [node for node in x.nodes(term.expression) if isinstance(node, x.Comparison)]
    tested = [test.left for test in tests if test.right == figure]
    bounds: list[Any] = [
        test.right.value
        for test in tests
        if test.left in tested and isinstance(test.right, x.Constant) and test.right != figure
    ]
    return any((figure.value < bound) != (other < bound) for bound in bounds)


def _is_year(node: x.Expression) -> bool:
    return isinstance(node, x.Field) and node.sort == "year"


def _alike(field: x.Field, other: x.Field) -> bool:
    """Whether one is easily taken for the other: two dates of a table, or two countries."""
    if field.sort == "date":
        return field.link is other.link
    same_column = (field.link.table, field.column) == (other.link.table, other.column)
    return same_column or (
        bool(field.name) and head_word(field.name) == head_word(other.name) in _SHARED_HEADS
    )


_SHARED_HEADS = ("city", "country", "nationality", "price", "region")
