"""Computes expressions over a subject's records in numpy, so that hundreds of variants cost little.

The gold comes from here, and the reference runs on DuckDB or pandas, so each checks the other.
"""

import operator
from collections.abc import Mapping, Sequence
from datetime import date
from functools import reduce
from threading import Lock
from typing import Any

import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
from numpy.typing import NDArray

from taskmill.generators.common.rules import expressions as x
from taskmill.generators.common.rules.steps import Staging, join_step
from taskmill.generators.common.rules.subject import Subject
from taskmill.generators.common.rules.to_sql import query_sql

Values = NDArray[Any]  # one for each record: booleans, or floats with NaN for a missing value
Group = tuple[Any, int, float]  # a value to group by, with its records' count and total
EPOCH = date(1970, 1, 1)

_SIGNS = {
    **{"+": operator.add, "-": operator.sub, "*": operator.mul, "and": operator.and_, "or": operator.or_},
    **{">=": operator.ge, ">": operator.gt, "<": operator.lt, "<=": operator.le},
}


class Records:
    """Every field of a subject's records in one dataset. A date is a day's number, and a name has a code."""

    def __init__(
        self,
        subject: Subject,
        tables: Mapping[str, pa.Table],
        staging: Sequence[Staging] = (),
        inner: Sequence[x.Link] = (),
    ) -> None:
        join = join_step(subject, subject.fields, staging, inner)
        with duckdb.connect(config={"threads": 1, "enable_external_access": False}) as connection:
            for link in subject.links:
                connection.register(link.table, tables[link.table])
            query = query_sql([*staging, join], {}, f'FROM "{join.name}" ORDER BY ALL')
            frame = pl.DataFrame(connection.sql(query).to_arrow_table())
        self.size = len(frame)
        self._codes: dict[Any, float] = {}
        self._names: list[Any] = []
        self._lock = Lock()
        self.columns = {field: self._encoded(field, frame[field.alias]) for field in subject.fields}

    def code(self, name: Any) -> float:
        """The number that stands for a value of a category or a key."""
        key = type(name), name  # True is not 1
        if key not in self._codes:
            with self._lock:  # shards in one process share their records
                self._names.append(name)
                self._codes.setdefault(key, len(self._names) - 1)
        return self._codes[key]

    def name(self, code: float) -> Any:
        """The value that a code stands for."""
        return None if np.isnan(code) else self._names[int(code)]

    def _encoded(self, field: x.Field, values: pl.Series) -> Values:
        if field.sort in ("category", "key"):
            names = values.drop_nulls().unique(maintain_order=True)
            codes = pl.Series(np.array([self.code(name) for name in names.to_list()], float))
            return values.replace_strict(names, codes, default=None, return_dtype=pl.Float64).to_numpy()
        days = values.cast(pl.Date).cast(pl.Int64) if field.sort == "date" else values
        return days.cast(pl.Float64).to_numpy()


class Evaluator:
    """Gives expressions' values on one dataset. It keeps each term's, and reuses them in variants."""

    def __init__(self, records: Records, terms: x.Terms, known: Mapping[str, Values] | None = None) -> None:
        self.records, self.terms = records, terms
        self._known = dict(known or {})

    def with_terms(self, terms: x.Terms) -> "Evaluator":
        """An evaluator of other definitions, which computes only what they change."""
        known: dict[str, Values] = {}
        for name, values in self._known.items():  # each comes after the terms that it cites
            term = terms.get(name)
            if term is self.terms[name] and all(cited in known for cited in term.cites):
                known[name] = values
        return Evaluator(self.records, terms, known)

    def __call__(self, node: x.Expression) -> Values:
        values = self._values(node)
        return values if np.ndim(values) else np.full(self.records.size, values)

    def totals(self, value: x.Expression, where: x.Expression | None, by: x.Expression) -> list[Group]:
        """For each value of `by` among the records that meet `where`: the value, their count and total."""
        groups = self(by)
        kept = ~np.isnan(groups) if where is None else self(where) & ~np.isnan(groups)
        codes = groups[kept].astype(int)
        counts, sums = np.bincount(codes), np.bincount(codes, np.nan_to_num(self(value)[kept]))
        return [(self.records.name(int(c)), int(counts[c]), float(sums[c])) for c in np.flatnonzero(counts)]

    def result(self, report: x.Report) -> list[Group]:
        """The report's rows, each a group, its number of records and its total, in the groups' order."""
        rows = self.with_terms(report.terms) if report.terms is not self.terms else self
        return sorted(rows.totals(report.value, report.where, report.by), key=lambda row: str(row[0]))

    def _values(self, node: x.Expression) -> Any:
        of = self._values
        match node:
            case x.Field():
                return self.records.columns[node]
            case x.Cited(name):
                if name not in self._known:
                    self._known[name] = of(self.terms[name].expression)
                return self._known[name]
            case x.Constant(str(name)):
                return self.records.code(name)
            case x.Constant(value):
                return (value - EPOCH).days if isinstance(value, date) else value
            case x.OrZero(field):
                return np.nan_to_num(of(field))
            case x.DaysBetween(start, end):
                return of(end) - of(start)
            case x.Arithmetic(sign, left, right) | x.Comparison(sign, left, right):
                return _SIGNS[sign](of(left), of(right))
            case x.Percent(rate, value):
                return of(value) * of(rate) / 100
            case x.AtMost(value, ceiling):
                return np.fmin(of(value), of(ceiling))
            case x.Revised(field, since, new, old):
                return np.where(of(field) >= (since - EPOCH).days, of(new), of(old))
            case x.Choice(branches, otherwise):
                values = of(otherwise)
                for branch in reversed(branches):
                    values = np.where(of(branch.condition), of(branch.value), values)
                return values
            case x.Total(value, where, per):
                codes = np.nan_to_num(of(per), nan=-1).astype(int) + 1
                sums = np.bincount(codes, np.nan_to_num(self(value)) * (of(where) if where else 1))
                return np.where(codes > 0, sums[codes], 0)
            case x.Average(value, where):
                values = self(value)[self(where)] if where else self(value)
                values = values[~np.isnan(values)]
                return values.mean() if len(values) else np.nan
            case x.OneOf(field, [only]):
                return of(field) == self.records.code(only)
            case x.OneOf(field, names):
                return np.isin(of(field), [self.records.code(name) for name in names])
            case x.Missing(field):
                return np.isnan(of(field))
            case x.Not(condition):
                return ~self(condition)
            case x.Junction(word, parts):
                return reduce(_SIGNS[word], map(of, parts))
        raise TypeError(node)
