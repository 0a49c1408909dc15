"""A plan on its way to being a task: what the gates ask of it, its prompt, its reference and its spec."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from taskmill.episodes.tool_schemas import bash
from taskmill.families.shellops import SPEC_VERSION, TOOLS, answer_matches, tree_faults
from taskmill.generators.common.file_tree_view import reveal
from taskmill.generators.shellops.file_formats.base import Unclear
from taskmill.generators.shellops.prompt import write_prompt
from taskmill.generators.shellops.task_plan import Plan
from taskmill.schemas.hashing import digest, stream
from taskmill.schemas.task import Asset, Call, Json, Task, draft_task, submit
from taskmill.schemas.workspace import Workspace

MAX_TURNS = {"standard": 6, "pro": 10}


@dataclass(frozen=True)
class ShellOpsCandidate:
    environment: str
    kind: str
    tier: str
    plan: Plan

    @property
    def before(self) -> Workspace:
        return self.plan.scene.workspace

    @property
    def expected(self) -> Workspace:
        return self.plan.expected

    @property
    def answers(self) -> list[str]:
        return self.plan.answers

    @property
    def edits(self) -> bool:
        return bool(self.plan.edits)

    @cached_property
    def rivals(self) -> list[str]:
        shown = self.plan.reduction.shown if self.plan.reduction else None
        if shown is None:
            return []
        records = self.plan.scene.records(shown.via.parent if shown.via else self.plan.query.collection)
        return sorted({record[shown.name] for record in records if record.get(shown.name)})

    @cached_property
    def demands(self) -> Json:
        reduction, edits = self.plan.reduction, self.plan.edits
        answer = None
        if reduction:
            is_number = reduction.shown is None or reduction.shown.role == "number"
            answer = {"value": self.answers[0], "decimals": reduction.decimals if is_number else None}
        return {
            "answer": answer,
            "closed": [folder for edit in edits for folder in edit.closed],
            "forms": {path: "unordered" for edit in edits for path in edit.unordered},
        }

    @cached_property
    def exploration(self) -> str:
        return self.plan.exploration()

    @cached_property
    def commands(self) -> list[str]:
        return self.plan.commands()

    @cached_property
    def program(self) -> str:
        return digest(self.commands, self.assets["workspace"].sha256)

    @cached_property
    def request(self) -> str:
        return self.plan.request(stream(self.program))

    @cached_property
    def view(self) -> str:
        return reveal(self.before, self.request)

    @property
    def skeleton(self) -> str:
        return digest(self.plan.shape)[:16]

    def omissions(self) -> Iterator[tuple[str, bool]]:
        return ((name, self.is_met_by(looser)) for name, looser in self.plan.loosened())

    def is_met_by(self, other: Plan) -> bool:
        """Whether following another plan could pass, with luck at a tie."""
        answer = self.demands["answer"]
        try:
            if answer and not any(answer_matches(given, answer) for given in other.answers):
                return False
            return not tree_faults(self.demands, self.before, self.expected, other.expected)
        except Unclear:
            return False

    @cached_property
    def assets(self) -> dict[str, Asset]:
        made = {path: entry for path, entry in self.expected.changes_since(self.before).items() if entry}
        changes = {"changes": Asset(Workspace(made).pack())} if made else {}
        return {"workspace": Asset(self.before.pack()), **changes}

    @cached_property
    def task(self) -> Task:
        turns = MAX_TURNS[self.tier]
        spec = {
            "version": SPEC_VERSION,
            "tier": self.tier,
            "max_turns": turns,
            **self.demands,
            "removed": [path for path in self.before if path not in self.expected],
            "bystander": next(
                path for path, entry in self.before.files.items() if self.expected.get(path) == entry
            ),
            "careless": dict(self._careless()),
        }
        return draft_task(
            family="shellops",
            kind=self.kind,
            environment=self.environment,
            difficulty=self._difficulty,
            skeleton=self.skeleton,
            prompt=write_prompt(self.request, self.view, turns),
            tools=TOOLS,
            reference=[*map(bash, (self.exploration, *self.commands)), submit(self.answers[0])],
            assets=self.assets,
            spec=spec,
        )

    def describe(self) -> Json:
        return {"kind": self.kind, "request": self.request, "files": list(self.before.files)}

    @property
    def _difficulty(self) -> str:
        if self.tier == "pro":
            return "hard" if self.plan.pieces < 8 else "expert"
        return "easy" if self.plan.pieces < 4 else "medium" if self.plan.pieces < 6 else "hard"

    def _careless(self) -> Iterator[tuple[str, list[Call]]]:
        """What someone who passed over a clause would do. Running an edit costs, so only one is kept."""
        for name, looser in self.plan.loosened():
            try:
                answer = submit(min(looser.answers, default=""))
            except Unclear:
                continue
            if self.edits:
                yield name, [bash(looser.commands()[-1]), answer]
                return
            yield name, [answer]
