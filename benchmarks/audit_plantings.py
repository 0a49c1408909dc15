"""Plants a corpus's own questions, queries and tables in a benchmark, disguised, and counts those found.

    python benchmarks/audit_plantings.py CORPUS [UNRELATED_BENCHMARK...]

Each kind of task gives up to PER_KIND questions and as many queries. No unrelated item may match.
"""

import csv
import json
import random
import re
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

import sqlglot
from sqlglot import exp
from sqlglot.optimizer.qualify import qualify
from sqlglot.optimizer.scope import Scope, traverse_scope

from taskmill.corpora.audit.overlap import Overlap, find_overlap
from taskmill.corpora.audit.same_data import CorpusData
from taskmill.corpora.audit.task_facts import task_facts
from taskmill.corpora.read.corpus import Corpus, load
from taskmill.corpora.read.task_data import holds_tables, main_assets
from taskmill.generators.sources.benchmarks import read_benchmark
from taskmill.schemas.database import unpack_tables
from taskmill.schemas.task import Task

PER_KIND = 4
TABLES = 10
MIN_ROWS = 20

Planting = tuple[
    str, str, str
]  # what it is, its place in the benchmark, and the task or environment it is from


def disguised_question(task: Task, rng: random.Random) -> str:
    """The prompt's longest line, with other letter case, spacing and punctuation."""
    line = max(task.prompt[-1]["content"].splitlines(), key=len)
    words = re.sub(r"[.,?:`“”>]", "", line).split()
    return "".join(
        rng.choice([word.upper(), word.title()]) + rng.choice([" ", "  ", " ,\n"]) for word in words
    )


def disguised_query(corpus: Corpus, task: Task, rng: random.Random) -> str | None:
    """The reference's last query with its columns qualified, and other aliases, case, spacing and quotes."""
    texts = [text for call in task.reference for text in call["arguments"].values()]
    if not (text := next((t for t in texts[::-1] if re.match(r"SELECT|WITH|(CREATE|DROP) ", t)), None)):
        return None
    trees = sqlglot.parse(text, task.spec.get("dialect", "duckdb"))
    tree = next(tree for tree in trees if tree and not isinstance(tree, exp.Drop))
    if isinstance(tree, exp.Create):
        tree = tree.expression
    elif not tree.find(exp.Star) or tree.find(exp.Count):
        tables = unpack_tables(corpus.assets(task)[task.assets[0]["name"]].data)
        schema: dict[str, object] = {n: dict.fromkeys(t.column_names, "text") for n, t in tables.items()}
        tree = qualify(
            tree, dialect="duckdb", schema=schema, expand_stars=False, validate_qualify_columns=False
        )
    for scope in traverse_scope(tree):
        _new_aliases(scope, rng)
    for number, view in enumerate(list(tree.find_all(exp.CTE))):
        for table in (table for table in tree.find_all(exp.Table) if table.name == view.alias):
            table.set("this", exp.to_identifier(f"part{number}"))
        view.args["alias"].set("this", exp.to_identifier(f"part{number}"))
    written = tree.sql(rng.choice(["sqlite", "duckdb"]), pretty=rng.random() < 0.5)
    pieces = re.split(r"""('[^']*'|"[^"]*")""", written)
    pieces[::2] = [rng.choice([str.lower, str.title])(piece).replace(" ", "  ") for piece in pieces[::2]]
    return "".join(pieces) + rng.choice(["", ";", " ;\n"])


def _new_aliases(scope: Scope, rng: random.Random) -> None:
    for alias, (node, _) in scope.selected_sources.items():
        if isinstance(node, exp.Table):
            new = f"T{rng.randrange(10**6)}"
            for column in (column for column in scope.columns if column.table == alias):
                column.set("table", exp.to_identifier(new))
            node.set("alias", exp.TableAlias(this=exp.to_identifier(new)))


def plant(corpus: Corpus, folder: Path, rng: random.Random) -> Iterator[Planting]:
    kinds, records = defaultdict(list), list[dict[str, str]]()
    for task in corpus.tasks():
        kinds[task.family, task.kind].append(task)
    for tasks in kinds.values():
        for task in rng.sample(tasks, min(PER_KIND, len(tasks))):
            texts = {"question": disguised_question(task, rng), "query": disguised_query(corpus, task, rng)}
            for field, text in texts.items():
                if text:
                    records.append({"db_id": f"db{len(records)}", field: text})
                    yield f"{field}, {task.difficulty}", f"dev.json#{len(records)}", task.id
    (folder / "dev.json").write_text(json.dumps(records))
    stored = {
        (e, n): t
        for e, data in main_assets(corpus)
        if holds_tables(data)
        for n, t in unpack_tables(data).items()
    }
    tables = [item for item in stored.items() if item[1].num_rows >= MIN_ROWS]
    for number, ((environment, name), table) in enumerate(rng.sample(tables, min(2 * TABLES, len(tables)))):
        if number % 2:
            columns = [[0, column.upper()] for column in table.column_names]
            record = {
                "db_id": f"s{number}",
                "table_names_original": [name.upper()],
                "column_names_original": columns,
            }
            (folder / f"s{number}.json").write_text(json.dumps([record]))
            yield "table, by name", f"s{number}.json#1:s{number}.{name.upper()}", environment
        else:  # two thirds of the rows, in another order, under other names
            rows = [
                list(row.values())[::-1] for row in rng.sample(table.to_pylist(), 2 * table.num_rows // 3)
            ]
            with (folder / f"t{number}.csv").open("w", newline="") as file:
                csv.writer(file).writerows([[f"field_{n}" for n in range(table.num_columns)], *rows])
            yield "table, by rows", f"t{number}.csv:t{number}", environment


def main(location: str, *unrelated: str) -> None:
    corpus = load(location)
    tasks, data = task_facts(corpus), CorpusData(corpus)

    def overlap(path: str) -> Overlap:
        return find_overlap(path, read_benchmark(path), tasks, data, corpus.manifest)

    with tempfile.TemporaryDirectory() as folder:
        planted = list(plant(corpus, Path(folder), random.Random(1)))
        found = {(m.item, owner) for m in overlap(folder).matches for owner in (*m.tasks, *m.environments)}
    counts = Counter((what, (place, owner) in found) for what, place, owner in planted)
    for what in sorted({what for what, _ in counts}):
        print(f"{what}: {counts[what, True]} of {counts[what, True] + counts[what, False]} found")
    print("Missed:", [each for each in planted if each[1:] not in found])
    for path in unrelated:
        result = overlap(path)
        print(f"{path}: {len(result.matches)} flagged of {result.compared}")


if __name__ == "__main__":
    main(*sys.argv[1:])
