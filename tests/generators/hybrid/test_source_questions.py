"""From a file to a source question, and from that to a task or a counted reason."""

import json
import random
from datetime import date
from typing import get_args

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from taskmill.families.hybrid import HybridOptions
from taskmill.generators.base import Shard
from taskmill.generators.hybrid.fake_names import EntityType, FakeNames
from taskmill.generators.hybrid.generator import HYBRID, KINDS
from taskmill.generators.hybrid.query_runner import QueryRunner
from taskmill.generators.hybrid.rename_entities import parse_question
from taskmill.generators.hybrid.schema_templates import TEMPLATES, choose_schema
from taskmill.generators.hybrid.sql_answers import select_answer
from taskmill.generators.hybrid.synthetic_database import fill
from taskmill.generators.sources import read_sources, recognise
from taskmill.generators.sources.questions.benchmark_formats import to_question
from taskmill.schemas.database import Column, Database, Role, Table
from taskmill.schemas.errors import InputError
from taskmill.schemas.recipe import Recipe
from taskmill.schemas.rejection import PROPOSE, Reject
from taskmill.schemas.source_questions import BrokenQuestion, SqlQuestion
from tests.generators.hybrid.samples import FILM, SQL_QUESTIONS, played, record, run_all, shards

SPIDER = record("How many?", "SELECT 1") | {"sql": {"select": []}}
LINE = json.dumps(SPIDER)
BY_COLUMN = FILM | {
    "supporting_facts": {"title": ["Blue Harbour", "Grover Jones"], "sent_id": [0, 1]},
    "context": dict(zip(("title", "sentences"), map(list, zip(*FILM["context"], strict=True)), strict=True)),
}
MUSIQUE = {
    "question": FILM["question"],
    "answer": "Indiana",
    "question_decomposition": [{"question": "Who?", "answer": "Grover Jones", "paragraph_support_idx": 0}],
    "paragraphs": [
        {"title": title, "paragraph_text": "".join(sentences), "is_supporting": title != "Red Quay"}
        for title, sentences in FILM["context"]
    ],
}


def with_life(text, name="Grover Jones"):
    """The film's record, with another paragraph on its director."""
    film = ["Blue Harbour", [f"Blue Harbour is a 1926 film directed by {name}."]]
    life = [name, [f"{name} (1893 - 1940) was a director. {text}"]]
    return FILM | {"supporting_facts": [["Blue Harbour", 0], [name, 0]], "context": [film, life]}


