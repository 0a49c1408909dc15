import runpy
from pathlib import Path

from taskmill.engines.bm25_search import Document, open_pool, pack_documents

SHORTCUTS = runpy.run_path(str(Path(__file__).parents[3] / "benchmarks" / "hybrid_shortcuts.py"))


def test_every_solver_is_measured_on_every_kind(made):
    lines = SHORTCUTS["table"](SHORTCUTS["measure"](made.values())).splitlines()
    assert lines[0] == "| Solver | parallel | s2sql | search_s2sql | search_sql2s | sql2s | all |"
    assert len(lines) == 5 + len(SHORTCUTS["SOLVERS"])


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
