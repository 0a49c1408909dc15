"""EnvLunch's own gates. A task passes if its rule can be found from its result, and no shortcut works."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

from taskmill.engines.compare.tables import overlap
from taskmill.engines.results.records import Cell
from taskmill.gates.base import gate
from taskmill.schemas.rejection import Reject
from taskmill.schemas.task import Json

if TYPE_CHECKING:
    from taskmill.generators.envlunch.candidate import EnvLunchCandidate

MAX_SHOWN_ROWS = 30
MAX_COPY_ROWS = 200
MAX_ROWS_TOUCHED = 300_000  # far inside the grader's time limit on any machine
MAX_CELL_CHARS = 120
BASE_BITS, BITS_PER_OPERATOR = 8, 4


@gate("executes")
def executes(candidate: EnvLunchCandidate) -> Json:
    """Rejects a plan that touches too many rows, or whose result is empty or too long on some dataset.

    Cost is counted in rows, not seconds, so that the verdict is the same on every machine.
    """
    if candidate.rows_touched > MAX_ROWS_TOUCHED:
        raise Reject("too costly", f"{candidate.rows_touched} rows touched")
    for index, (dataset, size) in enumerate(candidate.sizes().items()):
        if not 0 < size <= (MAX_COPY_ROWS if index else MAX_SHOWN_ROWS):
            raise Reject("too many rows" if size else "no rows", f"{size} on {dataset}")
    return {"rows_touched": candidate.rows_touched, "rows": candidate.sizes()}


@gate("informative")
def informative(candidate: EnvLunchCandidate) -> Json:
    """Rejects a result that is constant, unreadable, or has too few distinct values for the plan's depth."""
    for dataset, rows in candidate.results.items():
        if all(cell in (None, 0) for row in rows for cell in row):
            raise Reject("nothing but NULL or 0", f"on {dataset}")
    rows = candidate.shown
    if len(rows) > 1 and all(row == rows[0] for row in rows):
        raise Reject("constant result")
    columns = list(zip(*rows, strict=True))
    for index, (column, computed) in enumerate(zip(columns, candidate.computed, strict=True), 1):
        if problem := _column_problem(column, computed):
            raise Reject(problem, f"column {index}")
    bits = sum(_bits(cell) for column in columns for cell in set(column))
    needed = BASE_BITS + BITS_PER_OPERATOR * (len(candidate.operators) - 1 + candidate.selections)
    if bits < needed:
        raise Reject("shows too little", f"{bits} bits of {needed}")
    return {"bits": bits, "needed": needed}


def _column_problem(column: Sequence[Cell], computed: bool) -> str | None:
    if any(isinstance(cell, str) and len(cell) > MAX_CELL_CHARS for cell in column):
        return "text too long"
    values = {cell for cell in column if cell is not None}
    if computed and len(values) < min(len(column), 2):
        return "constant column"
    numbers = [abs(cell) for cell in values if isinstance(cell, int | float)]
    return "too small to show" if numbers and 0 < max(numbers) < 0.01 else None


def _bits(cell: Cell) -> int:
    """Roughly how many wrong guesses one distinct cell rules out."""
    if isinstance(cell, str):
        return 5
    if cell is None or isinstance(cell, bool):
        return 1
    return math.floor(len(f"{abs(cell):.12g}".replace(".", "").strip("0")) * math.log2(10))


@gate("hidden_choice")
def hidden_choice(candidate: EnvLunchCandidate) -> Json:
    """From level 3, rejects a task whose whole program can be read off its result and its notes."""
    if candidate.must_hide_a_choice and not candidate.hidden_choices:
        raise Reject("nothing to find", "every value that chose the rows is shown")
    return {"columns": candidate.hidden_choices}


@gate("deterministic")
def deterministic(candidate: EnvLunchCandidate) -> Json:
    """Rejects a plan whose result, on any dataset, could change with row order or with a rounding error."""
    for reason, where in candidate.instabilities():
        raise Reject(reason, where)
    return {"datasets": len(candidate.sizes())}


@gate("echo")
def echo(candidate: EnvLunchCandidate) -> Json:
    """Rejects a task whose shown rows are right on every copy, since repeating them would succeed."""
    _, *copies = candidate.results.items()
    for name, rows in copies:
        if (match := overlap(rows, candidate.shown)) < 1:
            return {"fails_on": name, "overlap": round(match, 4)}
    raise Reject("same on every copy")


@gate("key_list")
def key_list(candidate: EnvLunchCandidate) -> Json:
    """Rejects a task in which a list of the shown keys can stand in for a selection."""
    tried = 0
    for variant, failed_on in candidate.key_lists():
        if failed_on is None:
            raise Reject(variant.reason, str(variant.detail))
        tried += 1
    return {"tried": tried}


@gate("twins")
def twins(candidate: EnvLunchCandidate) -> Json:
    """Rejects a task if a close plan gives the visible result but fails on a copy: no agent could know."""
    visible, *_ = candidate.sizes()
    tried = right = 0
    for variant, failed_on in candidate.twins():
        if failed_on not in (None, visible):
            raise Reject(variant.reason, f"{variant.detail}: fails on {failed_on}")
        tried, right = tried + 1, right + (failed_on is None)
    return {"tried": tried, "right_on_visible": right}
