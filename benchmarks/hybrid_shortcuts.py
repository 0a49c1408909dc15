"""How often solvers that skip the work pick a hybrid task's answer, against guessing among bridge and decoys.

It measures the kinds that start from a source question, by kind and by level.

Usage: python benchmarks/hybrid_shortcuts.py CORPUS
"""

import math
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

import taskmill
from taskmill.engines.bm25_search import Document, open_pool
from taskmill.engines.compare.word_search import tokens
from taskmill.families.hybrid import DATA, DOCUMENTS
from taskmill.generators.hybrid.levels import LEVELS
from taskmill.schemas.database import unpack_tables
from taskmill.schemas.hashing import digest
from taskmill.schemas.task import Asset, Task

CHANCE = "chance"
RARE = 4  # a word in no more documents than this is taken for a name

_NAME = re.compile(r"\b[A-Z][a-z]{4,}")

Choice = tuple[str, str]  # the bridge or a decoy, and the value that it leads to in the documents


@dataclass(frozen=True)
class SolverInput:
    """What a solver may look at. It is told the choices, which an agent would have to collect."""

    choices: list[Choice]  # in an order that says nothing, and that settles ties
    naming: list[tuple[Document, Choice]]  # the documents that name a choice, in the pool's order
    scores: Mapping[str, float]  # for the whole prompt as a query
    column: Counter[str]  # how often the bridge's column holds each value
    trail: list[str]  # the ids of the documents that rare words lead to from the question, the nearest first


SOLVERS: dict[str, Callable[[SolverInput], Choice]] = {
    "longest document": lambda view: max(view.naming, key=lambda pair: len(pair[0].text))[1],
    "shortest document": lambda view: min(view.naming, key=lambda pair: len(pair[0].text))[1],
    "first document": lambda view: view.naming[0][1],
    "most frequent in the pool": lambda view: max(view.choices, key=[c for _, c in view.naming].count),
    "top hit for the prompt": lambda view: max(view.naming, key=lambda p: view.scores.get(p[0].id, 0))[1],
    "commonest in the column": lambda view: max(view.choices, key=lambda each: view.column[each[0]]),
    "follows rare words": lambda view: min(view.naming, key=lambda p: [*view.trail, p[0].id].index(p[0].id))[
        1
    ],
}


def solver_input(task: Task, assets: Mapping[str, Asset]) -> SolverInput:
    """Reads the choices from the task's evidence, and the rest from its assets."""
    evidence = task.evidence["load_bearing"]
    choices = sorted(map(tuple, evidence["branches"]), key=lambda each: digest(task.id, each))
    pool = open_pool(assets[DOCUMENTS])
    phrases = {each: [_spaced(name) for name in each] for each in choices}
    texts = [(document, _spaced(f"{document.title} {document.text}")) for document in pool.documents.values()]
    naming = [(doc, each) for doc, text in texts for each in choices if any(p in text for p in phrases[each])]
    table, column = evidence["column"]
    values = unpack_tables(assets[DATA].data)[table][column].to_pylist()
    prompt = " ".join(part["content"] for part in task.prompt)
    trail = _trail(task.prompt[-1]["content"], [document for document, _ in texts])
    return SolverInput(choices, naming, pool.scores(prompt), Counter(map(str, values)), trail)


def measure(tasks: Iterable[tuple[Task, Mapping[str, Asset]]]) -> dict[str, dict[str, list[float]]]:
    """By solver, and by kind and by level, each task's outcome: 1 or 0, or for chance, its probability."""
    outcomes: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for task, assets in tasks:
        if task.kind not in LEVELS:
            continue
        view, right = solver_input(task, assets), tuple(task.evidence["load_bearing"]["branches"][0])
        scores = {name: float(solve(view) == right) for name, solve in SOLVERS.items()}
        for name, score in ({CHANCE: 1 / len(view.choices)} | scores).items():
            for group in (task.kind, f"level {task.level}", "all"):
                outcomes[name][group].append(score)
    return outcomes


def margin(chances: list[float]) -> float:
    """Two standard errors of the rate of a solver that only guesses."""
    return 2 * math.sqrt(sum(chance * (1 - chance) for chance in chances)) / len(chances)


def table(outcomes: Mapping[str, Mapping[str, list[float]]]) -> str:
    """The outcomes' rates as a Markdown table, with a row for each solver and a column for each group."""
    chances = outcomes[CHANCE]
    kinds = sorted(chances, key=lambda kind: (kind == "all", kind.startswith("level"), kind))
    rows = [
        ["Solver", *kinds],
        ["---"] * (1 + len(kinds)),
        ["tasks", *(str(len(chances[kind])) for kind in kinds)],
        *([name, *(f"{sum(by[k]) / len(by[k]):.1%}" for k in kinds)] for name, by in outcomes.items()),
        ["two standard errors", *(f"{margin(chances[kind]):.1%}" for kind in kinds)],
    ]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _trail(question: str, documents: list[Document]) -> list[str]:
    """Goes from the question to the documents that share a rare, capitalised word with it, and so on."""
    names = {each.id: _NAME.findall(f"{each.title} {each.text}") for each in documents}
    holders = defaultdict(list)
    for id, found in names.items():
        for name in dict.fromkeys(found):
            holders[name].append(id)
    trail: list[str] = []
    known = _NAME.findall(question)
    for name in known:
        for id in holders[name] if len(holders[name]) <= RARE else ():
            if id not in trail:
                trail.append(id)
                known += names[id]
    return trail


def _spaced(text: str) -> str:
    return f" {' '.join(tokens(text))} "


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    corpus = taskmill.load(sys.argv[1])
    outcomes = measure((task, corpus.assets(task)) for task in corpus.tasks(family="hybrid"))
    print(
        table(outcomes) if outcomes else "The corpus has no hybrid task that starts from a source question."
    )
