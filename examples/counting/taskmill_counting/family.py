"""Plays and grades a counting task."""

from collections.abc import Mapping

from taskmill import Task
from taskmill.plugin import (
    Asset,
    Expected,
    Family,
    FamilyOptions,
    Grade,
    Strictness,
    matches,
    run_sql,
    submit,
)


class CountingSession:
    def __init__(self, task: Task, assets: Mapping[str, Asset], trusted: bool) -> None:
        self.count, self.data = task.spec["count"], assets["data"]

    def run(self, tool: str, arguments: Mapping[str, str]) -> str:
        return run_sql(self.data, arguments["query"])

    def grade(self, answer: str, budget_used: float) -> Grade:
        right = matches(answer, Expected([str(self.count)], decimals=0), Strictness("around_a_number"))
        return Grade(success=right, shaped=float(right))

    def close(self) -> None:
        """It holds nothing."""


class CountingOptions(FamilyOptions):
    least: int = 12  # a smaller count is too easily guessed


COUNTING = Family(
    session=CountingSession,
    cheats=lambda task: {"round guess": [submit("100")], "whole table": [submit(str(task.spec["rows"]))]},
    generator="taskmill_counting.generator:GENERATOR",
    options=CountingOptions,
)
