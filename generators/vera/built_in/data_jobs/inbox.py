"""Draws the exports that the sources sent, as true records."""

import random
from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from typing import NamedTuple

from taskmill.generators.vera.built_in.data_jobs.records import Row, Terms

CONFIRMED, ESTIMATED, CANCELLED = range(3)
SERIALS = range(10**5, 10**6)  # all of one length, so that ids sort as text
_BATCHES, _SHARED_ROWS, _MOST_ROWS = 3, 3, 45
# What was sent of a batch, in order of time: each export's revision, and what is the matter with it.
_HISTORIES = (
    ((1, ""),),
    ((1, ""), (3, ""), (2, "")),
    ((9, ""), (10, "")),
    ((1, ""), (2, "no trailer")),
    ((2, ""), (3, "rows lost")),
    ((1, ""), (2, "draft")),
    ((1, "no trailer"), (2, "")),
)


class Sent(NamedTuple):
    row: Row  # a quantity of 0 is sent as an empty field
    state: int = CONFIRMED


class Header(NamedTuple):
    source: str
    period: str
    batch: int
    revision: int
    exported: str
    status: str


class Export(NamedTuple):
    stem: str  # its path without a suffix
    header: Header
    rows: Sequence[Sent]
    trailer: int | None  # the number of rows that it gives, if there is one


def draw_exports(
    terms: Terms, sources: Sequence[str], folder: str, rng: random.Random, *, repeats: bool
) -> list[Export]:
    """Each source's batches, and one of the month before. With `repeats`, some ids are in two batches."""
    serials, names = iter(rng.sample(SERIALS, 2_000)), iter(rng.sample(range(1000, 10**4), 99))
    histories, exports = rng.sample(_HISTORIES, len(_HISTORIES)), []
    month_before = (terms.month - timedelta(1)).replace(day=1)
    batches = [(source, terms.month, batch + 1) for source in sources for batch in range(_BATCHES)]
    batches += [(source, month_before, rng.randint(1, _BATCHES)) for source in sources]
    shared: list[Row] = []
    for place, (source, month, batch) in enumerate(batches):
        is_current = month == terms.month
        rows = [_row(terms, month, next(serials), rng) for _ in range(rng.randint(30, _MOST_ROWS))]
        repeated = [_sent_again(row, terms, rng) for row in shared if repeats and is_current]
        shared = rows[:_SHARED_ROWS]
        own = [_with_defect(row, month, rng) for row in rows[_SHARED_ROWS:]]
        history = histories[place % len(histories)] if is_current else ((rng.randint(1, 12), ""),)
        for day, (revision, matter) in zip(sorted(rng.sample(range(31, 40), 3)), history, strict=False):
            # Shared rows are never revised, so two rows with one id cannot tie.
            sent = [*map(Sent, shared + repeated), *_revised(own, terms, rng)]
            rng.shuffle(sent)
            exported = f"{terms.day(day)}T{rng.randrange(24):02}:{rng.randrange(60):02}"
            status = "draft" if matter == "draft" else "final"
            header = Header(source, f"{month:%Y-%m}", batch, revision, exported, status)
            kept = sent[: -rng.randint(1, 3)] if matter in ("no trailer", "rows lost") else sent
            trailer = None if matter == "no trailer" else len(sent)
            exports.append(Export(f"{folder}/export_{next(names)}", header, kept, trailer))
    return sorted(exports)


def _row(terms: Terms, month: date, serial: int, rng: random.Random) -> Row:
    domain, length = terms.domain, ((month + timedelta(31)).replace(day=1) - month).days
    id, day = f"{domain.words['prefix']}-{serial}", str(month + timedelta(rng.randrange(length)))
    return Row(id, day, rng.choice(terms.accounts), rng.choice(domain.items), rng.choice(domain.quantities))


def _sent_again(row: Row, terms: Terms, rng: random.Random) -> Row:
    day = rng.choice([day for day in map(terms.day, range(28)) if day != row.day])
    quantity = rng.choice([each for each in rng.sample(terms.domain.quantities, 2) if each != row.quantity])
    return row._replace(day=day, quantity=quantity)


def _with_defect(row: Row, month: date, rng: random.Random) -> Sent:
    empty, early = row._replace(quantity=0), row._replace(day=str(month - timedelta(rng.randint(1, 3))))
    versions = [Sent(row), Sent(row, ESTIMATED), Sent(row, CANCELLED), Sent(empty), Sent(early)]
    return rng.choices(versions, [86, 4, 4, 3, 3])[0]


def _revised(rows: Sequence[Sent], terms: Terms, rng: random.Random) -> Iterator[Sent]:
    for sent in rows:
        if (chance := rng.random()) > 0.15:
            yield sent
        elif chance > 0.04:
            yield sent._replace(row=sent.row._replace(quantity=rng.choice(terms.domain.quantities)))
