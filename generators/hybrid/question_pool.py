"""Groups the source questions into environments, and gives a shard those that it can use."""

import random
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

from taskmill.generators.base import Environment, Shard
from taskmill.generators.common.sql_hints import (
    dialect_of,
)
from taskmill.generators.hybrid.bridge_values import has_bridge
from taskmill.generators.hybrid.check_question_wording import is_ungrammatical
from taskmill.generators.hybrid.levels import LEVELS, QueryLevel
from taskmill.generators.hybrid.query_runner import QueryRunner, ValidatedQuestion
from taskmill.generators.hybrid.rename_entities import ParsedQuestion, parse_question
from taskmill.generators.hybrid.sqlite_to_duckdb import parse
from taskmill.generators.hybrid.template_search_questions import write_search_question
from taskmill.generators.hybrid.template_sql_questions import tables_to_ask_about, write_sql_question
from taskmill.schemas.database import Database
from taskmill.schemas.hashing import digest, stream
from taskmill.schemas.recipe import FamilyOptions
from taskmill.schemas.rejection import Reject, Unsupported
from taskmill.schemas.source import Sources
from taskmill.schemas.source_questions import BrokenQuestion, SearchQuestion, SourceQuestion, SqlQuestion

TEMPLATE_DRAWS = 400  # tries at a template question, for one target in one shard
_SPREAD = 0.618  # shards start this share of the questions apart, and so seldom meet
_NEEDS = {
    "sql2s": "gives one text value",
    "s2sql": "tests for a text value",
    "parallel": "gives a list of text values",
}

_Usable = ValidatedQuestion | ParsedQuestion


@dataclass(frozen=True)
class HybridInputs:
    """An environment's content."""

    database: Database | None
    questions: tuple[SourceQuestion, ...] = field(repr=False)
    built_in: bool = False


def environments(sources: Sources, options: FamilyOptions) -> list[Environment]:
    """One for each database, with the questions on it, and one for each file that has other questions."""
    databases = {source.name.casefold(): source.name for source in sources.of_kind("database")}
    questions: dict[str, list[SourceQuestion]] = defaultdict(list)
    for source in [*sources.of_kind("text2sql"), *sources.of_kind("search")]:
        for question in source.content:
            name = databases.get(question.database.casefold()) if isinstance(question, SqlQuestion) else None
            questions[name or source.name].append(question)
    found = []
    for source in sources.usable:
        own, database = questions[source.name], source.content if source.kind == "database" else None
        if database or own:
            inputs = HybridInputs(database, tuple(own), source.file == "built-in")
            found.append(Environment(source.name, digest(source.sha256, source.decisions, repr(own)), inputs))
    return found


def about_question(reject: Reject, id: str, text: str) -> Reject:
    """The same rejection, with the source question's id in its detail and its text as the example.

    If it names no gate, the question itself is at fault, and the stored name of that gate is `seed`.
    """
    detail = f"{id}: {reject.detail}".removesuffix(": ")
    return Reject(reject.reason, detail, gate=reject.gate or "seed", example={"seed": id, "question": text})


class QuestionPool:
    """One shard's source questions. Each is checked once, when it is first wanted."""

    def __init__(self, shard: Shard) -> None:
        self._shard, self._name = shard, shard.environment.name
        self._inputs: HybridInputs = shard.environment.content
        database = self._inputs.database or Database(())
        # The hidden copies do not depend on the shard's number, so an environment's tasks share them.
        self._runner = QueryRunner(database, shard.seed, shard.family, self._name, dialect=dialect_of(shard))
        self._checked: dict[SourceQuestion, _Usable | Reject] = {}

    def rejections(self) -> Iterator[Reject]:
        """One for each question that no kind can use. Only shard 0 gives them, so that each counts once."""
        for question in self._inputs.questions if self._shard.number == 0 else ():
            if isinstance(reject := self._check(question), Reject):
                # A question on an unknown database may be from a benchmark that the recipe keeps clean.
                private = isinstance(question, SqlQuestion) and not self._inputs.database
                text = "" if private or isinstance(question, BrokenQuestion) else question.question
                yield about_question(reject, question.id, text)

    def usable(self, kind: str, level: int, rng: random.Random) -> Iterator[_Usable]:
        """The questions that a kind may start from: the user's, or if there are none, ones from templates."""
        search = kind.startswith("search_")
        questions = list(self._inputs.questions)
        stream(self._shard.seed, self._name, kind, level).shuffle(questions)
        start = int(self._shard.number * _SPREAD % 1 * len(questions))
        for question in [*questions[start:], *questions[:start]] or self._from_templates(kind, rng):
            checked = self._check(question) if isinstance(question, SearchQuestion) == search else None
            if isinstance(checked, _Usable):
                yield checked

    def unsupported(self, kind: str, level: int) -> Unsupported:
        """What the source lacks, for a target that none of its questions has suited."""
        parameters, inputs = LEVELS[kind][level - 1], self._inputs
        if isinstance(parameters, QueryLevel):
            if not inputs.built_in and not any(isinstance(each, SearchQuestion) for each in inputs.questions):
                return Unsupported("no search questions", f"{kind} needs a file under `search`")
            hops = f"{parameters.hops[0]} to {parameters.hops[-1]}"
            return Unsupported(
                "no usable search question", f"{kind} needs one of {hops} hops at level {level}"
            )
        if inputs.database is None:
            return Unsupported("no database", f"{kind} needs one under `databases`")
        if inputs.questions:
            return Unsupported(
                "no text-to-SQL question has a bridge", f"{kind} needs one that {_NEEDS[kind]}"
            )
        return Unsupported(
            "no table suits a template", f"{kind} needs columns of names, categories and measures"
        )

    def _check(self, question: SourceQuestion) -> _Usable | Reject:
        if question not in self._checked:
            try:
                self._checked[question] = self._make_usable(question)
            except Reject as reject:
                self._checked[question] = reject
        return self._checked[question]

    def _make_usable(self, original: SourceQuestion) -> _Usable:
        if isinstance(original, BrokenQuestion):
            raise Reject("broken record", original.reason)
        if is_ungrammatical(original.question):
            raise Reject("question is ungrammatical")
        if isinstance(original, SearchQuestion):
            return parse_question(original)
        if self._inputs.database is None:
            raise Reject("unknown database", original.database)
        if first := self._repeats.get(original.id):
            raise Reject("repeats another seed", first)
        if not has_bridge(validated := self._runner.validate(original)):
            raise Reject("no bridge for any kind", gate="membership")
        return validated

    @cached_property
    def _repeats(self) -> dict[str, str]:
        """By the id of each question whose query an earlier one has, that one's id."""
        first: dict[str, str] = {}
        repeats = {}
        for each in self._inputs.questions:
            if isinstance(each, SqlQuestion) and not is_ungrammatical(each.question):
                with suppress(Reject):
                    query = parse(each.query, self._runner.database).sql(normalize=True)
                    if first.setdefault(query, each.id) != each.id:
                        repeats[each.id] = first[query]
        return repeats

    @cached_property
    def _asked_about(self) -> Database:
        return tables_to_ask_about(self._runner.database)

    def _from_templates(self, kind: str, rng: random.Random) -> Iterator[SourceQuestion]:
        seen = set()
        for _ in range(TEMPLATE_DRAWS):
            question: SourceQuestion | None
            if kind.startswith("search_"):
                question = write_search_question(self._name, rng) if self._inputs.built_in else None
            else:
                question = write_sql_question(self._name, self._asked_about, kind, rng)
            if question and question.id not in seen:
                seen.add(question.id)
                yield question