def questions_in(path):
    [source] = read_sources(Recipe(sources=recognise([path])), path.parent).usable
    return source.content


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("spider.json", f"[{LINE}]"),
        ("lines.jsonl", f"\ufeff{LINE}\r\n\r\n"),
        ("wrapped.json", f'{{"data": [{LINE}]}}'),
        ("bird.json", '[{"db_id": "bakery", "question": "How many?", "evidence": "", "SQL": "SELECT 1"}]'),
        ("columns.json", '{"db_id": ["bakery"], "question": ["How many?"], "query": ["SELECT 1"]}'),
        ("plain.csv", "DB ID;Question;Query\nbakery;How many?;SELECT 1\n"),
    ],
)
def test_text_to_sql_formats(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    [question] = questions_in(tmp_path / name)
    assert question == SqlQuestion(question.id, "bakery", "How many?", "SELECT 1")


@pytest.mark.parametrize(("name", "item"), [("a.json", FILM), ("a.parquet", BY_COLUMN), ("a.jsonl", MUSIQUE)])
def test_search_formats(tmp_path, name, item):
    if name.endswith("parquet"):
        pq.write_table(pa.Table.from_pylist([item]), tmp_path / name)
    else:
        (tmp_path / name).write_text(json.dumps(item))
    [question] = questions_in(tmp_path / name)
    assert [each.title for each in (*question.supporting, *question.distracting)] == [
        t for t, _ in FILM["context"]
    ]
    assert question.supporting[1].text.endswith("a director. Jones was born in Rosedale, Indiana.")


@pytest.mark.parametrize(
    "text",
    [
        f"{LINE}\n{LINE[:30]}\n{LINE}\n",
        f'[{LINE}, {{"question": oops}}, {LINE}]',
        f"[{LINE}, 7, {LINE}]",
        f'[{LINE}, {{"db_id": "bakery", "question": null, "query": "SELECT 1"}}, {LINE}]',
    ],
)
def test_a_broken_record_costs_no_other(tmp_path, text):
    (tmp_path / "questions.json").write_text(text)
    assert list(map(type, questions_in(tmp_path / "questions.json"))) == [
        SqlQuestion,
        BrokenQuestion,
        SqlQuestion,
    ]


def test_a_file_of_other_records_is_refused_with_the_fields_it_lacks(tmp_path):
    (tmp_path / "tables.json").write_text('[{"db_id": "bakery"}]')
    with pytest.raises(InputError, match=r"tables\.json.*db_id, question and query"):
        read_sources(Recipe(sources={"text2sql": ["tables.json"]}), tmp_path)


def test_questions_among_tables_are_not_taken_for_one(tmp_path):
    (tmp_path / "a.csv").write_text("town,wage\nAshby,1\nBrill,2\nColne,4\n")
    (tmp_path / "b.jsonl").write_text(json.dumps(MUSIQUE))
    for name in "cd":
        (tmp_path / f"{name}.json").write_text(json.dumps([FILM]))
    sources = read_sources(Recipe(sources=recognise([tmp_path])), tmp_path)
    assert [source.kind for source in sources.usable] == ["table", "search", "search", "search"]


UNUSABLE = [
    (7, "broken record"),
    (record("Who?", "SELECT 1", "mill"), "unknown database"),
    (record("Who?", "SELECT FROM WHERE ("), "SQL does not parse"),
    (record("Who?", "DELETE FROM baker"), "SQL is not one SELECT"),
    (record("Who?", "SELECT nobody FROM baker"), "SQL fails in SQLite"),
    (record("Who?", "SELECT name FROM baker WHERE wage > 'high'"), "SQL fails in DuckDB"),
    (record("Who?", "SELECT name FROM baker ORDER BY random()"), "SQL reads the clock or chance"),
    (record("Who?", "SELECT name FROM baker WHERE wage < 0"), "empty result"),
    (record("Who?", "SELECT name FROM baker ORDER BY ovens DESC LIMIT 1"), "cuts a tie"),
    (record("Who?", "SELECT name FROM baker GROUP BY town"), "SQLite and DuckDB differ"),
    (record("Who?", "SELECT a.name FROM baker a, baker b"), "too many rows"),
    (
        record("Who?", "WITH r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r) SELECT max(n) FROM r"),
        "SQL is too costly",
    ),
    (
        record("Who earns most?", "SELECT name FROM baker ORDER BY wage LIMIT 1"),
        "SQL does not match the question",
    ),
    (
        record("Who earns more than 400?", "SELECT name FROM baker WHERE wage >= 400"),
        "SQL does not match the question",
    ),
    (
        record("Who earns at least 410?", "SELECT name FROM baker WHERE wage > 410"),
        "SQL does not match the question",
    ),
    (record("Who earns more than any baker with no oven?", "SELECT 6"), "question has two readings"),
    (record("Who has an A?", "SELECT wage FROM baker WHERE name LIKE '%A%'"), "question has two readings"),
    (record("What wage does Ann Oak has?", "SELECT 2"), "question is ungrammatical"),
    (record("Who didn't any baking?", "SELECT 3"), "question is ungrammatical"),
    (record("Who is the the best?", "SELECT 4"), "question is ungrammatical"),
    (record("Does a baker work where another has?", "SELECT 5"), "no bridge for any kind"),
    (record("Who is best paid?", SQL_QUESTIONS["sql2s"][1].lower()), "repeats another seed"),
    (record("How many bakers?", "SELECT count(*) FROM baker"), "no bridge for any kind"),
    (
        record("Whose name starts with A?", "SELECT name FROM baker WHERE name LIKE 'a%'"),
        "no bridge for any kind",
    ),
]


def test_each_unusable_question_is_counted_once_with_its_reason_and_the_rest_go_on(tmp_path):
    text = json.dumps(
        [*(record(*question) for question in SQL_QUESTIONS.values()), *(item for item, _ in UNUSABLE)]
    )
    results = run_all(shards(tmp_path, text))
    rejections = [rejection for result in results for rejection in result.rejections]
    rejections = [each for each in rejections if each.gate != PROPOSE]  # kinds that a source cannot give
    assert sorted((r.detail.split(":")[0], r.reason) for r in rejections) == sorted(
        (f"questions.text2sql#{number}", reason)
        for number, (_, reason) in enumerate(UNUSABLE, len(SQL_QUESTIONS) + 1)
    )
    assert {rejection.gate for rejection in rejections} == {"seed", "membership"}
    assert sorted(task.kind for task, _ in played(results)) == sorted(KINDS)
    [later] = run_all(shards(tmp_path, text, number=1)[:1])
    assert {rejection.reason for rejection in later.rejections} == {"no search questions"}


@pytest.mark.parametrize(
    ("query", "gate", "reason"),
    [
        ("SELECT town FROM baker WHERE town = 'Dover'", "membership", "bridge is in the output"),
        (
            "SELECT name FROM baker WHERE wage > 0 OR town = 'Dover'",
            "membership",
            "predicate changes nothing",
        ),
        (
            "SELECT count(DISTINCT town) FROM baker WHERE town = 'Dover'",
            "hidden_copy",
            "no copy changes the result",
        ),
    ],
)
def test_a_select_must_turn_on_its_bridge_and_on_the_data(planned, query, gate, reason):
    runner = QueryRunner(planned[0].environment.content.database)
    sql = runner.validate(SqlQuestion("", "bakery", "How many?", query))
    with pytest.raises(Reject) as caught:
        select_answer(runner, sql.tree, "Dover", ordered=False)
    assert (caught.value.gate, caught.value.reason) == (gate, reason)


@pytest.mark.parametrize(
    ("question", "query", "rows"),
    [
        ("Who has most?", "SELECT name, MAX(points) FROM runner", [["Bea", 9]]),
        ("Who has least?", "SELECT MIN(points) AS low, name FROM runner", [[4, "Ada"]]),
        ("Who?", "SELECT name FROM runner WHERE SUBSTR(born, 1, 4) >= '1990'", [["Bea"]]),
        ("Who?", "SELECT name FROM runner WHERE born LIKE '1989%'", [["Ada"]]),
        ("Who has no less than 9?", "SELECT name FROM runner WHERE points >= 9", [["Bea"]]),
        (
            "Who was born in or after 1991?",
            "SELECT name FROM runner WHERE SUBSTR(born, 1, 4) >= '1991'",
            [["Bea"]],
        ),
    ],
)
def test_a_query_means_in_duckdb_what_it_does_in_sqlite(question, query, rows):
    data = pa.table(
        {
            "name": ["Ada", "Bea", "Cy"],
            "points": [4, 9, None],
            "born": [date(1989, 5, 1), date(1991, 2, 3), None],
        }
    )
    columns = tuple(map(Column, data.column_names, ("text", "integer", "date"), [Role.OTHER] * 3))
    runner = QueryRunner(Database((Table("runner", columns, data),)))
    assert runner.validate(SqlQuestion("", "", question, query)).rows == rows


UNSTATED = "paragraphs do not state the answer"
WITH_ADA = with_life("Jones often worked with Ada Quill.") | {"answer": "Ada Quill"}
MARRIED = with_life("Jones married Ada Quill.") | {"answer": "Ada Quill"}
TWO_ANSWERS = "paragraphs give another answer too"
SPOUSE = "Who is the spouse of the director of film Blue Harbour?"
CHILD = "Who is the child of the director of film Blue Harbour?"
SCHOOL = "Where did the director of film Blue Harbour study?"
AWARD = "Which award did the director of film Blue Harbour get?"


def asking(question, life, answer="Ada Quill"):
    return with_life(life) | {"question": question, "answer": answer}


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"answer": "Yes"}, "answer is yes or no"),
        ({"answer": "Blue Harbour"}, "answer is in the question"),
        ({"answer": "Ohio"}, "answer is not in the paragraphs"),
        ({"answer": "a director"}, "answer is no name, year or quantity"),
        ({"question": "Blue Harbour, is a film, he was born where?"}, "question runs on"),
        ({"question": "Where was the director born?"}, "no named entity leads to the answer"),
        (with_life("Jones was born in Aksi fort, North Indiana."), "a smaller place is as good an answer"),
        (with_life("Jones was born in May. He made films in Indiana."), UNSTATED),
        ({"question": "Where did the director of film Blue Harbour die?"}, UNSTATED),
        (WITH_ADA | {"question": "Who is the spouse of the director of film Blue Harbour?"}, UNSTATED),
        (WITH_ADA | {"question": "Who was the first editor of the director of Blue Harbour?"}, UNSTATED),
        (MARRIED | {"question": "Who is the wife of Blue Harbour?"}, UNSTATED),
        ({"question": "Where was the director of film Blue Harbour buried?"}, UNSTATED),
        (WITH_ADA | {"question": "Who is the mother of the director of film Blue Harbour?"}, UNSTATED),
        (asking(SCHOOL, "Jones made a film about Elm College.", "Elm College"), UNSTATED),
        (asking(SPOUSE, "Jones married Bea Lowe. In 1929 he married Ada Quill."), TWO_ANSWERS),
        (asking(SPOUSE, "His wife was Adele of Baux (Ada Quill)."), TWO_ANSWERS),
        (asking(CHILD, "His children were Bea Lowe and Ada Quill."), TWO_ANSWERS),
        (asking(SCHOOL, "Jones studied at Elm College and Oak University.", "Elm College"), TWO_ANSWERS),
        (asking(AWARD, "Jones won the Elm Prize and the Oak Medal.", "Elm Prize"), TWO_ANSWERS),
    ],
)
def test_unusable_search_questions(change, reason):
    with pytest.raises(Reject) as caught:
        parse_question(to_question("search", "", FILM | change))
    assert caught.value.reason == reason


