"""How often solvers that skip the work pick a hybrid task's answer, against picking a peer by chance.

Usage: python benchmarks/hybrid_shortcuts.py CORPUS
"""

import math
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

import taskmill
from taskmill.engines.bm25_search import Document, open_pool
from taskmill.engines.compare.word_search import tokens
from taskmill.families.hybrid import DATA, DOCUMENTS
from taskmill.schemas.database import unpack_tables
from taskmill.schemas.hashing import digest
from taskmill.schemas.task import Asset, Task

CHANCE = "chance"

Candidate = tuple[str, str]  # a value of the bridge, and what the documents make of it


@dataclass(frozen=True)
class View:
    """What a solver may look at. It is told the candidates, which an agent would have to collect."""

    candidates: list[Candidate]  # in an order that says nothing, and that settles ties
    naming: list[tuple[Document, Candidate]]  # the documents that name a candidate, in the pool's order
    scores: Mapping[str, float]  # for the whole prompt as a query
    column: Counter[str]


SOLVERS: dict[str, Callable[[View], Candidate]] = {
    "longest document": lambda view: max(view.naming, key=lambda pair: len(pair[0].text))[1],
    "shortest document": lambda view: min(view.naming, key=lambda pair: len(pair[0].text))[1],
    "first document": lambda view: view.naming[0][1],
    "most frequent in the pool": lambda view: max(view.candidates, key=[c for _, c in view.naming].count),
    "top hit for the prompt": lambda view: max(view.naming, key=lambda p: view.scores.get(p[0].id, 0))[1],
    "commonest in the column": lambda view: max(view.candidates, key=lambda each: view.column[each[0]]),
}


def view_of(task: Task, assets: Mapping[str, Asset]) -> View:
    evidence = task.evidence["load_bearing"]
    candidates = sorted(map(tuple, evidence["branches"]), key=lambda each: digest(task.id, each))
    pool = open_pool(assets[DOCUMENTS])
    phrases = {each: [_spaced(name) for name in each] for each in candidates}
    texts = [(document, _spaced(f"{document.title} {document.text}")) for document in pool.documents.values()]
    naming = [
        (doc, each) for doc, text in texts for each in candidates if any(p in text for p in phrases[each])
    ]
    table, column = evidence["column"]
    values = unpack_tables(assets[DATA].data)[table][column].to_pylist()
    prompt = " ".join(part["content"] for part in task.prompt)
    return View(candidates, naming, pool.scores(prompt), Counter(map(str, values)))


def measure(tasks: Iterable[tuple[Task, Mapping[str, Asset]]]) -> dict[str, dict[str, list[float]]]:
    """By solver and kind, each task's outcome: 1 or 0, or for chance, its probability."""
    outcomes: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for task, assets in tasks:
        view, right = view_of(task, assets), tuple(task.evidence["load_bearing"]["branches"][0])
        scores = {name: float(solve(view) == right) for name, solve in SOLVERS.items()}
        for name, score in ({CHANCE: 1 / len(view.candidates)} | scores).items():
            outcomes[name][task.kind].append(score)
            outcomes[name]["all"].append(score)
    return outcomes


def margin(chances: list[float]) -> float:
    """Two standard errors of the rate of a solver that only guesses."""
    return 2 * math.sqrt(sum(chance * (1 - chance) for chance in chances)) / len(chances)


def table(outcomes: Mapping[str, Mapping[str, list[float]]]) -> str:
    chances = outcomes[CHANCE]
    kinds = sorted(chances, key=lambda kind: (kind == "all", kind))
    rows = [
        ["Solver", *kinds],
        ["---"] * (1 + len(kinds)),
        ["tasks", *(str(len(chances[kind])) for kind in kinds)],
        *([name, *(f"{sum(by[k]) / len(by[k]):.1%}" for k in kinds)] for name, by in outcomes.items()),
        ["two standard errors", *(f"{margin(chances[kind]):.1%}" for kind in kinds)],
    ]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _spaced(text: str) -> str:
    return f" {' '.join(tokens(text))} "


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    corpus = taskmill.load(sys.argv[1])
    print(table(measure((task, corpus.assets(task)) for task in corpus.tasks(family="hybrid"))))
