"""Finds a program that gives a shown result: traces its columns to fields and aggregates, in some scope."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, islice, permutations, product
from typing import get_args

import numpy as np

from prompt_solving.fit_endings import Endings
from prompt_solving.read_prompt import ShownColumn, ShownResult, named_in
from prompt_solving.shown_target import OutOfTrials, Target, close, new_field
from prompt_solving.simple_filters import MAX_VALUES, simple_filters
from prompt_solving.visible_data import is_amount, pruned, wide_tables
from taskmill.generators.envlunch import operators as ops
from taskmill.generators.envlunch import row_conditions as cond
from taskmill.generators.envlunch.aggregate_functions import aggregate
from taskmill.generators.envlunch.encoded_database import CASE_LABELS, EncodedDatabase
from taskmill.generators.envlunch.numpy_frame import Field, Frame, Mask
from taskmill.generators.envlunch.query_plan import QueryPlan

_SAMPLED = 3  # of the shown rows, on which a guess is tried first
_READINGS = 6  # of which fields the columns are, for one table
_FUNCTIONS = ("sum", "avg", "median", "min", "max", "std")


@dataclass(frozen=True)
class _Reading:
    """Which field of `rows` each of the first shown columns is. The others are figures or windows."""

    rows: QueryPlan
    fields: tuple[Field, ...]
    matches: list[Mask]  # for each sampled row, the rows that have its values

    @property
    def behind(self) -> Frame:
        return self.rows.frame().where(np.any(self.matches, axis=0))


def fit_result(db: EncodedDatabase, shown: ShownResult, *, search: bool) -> QueryPlan | None:
    """A plan that gives the shown rows. Without `search`, it takes every constant from the prompt."""
    fitter = _Fitter(db, shown)
    try:
        return next(fitter.plans(2 if search else 0), None)
    except OutOfTrials:
        return None


class _Fitter:
    def __init__(self, db: EncodedDatabase, shown: ShownResult) -> None:
        self._db, self._shown, self._columns = db, shown, shown.columns
        self._target = Target(db, shown)
        self._endings = Endings(self._target)
        self._sampled = range(min(shown.size, _SAMPLED))

    def plans(self, most_filters: int) -> Iterator[QueryPlan]:
        readings = [reading for rows in self._starts() for reading in self._readings(rows)]
        # The readings that explain most columns, and of those the ones with fewest joins, come first.
        readings.sort(key=lambda each: (-len(each.fields), self._joins_needed(each)))
        for count in range(most_filters + 1):
            for reading in readings:
                for scope in self._scopes(reading, count):
                    yield from self._from_rows(reading, scope)
                    yield from self._from_groups(reading, scope)
        for reading in readings if most_filters and self._shown.states("sets") else ():
            yield from self._from_sets(reading)

    def _joins_needed(self, reading: _Reading) -> int:
        return len(pruned(reading.rows.then(ops.Projection(reading.fields)), left=False).tables)

    def _starts(self) -> Iterator[QueryPlan]:
        """Each table with its ancestors; and if a count is 0, each parent with its children."""
        starts = wide_tables(self._db)
        if any("0" in column.cells for column in self._columns):
            for fk in self._db.foreign_keys:
                join = ops.Join(fk.child, fk.parent_fields, fk.child_fields, left=True)
                starts.append(QueryPlan(self._db, fk.parent).then(join))
        for index, column in enumerate(self._columns):
            if re.match(r"[^\W\d]", text := column.cells[0]) and text not in ("NULL", *CASE_LABELS):
                starts = [s for s in starts if any(self._target.holds(s, index, f) for f in s.frame().fields)]
        return (rows.then(*self._derived(rows)) for rows in starts)

    def _derived(self, rows: QueryPlan) -> Iterator[ops.PlanStep]:
        """The parts of each date, and arithmetic on the columns that the prompt shows or names."""
        fields = list(rows.frame().fields)
        for number, (field, part) in enumerate(product(fields, get_args(ops.Part))):
            if field.temporal:
                yield ops.DatePart(new_field(f"{part}_{number}", "integer", field), part, field)
        headers = " ".join(column.header or "" for column in self._columns)
        named = {*named_in(f"{headers} {self._shown.notes}", fields)}
        hinted = named | {
            f for f in fields if any(self._target.holds(rows, n, f) for n in range(len(self._columns)))
        }
        operands = [f for f in fields if f in hinted and (is_amount(f) or f.type == "date")]
        operands = sorted(operands, key=lambda field: field not in named)[:4]
        for number, ((first, second), sign) in enumerate(
            product(permutations(operands, 2), get_args(ops.Sign))
        ):
            if first.temporal == second.temporal and (sign == "-" or not first.temporal):
                yield ops.Arithmetic(new_field(f"value_{number}", "real", first, second), sign, first, second)

    def _readings(self, rows: QueryPlan) -> Iterator[_Reading]:
        frame = rows.frame()
        readings = [_Reading(rows, (), [np.ones(frame.size, bool) for _ in self._sampled])]
        yield from readings * (self._shown.size == 1 or set(self._columns[0].cells) <= set(CASE_LABELS))
        for index in range(len(self._columns)):
            options = [field for field in frame.fields if self._target.holds(rows, index, field)]
            longer = (self._extended(reading, field) for reading in readings for field in options)
            readings = list(islice(filter(None, longer), _READINGS))
            yield from readings
            if not readings:
                return

    def _extended(self, reading: _Reading, field: Field) -> _Reading | None:
        stored, shown = reading.rows.frame()[field], self._target.values(len(reading.fields), field)
        matches = [rows & close(stored, value) for rows, value in zip(reading.matches, shown, strict=False)]
        fits = field not in reading.fields and all(rows.any() for rows in matches)
        return _Reading(reading.rows, (*reading.fields, field), matches) if fits else None

    def _scopes(self, reading: _Reading, count: int) -> Iterator[list[cond.Condition]]:
        """Sets of `count` filters on the unshown columns that the notes name, or else on any column."""
        if not count:
            yield []
            return
        frame, notes, behind = reading.rows.frame(), self._shown.notes, reading.behind
        unshown = [field for field in frame.fields if field.table and field not in reading.fields]
        named = named_in(notes, unshown)[:4]
        if not named and (count > 1 or re.search("also|too|shown", notes)):
            return
        own = [field for field in unshown if field.table == reading.rows.table]
        samples = [frame.where(rows) for rows in reading.matches]
        options = [
            [
                test
                for test in simple_filters(field, behind, frame)
                if all(test.mask(sample, self._db.visible).any() for sample in samples)
            ]
            for field in named or own
        ]
        for lists in combinations(options, count):
            yield from map(list, product(*lists))

    def _from_rows(self, reading: _Reading, scope: list[cond.Condition]) -> Iterator[QueryPlan]:
        if reading.fields and len(reading.fields) >= len(self._columns) - 1:
            rows = reading.rows.then(*map(ops.Filter, scope))
            yield from self._endings.finished(rows, reading.fields)
            if len(reading.fields) == len(self._columns):
                yield from self._endings.finished(rows.then(ops.GroupBy(reading.fields)), reading.fields)

    def _from_groups(self, reading: _Reading, scope: list[cond.Condition]) -> Iterator[QueryPlan]:
        keys, rows = reading.fields, reading.rows
        if len(keys) > 3 or len(keys) == len(self._columns):
            return
        if not keys and self._shown.size > 1:
            yield from self._from_bands(reading, scope)
            return
        for bounds in self._bounds(reading):
            samples = [rows.frame().where(match) for match in reading.matches]
            for test in (*scope, *bounds):
                samples = [sample.where(test.mask(sample, self._db.visible)) for sample in samples]
            yield from self._grouped(rows.then(*map(ops.Filter, (*scope, *bounds))), keys, samples)

    def _from_bands(self, reading: _Reading, scope: list[cond.Condition]) -> Iterator[QueryPlan]:
        """Groups that are "high" and "low", split at any shown value of a column."""
        rows, band = reading.rows.then(*map(ops.Filter, scope)), new_field("band", "text")
        for index, field in product(range(1, len(self._columns)), filter(is_amount, rows.frame().fields)):
            for cut in (
                self._target.values(index, field)
                if field.table and self._target.holds(rows, index, field)
                else ()
            ):
                for step in (
                    ops.CaseWhen(band, cond.Range(field, low=cut), CASE_LABELS),
                    ops.CaseWhen(band, cond.Range(field, high=cut), (CASE_LABELS[1], CASE_LABELS[0])),
                ):
                    banded = rows.then(step)
                    frame = banded.frame()
                    samples = [frame.where(frame[band] == value) for value in self._target.values(0, band)]
                    yield from self._grouped(banded, (band,), samples)

    def _grouped(self, rows: QueryPlan, keys: tuple[Field, ...], samples: list[Frame]) -> Iterator[QueryPlan]:
        parts = []
        for index in range(len(keys), len(self._columns)):
            if not (part := self._figure(rows, index, samples)):
                break
            parts.append(part)
        if parts and len(keys) + len(parts) >= len(self._columns) - 1:
            for drops in (False, True) if any(map(rows.frame().has_null, keys)) else (False,):
                groups = rows.then(ops.GroupBy(keys, tuple(parts), drops))
                yield from self._endings.finished(groups, (*keys, *(part.out for part in parts)))

    def _bounds(self, reading: _Reading) -> Iterator[Sequence[cond.Condition]]:
        """No cut-off; then those that a shown least or greatest value of a column suggests."""
        yield []
        figures = range(len(reading.fields), len(self._columns))
        headers = " ".join(column.header or "" for column in self._columns)
        for field in named_in(f"{self._shown.notes} {headers}", reading.rows.frame().fields)[:4]:
            held = [
                self._target.values(n, field) for n in figures if self._target.holds(reading.rows, n, field)
            ]
            if field.type != "text" and held and not np.isnan(held).all():
                low, high = float(np.nanmin(held)), float(np.nanmax(held))
                yield from ([cond.Range(field, *ends)] for ends in ((low, None), (None, high), (low, high)))

    def _figure(self, rows: QueryPlan, index: int, samples: list[Frame]) -> ops.Aggregate | None:
        """The aggregate that gives this column on the sampled groups."""
        if not all(sample.size for sample in samples):
            return None
        for function, field in self._aggregates(rows, self._columns[index]):
            self._target.count_trial()
            type = field.type if field and field.temporal and "count" not in function else "real"
            out = new_field(f"figure_{index}", type)
            shown = self._target.values(index, out)
            pairs = zip(samples, shown, strict=False)
            if len(shown) and all(close(aggregate(function, s, field), v)[0] for s, v in pairs):
                return ops.Aggregate(out, function, field)
        return None

    def _aggregates(self, rows: QueryPlan, column: ShownColumn) -> Iterator[tuple[str, Field | None]]:
        whole = all(re.fullmatch(r"\d+", cell) for cell in column.cells)
        fields = list(rows.frame().fields)
        if whole:
            yield "count", None
            yield from (("count", join.theirs[0]) for _, join in rows.find(ops.Join) if "0" in column.cells)
        fields = [field for field in fields if column.may_be(field)]
        own = [f for f in fields if any(source.table == rows.table for source in f.stored())]
        for field in fields if column.header or len(rows.tables) == 2 else own:
            if is_amount(field) and (field.table or field.type == "real"):
                yield from ((function, field) for function in _FUNCTIONS)
            elif whole and field.table:
                yield "count_distinct", field
        yield from ((function, f) for f in fields if f.temporal for function in ("min", "max"))

    def _from_sets(self, reading: _Reading) -> Iterator[QueryPlan]:
        frame = reading.rows.frame()
        named = named_in(self._shown.notes, frame.fields)[:4] * (len(reading.fields) == len(self._columns))
        few = [field for field in named if len(frame.distinct(field)) <= MAX_VALUES]
        tests = [cond.InList(field, (value,)) for field in few for value in frame.distinct(field).tolist()]
        for scope in ([], *([ops.Filter(test)] for test in tests)):
            rows = reading.rows.then(*scope)
            for operation, sides in product(get_args(ops.SetOperator), permutations(tests, 2)):
                if (sides[0].field is sides[1].field) != (operation == "union"):
                    step = ops.SetOperation(operation, reading.fields, *sides)
                    yield from self._endings.checked(rows.then(step), reading.fields)
