"""The three kinds that start from a text-to-SQL seed, and invent the documents."""

import random
from collections.abc import Iterable
from contextlib import suppress
from itertools import cycle

from taskmill.engines.compare.tables import overlap
from taskmill.engines.compare.word_search import mentions
from taskmill.engines.results.records import Row
from taskmill.gates.hybrid import FEWEST_CANDIDATES
from taskmill.generators.hybrid.bridge_values import PEERS, cells, fit_values, mention_of, predicates, sets
from taskmill.generators.hybrid.candidate import Branch, Draft
from taskmill.generators.hybrid.query_runner import Gold
from taskmill.generators.hybrid.question_checks import as_sentence
from taskmill.generators.hybrid.reference_calls import following, querying, searching
from taskmill.generators.hybrid.shuffle_column import reshuffle
from taskmill.generators.hybrid.sql_answers import Selection, select_for, with_value
from taskmill.generators.hybrid.sqlite_to_duckdb import to_sql
from taskmill.generators.hybrid.synthetic_documents import BRIDGE, LEVELS, Story
from taskmill.schemas.rejection import Reject
from taskmill.schemas.source_questions import SqlSeed
from taskmill.schemas.task import DIFFICULTIES

TRIED_VALUES = 24
LISTED, NEAR_MISSES = 6, 4  # hubs of `parallel`, which together fit one page of hits

# By the number of hops: the trail from a hub, and how the question asks for its end.
_TO_ANSWER = {
    1: (("leader",), "Who led it?"),
    2: (("leader", "birthplace"), "In which town was its leader born?"),
    3: (("leader", "birthplace", "founder"), "Who founded the town in which its leader was born?"),
}
_TO_BRIDGE = {
    1: ((BRIDGE,), "X is its code name."),
    2: (("leader", "memoir"), "X is the title of its leader's memoir."),
    3: (("leader", "birthplace", "motto"), "X is the motto of the town in which its leader was born."),
}


def sql2s(gold: Gold, rng: random.Random) -> Draft | None:
    """Every peer has a hub that meets the other constraints, and near misses of its own."""
    if not (spots := cells(gold)):
        return None
    gold, spot = reshuffle(gold, rng.choice(spots), cells)
    peers = _apart([*spot.values, *_shuffled(fit_values(spot, gold), rng)], PEERS)
    difficulty, constraints, hops = _level(rng)
    trail, asked = _TO_ANSWER[hops]
    story = Story(constraints - 1, trail, rng, swaps=PEERS)  # for all peers or none, so as to mark none
    bridge = peers[0]
    leads = [story.add([], code_name=peer, negative="" if peer == bridge else "bridge") for peer in peers]
    for peer in peers:
        for slot in story.wanted:
            story.add([slot], code_name=peer, negative=slot if peer == bridge else "")
    namesakes = sorted((hub for hub in story.hubs if hub.facts[BRIDGE] == bridge), key=lambda hub: hub.name)
    return Draft(
        question=f"X is the `{spot.column.name}` value in the database's answer to this question:\n"
        f"{_quoted(gold.seed)}\n\nIn the documents, one {story.venture} "
        f"{story.clauses('had the code name X')}. {asked}",
        difficulty=difficulty,
        bench=gold.bench,
        tree=gold.tree,
        column=spot.place,
        branches=[Branch(peer, hub.end, hub.end) for peer, hub in zip(peers, leads, strict=True)],
        hubs=story.hubs,
        wanted=_wanted(story) | {BRIDGE: [bridge]},
        steps=[
            *querying(gold.tree, gold.bench.database, _quoted(gold.seed)),
            searching(bridge),
            *(searching(hub.name) for hub in namesakes),
            *following(leads[0].trail),
        ],
        open_to_database=len(story.hubs),
        open_to_documents=len(leads),
        near_answers=[hub.end for hub in namesakes if hub.negative],
    )


def s2sql(gold: Gold, rng: random.Random) -> Draft | None:
    """Each peer has two hubs, which between them meet every constraint once, so counting words finds nothing.

    The bridge is any value that suits the seed's predicate, so remembering the seed gives nothing away.
    """
    if not (spots := predicates(gold)):
        return None
    spot = rng.choice(spots)
    literal = spot.values[0]
    peers = _telling_values(gold, literal, _shuffled(fit_values(spot, gold), rng))
    bridge, selection = _first_selection(gold, literal, peers)
    peers = [bridge, *(peer for peer in peers if peer != bridge)]
    difficulty, constraints, hops = _level(rng)
    trail, defined = _TO_BRIDGE[hops]
    story = Story(constraints, trail, rng)
    for peer, slot in zip(peers, ["", *_turns(story, len(peers) - 1)], strict=True):
        story.add([slot], end=peer, negative=slot)
        story.add([other for other in story.wanted if other != slot], end=peer)
    asked = _quoted(gold.seed, masking=literal)
    return Draft(
        question=f"In the documents, one {story.venture} {story.clauses()}. {defined}\n\n"
        f"X is also a value in the database. Write a SELECT for this request:\n{asked}\n\n{selection.form}",
        difficulty=difficulty,
        bench=gold.bench,
        tree=selection.tree,
        column=spot.place,
        branches=[Branch(peer, peer, to_sql(with_value(selection.tree, bridge, peer))) for peer in peers],
        hubs=story.hubs,
        wanted=_wanted(story),
        steps=[
            *(searching(_keyword(value)) for value in story.wanted.values()),
            *following(story.hubs[0].trail),
            *querying(selection.tree, gold.bench.database, f"{asked} {bridge}"),
        ],
        open_to_database=len(peers),
        open_to_documents=len(peers),
        selection=selection,
    )


