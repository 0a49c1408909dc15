import runpy
from dataclasses import replace
from pathlib import Path

from taskmill.engines.bm25_search import Document, open_pool, pack_documents

SHORTCUTS = runpy.run_path(str(Path(__file__).parents[3] / "benchmarks" / "hybrid_shortcuts.py"))


def test_every_solver_is_measured_on_every_kind(made):
    outcomes = SHORTCUTS["measure"](made.values())
    chances = outcomes.pop("chance")
    assert list(outcomes) == list(SHORTCUTS["SOLVERS"]) and len(made) == 5
    for kind, (task, _) in made.items():
        assert chances[kind] == [1 / len(task.evidence["load_bearing"]["branches"])]
    for by_kind in outcomes.values():
        assert by_kind["all"] == [score for kind in made for score in by_kind[kind]]
        assert by_kind["level 2"] == by_kind["all"]
        assert len(by_kind["all"]) == 5 and set(by_kind["all"]) <= {0, 1}


def test_a_kind_with_no_decoys_is_left_out(made):
    task, assets = made["sql2s"]
    assert not SHORTCUTS["measure"]([(replace(task, kind="handbook", evidence={}), assets)])


def test_rare_words_lead_from_the_question_to_a_document_two_hops_away(made):
    outcomes = SHORTCUTS["measure"]([made["search_s2sql"]])
    assert outcomes["follows rare words"]["all"] == [1]


def test_the_table_gives_rates_and_the_margin_of_chance():
    outcomes = {
        "chance": {"sql2s": [0.5] * 4, "s2sql": [0.25], "all": [0.5] * 4 + [0.25]},
        "lucky": {"sql2s": [1, 1, 1, 0], "s2sql": [0], "all": [1, 1, 1, 0, 0]},
    }
    assert SHORTCUTS["table"](outcomes).splitlines() == [
        "| Solver | s2sql | sql2s | all |",
        "| --- | --- | --- | --- |",
        "| tasks | 1 | 4 | 5 |",
        "| chance | 25.0% | 50.0% | 45.0% |",
        "| lucky | 0.0% | 75.0% | 60.0% |",
        "| two standard errors | 86.6% | 50.0% | 43.6% |",
    ]


def test_a_gold_document_that_stands_out_is_noticed(made):
    task, assets = made["sql2s"]
    text = f"{task.prompt[1]['content']} {task.spec['answer']}"
    pool = [*open_pool(assets["documents"]).documents.values(), Document("a", "", text)]
    outcomes = SHORTCUTS["measure"]([(task, assets | {"documents": pack_documents(pool)})])
    for solver in (
        "longest document",
        "first document",
        "most frequent in the pool",
        "top hit for the prompt",
    ):
        assert outcomes[solver]["all"] == [1]
