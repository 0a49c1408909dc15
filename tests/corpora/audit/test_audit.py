"""Audits of stored corpora, with benchmarks in the files that people have, and with twins planted."""

import csv
import json
import random
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import sqlglot
from sqlglot import exp
from typer.testing import CliRunner

from taskmill import InputError, load
from taskmill.cli.app import app
from taskmill.corpora.audit.benchmark import Query, Question, Unread, question_hash
from taskmill.corpora.audit.overlap import find_overlap
from taskmill.corpora.audit.same_data import CorpusData, marks_of
from taskmill.corpora.audit.task_facts import task_facts
from taskmill.corpora.audit.twins import find_twins
from taskmill.corpora.release.release_version import release
from taskmill.generators.sources.benchmarks import read_benchmark
from taskmill.schemas.database import pack_tables, unpack_tables
from taskmill.schemas.manifest import SplitRecord
from taskmill.schemas.task import draft_task, submit
from tests.corpora import drafts

STORED = Path(__file__).parents[2] / "stored"
CORPUS = STORED / "0.1.0-every-kind/corpus"  # of format 1
QUESTION = "Which branch in Riverside has the most reading seats?"
QUERY = "SELECT branch_name FROM branches WHERE district = 'Riverside' ORDER BY reading_seats DESC LIMIT 1"


@pytest.fixture(scope="module")
def stored():
    corpus = load(CORPUS)
    return corpus, task_facts(corpus), CorpusData(corpus)


@pytest.fixture
def matches(stored):
    corpus, tasks, data = stored

    def found(items, tasks=tasks):
        items = read_benchmark(str(items)) if isinstance(items, Path) else items
        return find_overlap("", items, tasks, data, corpus.manifest).matches

    return found


@pytest.fixture(scope="module")
def library(stored):
    corpus = stored[0]
    return unpack_tables(corpus.assets(corpus.tasks("envlunch_sql")[0])["data"].data)


def respelt(query):
    """In SQLite's dialect, in capitals and on many lines, with other aliases."""
    tree = sqlglot.parse_one(query, "duckdb")
    tables = {table.alias_or_name: f"T{n}" for n, table in enumerate(tree.find_all(exp.Table))}
    for table in tree.find_all(exp.Table):
        table.set("alias", exp.TableAlias(this=exp.to_identifier(tables[table.alias_or_name])))
    for column in tree.find_all(exp.Column):
        if column.table in tables:
            column.set("table", exp.to_identifier(tables[column.table]))
    return f"{tree.sql('sqlite', pretty=True, identify=True).upper()} ;"


def audit(*arguments):
    result = CliRunner().invoke(app, ["audit", *map(str, arguments)], catch_exceptions=False)
    return result.exit_code, result.stdout


def test_twenty_planted_queries_are_found_and_fail_the_audit(stored, tmp_path):
    planted = [task for task in stored[1] if task.answer][:20]
    records = [{"db_id": "x", "question": "What?", "SQL": respelt(task.answer)} for task in planted]
    (tmp_path / "dev.json").write_text(json.dumps(records))
    code, printed = audit(CORPUS, "--against", tmp_path / "dev.json", "--json")
    [overlap] = json.loads(printed)["overlap"]
    assert code == 1 and len(overlap["matches"]) == 20
    assert all(task.id in match["tasks"] for task, match in zip(planted, overlap["matches"], strict=True))


def test_a_view_of_a_pipeline_is_a_query_too():
    corpus = load(STORED / "0.1.0-sqlite/corpus")
    [task] = corpus.tasks("envlunch_sql", kind="reconcile")
    view = next(
        t for t in sqlglot.parse(task.reference[-1]["arguments"]["answer"]) if isinstance(t, exp.Create)
    )
    planted = [Query("1", "x", respelt(view.expression.sql()))]
    [match] = find_overlap("", planted, task_facts(corpus), CorpusData(corpus), corpus.manifest).matches
    assert match.tasks == (task.id,)


def test_a_corpus_with_nothing_to_find_passes(tmp_path):
    (tmp_path / "gold.sql").write_text("SELECT count(*) FROM orders\tother\nSELECT FROM WHERE (\tother\n")
    code, printed = audit(STORED / "0.1.0-deep/corpus", "--against", tmp_path)
    assert code == 0 and "do not parse were not compared: 1" in printed and "Passed" in printed


def test_a_question_is_found_within_a_prompt_or_as_a_tasks_source(stored, matches):
    task = next(task for task in stored[1] if task.seed.get("id") == "films#1")
    asked = replace(task, paragraphs=("Hello.", f"Please tell me: {QUESTION} Thanks."), seed={})
    renamed = replace(task, seed={"id": "quiz#3", "question": question_hash(QUESTION)})
    question = Question("q#1", "", "which BRANCH, in  riverside,\nhas the most reading-seats")
    for planted in (asked, renamed):
        assert [match.tasks for match in matches([question], [planted])] == [(task.id,)]
    films = next(source.sha256 for source in stored[0].manifest.sources if source.name == "films")
    by_number = [Question(f"q#{n}", "", "Not in any prompt", (films, n)) for n in (1, 2)]
    assert [match.item for match in matches(by_number)] == ["q#1"]


