"""Runs one shard: propose a candidate, put it through the gates, record what became of it."""

import traceback
from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path

from taskmill.gates.base import Candidate
from taskmill.generators.base import Generator, Propose, Shard, generator_of
from taskmill.schemas.hashing import digest, stream, to_json
from taskmill.schemas.rejection import CRASH, DUPLICATE, PROPOSE, Reject, Rejection
from taskmill.schemas.task import DIFFICULTIES, Asset, Json, Task

SAME_PROGRAM = "same program"
SAME_PROMPT = "same prompt"

EXAMPLES_PER_SHARD = 5  # of each reason; describing a candidate is not free
CRASHES_IN_A_ROW = 5  # after which a target is given up, however patient the generator is
MAX_DETAIL_CHARS = 500


@dataclass(frozen=True)
class Accepted:
    """A task that passed its gates. The selector may still drop it as a duplicate, or over a quota."""

    task: Task
    target: str
    index: int  # the candidate's place in its shard
    program: str  # this and `prompt` are hashes, by which duplicates are known
    prompt: str


@dataclass(frozen=True)
class ShardResult:
    """What became of each candidate of one shard."""

    accepted: tuple[Accepted, ...]
    rejections: tuple[Rejection, ...]  # crashes too, under the gate CRASH
    assets: dict[str, Asset] = field(repr=False)  # those of the accepted tasks, by hash


def run_shard(shard: Shard) -> ShardResult:
    """Proposes and gates candidates until the shard has the tasks that it wants, or gives up."""
    return _ShardRun(shard, generator_of(shard.family)).finish()


def _require_well_formed(task: Task, shard: Shard) -> None:
    """Raises for a generator's slips, which would otherwise show late, and far from their cause."""
    if (task.family, task.environment) != (shard.family, shard.environment.name):
        raise ValueError("a task must have the family and the environment of its shard")
    if task.difficulty not in DIFFICULTIES:
        raise ValueError(f"the difficulty {task.difficulty!r} is none of {', '.join(DIFFICULTIES)}")
    if missing := {"version", "max_turns"} - task.spec.keys():
        raise ValueError(f"the task's spec lacks {' and '.join(sorted(missing))}")


@dataclass
class _Target:
    name: str
    missing: int
    rejections: int = 0  # this and `crashes` count those in a row
    crashes: int = 0


class _ShardRun:
    def __init__(self, shard: Shard, generator: Generator) -> None:
        self._shard = shard
        self._generator = generator
        self._random = stream(shard.seed, shard.family, shard.environment.name, shard.number)
        self._accepted: list[Accepted] = []
        self._rejections: list[Rejection] = []
        self._assets: dict[str, Asset] = {}
        self._reasons: Counter[tuple[str, str]] = Counter()
        self._stage = PROPOSE  # what is running, and so what a rejection or a crash is put down to

    def finish(self) -> ShardResult:
        try:
            propose = self._generator.proposer(self._shard)
        except Exception as fault:
            self._crash(fault)
        else:
            targets = [_Target(name, self._shard.wanted.get(name, 0)) for name in self._generator.targets]
            while targets := [target for target in targets if self._worth_trying(target)]:
                self._attempt(propose, max(targets, key=lambda target: target.missing))
        return ShardResult(tuple(self._accepted), tuple(self._rejections), self._assets)

    def _worth_trying(self, target: _Target) -> bool:
        return (
            target.missing > 0
            and target.rejections < self._generator.patience
            and target.crashes < CRASHES_IN_A_ROW
        )

    def _attempt(self, propose: Propose, target: _Target) -> None:
        target.rejections += 1
        self._stage = PROPOSE
        try:
            self._try_candidate(propose, target)
        except Exception as fault:
            self._crash(fault)
            target.crashes += 1
        else:
            target.crashes = 0

    def _try_candidate(self, propose: Propose, target: _Target) -> None:
        candidate = None
        try:
            candidate = propose(target.name, self._random, [made.task for made in self._accepted])
            if candidate is None:
                target.missing = 0
                return
            self._accept(candidate, self._run_gates(candidate), target.name)
            target.missing -= 1
            target.rejections = 0
        except Reject as reject:
            self._reject(reject, candidate)

    def _run_gates(self, candidate: Candidate) -> Json:
        """Gives every gate's evidence by its name, or raises the first gate's `Reject`."""
        evidence = {}
        for gate in self._generator.gates:
            # Few candidates get this far, so few programs are written out; and no duplicate is replayed.
            if gate.replays:
                self._reject_if_duplicate(candidate)
            self._stage = gate.name
            evidence[gate.name] = gate(candidate)
        self._reject_if_duplicate(candidate)
        return evidence

    def _reject_if_duplicate(self, candidate: Candidate) -> None:
        self._stage = PROPOSE  # the task is written on first use
        _require_well_formed(candidate.task, self._shard)
        self._stage = DUPLICATE
        program = self._program(candidate)
        if same := next((made for made in self._accepted if made.program == program), None):
            raise Reject(SAME_PROGRAM, same.task.id)
        if same := next((made for made in self._accepted if made.task.prompt == candidate.task.prompt), None):
            raise Reject(SAME_PROMPT, same.task.id)

    def _program(self, candidate: Candidate) -> str:
        return digest(self._shard.family, candidate.program)

    def _accept(self, candidate: Candidate, evidence: Json, target: str) -> None:
        passed: Json = {name: {} for name in self._generator.proposal_gates}
        task = replace(candidate.task, evidence=passed | candidate.task.evidence | evidence)
        to_json(task.evidence)  # evidence that cannot be stored is this candidate's crash, not the release's
        made = Accepted(task, target, self._index, self._program(candidate), digest(task.prompt))
        self._assets.update({asset.sha256: asset for asset in candidate.assets.values()})
        self._accepted.append(made)

    def _reject(self, reject: Reject, candidate: Candidate | None) -> None:
        reason = (reject.gate or self._stage, reject.reason)
        self._reasons[reason] += 1
        example = None
        if self._reasons[reason] <= EXAMPLES_PER_SHARD:
            example = candidate.describe() if candidate else reject.example
        self._record(*reason, reject.detail, None if example is None else to_json(example))

    def _crash(self, fault: Exception) -> None:
        frame = traceback.extract_tb(fault.__traceback__)[-1]
        detail = f"{Path(frame.filename).name}:{frame.lineno}: {fault}"
        self._record(CRASH, f"{type(fault).__name__} in {self._stage}", detail, None)

    def _record(self, gate: str, reason: str, detail: str, example: str | None) -> None:
        shard = self._shard
        detail = detail[:MAX_DETAIL_CHARS].encode(errors="replace").decode()
        self._rejections.append(
            Rejection(
                shard.family, shard.environment.name, gate, reason, detail, shard.number, self._index, example
            )
        )

    @property
    def _index(self) -> int:
        return len(self._accepted) + len(self._rejections)
