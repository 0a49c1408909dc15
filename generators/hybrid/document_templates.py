"""Templates for fake documents. Each document states one fact, in one of several genres and wordings."""

import random
import re
from collections.abc import Sequence

from taskmill.engines.bm25_search import Document
from taskmill.generators.hybrid.fake_names import FakeNames

# What the entities of one task are.
NOUNS = ("survey", "inquiry", "project", "study", "review", "investigation")

# By attribute: how a question states a constraint on it.
CLAUSES = {
    "date": "began in {}",
    "place": "was based in {}",
    "number": "had {} members",
    "entity": "was funded by the {}",
}

# By attribute: how a document states it. The bridge's wording depends on its column.
FACTS = {
    "date": (
        "{subject} began in {value}.",
        "Work on {subject} started in {value}.",
        "It was in {value} that {subject} got under way.",
    ),
    "place": (
        "{subject} was based in {value}.",
        "{subject} kept its headquarters in {value}.",
        "The town of {value} served as the base of {subject}.",
    ),
    "number": (
        "{subject} had {value} members.",
        "In all, {value} people were members of {subject}.",
        "The roll of {subject} lists {value} members.",
    ),
    "entity": (
        "{subject} was funded by the {value} and audited by the {auditor}.",
        "The {auditor} audited {subject}, which the {value} paid for.",
        "The money for {subject} came from the {value}, while the {auditor} only checked the books.",
    ),
    "leader": (
        "{subject} was led by {value}.",
        "{value} was the leader of {subject}.",
        "From first to last, {value} led {subject}.",
    ),
    "birthplace": (
        "{subject} was born in {value}.",
        "The town of {value} is the birthplace of {subject}.",
        "{subject} was born in {value} and left it young.",
    ),
    "founder": (
        "The town of {subject} was founded by {value}.",
        "{value} founded the town of {subject}.",
        "{subject} honours {value} as its founder.",
    ),
    "successor": (
        "{subject} was succeeded by {value}.",
        "The successor of {subject} was {value}.",
        "When {subject} ended, {value} succeeded it.",
    ),
    "commission": (
        "{subject} later chaired {value}.",
        "The one commission that {subject} chaired was {value}.",
        "Late in life, {subject} took the chair of {value}.",
    ),
}

# A title, then what may open and close the text.
_GENRES = (
    (
        "Archive card: {}",
        (
            "This card replaces one that was lost.",
            "Copied from a bound register.",
            "Filed with loose papers.",
        ),
        (
            "The original is too frail to lend.",
            "A second clerk checked the entry.",
            "Nothing else is filed here.",
        ),
    ),
    (
        "Newspaper cutting: {}",
        ("A reader has asked us to settle a dispute.", "Our correspondent has been through the files."),
        (
            "We are glad to put this on record.",
            "More will follow in a later edition.",
            "Letters are welcome.",
        ),
    ),
    (
        "Letter concerning {}",
        ("Dear colleague, I have at last found what you asked for.", "Forgive this late reply to your note."),
        ("I hope that this is of some use.", "Do write if you need more.", "With my kind regards."),
    ),
    (
        "Committee minutes: {}",
        ("The secretary reported on a query from the last meeting.", "One item was taken out of turn."),
        ("The report was accepted without a vote.", "There being no other business, the meeting closed."),
    ),
    (
        "Lecture notes: {}",
        ("One detail is often got wrong.", "The sources agree on the following point.", "First, a reminder."),
        ("This may come up in the examination.", "We shall return to it next week.", "See the reading list."),
    ),
)


def write_fact(
    wordings: Sequence[str], subject: str, value: str, rng: random.Random, names: FakeNames, auditor: str = ""
) -> Document:
    """A document that gives one attribute of the subject. One that names the funder names the auditor too."""
    title, openings, closings = rng.choice(_GENRES)
    fact = rng.choice(wordings).format(subject=subject, value=value, auditor=auditor)
    text = [
        rng.choice(openings),
        re.sub(r"\.\.$", ".", fact[0].upper() + fact[1:]),
        *rng.sample(closings, rng.randint(0, 2)),
    ]
    return Document(names.document_id(), title.format(subject), " ".join(text))
