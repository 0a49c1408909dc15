"""A hybrid task in the making, with all that its gates ask about."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from sqlglot import exp

from taskmill.engines.bm25_search import Document, pack_documents
from taskmill.engines.llm import ChatModel
from taskmill.episodes.episode import Episode
from taskmill.families.hybrid import DATA, DOCUMENTS, HIDDEN, SPEC_VERSION, tools
from taskmill.generators.hybrid.prompt import MAX_TURNS, SELECT_ANSWER, TEXT_ANSWER, write_prompt
from taskmill.generators.hybrid.query_runner import Bench
from taskmill.generators.hybrid.sql_answers import Selection
from taskmill.generators.hybrid.synthetic_documents import Hub
from taskmill.schemas.hashing import digest, to_json
from taskmill.schemas.task import Asset, Call, Json, Task, draft_task, submit

FAMILY = "hybrid"


@dataclass(frozen=True)
class Branch:
    """One value that the bridge could have, and what a solver who took it would read and submit."""

    peer: str
    end: str  # as the last document on the way states it
    answer: str


@dataclass(frozen=True)
class Draft:
    """What a kind makes of a seed."""

    question: str
    difficulty: str
    bench: Bench
    tree: exp.Query
    column: tuple[str, str]  # the bridge's table and column
    branches: Sequence[Branch]  # the right one first
    hubs: Sequence[Hub]  # the right one first
    wanted: Mapping[str, Collection[str]]  # by constraint, the values that meet it
    steps: Sequence[Call]  # the reference, up to its answer
    open_to_database: int  # how many answers are left to one who has the database alone
    open_to_documents: int  # and to one who has the documents alone
    selection: Selection | None = None  # where the answer is a SELECT
    near_answers: Sequence[str] = ()  # of hard negatives that are on no branch
    background: Sequence[Document] = field(default=(), repr=False)


@dataclass(frozen=True)
class HybridCandidate:
    kind: str
    environment: str
    seed: str
    program: str
    draft: Draft
    model: ChatModel | None = None  # for `closed_book`

    @cached_property
    def assets(self) -> dict[str, Asset]:
        draft = self.draft
        told = [page for hub in draft.hubs for page in hub.pages()]
        assets = {DATA: draft.bench.data, DOCUMENTS: pack_documents({*told, *draft.background})}
        return assets | ({HIDDEN: draft.selection.hidden} if draft.selection else {})

    @cached_property
    def task(self) -> Task:
        draft = self.draft
        form = SELECT_ANSWER if draft.selection else TEXT_ANSWER
        shape = [node.key for node in draft.tree.walk()]
        # No query may be made twice.
        steps = list({to_json(step): step for step in draft.steps}.values())
        task = draft_task(
            family=FAMILY,
            kind=self.kind,
            environment=self.environment,
            difficulty=draft.difficulty,
            skeleton=digest(self.kind, shape, len(draft.wanted), len(draft.hubs[0].trail))[:16],
            prompt=write_prompt(draft.question, form),
            tools=tools(form),
            reference=[*steps, submit(draft.branches[0].answer)],
            assets=self.assets,
            spec=self._spec(),
        )
        return replace(task, evidence={"seed": {"id": self.seed}})

    @cached_property
    def transcript(self) -> list[tuple[Call, str]]:
        """The reference's calls up to its answer, each with its reply."""
        with Episode(self.task, self.assets, trusted=True) as episode:
            return [
                (call, episode.call(call["tool"], **call["arguments"])) for call in self.task.reference[:-1]
            ]

    def column_values(self) -> list[str]:
        table, column = self.draft.column
        stored = next(each for each in self.draft.bench.database.tables if each.name == table)
        return list(map(str, stored.data[column].drop_null().to_pylist()))

    def describe(self) -> Json:
        right = self.draft.branches[0]
        facts = {"kind": self.kind, "seed": self.seed, "question": self.draft.question}
        return facts | {"bridge": right.peer, "answer": right.answer}

    def _spec(self) -> Json:
        draft = self.draft
        answer, *rivals = (branch.answer for branch in draft.branches)
        spec = {
            "version": SPEC_VERSION,
            "max_turns": MAX_TURNS,
            "tables": [table.name for table in draft.bench.database.tables],
            "rivals": [*rivals, *draft.near_answers],
        }
        if draft.selection:
            return spec | {"expected": draft.selection.expected, "cheats": draft.selection.cheats}
        cheats = {
            "two_candidates": f"{answer} or {rivals[0]}",
            "all_candidates": ", ".join([answer, *rivals]),
        }
        return spec | {"answer": answer, "cheats": cheats}