def test_a_trivial_item_counts_only_on_a_related_database(stored, matches):
    tasks = [
        replace(
            stored[1][0], queries=("SELECT COUNT(*) FROM t", QUERY), paragraphs=("So how many are there?",)
        )
    ]
    trivial = [Query("1", "pets", "select count(*) from T"), Question("1", "pets", "How many are there?")]
    assert not matches(trivial, tasks)
    assert len(matches([*trivial, Query("2", "zoo", QUERY)], tasks)) == 1
    assert len(matches([*trivial, Query("2", "pets", QUERY)], tasks)) == 3
    assert len(matches([replace(item, database=tasks[0].environment) for item in trivial], tasks)) == 2


def write_csv(file, rows, **options):
    with file.open("w", newline="", encoding="utf-8-sig") as stream:
        csv.writer(stream, **options).writerows(rows)


RECORD = {"db_id": "d", "question": QUESTION, "query": QUERY}
TURNS = [{"role": "user", "content": QUESTION}, {"role": "assistant", "content": f"```sql\n{QUERY}\n```"}]
BOTH, SQL = [QUESTION, QUERY], [QUERY, QUERY]
FILES = {
    "spider.json": (json.dumps([RECORD | {"query_toks": ["SELECT"], "sql": {"from": []}}], indent=1), BOTH),
    "bird.jsonl": (json.dumps({"Question": QUESTION, "evidence": "a hint", "SQL": QUERY}), BOTH),
    "wrapped.json": (json.dumps({"version": 1, "data": [RECORD]}), BOTH),
    "sparc.json": (json.dumps([{"interaction": [{"utterance": QUESTION, "query": QUERY}]}]), BOTH),
    "chat.jsonl": (json.dumps({"messages": TURNS}), BOTH),
    "texts.json": (json.dumps(BOTH), BOTH),
    "hotpot.json": (json.dumps([{"question": QUESTION, "context": [["A", ["Select few."]]]}]), [QUESTION]),
    "wikisql.jsonl": (json.dumps({"table_id": "1-2", "question": QUESTION, "sql": {"sel": 1}}), [QUESTION]),
    "questions.txt": (f"{QUESTION}\r\n\r\n{QUESTION}\r\n", [QUESTION] * 2),
    "gold.sql": (f"{QUERY}\td\r\n{QUERY};\td\r\n", SQL),
    "script.sql": ("-- it's; first\n{0};\n{0}".format(QUERY.replace(" FROM", "\n\tFROM")), SQL),
    "blocks.sql": ("{0}\n\n{0}\n".format(QUERY.replace(" FROM", "\nFROM")), SQL),
    "sheet.csv": (lambda file: write_csv(file, [["Question", "Gold SQL"], BOTH], delimiter=";"), BOTH),
    "rows.parquet": (lambda file: pq.write_table(pa.Table.from_pylist([RECORD]), file), BOTH),
}


@pytest.mark.parametrize("name", FILES)
def test_a_benchmark_is_read_as_people_have_it(tmp_path, name):
    content, texts = FILES[name]
    content(tmp_path / name) if callable(content) else (tmp_path / name).write_bytes(content.encode())
    read = [
        " ".join(item.text.split()).removeprefix("-- it's; first ")
        for item in read_benchmark(str(tmp_path / name))
    ]
    assert [text.rstrip(";") for text in read] == texts


def test_what_cannot_be_compared_never_passes_in_silence(tmp_path):
    with pytest.raises(InputError, match="does not exist"):
        read_benchmark(str(tmp_path / "missing.json"))
    (tmp_path / "settings.json").write_text('{"a": 1}')
    (tmp_path / "cut.sqlite").write_bytes(b"SQLite format 3\0" + b"x" * 99)
    for path in (tmp_path / "settings.json", tmp_path / "cut.sqlite", tmp_path):
        with pytest.raises(InputError, match="no question, query or table was found"):
            list(read_benchmark(str(path)))
    (tmp_path / "dev.jsonl").write_text(f'{json.dumps(RECORD)}\n{{"question": \n')
    (tmp_path / "gold.sql").write_bytes(f"{QUERY};\r2) {QUERY};\rINSERT INTO t {QUERY};\r".encode())
    assert sum(isinstance(item, Unread) for item in read_benchmark(str(tmp_path))) == 4
    write_csv(tmp_path / "fragen.csv", [["Nr", "Frage"], [1, QUESTION]])
    assert "compared as a table" in next(read_benchmark(str(tmp_path / "fragen.csv"))).sentence


