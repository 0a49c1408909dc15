"""Restores the signs and scales that taskmill 0.1.0 dropped from the numbers in a rubric."""

from typing import Any

from taskmill.engines.compare.answer_values import tokens
from taskmill.engines.compare.answers import shows
from taskmill.episodes.rubrics.version1.rubric import Rubric, Runs
from taskmill.schemas.rubric import Answered


def with_recorded_numbers(rubric: Rubric, reply: str) -> Rubric:
    """The rubric with each expected number as the recorded reply has it.

    From "-$19.00" or "3.2 million" that release stored 19.00 or 3.2, which the reply itself would now fail.
    """
    spelt = {token.text.lstrip("-"): f"{token.text} {token.scale}".rstrip() for token in tokens(reply)[::-1]}

    def restored(check: Any) -> Any:
        if isinstance(check, Runs):
            return check.model_copy(update={"then": tuple(map(restored, check.then))})
        if not isinstance(check, Answered):
            return check
        values = tuple(value if shows(reply, [value]) else spelt.get(value, value) for value in check.values)
        return check.model_copy(update={"values": values})

    return Rubric(
        items=tuple(item.model_copy(update={"check": restored(item.check)}) for item in rubric.items)
    )
