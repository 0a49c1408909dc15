"""A walked chain, as the gates examine it and as the task that it becomes."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

from taskmill.engines.compare.tables import SHOWN_DECIMALS
from taskmill.engines.results.records import Cell, Row
from taskmill.families.envlunch import SPEC_VERSION
from taskmill.generators.envlunch import output_columns
from taskmill.generators.envlunch.determinism import instabilities
from taskmill.generators.envlunch.dialects import Dialect
from taskmill.generators.envlunch.numpy_frame import Frame
from taskmill.generators.envlunch.operators import Filter, Group, Rank, RunningTotal, Selecting, Top
from taskmill.generators.envlunch.program import Chain
from taskmill.generators.envlunch.prompt import write_prompt
from taskmill.generators.envlunch.variants.base import Variant
from taskmill.generators.envlunch.variants.drop_one_step import omissions
from taskmill.generators.envlunch.variants.hardcoded_keys import key_lists, plainest_key_list
from taskmill.generators.envlunch.variants.near_equivalents import twins
from taskmill.schemas.task import Asset, Json, Task, draft_task, submit


@dataclass(frozen=True)
class EnvLunchCandidate:
    dialect: Dialect
    environment: str
    difficulty: str
    chain: Chain
    hides_headers: bool = False

    @property
    def assets(self) -> Mapping[str, Asset]:
        return self.chain.catalog.assets

    @cached_property
    def program(self) -> str:
        return self.dialect.write(self.chain)

    def describe(self) -> Json:
        return {"difficulty": self.difficulty, "program": self.program}

    @cached_property
    def operators(self) -> list[str]:
        """In the order in which they apply."""
        names, grouped = [], False
        for step in self.chain.steps:
            is_having = grouped and isinstance(step, Filter) and step.operator == "range_filter"
            names.append("having" if is_having else step.operator)
            grouped = isinstance(step, Group) or (grouped and not isinstance(step, Rank))
        return names

    @property
    def selections(self) -> int:
        return len(self.chain.indexes(Selecting))

    @property
    def rows_touched(self) -> int:
        return sum(self.chain.before(place).frame().size for place in range(len(self.chain.steps)))

    def sizes(self) -> dict[str, int]:
        return {name: frame.size for name, frame in zip(self.assets, self.chain.frames(), strict=True)}

    @cached_property
    def results(self) -> dict[str, list[Row]]:
        frames = zip(self.assets, self.chain.frames(), strict=True)
        return {name: _rows(self.chain, frame) for name, frame in frames}

    @cached_property
    def shown(self) -> list[Row]:
        rows = self.results["data"]
        return [[round(c, SHOWN_DECIMALS) if isinstance(c, float) else c for c in row] for row in rows]

    @property
    def computed(self) -> list[bool]:
        """Which shown columns the program computes."""
        return [field.table is None for field in self.chain.frame().fields]

    def instabilities(self) -> Iterable[tuple[str, str]]:
        return instabilities(self.chain)

    def omissions(self) -> Iterator[tuple[str, bool]]:
        return ((str(variant.detail), self.chain.agrees(variant.chain)) for variant in omissions(self.chain))

    def key_lists(self) -> Iterator[tuple[Variant, str | None]]:
        copies_first = [*range(1, len(self.assets)), 0]  # most lists are right on the visible data
        return (self._trial(variant, copies_first) for variant in key_lists(self.chain))

    def twins(self) -> Iterator[tuple[Variant, str | None]]:
        return (self._trial(variant, range(len(self.assets))) for variant in twins(self.chain))

    @cached_property
    def task(self) -> Task:
        dialect, chain = self.dialect, self.chain
        fields = chain.frame().fields
        headers = [f"col_{n}" if self.hides_headers else chain.name(f) for n, f in enumerate(fields, 1)]
        notes = output_columns.notes(chain, names_columns=self.difficulty != "easy")
        cheats = {"echo": dialect.echo(self.shown)}
        if listing := plainest_key_list(chain):
            cheats["key_list"] = dialect.write(listing)
        operators = self.operators + ["cte"] * self.program.startswith("WITH")
        return draft_task(
            family=dialect.family,
            kind=self.operators[-2],
            environment=self.environment,
            difficulty=self.difficulty,
            skeleton=dialect.skeleton(chain),
            prompt=write_prompt(dialect, chain.catalog, headers, self.shown, notes),
            tools=dialect.tools,
            reference=[submit(self.program)],
            assets=self.assets,
            spec={
                "version": SPEC_VERSION,
                "max_turns": dialect.max_turns,
                "operators": operators,
                "expected": list(self.results.values()),
                "cheats": cheats,
            },
        )

    def _trial(self, variant: Variant, datasets: Iterable[int]) -> tuple[Variant, str | None]:
        """The variant, and the name of the first of these datasets on which its result differs, if any."""
        differing = (dataset for dataset in datasets if not self.chain.agrees(variant.chain, dataset))
        return variant, next((list(self.assets)[dataset] for dataset in differing), None)


def _rows(chain: Chain, frame: Frame) -> list[Row]:
    """In an order that depends on the values alone, and reads as a ranking where the program made one."""
    decode, fields = chain.catalog.vocabulary.decode_all, list(frame.fields)
    columns = [decode(field, frame[field].tolist()) for field in fields]
    rows: list[Row] = list(map(list, zip(*columns, strict=True)))
    rows.sort(key=lambda row: list(map(_sort_key, row)))
    for step in chain.steps:
        if isinstance(step, Top | RunningTotal) or (isinstance(step, Rank) and not step.within):
            field = step.order if isinstance(step, RunningTotal) else step.field
            if field in fields:
                place = fields.index(field)
                rows.sort(key=lambda row: _sort_key(row[place]), reverse=step.descending)
    return rows


def _sort_key(cell: Cell) -> tuple[bool, Cell]:
    return cell is None, cell