def test_a_table_is_found_by_its_name_and_columns_or_by_its_rows(library, matches, tmp_path):
    columns = [[0, name.upper()] for name in library["members"].column_names] + [[1, "id"], [1, "title"]]
    spider = {"db_id": "d", "table_names_original": ["Members", "books"], "column_names_original": columns}
    (tmp_path / "tables.json").write_text(json.dumps([spider]))
    (tmp_path / "schema.sql").write_text(
        f"CREATE TABLE loans (\n{', '.join(library['loans'].column_names)});"
    )
    rows = {name: [list(row.values())[::-1] for row in table.to_pylist()] for name, table in library.items()}
    write_csv(
        tmp_path / "sheet.csv",
        [list("abcdefghij"), *([str(v).upper() for v in row] for row in rows["books"])],
    )
    wiki = {"id": "1-1", "header": list("abcde"), "rows": rows["authors"]}
    (tmp_path / "dev.tables.jsonl").write_text(json.dumps(wiki))
    with closing(sqlite3.connect(tmp_path / "db.sqlite")) as db, db:
        db.execute("CREATE TABLE t (a, b, c, d, e, photo DEFAULT x'00')")
        db.executemany("INSERT INTO t (a, b, c, d, e) VALUES (?, ?, ?, ?, ?)", rows["branches"])
    assert {match.how for match in matches(tmp_path)} == {
        *(f"the name and columns of library.{name}" for name in ("members", "loans")),
        *(f"the rows of library.{name}" for name in ("books", "authors", "branches")),
    }


def people(seed, rows=80):
    rng = random.Random(seed)
    names = [f"person {rng.random():.8f}" for _ in range(rows)]
    numbers = {name: [rng.randrange(20, 40) for _ in range(rows)] for name in ("age", "hours", "grade")}
    return pa.table({"id": range(rows), "name": names, **numbers})


def test_copies_under_other_names_are_twins_and_small_numbers_are_not(tmp_path):
    copy = people(1).select([3, 1, 2]).rename_columns(list("abc"))
    data = {"bank": people(1, 80), "farm": people(2, 3000).drop_columns("name"), "shop": copy}
    assets = {name: pack_tables({f"{name}_rows": table}) for name, table in data.items()}
    same = {"family": drafts.SQL, "kind": "k", "level": 1, "skeleton": "s", "spec": {}}
    tasks = [
        draft_task(
            environment=name,
            prompt=[{"role": "user", "content": name}],
            tools=drafts.task(name, 0).tools,
            reference=[submit(name)],
            assets={"data": asset},
            **same,
        )
        for name, asset in assets.items()
    ]
    splits = SplitRecord(
        by="environment", environments={"bank": "train", "farm": "validation", "shop": "test"}
    )
    by_hash = {asset.sha256: asset for asset in assets.values()}
    release(
        drafts.draft(list(data), tasks=tasks, asset=by_hash.get, splits=splits),
        tmp_path,
        verify=lambda _: None,
    )
    code, printed = audit(tmp_path, "--json")
    [twins] = json.loads(printed)["twins"]
    assert (code, twins["reason"], twins["environments"]) == (1, "the same data", ["bank", "shop"])
    assert not CorpusData(load(tmp_path)).with_rows_of(marks_of(people(3, 20).drop_columns("name")))


def test_a_planted_twin_of_any_task_is_found_and_boilerplate_is_none(stored):
    corpus, tasks, data = stored

    def twins(*planted):
        found = find_twins([*tasks, *planted], data, corpus.manifest.splits)
        return {each.reason for each in found if not planted or "twin" in each.tasks}

    assert twins() == {"the same source question"}  # format 1 did split those of one question
    for family in ("envlunch_sql", "envlunch_pandas", "hybrid", "shellops"):
        task = next(task for task in tasks if task.id.startswith(family))
        copy = replace(task, id="twin", split="other", seed={})
        unlike = replace(copy, answer=None, reference="other")
        shouted = tuple(text.upper().replace(" ", "  ") for text in task.paragraphs)
        reworded = (*task.paragraphs[:-1], f"{task.paragraphs[-1]} Thanks.")
        assert twins(replace(unlike, paragraphs=shouted)) == {"the same prompt"}
        assert twins(replace(unlike, paragraphs=reworded)) == {"nearly the same prompt"}
        answer = task.answer and task.answer.upper().replace(" ", "  ")
        assert twins(replace(copy, paragraphs=("Other.",), answer=answer)) == {"the same program"}
        assert not twins(replace(copy, split=task.split))


def test_two_tasks_on_one_schema_are_no_twins(stored):
    corpus, tasks, data = stored
    one, other = [task for task in tasks if task.id.startswith("envlunch_sql")][:2]
    assert one.paragraphs[0] == other.paragraphs[0]
    assert not find_twins([one, replace(other, split="other")], data, corpus.manifest.splits)
