"""A finished query plan as a candidate: what the gates ask about it, and the task that it becomes."""

import random
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain

from taskmill.engines.compare.tables import SHOWN_DECIMALS
from taskmill.engines.results.records import Cell, Row
from taskmill.engines.sql.dialects import SQLITE
from taskmill.families.envlunch import SPEC_VERSION
from taskmill.generators.common.sql_hints import (
    in_dialect,
)
from taskmill.generators.envlunch.determinism import instabilities
from taskmill.generators.envlunch.dialects import Dialect
from taskmill.generators.envlunch.for_sqlite import nested_loop_cost, sqlite_twins, stored_cell
from taskmill.generators.envlunch.hidden_choices import hidden_choices
from taskmill.generators.envlunch.levels import LEVELS
from taskmill.generators.envlunch.notes import headers_may_hide, notes
from taskmill.generators.envlunch.numpy_frame import Frame
from taskmill.generators.envlunch.operators import Filter, GroupBy, Rank, RunningTotal, SelectsRows, TopK
from taskmill.generators.envlunch.origin import origin
from taskmill.generators.envlunch.prompt import write_prompt
from taskmill.generators.envlunch.query_plan import QueryPlan
from taskmill.generators.envlunch.reference_calls import reference_calls
from taskmill.generators.envlunch.variants.base import Variant
from taskmill.generators.envlunch.variants.drop_one_step import omissions
from taskmill.generators.envlunch.variants.key_list_cheats import key_lists, plainest_key_list
from taskmill.generators.envlunch.variants.near_equivalents import twins, twins_without_headers
from taskmill.schemas.hashing import digest
from taskmill.schemas.task import Asset, Json, Task, draft_task


