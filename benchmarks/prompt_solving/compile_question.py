"""Compiles a question in English to a plan, from the columns, values and functions that it names."""

import re
from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from prompt_solving.read_prompt import named_in, names_table, place_of
from prompt_solving.simple_filters import MAX_VALUES, simple_filters
from prompt_solving.visible_data import is_amount, pruned, wide_tables
from taskmill.generators.common.plain_names import plain_name
from taskmill.generators.envlunch import operators as ops
from taskmill.generators.envlunch.encoded_database import EncodedDatabase
from taskmill.generators.envlunch.hidden_choices import one_year
from taskmill.generators.envlunch.numpy_frame import Field
from taskmill.generators.envlunch.query_plan import QueryPlan
from taskmill.generators.envlunch.row_conditions import Condition, InList, Range
from taskmill.schemas.database import Role

_FUNCTIONS = {
    "avg": r"average|mean",
    "sum": r"total|sum",
    "count": r"how many|number of|count|most|fewest",
    "max": r"highest|largest|greatest|maximum",
    "min": r"lowest|smallest|least|minimum",
}
_COMPARISON = re.compile(
    r"(?:(above|over|more than|greater than|after)|(at least)|(below|under|less than|before)|(at most)) "
    r"(-?\d+(?:\.\d+)?)"
)
_MAX_PAIRS = 5_000


class Question:
    """A question, on the table from which most of the columns that it names can be reached."""

    def __init__(self, db: EncodedDatabase, text: str) -> None:
        self._db, self._text = db, text
        self.rows = max(wide_tables(db), key=self._fit)
        self._named = named_in(text, self.rows.frame().fields)

    def _fit(self, rows: QueryPlan) -> tuple[int, int]:
        columns = {plain_name(field.name) for field in named_in(self._text, rows.frame().fields)}
        tables = sum(names_table(self._text, table) for table in rows.tables)
        return len(columns) + tables, -len(rows.tables)

    def column_before(self, words: str) -> Field | None:
        """The column that is named last before these words, as in "whose country is X"."""
        head = re.split(words, self._text)[0][-60:] if re.search(words, self._text) else ""
        return max(named_in(head, self._named), key=lambda f: place_of(f, head) + len(f.name), default=None)

    def plan(self, more: Sequence[Condition] = (), wanted: str = "") -> QueryPlan:
        """With `more` filters than it states. `wanted` names the column to give, if other text does."""
        tests = [*self._stated_tests(), *more]
        rows = self.rows.then(*self._stated_months(), *map(ops.Filter, tests))
        free = [field for field in self._named if all(field.name != test.field.name for test in tests)]
        amount = next((f for f in free if is_amount(f)), None)
        text = self._text.lower()
        function = next(
            (name for name, words in _FUNCTIONS.items() if re.search(rf"\b({words})\b", text)), None
        )
        each = re.search(r"\b(?:by|for each|per|for every) ([\w' ]{3,40})", text)
        which = re.search(r"\b(?:which|who|name of the) ([\w' ]{3,30})", text)
        asked = [*re.findall(r"`([^`]+)`", self._text)[:1], which[1]] if which else []
        asked = [wanted, *asked, *(each.groups() if each and not which else ())]
        keys = tuple(key for words in asked if (key := self._naming(words)))[:1]
        if not function:
            shown = keys or tuple(free[:1]) or tuple(rows.frame().fields)[:1]
            return pruned(rows.then(ops.Projection(shown)), left=False)
        out = Field("figure", "real", Role.OTHER)
        part = (
            ops.Aggregate(out, function, amount)
            if amount and function != "count"
            else ops.Aggregate(out, "count")
        )
        rows = rows.then(ops.GroupBy(keys, (part,)))
        if (which or wanted) and keys:
            largest = not re.search(f"{_FUNCTIONS['min']}|fewest", text.replace("at least", ""))
            return pruned(rows.then(ops.TopK(out, largest, 1), ops.Projection(keys)), left=False)
        return pruned(rows.then(ops.Projection((*keys, out))), left=False)

    def plan_meeting_a_total(self) -> QueryPlan | None:
        """The plan with one or two simple filters more, under which its figures add up to a stated total."""
        totals = [float(number.replace(",", "")) for number in re.findall(r"\d[\d,]*\.\d\d\b", self._text)]
        rows = self.rows.then(*map(ops.Filter, self._stated_tests()))
        frame = rows.frame()
        amounts = [np.nan_to_num(frame[field]) for field in self._named if is_amount(field)]
        if not totals or not amounts:
            return None
        few = [f for f in frame.fields if f.temporal or len(frame.distinct(f)) <= MAX_VALUES // 4]
        tests = [test for field in few for test in simple_filters(field, frame, frame)]
        masks = {test: test.mask(frame, self._db.visible) for test in tests}
        for more in [*combinations(tests, 1), *list(combinations(tests, 2))[:_MAX_PAIRS]]:
            kept = masks[more[0]] & masks[more[-1]]
            if any(abs(amount[kept].sum() - max(totals)) < 0.01 for amount in amounts):
                return self.plan(more)
        return None

    def _naming(self, words: str) -> Field | None:
        """The column that these words name, or the first text of the table that they name."""
        tables = [table for table in self.rows.tables if names_table(words, table)]
        texts = [f for table in tables for f in self._db.fields[table].values() if f.type == "text"]
        texts.sort(key=lambda field: "name" not in field.name.lower())
        named = [field for field in named_in(words, self.rows.frame().fields) if not is_amount(field)]
        return next(iter(named + texts), None)

    def _stated_months(self) -> Iterator[ops.PlanStep]:
        dates = [field for field in (*self._named, *self.rows.frame().fields) if field.temporal]
        if dates and (found := re.search(r"months (\d+) to (\d+)", self._text)):
            month = Field("month", "integer", Role.OTHER)
            yield ops.DatePart(month, "month", dates[0])
            yield ops.Filter(Range(month, float(found[1]), float(found[2])))

    def _stated_tests(self) -> Iterator[Condition]:
        frame, codes = self.rows.frame(), self._db.codec.codes
        for quoted in re.findall(r"[“\"]([^”\"]+)[”\"]", self._text):
            holders = [f for f in (*self._named, *frame.fields) if f.type == "text"]
            if field := next((f for f in holders if codes.get(quoted, -1) in frame.distinct(f)), None):
                negated = bool(re.search(rf"(not|other than) .{re.escape(quoted)}", self._text))
                yield InList(field, (codes[quoted],), negated)
        for found in _COMPARISON.finditer(self._text):
            if (field := self.column_before(re.escape(found[0]))) and field.numeric:
                end = "low" if found[1] or found[2] else "high"
                yield Range(field, strict=bool(found[1] or found[3]), **{end: float(found[5])})
        dates = [field for field in (*self._named, *frame.fields) if field.temporal]
        for year in re.findall(r"\b(?:in|dated|for|of) ((?:19|20)\d\d)\b", self._text)[: len(dates[:1])]:
            yield one_year(dates[0], int(year))
