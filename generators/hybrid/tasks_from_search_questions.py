"""The two kinds that start from a search seed, and make the database: Plan, Improve, Build, Bridge."""

import random
from collections.abc import Sequence
from contextlib import suppress

from taskmill.engines.compare.word_search import mentions
from taskmill.generators.hybrid.bridge_values import PEERS
from taskmill.generators.hybrid.candidate import Branch, Draft
from taskmill.generators.hybrid.fake_names import Names
from taskmill.generators.hybrid.query_runner import Bench
from taskmill.generators.hybrid.reference_calls import following, querying
from taskmill.generators.hybrid.rename_entities import SUBJECT, Plot
from taskmill.generators.hybrid.schema_templates import improve, plan, plural
from taskmill.generators.hybrid.sql_answers import Selection, select_for, with_value
from taskmill.generators.hybrid.sqlite_to_duckdb import to_sql
from taskmill.generators.hybrid.synthetic_database import SUBJECTS, Asked, Ledger, ask_about, ask_which, build
from taskmill.generators.hybrid.synthetic_documents import Hub
from taskmill.schemas.rejection import Reject
from taskmill.schemas.task import DIFFICULTIES

TRIES = 8  # at a question on one made database
_WHAT = {"year": "the year in the answer", "quantity": "the number in the answer"}
_FORMS = {
    "year": "Give the year alone.",
    "quantity": "Give the number alone, in digits.",
    "place": "Give the place's own name, without its region.",
    "person": "Give the first name and the surname, without a title.",
}


def search_sql2s(plot: Plot, rng: random.Random) -> Draft:
    names = Names(rng)
    subjects = [names.name(plot.subject.sort, plot.subject.ending) for _ in range(SUBJECTS)]
    ledger = build(improve(plan(plot.subject.sort, rng)), subjects, names, rng)
    bench = Bench(ledger.database)
    asked, bridge = _which(ledger, bench, rng)
    peers = _with_peers(bridge, ledger, rng)
    hubs = _tell(plot, peers, plot.answers(PEERS, names, rng), names)
    question = (
        f"In the database, X is the {ledger.plan.key.replace('_', ' ')} of {asked.question}.\n\n"
        f"Answer this from the documents:\n> {plot.question('X')}\n\n"
        f"{_FORMS.get(plot.answer.sort, 'Give the name alone.')}"
    )
    return Draft(
        question=question,
        difficulty=_difficulty(plot, asked),
        bench=bench,
        tree=asked.tree,
        column=(plural(ledger.plan.subject), ledger.plan.key),
        branches=[Branch(hub.name, hub.end, hub.end) for hub in hubs],
        hubs=hubs,
        wanted={SUBJECT: [bridge]},
        steps=[*querying(asked.tree, ledger.database, question), *following(hubs[0].trail)],
        open_to_database=len(hubs),
        open_to_documents=len(hubs),
        background=plot.background(names),
    )


def search_s2sql(plot: Plot, rng: random.Random) -> Draft:
    names = Names(rng)
    ledger = build(improve(plan(plot.answer.sort, rng)), plot.answers(SUBJECTS, names, rng), names, rng)
    bench = Bench(ledger.database, rng.random())
    peers = _with_peers(rng.choice(ledger.typical), ledger, rng)
    hubs = _tell(plot, [names.name(plot.subject.sort, plot.subject.ending) for _ in peers], peers, names)
    for page in hubs[0].pages():
        if all(mentions(f"{page.title} {page.text}", name) for name in (hubs[0].name, peers[0])):
            raise Reject("one search finds the bridge", gate="membership")
    asked, selection = _about(ledger, bench, peers[0], rng)
    question = (
        f"X is {_WHAT.get(plot.answer.sort, 'the answer')} that the documents give to this question:\n"
        f"> {plot.question(hubs[0].name)}\n\n"
        f"X is also a value in the database. Write a SELECT for this request:\n> {asked.question}\n\n"
        f"{selection.form}"
    )
    return Draft(
        question=question,
        difficulty=_difficulty(plot, asked),
        bench=bench,
        tree=asked.tree,
        column=(plural(ledger.plan.subject), ledger.plan.key),
        branches=[Branch(peer, peer, to_sql(with_value(asked.tree, peers[0], peer))) for peer in peers],
        hubs=hubs,
        wanted={SUBJECT: [hubs[0].name]},
        steps=[*following(hubs[0].trail), *querying(asked.tree, ledger.database, f"{question} {peers[0]}")],
        open_to_database=SUBJECTS,
        open_to_documents=len(hubs),
        selection=selection,
        background=plot.background(names),
    )


def _which(ledger: Ledger, bench: Bench, rng: random.Random) -> tuple[Asked, str]:
    """A question that one typical subject answers, with no tie, and only because of its filters."""
    for _ in range(TRIES):
        asked = ask_which(ledger.plan, rng)
        unfiltered = asked.tree.copy()
        unfiltered.set("where", None)
        with suppress(Reject):
            [[winner]] = bench.expected(asked.tree, bench.data, ordered=False)["rows"]
            [[overall]] = bench.expected(unfiltered, bench.data, ordered=False)["rows"]
            if winner in ledger.typical and winner != overall:
                return asked, winner
    raise Reject("no query singles a bridge out", gate="membership")


def _about(ledger: Ledger, bench: Bench, bridge: str, rng: random.Random) -> tuple[Asked, Selection]:
    for _ in range(TRIES):
        asked = ask_about(ledger.plan, bridge, rng)
        with suppress(Reject):
            return asked, select_for(bench, asked.tree, bridge, ordered=False)
    raise Reject("no copy changes the result", gate="hidden_copy")


def _with_peers(bridge: str, ledger: Ledger, rng: random.Random) -> list[str]:
    return [bridge, *rng.sample([subject for subject in ledger.typical if subject != bridge], PEERS - 1)]


def _tell(plot: Plot, subjects: Sequence[str], answers: Sequence[str], names: Names) -> list[Hub]:
    return [
        plot.tell(subject, answer, names, negative="entity" if place else "")
        for place, (subject, answer) in enumerate(zip(subjects, answers, strict=True))
    ]


def _difficulty(plot: Plot, asked: Asked) -> str:
    return DIFFICULTIES[min(max(0, len(plot.route) + asked.filters - 3), len(DIFFICULTIES) - 1)]
