"""A small database, source questions on it, and the real loop to make tasks from them."""

import json
import random
import sqlite3
from contextlib import closing
from pathlib import Path

from taskmill.families.hybrid import HybridOptions
from taskmill.generators.base import Shard
from taskmill.generators.builder.run_shard import ShardResult, run_shard
from taskmill.generators.hybrid.generator import HYBRID, KINDS
from taskmill.generators.sources import read_sources
from taskmill.schemas.recipe import Recipe

TOWNS = ["Ashby", "Brill", "Colne", "Dover", "Epsom", "Frome", "Goole", "Hythe", "Ilkley"]
BAKERS = [
    f"{first} {last}"
    for first in ("Ann", "Ben", "Cyd", "Dev", "Eve", "Fay")
    for last in ("Oak", "Elm", "Ash", "Yew", "Fir", "Box")
]

SQL_QUESTIONS = {
    "sql2s": ("Which baker has the highest wage?", "SELECT name FROM baker ORDER BY wage DESC LIMIT 1"),
    "s2sql": (
        "List the names of bakers from 'Dover', sorted by their ovens.",
        'SELECT name FROM baker WHERE town = "Dover" ORDER BY ovens',
    ),
    "parallel": ("Which bakers earn more than 380?", "SELECT name FROM baker WHERE wage > 380"),
}
FILM = {
    "question": "Where was the director of film Blue Harbour born?",
    "answer": "Indiana",
    "supporting_facts": [["Blue Harbour", 0], ["Grover Jones", 1]],
    "context": [
        ["Blue Harbour", ["Blue Harbour is a 1926 film directed by Grover Jones."]],
        [
            "Grover Jones",
            ["Grover T. Jones (1893 - 1940) was a director.", " Jones was born in Rosedale, Indiana."],
        ],
        ["Red Quay", ["Red Quay is a 1931 film shot in Ohio."]],
    ],
}


def write_bakery(folder: Path) -> Path:
    """With the dirt of real files: padded text, and a word for a missing number."""
    wages = random.Random(1).sample(range(100, 460, 10), len(BAKERS))
    rows = [
        (number, name, f"{TOWNS[number % len(TOWNS)]} ", wage, str(number // 18) if number else "null")
        for number, (name, wage) in enumerate(zip(BAKERS, wages, strict=True))
    ]
    with closing(sqlite3.connect(folder / "bakery.sqlite")) as connection, connection:
        connection.execute(
            "CREATE TABLE baker (id INTEGER PRIMARY KEY, name TEXT, town TEXT, wage INT, ovens)"
        )
        connection.executemany("INSERT INTO baker VALUES (?, ?, ?, ?, ?)", rows)
    return folder / "bakery.sqlite"


def record(question: str, query: str, database: str = "bakery") -> dict[str, str]:
    return {"db_id": database, "question": question, "query": query}


def shards(folder: Path, questions: str, number: int = 0, level: int = 2) -> list[Shard]:
    """One for each environment of `write_sources`, wanting one task of each kind at this level."""
    options = HybridOptions(count=5)
    sources = read_sources(Recipe(sources=write_sources(folder, questions)), folder)
    wanted = {f"{kind}-{level}": 1 for kind in KINDS}
    return [
        Shard("hybrid", each, number, 0, options, wanted) for each in HYBRID.environments(sources, options)
    ]


def write_sources(folder: Path, questions: str) -> dict[str, list[str]]:
    """Writes the bakery, these text-to-SQL questions and the film, and gives a recipe's `sources`."""
    if not (folder / "bakery.sqlite").exists():
        write_bakery(folder)
    (folder / "questions.json").write_text(questions)
    (folder / "films.json").write_text(json.dumps([FILM]))
    return {"databases": ["bakery.sqlite"], "text2sql": ["questions.json"], "search": ["films.json"]}


def good_questions() -> str:
    return json.dumps([record(*each) for each in SQL_QUESTIONS.values()])


def played(results: list[ShardResult]) -> list[tuple]:
    """Each task with its assets by name."""
    return [
        (made.task, {ref["name"]: result.assets[ref["sha256"]] for ref in made.task.assets})
        for result in results
        for made in result.accepted
    ]


def run_all(planned: list[Shard]) -> list[ShardResult]:
    return list(map(run_shard, planned))
