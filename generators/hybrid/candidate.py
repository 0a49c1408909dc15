"""A proposed hybrid task: the facts that its gates check, and the `Task` that they make."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from sqlglot import exp

from taskmill.corpora.audit.benchmark import question_hash
from taskmill.engines.bm25_search import Document, pack_documents
from taskmill.engines.llm import ChatModel
from taskmill.episodes.replay_checks import reference_transcript
from taskmill.episodes.shared_tools import one_select
from taskmill.families.hybrid import DATA, DOCUMENTS, HIDDEN, SPEC_VERSION, tools
from taskmill.generators.hybrid.origin import origin
from taskmill.generators.hybrid.prompt import TEXT_ANSWER, write_prompt
from taskmill.generators.hybrid.query_runner import QueryRunner
from taskmill.generators.hybrid.sql_answers import SelectAnswer
from taskmill.generators.hybrid.stated_dates import stated_dates
from taskmill.generators.hybrid.synthetic_documents import DocumentEntity
from taskmill.schemas.hashing import digest, to_json
from taskmill.schemas.task import Asset, Call, Json, Task, draft_task, submit

MIN_TURNS = 40


@dataclass(frozen=True)
class Outcome:
    """What a solver would read and submit, who took one value for the bridge."""

    bridge: str  # the right value, or a decoy
    end: str  # the value that the last document on the way states
    answer: str  # that value, or a SELECT that holds it


@dataclass(frozen=True)
class HybridCandidate:
    """What one kind of task makes of one source question."""

    question: str
    runner: QueryRunner  # holds the task's database
    tree: exp.Query  # the reference's query
    column: tuple[str, str]  # the bridge's table and column
    outcomes: Sequence[Outcome]  # the right one first
    entities: Sequence[DocumentEntity]  # the right one first
    constraints: Mapping[str, Collection[str]]  # by attribute, the values that the question allows
    calls: Sequence[Call]  # the reference, up to its answer
    open_to_database: int  # how many answers are left to a solver with the database alone
    open_to_documents: int  # and to one with the documents alone
    select: SelectAnswer | None = None  # where the answer is a SELECT
    negative_answers: Sequence[str] = ()  # where hard negatives lead, if that is not among the outcomes
    aliases: Sequence[str] = ()  # other ways to give a text answer
    background: Sequence[Document] = field(default=(), repr=False)  # documents about none of the entities
    # The proposer fills in the rest.
    kind: str = ""
    level: int = 1
    environment: str = ""
    question_id: str = ""  # the source question's
    source_question: str = ""  # as it was written, before any name in it was masked
    program: str = ""
    model: ChatModel | None = None  # for the gate `closed_book`

    @cached_property
    def assets(self) -> dict[str, Asset]:
        documents = [document for entity in self.entities for document in entity.all_documents()]
        assets = {DATA: self.runner.data, DOCUMENTS: pack_documents({*documents, *self.background})}
        return assets | ({HIDDEN: self.select.hidden} if self.select else {})

    @cached_property
    def task(self) -> Task:
        database, dialect = self.runner.database, self.runner.dialect
        shape = [node.key for node in self.tree.walk()]
        calls = {to_json(call): call for call in self.calls}.values()  # a repeated call voids an episode
        reference = [*calls, submit(self.outcomes[0].answer)]
        max_turns = max(MIN_TURNS, 2 * len(reference))
        task = draft_task(
            family="hybrid",
            kind=self.kind,
            environment=self.environment,
            level=self.level,
            skeleton=digest(self.kind, shape, len(self.constraints), len(self.entities[0].hops))[:16],
            prompt=write_prompt(self.question, database, dialect, max_turns, wants_select=bool(self.select)),
            tools=tools(one_select(dialect) if self.select else TEXT_ANSWER, dialect),
            reference=reference,
            assets=self.assets,
            spec=dialect.marked(self._spec(max_turns)),
        )
        search_question = self.question_id if self.kind.startswith("search_") else ""
        rows = origin(self.tree, database, self.column, search_question)
        seed = {"id": self.question_id, "question": question_hash(self.source_question)}
        return replace(task, evidence={"seed": seed, "origin": rows})

    @cached_property
    def transcript(self) -> list[tuple[Call, str]]:
        return reference_transcript(self.task, self.assets)

    @property
    def stated_dates(self) -> set[str]:
        """The query's date constants that the question gives in other words."""
        return stated_dates(self.question, self.tree)

    def column_values(self) -> list[str]:
        """Every cell of the bridge's column but the NULLs, as text."""
        table, column = self.column
        stored = next(each for each in self.runner.database.tables if each.name == table)
        return list(map(str, stored.data[column].drop_null().to_pylist()))

    def describe(self) -> Json:
        right = self.outcomes[0]
        facts = {"kind": self.kind, "seed": self.question_id, "question": self.question}
        return facts | {"bridge": right.bridge, "answer": right.answer}

    def _spec(self, max_turns: int) -> Json:
        answer, *rivals = (outcome.answer for outcome in self.outcomes)
        spec = {
            "version": SPEC_VERSION,
            "max_turns": max_turns,
            "tables": [table.name for table in self.runner.database.tables],
            "rivals": [*rivals, *self.negative_answers],
        }
        if self.select:
            return spec | {"expected": self.select.expected, "cheats": self.select.cheats}
        two, every = f"{answer} or {rivals[0]}", ", ".join([answer, *rivals])
        spec |= {"aliases": list(self.aliases)} if self.aliases else {}
        return spec | {"answer": answer, "cheats": {"two_candidates": two, "all_candidates": every}}
