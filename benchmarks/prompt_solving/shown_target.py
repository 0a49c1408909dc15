"""The result that a program must give, and a count of the trials spent on it."""

import numpy as np

from prompt_solving.read_prompt import ShownResult
from taskmill.engines.compare.tables import ABSOLUTE_TOLERANCE
from taskmill.generators.envlunch.encoded_database import EncodedDatabase
from taskmill.generators.envlunch.numpy_frame import Field, Mask, Values
from taskmill.generators.envlunch.query_plan import QueryPlan
from taskmill.schemas.database import ColumnType, Role

MAX_TRIALS = 200_000  # of an aggregate or a program, for one task


class OutOfTrials(Exception):
    """MAX_TRIALS have been spent."""


def new_field(name: str, type: ColumnType, *inputs: Field) -> Field:
    return Field(name, type, Role.OTHER, inputs=inputs)


def close(ours: Values, theirs: Values | float) -> Mask:
    return (np.abs(ours - theirs) <= ABSOLUTE_TOLERANCE) | (np.isnan(ours) & np.isnan(theirs))


class Target:
    def __init__(self, db: EncodedDatabase, shown: ShownResult) -> None:
        self.db, self.shown, self._trials = db, shown, 0
        self._held: dict[tuple[int, Field], bool] = {}
        self._cells: dict[tuple[int, str], Values] = {}

    def count_trial(self) -> None:
        self._trials += 1
        if self._trials > MAX_TRIALS:
            raise OutOfTrials

    def values(self, index: int, field: Field) -> Values:
        """A shown column as this field would hold it. It is empty if the field cannot."""
        if (index, field.type) not in self._cells:
            self._cells[index, field.type] = self.shown.columns[index].values(self.db, field)
        return self._cells[index, field.type]

    def holds(self, rows: QueryPlan, index: int, field: Field) -> bool:
        """Whether the shown column could be this field: its header fits, and the field has all its values."""
        if (index, field) not in self._held:
            self._held[index, field] = self._has_values(rows, index, field)
        return self._held[index, field]

    def _has_values(self, rows: QueryPlan, index: int, field: Field) -> bool:
        values = self.values(index, field)
        if not len(values) or not self.shown.columns[index].may_be(field):
            return False
        frame = self.db.visible.tables[field.table] if field.table else rows.frame()
        stored, values = frame.distinct(field), values[~np.isnan(values)]
        nearest = (
            stored.take(stored.searchsorted(values - ABSOLUTE_TOLERANCE), mode="clip")
            if len(stored)
            else np.nan
        )
        return bool(close(values, nearest).all())