def parallel(gold: Gold, rng: random.Random) -> Draft | None:
    """Other members of the database's set have hubs too, which each miss by one constraint."""
    if not (spots := sets(gold)):
        return None
    gold, spot = reshuffle(gold, rng.choice(spots), sets)
    fit = _shuffled(fit_values(spot, gold), rng)
    inside = _apart([value for value in fit if value in spot.values], 1 + NEAR_MISSES)
    outside = _apart((v for v in fit if not any(_alike(v, member) for member in spot.values)), LISTED - 1)
    if min(len(inside), len(outside) + 1) < FEWEST_CANDIDATES:
        raise Reject("too few peers", gate="membership")
    constraints = rng.randint(2, 4)
    story = Story(constraints - 1, (), rng)
    listed = [story.add([], code_name=inside[0])]
    listed += [story.add([], code_name=value, negative="bridge") for value in outside]
    for value, slot in zip(inside[1:], _turns(story, len(inside) - 1), strict=True):
        story.add([slot], code_name=value, negative=slot)
    return Draft(
        question=f"List A holds the `{spot.column.name}` values in the database's answer to this question:\n"
        f"{_quoted(gold.seed)}\n\nList B holds the code name of every {story.venture} in the documents that "
        f"{story.clauses()}.\n\nWhich one value is on both lists?",
        difficulty=DIFFICULTIES[constraints - 2],
        bench=gold.bench,
        tree=gold.tree,
        column=spot.place,
        branches=[Branch(hub.end, hub.end, hub.end) for hub in story.hubs],
        hubs=story.hubs,
        wanted=_wanted(story) | {BRIDGE: spot.values},
        steps=[
            *querying(gold.tree, gold.bench.database, _quoted(gold.seed)),
            *(searching(_keyword(value)) for value in story.wanted.values()),
            *map(searching, sorted(hub.name for hub in listed)),
        ],
        open_to_database=len(spot.values),
        open_to_documents=len(listed),
    )


def _first_selection(gold: Gold, literal: str, values: Iterable[str]) -> tuple[str, Selection]:
    """The first of the values that can stand for the seed's literal in a task."""
    fault = Reject("too few peers", gate="membership")
    for value in values:
        try:
            return value, select_for(gold.bench, with_value(gold.tree, literal, value), value, gold.ordered)
        except Reject as reject:
            fault = reject
    raise fault


def _telling_values(gold: Gold, literal: str, values: list[str]) -> list[str]:
    """Values that each give a result of their own."""
    results: dict[str, list[Row]] = {}
    for value in _apart(values, TRIED_VALUES):
        with suppress(Reject):
            rows = gold.bench.expected(with_value(gold.tree, literal, value), gold.bench.data, gold.ordered)[
                "rows"
            ]
            if all(overlap(rows, other) < 1 for other in results.values()):
                results[value] = rows
        if len(results) == PEERS:
            break
    if len(results) < FEWEST_CANDIDATES:
        raise Reject("too few peers", gate="membership")
    return list(results)


def _apart(values: Iterable[str], most: int) -> list[str]:
    """The first few values of which none could be taken for another."""
    kept: list[str] = []
    for value in values:
        if not any(_alike(value, other) for other in kept):
            kept.append(value)
        if len(kept) == most:
            break
    return kept


def _alike(one: str, other: str) -> bool:
    return mentions(one, other) or mentions(other, one)


def _shuffled(values: list[str], rng: random.Random) -> list[str]:
    return rng.sample(values, len(values))


def _level(rng: random.Random) -> tuple[str, int, int]:
    difficulty = rng.choice(DIFFICULTIES)
    return difficulty, *rng.choice(LEVELS[difficulty])


def _turns(story: Story, count: int) -> list[str]:
    """The constraints in rotation, for negatives to break."""
    return [slot for slot, _ in zip(cycle(story.wanted), range(count), strict=False)]


def _wanted(story: Story) -> dict[str, list[str]]:
    return {slot: [value] for slot, value in story.wanted.items()}


def _keyword(value: str) -> str:
    """Of an organisation's name, the word that is its own."""
    return value.split()[0]


def _quoted(seed: SqlSeed, masking: str = "") -> str:
    lines = [as_sentence(seed.question, "."), *([f"Hint: {seed.hint}"] if seed.hint else [])]
    text = "\n".join(f"> {line}" for line in lines)
    return mention_of(masking).sub("X", text) if masking else text
