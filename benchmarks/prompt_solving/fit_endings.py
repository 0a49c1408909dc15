"""Ends a program whose columns are traced: which of its rows or groups are shown, and any window on them."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, combinations, product

import numpy as np

from prompt_solving.read_prompt import named_in, names_table, stems
from prompt_solving.shown_target import Target, close, new_field
from prompt_solving.visible_data import is_amount, pruned
from taskmill.engines.compare.tables import ABSOLUTE_TOLERANCE
from taskmill.generators.envlunch import operators as ops
from taskmill.generators.envlunch import row_conditions as cond
from taskmill.generators.envlunch.encoded_database import CASE_LABELS
from taskmill.generators.envlunch.numpy_frame import Field
from taskmill.generators.envlunch.query_plan import QueryPlan

Steps = Sequence[ops.PlanStep]


class Endings:
    def __init__(self, target: Target) -> None:
        self._target, self._db, self._shown = target, target.db, target.shown
        self._columns = target.shown.columns

    def finished(self, plan: QueryPlan, fields: tuple[Field, ...]) -> Iterator[QueryPlan]:
        """The plan with each selection that the notes allow, and a window for a column that is left over."""
        self._target.count_trial()
        if plan.frame().size < self._shown.size:
            return
        for selection in self._selections(plan, fields):
            self._target.count_trial()
            if (selected := plan.then(*selection)).frame().size < self._shown.size:
                continue
            if len(fields) == len(self._columns):
                yield from self.checked(selected, fields)
            elif selected.frame().size <= 2 * self._shown.size:
                for window in self._windows(fields):
                    yield from self.checked(selected.then(window), (*fields, window.out))

    def _selections(self, plan: QueryPlan, fields: tuple[Field, ...]) -> Iterator[Steps]:
        ordered = [field for field in fields if is_amount(field) or field.temporal]
        parts = [(), *((field,) for field in fields)]
        steps: list[Steps] = [[]]
        if self._shown.states("limit"):
            steps = [[ops.TopK(f, top, self._shown.size)] for f, top in product(ordered, (True, False))]
        elif self._shown.states("average"):
            options = product(ordered, (True, False), parts)
            steps = [[ops.Filter(cond.ComparedToAverage(*option))] for option in options]
        elif self._shown.states("ranks"):
            rank = new_field("place", "integer")
            steps = [
                [ops.Rank(rank, field, top, within), ops.Filter(cond.Range(rank, high=float(ranks)))]
                for field, top, within, ranks in product(ordered, (True, False), parts[1:], (1, 2, 3))
            ]
        tests = list(self._shown_tests(plan, fields))
        firsts = chain([()], combinations(tests, 1), combinations(tests, 2) if len(steps) == 1 else ())
        return ([*map(ops.Filter, first), *last] for first in firsts for last in steps)

    def _shown_tests(self, plan: QueryPlan, fields: tuple[Field, ...]) -> Iterator[cond.Condition]:
        """The filters that can be read off the shown cells, or that need no constant."""
        frame, tests = plan.frame(), list[cond.Condition]()
        for index, field in enumerate(fields):
            values = self._target.values(index, field)
            values = np.unique(values[~np.isnan(values)]).tolist()
            if 0 < len(values) <= 2 and field.type != "real":
                tests.append(cond.InList(field, tuple(values)))
            if values and field.type == "text":
                cells = [set(re.findall(r"\w{3,}", cell)) for cell in self._columns[index].cells]
                shared = [
                    word for word in sorted(cells[0]) if all(word in c for c in self._columns[index].cells)
                ]
                tests += [cond.Like(field, "anywhere", word) for word in shared]
            elif values and (is_amount(field) or field.temporal):
                slack = ABSOLUTE_TOLERANCE * (field.type == "real")
                tests += [
                    cond.Range(field, low=values[0] - slack),
                    cond.Range(field, high=values[-1] + slack),
                ]
        keys = [fk for fk in self._db.foreign_keys if fk.parent_fields[0] in frame.fields]
        for fk in keys:
            if fk.parent == plan.table and (
                not self._shown.notes or names_table(self._shown.notes, fk.child)
            ):
                pair = fk.parent_fields[0], fk.child_fields[0]
                tests += [cond.IsReferenced(*pair, negated) for negated in (True, False)]
        nullable = [field for field in named_in(self._shown.notes, frame.fields) if frame.has_null(field)]
        tests += [cond.IsNull(field, negated) for field in nullable for negated in (False, True)]
        return (test for test in tests if not test.mask(frame, self._db.visible).all())

    def _windows(self, fields: tuple[Field, ...]) -> Iterator[ops.Window | ops.CaseWhen]:
        out, last, said = new_field("last", "real"), self._columns[-1], stems(self._columns[-1].header or "")
        for index, field in enumerate(fields):
            if not is_amount(field):
                continue
            if set(last.cells) <= set(CASE_LABELS):
                high = self._target.values(index, field)[[cell == CASE_LABELS[0] for cell in last.cells]]
                yield ops.CaseWhen(new_field("band", "text"), cond.Range(field, low=high.min()), CASE_LABELS)
                continue
            for within in ((), *((other,) for other in fields if other is not field)):
                if not said or "rank" in said:
                    yield from (ops.Rank(out, field, top, within) for top in (True, False))
                yield ops.PercentOfTotal(out, field, within)
            yield from (ops.RunningTotal(out, field, order, order is field) for order in fields)

    def checked(self, plan: QueryPlan, fields: tuple[Field, ...]) -> Iterator[QueryPlan]:
        """The plan with inner joins, or else with left ones, if it then gives the shown rows."""
        self._target.count_trial()
        columns = [self._target.values(index, field) for index, field in enumerate(fields)]
        if not all(map(len, columns)) or plan.frame().size > 4 * self._shown.size + 100:
            return
        if not all(
            close(plan.frame()[f], column[0]).any() for f, column in zip(fields[:-1], columns, strict=False)
        ):
            return
        for left in (False, True):
            short = pruned(plan.then(ops.Projection(fields)), left=left)
            if (frame := short.frame()).size == self._shown.size:
                ours, theirs = (np.array(side) for side in ([frame[field] for field in fields], columns))
                ours, theirs = (side[:, np.lexsort(side.round(3))] for side in (ours, theirs))
                if close(ours, theirs).all():
                    yield short
