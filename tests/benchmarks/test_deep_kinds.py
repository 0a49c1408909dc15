"""The deep kinds' benchmark writes answers of each type, and the grader accepts only the equivalent ones."""

import importlib
from pathlib import Path

from tests.generators.deep.making import accepted, succeeds


def test_a_pipelines_rewritten_answers_are_graded_by_their_type(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    candidate = accepted("sql", 6)
    answers = importlib.import_module("deep_kinds").sql_answers(candidate.task, candidate.assets["data"])
    graded = {(name, succeeds(candidate, answer)) for name, answer in answers}
    assert graded - {("key list", False)} == {("equivalent", True), ("hard-coded", False)}
