"""Writes two-hop search questions from templates, so that the built-in worlds give the `search_` kinds."""

import random

from taskmill.generators.hybrid.fake_names import EntityType, FakeNames
from taskmill.schemas.source_questions import Paragraph, SearchQuestion

# The first hop: the type of the subject `a`, its paragraph, the type of the link `b`, and how to ask for `b`.
_FIRST: tuple[tuple[EntityType, str, EntityType, str], ...] = (
    (
        "work",
        "{a} is a {year} film directed by {b}. It stars {person}.",
        "person",
        "the director of the film {a}",
    ),
    ("work", "{a} is a novel by {b}, illustrated by {person}.", "person", "the author of the novel {a}"),
    ("work", "{a} is a magazine published by the {b} since {year}.", "organisation", "the publisher of {a}"),
    ("person", "{a} (born {year}) is a chemist. She studied under {b}.", "person", "the teacher of {a}"),
    (
        "person",
        "{a} (born {year}) is a sculptor from {b}. He lives in {place}.",
        "place",
        "the home town of {a}",
    ),
    (
        "person",
        "{a} (born {year}) is an engineer. She works for the {b}.",
        "organisation",
        "the employer of {a}",
    ),
    (
        "place",
        "{a} is a village west of {place}. It was laid out by {b}.",
        "person",
        "the person who laid out {a}",
    ),
    (
        "place",
        "{a} is an island whose only ferry sails to {b}.",
        "place",
        "the town that the ferry from {a} sails to",
    ),
    (
        "organisation",
        "The {a} is an organisation started by {b} in {year}.",
        "person",
        "the founder of the {a}",
    ),
    (
        "organisation",
        "The {a} is an organisation that meets in {b}.",
        "place",
        "the town where the {a} meets",
    ),
)
# The second hop, by the link's type: its paragraph, and the question for each of its facts.
_SECOND: dict[EntityType, tuple[str, dict[str, str]]] = {
    "person": (
        "{b} (born {year}) is a native of {place}. She trained at the {organisation}, married {person}, "
        "and wrote the memoir {work}.",
        {
            "year": "In what year was {} born?",
            "place": "Which town is {} a native of?",
            "organisation": "At which organisation did {} train?",
            "person": "Who is the spouse of {}?",
            "work": "Which book did {} write as a memoir?",
        },
    ),
    "place": (
        "{b} is a town with {quantity} inhabitants, chartered in {year}. Its mayor is {person}, and it is "
        "twinned with {place}.",
        {
            "quantity": "How many inhabitants does {} have?",
            "year": "In what year was {} chartered?",
            "person": "Who is the mayor of {}?",
            "place": "Which town is twinned with {}?",
        },
    ),
    "organisation": (
        "The {b} is an organisation with {quantity} employees, based in {place}. It was set up in {year} "
        "and is chaired by {person}.",
        {
            "quantity": "How many employees does {} have?",
            "place": "Where is {} based?",
            "year": "In what year was {} set up?",
            "person": "Who chairs {}?",
        },
    ),
}


def write_search_question(environment: str, rng: random.Random) -> SearchQuestion:
    """A question such as "Who chairs the employer of A?", with its two paragraphs. All names are fake."""
    names = FakeNames(rng)
    number = rng.randrange(len(_FIRST))
    type, opening, link, phrase = _FIRST[number]
    closing, questions = _SECOND[link]
    asked = rng.choice(sorted(questions))
    ends = {"a": names.name(type), "b": names.name(link)}
    early = ends | _facts(names, year=rng.randint(1975, 1999))
    late = ends | _facts(names, year=rng.randint(1915, 1945), quantity=rng.randint(200, 900))
    paragraphs = Paragraph(ends["a"], opening.format(**early)), Paragraph(ends["b"], closing.format(**late))
    question = questions[asked].format(phrase.format(**ends))
    return SearchQuestion(f"{environment}#plain-{number}-{asked}", question, late[asked], paragraphs)


def _facts(names: FakeNames, **numbers: int) -> dict[str, str]:
    types: tuple[EntityType, ...] = ("person", "place", "organisation", "work")
    named: dict[str, str] = {type: names.name(type) for type in types}
    return named | {field: str(number) for field, number in numbers.items()}
