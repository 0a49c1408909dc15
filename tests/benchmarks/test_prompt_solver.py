"""The prompt solver wins what can be read off a prompt, so its losses say something of a task."""

import importlib
from dataclasses import replace
from pathlib import Path

import pytest

from taskmill.generators.envlunch import dialects
from taskmill.generators.envlunch.note_wordings import WORDINGS
from taskmill.generators.envlunch.operators import Filter, GroupBy, Join, TopK
from taskmill.generators.envlunch.row_conditions import ComparedToAverage, Range
from tests.generators.envlunch.tiny import Tiny, total

TINY = Tiny(add=[(11, "kettle", "red", 151.25, 28, 3), (12, "ladder", "blue", 19.75, 52, 1)])
BY_TOWN = Join("shops", (TINY.shop_id,), (TINY.shop,)), GroupBy((TINY.town,), (total("sum", TINY.price),))
NAMED = [TINY.name, TINY.price]


@pytest.fixture
def solver(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    return importlib.import_module("prompt_solver")


def wins(solver, candidate, search=False):
    return solver.play(candidate.task, candidate.assets, search=search)[1]


@pytest.mark.parametrize("level", [2, 3])
@pytest.mark.parametrize(
    ("steps", "show"),
    [
        (BY_TOWN, None),
        ([TopK(TINY.price, True, 3)], NAMED),
        ([Filter(ComparedToAverage(TINY.price, True))], NAMED),
        ([Filter(Range(TINY.price, low=60.0))], NAMED),
    ],
)
def test_hiding_the_schema_and_the_headers_does_not_stop_it(solver, steps, show, level):
    assert wins(solver, TINY.candidate(*steps, show=show, level=level, hide=True))


@pytest.mark.parametrize("dialect", [dialects.SQL, dialects.PANDAS], ids=["sql", "pandas"])
def test_only_its_search_finds_a_hidden_choice(solver, dialect):
    candidate = TINY.candidate(TINY.coloured("red"), *BY_TOWN, dialect=dialect, level=3, hide=True)
    assert not wins(solver, candidate)
    assert wins(solver, candidate, search=True)


def test_it_reads_every_wording_of_a_note(solver):
    facts = ("limit", "average", "ranks", "sets")
    for fact, wordings in WORDINGS.items():
        for wording in wordings:
            shown = solver.shown_result(f"Result (1 row):\nx\n1\n\nNotes:\n- {wording}")
            assert [stated for stated in facts if shown.states(stated)] == [fact] * (fact in facts)


def test_it_compiles_a_question_of_a_kind_that_it_does_not_know(solver):
    candidate = TINY.candidate(TINY.coloured("red"), *BY_TOWN)
    question = "What is the total price of the items whose colour is “red”, for each town?"
    asked = replace(
        candidate.task, kind="new", prompt=[{"role": "user", "content": f"{question} Write a SELECT."}]
    )
    vague = replace(asked, level=5, prompt=[{"role": "user", "content": "How is business?"}])
    counts = solver.measure([(asked, candidate.assets), (vague, candidate.assets)], search=False)
    lines = solver.table(counts).splitlines()
    assert "| envlunch_sql | new | 2 | 1 | 1 | 1 (100.0%) |" in lines
    assert "| envlunch_sql | all | 3 up | 1 | 1 | 0 (0.0%) |" in lines


def test_it_follows_names_through_documents(solver):
    facts = [
        "The Arden Mission was funded by the Brell Trust.",
        "The Corve Mission was funded by the Brell Trust.",
        "The Arden Mission began in 1932.",
        "The Corve Mission began in 1940.",
        "Dora Ellin was the leader of the Arden Mission.",
        "Dora Ellin was born in the town of Fenby.",
    ]
    question = (
        "One mission was funded by the Brell Trust and began in 1932. In which town was its leader born?"
    )
    assert solver.name_in_documents(lambda _: "\n".join(facts), question) == "Fenby"
