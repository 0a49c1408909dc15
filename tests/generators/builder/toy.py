"""A tiny family whose yield a test can set: a task is a number drawn from its environment's pool."""

from dataclasses import dataclass, field
from importlib.metadata import EntryPoint

from taskmill.episodes.tool_schemas import tool
from taskmill.gates.base import gate
from taskmill.generators.base import Environment, Generator
from taskmill.schemas.family import Family
from taskmill.schemas.family_registry import GROUP, family_entry_points, installed_families
from taskmill.schemas.rejection import Reject
from taskmill.schemas.task import Asset, draft_task, submit

FAMILY = "toy"
RECORD = Family(session=None, cheats=None, generator=f"{__name__}:GENERATOR")
GENERATOR = None  # see `install`
TARGETS = ("easy", "medium", "hard", "expert")


@dataclass(frozen=True)
class Pool:
    size: int = 10**9  # for each target
    skeletons: int = 10**9
    lacks: tuple[str, ...] = ()  # targets that only give dead ends
    crashes: float = 0.0


@dataclass(frozen=True)
class Number:
    environment: str
    target: str
    value: int
    pool: Pool
    assets: dict = field(default_factory=lambda: {"data": Asset(b"shared")})

    @property
    def program(self):
        return f"{self.environment} {self.target} {self.value}"

    @property
    def task(self):
        return draft_task(
            family=FAMILY,
            kind="number",
            environment=self.environment,
            difficulty=self.target,
            skeleton=str(self.value % self.pool.skeletons),
            prompt=[{"role": "user", "content": self.program}],
            tools=[tool("submit", "Ends the task.", answer="The number.")],
            reference=[submit(str(self.value))],
            assets=self.assets,
            spec={"version": 1, "max_turns": 1},
        )

    def describe(self):
        return {"value": self.value}


@gate("odd")
def odd(candidate):
    if not candidate.value % 2:
        raise Reject("even")
    return {"value": candidate.value}


def rejecting(name, reason, when):
    @gate(name)
    def check(candidate):
        if when(candidate):
            raise Reject(reason)
        return {}

    return check


def install(monkeypatch, pools, gates=(odd,), candidate=Number):
    def proposer(shard):
        pool = shard.environment.content

        def propose(target, rng, accepted):
            if rng.random() < pool.crashes:
                raise KeyError("no such column")
            if not pool.size:
                return None
            if target in pool.lacks:
                raise Reject("dead end")
            return candidate(shard.environment.name, target, rng.randrange(pool.size), pool)

        return propose

    environments = [Environment(name, repr(pool), pool) for name, pool in pools.items()]
    monkeypatch.setattr(f"{__name__}.GENERATOR", Generator(lambda *_: environments, TARGETS, proposer, gates))
    monkeypatch.setitem(installed_families(), FAMILY, RECORD)
    monkeypatch.setitem(family_entry_points(), FAMILY, [EntryPoint(FAMILY, f"{__name__}:RECORD", GROUP)])
    return environments
