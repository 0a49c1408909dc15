"""The two kinds of task that start from a search question, and invent the database."""

import random
from collections.abc import Iterator, Sequence
from contextlib import suppress

from sqlglot import exp

from taskmill.engines.compare.word_search import mentions
from taskmill.engines.sql.dialects import DUCKDB, SqlDialect
from taskmill.generators.hybrid.bridge_values import VALUES_PER_TASK
from taskmill.generators.hybrid.candidate import HybridCandidate, Outcome
from taskmill.generators.hybrid.fake_names import FakeNames
from taskmill.generators.hybrid.levels import QueryLevel
from taskmill.generators.hybrid.query_runner import QueryRunner
from taskmill.generators.hybrid.reference_calls import hop_calls, sql_calls
from taskmill.generators.hybrid.rename_entities import SUBJECT, ParsedQuestion
from taskmill.generators.hybrid.schema_templates import choose_schema
from taskmill.generators.hybrid.sql_answers import SelectAnswer, select_answer, with_value
from taskmill.generators.hybrid.synthetic_database import SUBJECTS, SyntheticDatabase, WrittenQuery, fill
from taskmill.generators.hybrid.synthetic_documents import DocumentEntity
from taskmill.schemas.rejection import Reject

TRIES = 40  # at a query on one database
_WHAT = {"year": "the year in the answer", "quantity": "the number in the answer"}
_FORMS = {
    "year": "Give the year alone.",
    "quantity": "Give the number alone, in digits.",
    "place": "Give the place's own name, without its region.",
    "person": "Give the first name and the surname, without a title.",
}


def search_sql2s(
    search: ParsedQuestion, level: QueryLevel, rng: random.Random, dialect: SqlDialect = DUCKDB
) -> HybridCandidate | None:
    """A query picks the entity that the search question names, and the documents then give the answer."""
    if len(search.hops) not in level.hops:
        return None
    names = FakeNames(rng)
    subjects = [search.subject.fake_name(names) for _ in range(SUBJECTS)]
    made = fill(choose_schema(search.subject.type, rng), subjects, names, rng)
    runner = QueryRunner(made.database, dialect=dialect)
    query, bridge = _query_for_bridge(made, runner, level, rng)
    values = _with_decoys(bridge, made, rng)
    entities = _renamed_copies(search, values, search.fake_answers(VALUES_PER_TASK, names, rng), names)
    question = (
        f"In the database, X is the {made.schema.key.replace('_', ' ')} of {query.words}.\n\n"
        f"Answer this from the documents:\n> {search.question('X')}\n\n"
        f"{_FORMS.get(search.answer.type, 'Give the name alone.')}"
    )
    return HybridCandidate(
        question=question,
        runner=runner,
        tree=query.tree,
        column=made.schema.key_path,
        outcomes=[Outcome(entity.name, entity.end, entity.end) for entity in entities],
        entities=entities,
        constraints={SUBJECT: [bridge]},
        calls=[*sql_calls(query.tree, runner, question), *hop_calls(entities[0])],
        open_to_database=len(entities),
        open_to_documents=len(entities),
        aliases=[entities[0].end.split()[0]] if search.answer.ending else [],  # Talmorin, for Talmorin County
        background=search.background(names),
    )


def search_s2sql(
    search: ParsedQuestion, level: QueryLevel, rng: random.Random, dialect: SqlDialect = DUCKDB
) -> HybridCandidate | None:
    """The documents answer the search question, and the task's answer is a query about that value."""
    if len(search.hops) not in level.hops:
        return None
    names = FakeNames(rng)
    made = fill(choose_schema(search.answer.type, rng), search.fake_answers(SUBJECTS, names, rng), names, rng)
    runner = QueryRunner(made.database, rng.random(), dialect=dialect)
    bridge = rng.choice(made.typical)
    values = _with_decoys(bridge, made, rng)
    entities = _renamed_copies(search, [search.subject.fake_name(names) for _ in values], values, names)
    right = entities[0]
    for document in right.all_documents():
        if all(mentions(f"{document.title} {document.text}", name) for name in (right.name, bridge)):
            raise Reject("one search finds the bridge", gate="membership")
    query, select = _query_about_bridge(made, runner, bridge, level, rng)
    question = (
        f"X is {_WHAT.get(search.answer.type, 'the answer')} that the documents give to this question:\n"
        f"> {search.question(right.name)}\n\n"
        f"X is also a value in the database. Write a SELECT for this request:\n> {query.words}\n\n"
        f"{select.form}"
    )
    return HybridCandidate(
        question=question,
        runner=runner,
        tree=query.tree,
        column=made.schema.key_path,
        outcomes=[
            Outcome(value, value, runner.sql(with_value(query.tree, bridge, value))) for value in values
        ],
        entities=entities,
        constraints={SUBJECT: [right.name]},
        calls=[*hop_calls(right), *sql_calls(query.tree, runner, f"{question} {bridge}")],
        open_to_database=SUBJECTS,
        open_to_documents=len(entities),
        select=select,
        background=search.background(names),
    )


def _query_for_bridge(
    made: SyntheticDatabase, runner: QueryRunner, level: QueryLevel, rng: random.Random
) -> tuple[WrittenQuery, str]:
    """A query and its answer: one typical subject, which wins with no tie, and only through every filter."""
    for _ in range(TRIES):
        query = made.ask_which(level, rng)
        with suppress(Reject):
            [[winner]] = rows = runner.expected(query.tree)["rows"]
            others = (runner.expected(tree)["rows"] for tree in _with_fewer_filters(query.tree))
            if winner in made.typical and rows not in others:
                return query, winner
    raise Reject("no query singles a bridge out", gate="membership")


def _with_fewer_filters(tree: exp.Select) -> Iterator[exp.Select]:
    """The query with no filter, and then with each one left out."""
    condition = tree.args["where"].this
    tests = list(condition.flatten()) if isinstance(condition, exp.And) else []
    yield tree.where(exp.true(), append=False)
    for test in tests:
        yield tree.where(*(other for other in tests if other is not test), append=False)


def _query_about_bridge(
    made: SyntheticDatabase, runner: QueryRunner, bridge: str, level: QueryLevel, rng: random.Random
) -> tuple[WrittenQuery, SelectAnswer]:
    for _ in range(TRIES):
        query = made.ask_about(bridge, level, rng)
        with suppress(Reject):
            return query, select_answer(runner, query.tree, bridge, ordered=False)
    raise Reject("no copy changes the result", gate="hidden_copy")


def _with_decoys(bridge: str, made: SyntheticDatabase, rng: random.Random) -> list[str]:
    return [bridge, *rng.sample([each for each in made.typical if each != bridge], VALUES_PER_TASK - 1)]


def _renamed_copies(
    search: ParsedQuestion, subjects: Sequence[str], answers: Sequence[str], names: FakeNames
) -> list[DocumentEntity]:
    """One for each subject and its answer. All but the first are hard negatives."""
    return [
        search.renamed_copy(subject, answer, names, negative="entity" if place else "")
        for place, (subject, answer) in enumerate(zip(subjects, answers, strict=True))
    ]