@pytest.mark.parametrize(
    "change",
    [
        MARRIED | {"question": "Who is the spouse of the director of film Blue Harbour?"},
        {"question": "When did the director of film Blue Harbour die?", "answer": "1940"},
        {"question": "When was the director of film Blue Harbour born?", "answer": "1893"},
        {"question": "Where was the wife of the director of film Blue Harbour born?"},
        with_life("Jones (6 June 1893, Indiana) made films."),
        with_life("Jones was born to J. Jones of St. Mary's in Indiana."),
        asking(CHILD, "His daughter was Ada Quill."),
        asking(SCHOOL, "Jones graduated from Elm College.", "Elm College"),
        asking(AWARD, "Jones won the Elm Prize.", "Elm Prize"),
    ],
)
def test_the_usual_ways_to_state_a_fact_are_accepted(change):
    question = to_question("search", "", FILM | change)
    assert parse_question(question).answer.is_called(question.answer)


def test_a_moved_year_stays_on_its_side_of_a_span():
    asked = {"question": "When did the director of film Blue Harbour stop?", "answer": "1922"}
    parsed = parse_question(to_question("search", "", with_life("Jones worked from 1919 to 1922.") | asked))
    for rng in map(random.Random, range(10)):
        assert min(map(int, parsed.fake_answers(8, FakeNames(rng), rng))) > 1919


