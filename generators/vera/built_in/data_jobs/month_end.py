"""Draws one month's work, and computes its deliverables from the true records: rightly, or with a mistake."""

import random
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date

from taskmill.generators.vera.built_in.data_jobs.cleaning import CORRECTIONS, REPEATS, SUCCESSORS
from taskmill.generators.vera.built_in.data_jobs.dialects import Dialect, draw_dialects, export_file
from taskmill.generators.vera.built_in.data_jobs.inbox import Export, draw_exports
from taskmill.generators.vera.built_in.data_jobs.loading import LOAD, exports_to_load
from taskmill.generators.vera.built_in.data_jobs.pricing import PRICE
from taskmill.generators.vera.built_in.data_jobs.records import Domain, Part, Rows, Rules, Terms
from taskmill.generators.vera.built_in.data_jobs.settling import EXCEPTIONS, totals_part
from taskmill.schemas.rejection import Reject

SIZES = {5: (3, 3), 6: (4, 3), 7: (5, 4), 8: (6, 4), 9: (7, 5), 10: (8, 6)}  # parts and sources, by level
INBOX = "inbox"
_ATTEMPTS = 20


@dataclass(frozen=True)
class MonthEnd:
    terms: Terms
    parts: Sequence[Part]
    dialects: Mapping[str, Dialect]  # by source
    exports: Sequence[Export]
    results: Sequence[Rows]  # by part

    @property
    def paths(self) -> list[str]:
        """Of the deliverables, by part."""
        return [self.terms.prose(f"out/{n}_{part.name}.csv") for n, part in enumerate(self.parts, 1)]

    def files(self, exports: Sequence[Export]) -> dict[str, str]:
        domain = self.terms.domain
        return dict(export_file(each, self.dialects[each.header.source], domain) for each in exports)

    @property
    def to_load(self) -> list[str]:
        return list(self.files(exports_to_load(self.exports, self.terms)))

    def places(self, number: int) -> dict[str, str]:
        """The paths that a part's texts refer to. Parts count from 0."""
        paths = [INBOX, *self.paths]
        return {"input": paths[number], "output": paths[number + 1], "table": self.parts[number].table}

    def deliverables(self, terms: Terms) -> dict[str, str]:
        """Each one's text by its path, when the job is done on these terms."""
        rows: Rows = self.exports
        texts = {}
        for path, part in zip(self.paths, self.parts, strict=True):
            rows = _result(part, rows, terms)
            texts[path] = terms.csv(rows, part.columns)
        return texts


def draw_month_end(domain: Domain, level: int, rng: random.Random) -> MonthEnd:
    """One in which any other option of any rule would change its part's result, or else `Reject`."""
    part_count, source_count = SIZES[level]
    parts, dialects = _draw_parts(domain, part_count, rng), draw_dialects(domain, source_count, rng)
    rules = {name: options for part in parts for name, options in part.rules.items()}
    chosen = {name: rng.choice([each for each in rules[name] if each.sentence]) for name in rules}
    ranges = {**domain.numbers, **{name: each for part in parts for name, each in part.numbers.items()}}
    for _ in range(_ATTEMPTS):
        terms = Terms(domain, _month(rng), (), {name: rng.choice(ranges[name]) for name in ranges}, chosen)
        work = _with_data(terms, parts, dialects, INBOX, rng)
        inputs = [work.exports, *work.results]
        if all(
            _result(part, inputs[number], mistaken) != work.results[number]
            for number, part in enumerate(parts)
            for mistaken in mistakes(work.terms, part.rules)
        ):
            return work
    raise Reject("a rule makes no difference")


def another_month(work: MonthEnd, folder: str, rng: random.Random) -> MonthEnd:
    """Other data under the same procedure, with its exports in `folder`."""
    while (month := _month(rng)) == work.terms.month:
        pass
    return _with_data(replace(work.terms, month=month), work.parts, work.dialects, folder, rng)


def mistakes(terms: Terms, rules: Rules) -> Iterator[Terms]:
    """The terms with one of these rules settled in another way, for every such way."""
    for name, options in rules.items():
        for option in options:
            if option != terms.chosen[name]:
                yield replace(terms, chosen={**terms.chosen, name: option})


def _draw_parts(domain: Domain, count: int, rng: random.Random) -> list[Part]:
    cleaning, settling = [REPEATS, CORRECTIONS, SUCCESSORS], [totals_part(tuple(domain.items)), EXCEPTIONS]
    further = count - 3
    late = rng.randint(max(0, further - len(cleaning)), min(further, len(settling)))
    early = sorted(rng.sample(cleaning, further - late), key=cleaning.index)
    return [LOAD, *early, PRICE, domain.running, *settling[:late]]


def _month(rng: random.Random) -> date:
    return date(rng.randint(2021, 2026), rng.randint(1, 12), 1)


def _with_data(
    terms: Terms, parts: Sequence[Part], dialects: Mapping[str, Dialect], folder: str, rng: random.Random
) -> MonthEnd:
    serials = sorted(rng.sample(range(1000, 9000), 5 * len(dialects)))
    terms = replace(
        terms, accounts=[f"{terms.domain.words['account'][0].upper()}-{each}" for each in serials]
    )
    exports = draw_exports(terms, list(dialects), folder, rng, repeats=REPEATS in parts)
    results: list[Rows] = [exports]
    for part in parts:
        if part.table:
            table = part.draw_table(results[-1], terms, rng)
            terms = replace(terms, tables={**terms.tables, part.table: table})
        results.append(_result(part, results[-1], terms))
    return MonthEnd(terms, parts, dialects, exports, results[1:])


def _result(part: Part, rows: Rows, terms: Terms) -> Rows:
    """Sorted as the reference's scripts sort, so that no order tells a broken result from a sound one."""
    return sorted(
        part.compute(rows, terms), key=lambda row: [str(getattr(row, name)) for name in part.columns]
    )