@dataclass(frozen=True)
class EnvLunchCandidate:
    """A plan in one dialect. `assets` and `results` list the visible data first, then each hidden copy."""

    dialect: Dialect
    environment: str
    level: int
    plan: QueryPlan
    wants_hidden_headers: bool = False

    @property
    def assets(self) -> Mapping[str, Asset]:
        return self.plan.db.assets

    @cached_property
    def code(self) -> str:
        """The plan as SQL or pandas code."""
        return self.dialect.write(self.plan)

    @property
    def program(self) -> str:
        return in_dialect(self.code, self.dialect.sql)

    @property
    def _on_sqlite(self) -> bool:
        return self.dialect.sql is SQLITE

    def describe(self) -> Json:
        return {"level": self.level, "program": self.code}

    @cached_property
    def operators(self) -> list[str]:
        """The operator of each step, in order. A range filter on groups is named "having"."""
        names, grouped = [], False
        for step in self.plan.steps:
            is_having = grouped and isinstance(step, Filter) and step.operator == "range_filter"
            names.append("having" if is_having else step.operator)
            grouped = isinstance(step, GroupBy) or (grouped and not isinstance(step, Rank))
        return names

    @property
    def selections(self) -> int:
        """How many steps select rows."""
        return len(self.plan.indexes(SelectsRows))

    @property
    def rows_touched(self) -> int:
        """The visible rows that go into each step, summed: the plan's cost."""
        rows = sum(self.plan.before(index).frame().size for index in range(len(self.plan.steps)))
        return rows + (nested_loop_cost(self.plan) if self._on_sqlite else 0)

    def sizes(self) -> dict[str, int]:
        """The result's number of rows on each dataset."""
        return {name: frame.size for name, frame in zip(self.assets, self.plan.frames(), strict=True)}

    @cached_property
    def results(self) -> dict[str, list[Row]]:
        frames = zip(self.assets, self.plan.frames(), strict=True)
        return {name: _rows(self.plan, frame, self._on_sqlite) for name, frame in frames}

    @cached_property
    def shown(self) -> list[Row]:
        """The visible result, rounded as the prompt shows it."""
        rows = self.results["data"]
        return [[round(c, SHOWN_DECIMALS) if isinstance(c, float) else c for c in row] for row in rows]

    @property
    def computed(self) -> list[bool]:
        """Which shown columns the program computes."""
        return [field.table is None for field in self.plan.frame().fields]

    def instabilities(self) -> Iterable[tuple[str, str]]:
        return instabilities(self.plan)

    def omissions(self) -> Iterator[tuple[str, bool]]:
        """Each step or part of a step, and whether the visible result is the same without it."""
        return ((str(variant.detail), self.plan.agrees(variant.plan)) for variant in omissions(self.plan))

    def key_lists(self) -> Iterator[tuple[Variant, str | None]]:
        """Each hard-coded list of keys, and a dataset on which it fails, or None."""
        copies_first = [*range(1, len(self.assets)), 0]  # most lists are right on the visible data
        return (self._with_failure(variant, copies_first) for variant in key_lists(self.plan))

    def twins(self) -> Iterator[tuple[Variant, str | None]]:
        """Each twin, and the first dataset on which it fails, or None. The visible data is tried first."""
        variants = chain(twins(self.plan), sqlite_twins(self.plan) if self._on_sqlite else ())
        return (self._with_failure(variant, range(len(self.assets))) for variant in variants)

    @property
    def must_hide_a_choice(self) -> bool:
        return LEVELS[self.level].hides_choice

    @property
    def hidden_choices(self) -> list[str]:
        """The columns that are tested for a value or a period which the prompt shows nowhere."""
        return [str(choice.field) for choice in hidden_choices(self.plan)]

    @cached_property
    def hides_headers(self) -> bool:
        """Whether that is wanted and fair: the columns can be traced, and none could be taken for another."""
        if not (self.wants_hidden_headers and headers_may_hide(self.plan, LEVELS[self.level])):
            return False
        datasets, visible = range(len(self.assets)), next(iter(self.assets))
        others = twins_without_headers(self.plan)
        return all(self._with_failure(other, datasets)[1] in (None, visible) for other in others)

    @cached_property
    def task(self) -> Task:
        dialect, plan = self.dialect, self.plan
        level, fields = LEVELS[self.level], plan.frame().fields
        headers = [f"col_{n}" if self.hides_headers else plan.name(f) for n, f in enumerate(fields, 1)]
        hidden_headers = dict(zip(fields, headers, strict=True)) if self.hides_headers else {}
        # Seeded by the result, so that two programs which give it are still known by their one prompt.
        lines = notes(plan, level, hidden_headers, random.Random(digest(self.shown)), dialect.spelling)
        reference = reference_calls(dialect, plan, self.code, lists_tables=not level.shows_schema)
        turns = max(dialect.max_turns, 2 * len(reference))
        cheats = {"echo": dialect.echo(self.shown)}
        if listing := plainest_key_list(plan):
            cheats["key_list"] = dialect.write(listing)
        operators = self.operators + ["cte"] * self.code.startswith("WITH")
        task = draft_task(
            family=dialect.family,
            kind=self.operators[-2],
            environment=self.environment,
            level=self.level,
            skeleton=dialect.skeleton(plan),
            prompt=write_prompt(
                dialect, plan.db, headers, self.shown, lines, turns, shows_schema=level.shows_schema
            ),
            tools=dialect.tools,
            reference=reference,
            assets=self.assets,
            spec=dialect.sql.marked(
                {
                    "version": SPEC_VERSION,
                    "max_turns": turns,
                    "operators": operators,
                    "expected": list(self.results.values()),
                    "cheats": cheats,
                }
            ),
        )
        return replace(task, evidence={"origin": origin(self.environment, plan)})

    def _with_failure(self, variant: Variant, datasets: Iterable[int]) -> tuple[Variant, str | None]:
        """The variant, and the name of the first of these datasets on which its result differs, if any."""
        differing = (dataset for dataset in datasets if not self.plan.agrees(variant.plan, dataset))
        return variant, next((list(self.assets)[dataset] for dataset in differing), None)


def _rows(plan: QueryPlan, frame: Frame, on_sqlite: bool) -> list[Row]:
    """The frame as rows of cells, sorted by value, or by the plan's last ranking if its column is shown."""
    decode, fields = plan.db.codec.decode_all, list(frame.fields)
    columns = [decode(field, frame[field].tolist()) for field in fields]
    if on_sqlite:
        columns = [[stored_cell(f, cell) for cell in cells] for f, cells in zip(fields, columns, strict=True)]
    rows: list[Row] = list(map(list, zip(*columns, strict=True)))
    rows.sort(key=lambda row: list(map(_sort_key, row)))
    for step in plan.steps:
        if isinstance(step, TopK | RunningTotal) or (isinstance(step, Rank) and not step.within):
            field = step.order if isinstance(step, RunningTotal) else step.field
            if field in fields:
                index = fields.index(field)
                rows.sort(key=lambda row: _sort_key(row[index]), reverse=step.descending)
    return rows


def _sort_key(cell: Cell) -> tuple[bool, Cell]:
    return cell is None, cell