def test_a_renamed_copy_keeps_the_sentences_and_none_of_the_names():
    parsed = parse_question(to_question("search", "", FILM))
    film, director = parsed.renamed_copy("Aaa Bbb", "Ccc", FakeNames(random.Random(0)), "").all_documents()
    surname = director.title.split()[1]
    assert parsed.question("X") == "Where was the director of film X born?"
    assert film.text == f"Aaa Bbb is a 1926 film directed by {director.title}."
    assert director.text == f"{director.title} (1893 - 1940) was a director. {surname} was born in Ccc."


@pytest.mark.parametrize(
    ("text", "renamed"),
    [
        ("Grover Lee Jones was born in Indiana.", "{} was born in Ccc."),
        ("He was born at the Indiana in May.", "He was born at Ccc in May."),
        ("He was born in Indiana, like the Indiana poets.", "He was born in Ccc, like the Ccc poets."),
        ("Grover Lee Jones III was born in Indiana.", "Grover Lee Jones III was born in Ccc."),
    ],
)
def test_a_renamed_copy_renames_short_forms_and_drops_stranded_articles(text, renamed):
    parsed = parse_question(to_question("search", "", with_life(text, "Grover Lee Jones II")))
    _, director = parsed.renamed_copy("Aaa Bbb", "Ccc", FakeNames(random.Random(0)), "").all_documents()
    assert director.text.endswith(f"director. {renamed.format(director.title)}")


@pytest.mark.parametrize("type", get_args(EntityType))
def test_every_type_of_entity_has_a_schema(type):
    assert choose_schema(type, random.Random(0)).type == type


@pytest.mark.parametrize("schema", TEMPLATES, ids=lambda schema: f"{schema.subject}-{schema.event}")
def test_a_schema_can_be_filled_and_holds_no_ready_made_totals(schema):
    rng = random.Random(0)
    subjects, parties, events = fill(schema, list("abcdef"), FakeNames(rng), rng).database.tables
    assert subjects.data.column_names == [f"{schema.subject}_id", schema.key, schema.extra]
    assert not schema.extra.startswith(("total_", "average_", "number_of_"))
    assert set(parties.data[schema.group].to_pylist()) == set(schema.groups)
    assert set(events.data[schema.channel].to_pylist()) == set(schema.channels)


def test_a_world_with_no_questions_gives_every_kind_and_the_same_tasks_twice(tmp_path):
    options = HybridOptions(count=5)
    world = HYBRID.environments(read_sources(Recipe(), tmp_path), options)[0]
    shard = Shard("hybrid", world, 0, 0, options, {f"{kind}-4": 1 for kind in KINDS})
    first, again = run_all([shard, shard])
    assert sorted(made.task.kind for made in first.accepted) == sorted(KINDS)
    assert first == again
