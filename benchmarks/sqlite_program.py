"""Checks a corpus's tasks in SQLite's dialect against the `sqlite3` program, outside taskmill's own engine.

    python benchmarks/sqlite_program.py CORPUS

For each task, the visible tables are loaded into a file in the plainest way, with no code of taskmill's: no
declared types, dates as ISO text and booleans as 1 and 0. The reference's queries and its answer then go to
the program unchanged. An answer in SQL must give the expected rows; other queries must run without an error.
"""

import argparse
import json
import sqlite3
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path

import taskmill
from taskmill.engines.compare.tables import overlap
from taskmill.engines.sql.identifiers import quote_identifier
from taskmill.schemas.task import Asset, Task


def load_plainly(data: bytes, file: Path) -> None:
    with closing(sqlite3.connect(file)) as connection, connection:
        for table in json.loads(data):
            name, columns = quote_identifier(table["name"]), table["columns"]
            names = ", ".join(quote_identifier(column["name"]) for column in columns)
            cells = [
                [value and value.removesuffix(".000000") for value in column["values"]]
                if column["type"] == "timestamp"
                else column["values"]
                for column in columns
            ]
            connection.execute(f"CREATE TABLE {name} ({names})")
            insert = f"INSERT INTO {name} VALUES ({', '.join('?' * len(columns))})"
            connection.executemany(insert, zip(*cells, strict=True))


def run_program(file: Path, script: str) -> str:
    """What the program prints, as JSON. Its changes are undone. Raises `ValueError` on an error."""
    command = ["sqlite3", "-batch", "-bail", "-init", "/dev/null", "-json", str(file)]
    done = subprocess.run(command, input=f"BEGIN;\n{script}\n".encode(), capture_output=True)
    if done.returncode:
        raise ValueError(done.stderr.decode().strip())
    return done.stdout.decode()


def fault_of(task: Task, assets: Mapping[str, Asset], folder: Path) -> str | None:
    """What goes wrong when the task's reference is given to the program, if anything does."""
    if not (file := folder / f"{assets['data'].sha256}.sqlite").exists():
        load_plainly(assets["data"].data, file)
    queries = [call["arguments"]["query"] for call in task.reference if call["tool"] == "run_sql"]
    views = [source for _, source in task.spec.get("pipeline", ())]
    try:
        run_program(file, "\n;\n".join([*views, *queries]))
        if expected := task.spec.get("expected"):
            rows = expected[0] if isinstance(expected, list) else expected["data"]["rows"]
            printed = run_program(file, task.reference[-1]["arguments"]["answer"]) or "[]"
            # Two columns may have one name, so each row is read as its pairs.
            given = json.loads(printed, object_pairs_hook=lambda pairs: [cell for _, cell in pairs])
            if overlap(rows, given) < 1:
                return "the answer gives other rows"
    except ValueError as error:
        return str(error)
    return None


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("corpus")
    corpus = taskmill.load(parser.parse_args().corpus)
    assert isinstance(corpus, taskmill.Corpus)
    tasks = [task for task in corpus.tasks() if task.spec.get("dialect") == "sqlite"]
    with tempfile.TemporaryDirectory() as folder:
        faults = {
            task.id: fault for task in tasks if (fault := fault_of(task, corpus.assets(task), Path(folder)))
        }
    for (family, level), count in sorted(Counter((task.family, task.level) for task in tasks).items()):
        print(f"{family} level {level}: {count}")
    for id, fault in faults.items():
        print(f"{id}: {fault}")
    in_sql = sum("expected" in task.spec for task in tasks)
    print(f"{len(tasks) - len(faults)} of {len(tasks)} references pass. {in_sql} of the answers are SQL.")
    sys.exit(bool(faults) or not tasks)


if __name__ == "__main__":
    main()
