"""Makes tasks that ask how many rows of a table have a value."""

import random
from collections.abc import Sequence
from typing import Any

from taskmill import Task, plugin


class CountingCandidate:
    def __init__(self, shard: plugin.Shard, table: Any, column: str, value: str) -> None:
        self.count, self.least = table.data[column].to_pylist().count(value), shard.options.least
        self.program = f"{shard.environment.name}.{table.name}.{column} = {value}"
        self.assets = {"data": plugin.pack_tables({table.name: table.data})}
        question = f"How many rows of {table.name} have the {column} {value!r}?"
        self.task = plugin.draft_task(
            family=shard.family,
            kind="rows",
            environment=shard.environment.name,
            level=1,
            skeleton=f"{table.name}.{column}",
            prompt=[{"role": "user", "content": f"{question} {plugin.budget_sentence(4)}"}],
            tools=[plugin.RUN_SQL, plugin.tool("submit", "Ends the task.", answer="The number.")],
            reference=[plugin.submit(str(self.count))],
            assets=self.assets,
            spec={"version": 1, "max_turns": 4, "count": self.count, "rows": table.data.num_rows},
        )

    def describe(self) -> dict[str, Any]:
        return {"question": self.program}


@plugin.gate("not_guessable")
def not_guessable(candidate: CountingCandidate) -> dict[str, Any]:
    if candidate.count < candidate.least:
        raise plugin.Reject("too few rows", f"{candidate.count} of {candidate.least}")
    return {"count": candidate.count}


def environments(sources: plugin.Sources, options: plugin.FamilyOptions) -> list[plugin.Environment]:
    return [plugin.Environment(each.name, each.sha256, each.content) for each in sources.of_kind("database")]


def proposer(shard: plugin.Shard) -> plugin.Propose:
    choices = [
        (table, column.name, value)
        for table in shard.environment.content.tables
        for column in table.columns
        if column.role == "category" and column.type == "text"
        for value in table.data[column.name].drop_null().unique().to_pylist()
    ]

    def propose(target: str, rng: random.Random, accepted: Sequence[Task]) -> CountingCandidate:
        if not choices:
            raise plugin.Unsupported("no table has a category")
        return CountingCandidate(shard, *rng.choice(choices))

    return propose


GENERATOR = plugin.Generator(
    environments=environments,
    targets=(plugin.Target("rows", level=1, kinds=("rows",)),),
    proposer=proposer,
    gates=(not_guessable, plugin.reference_succeeds, plugin.cheats_fail),
)
