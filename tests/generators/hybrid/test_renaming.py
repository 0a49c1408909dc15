"""A renamed copy has one right answer, and no old name or broken date on the way to it."""

import random

import pytest

from taskmill.episodes.episode import replay
from taskmill.generators.hybrid.fake_names import FakeNames
from taskmill.generators.hybrid.levels import LEVELS
from taskmill.generators.hybrid.rename_entities import parse_question
from taskmill.generators.hybrid.tasks_from_search_questions import search_sql2s
from taskmill.schemas.rejection import Reject
from taskmill.schemas.source_questions import Paragraph, SearchQuestion
from taskmill.schemas.task import submit

FILM = "Blue Harbour is a 1926 film directed by Grover Jones."
LIFE = "Grover Jones (1893 - 1940) was a director."
WHAT = "What did the director of Blue Harbour like?"
COMMON, MISSED = "answer is a common noun", "a name has a spelling that is not renamed"
OTHER_NAME = "answer has another name"


def parsed(life, answer, question=WHAT, more=()):
    pages = Paragraph("Blue Harbour", FILM), Paragraph("Grover Jones", f"{LIFE} {life}"), *more
    return parse_question(SearchQuestion("", question, answer, pages))


def texts(search):
    copy = search.renamed_copy("Aaa Bbb", "Ccc", FakeNames(random.Random(0)), "")
    return [document.text for document in copy.all_documents()]


@pytest.mark.parametrize(
    ("life", "answer", "reason"),
    [
        ("He kept a dog, and filmed it for Dogs Monthly and for Dogs.", "Dogs", COMMON),
        ("Dogs were his great love.", "Dogs", COMMON),
        ("He bred the golden retriever.", "Golden Retriever", COMMON),
        ("He liked the LSE.", "LSE", "answer is an abbreviation"),
        ("He liked Elm Valley School. He left EVS in May.", "Elm Valley School", MISSED),
        ("He liked Elm Valley School. He left E.V.S. in May.", "Elm Valley School", MISSED),
        ("He liked Elm Valley School. He left Elm Valley in May.", "Elm Valley School", MISSED),
        ("He liked Uganda, and the Ugandan hills.", "Uganda", MISSED),
        ("He liked Elm Valley School (Elmval).", "Elm Valley School", OTHER_NAME),
        ("He liked Elm Valley School (Elmval).", "Elmval", OTHER_NAME),
        ("He liked Elm School, also known as The Grange.", "Elm School", OTHER_NAME),
        ("He liked The Grange, later renamed Elm School.", "Elm School", OTHER_NAME),
        ("He liked Elm Airport (IATA: QEL).", "Elm Airport", OTHER_NAME),
        ("He liked Ada Quill, Bea Lowe and Cy Marsh.", "Ada Quill", "answer is one of a list"),
    ],
)
def test_an_answer_must_be_a_name_with_one_spelling(life, answer, reason):
    with pytest.raises(Reject) as caught:
        parsed(life, answer)
    assert caught.value.reason == reason


@pytest.mark.parametrize(
    ("life", "answer", "renamed"),
    [
        ("He liked Elm School, a small school.", "Elm School", "He liked Ccc, a small school."),
        ("He liked Ada Quill (born 1900).", "Ada Quill", "He liked Ccc (born 1900)."),
        ("He liked Dover, known for its cliffs.", "Dover", "He liked Ccc, known for its cliffs."),
    ],
)
def test_a_plain_name_is_renamed(life, answer, renamed):
    assert texts(parsed(life, answer))[-1].endswith(renamed)


@pytest.mark.parametrize(
    "question",
    [
        "Who are the friends of the director of Blue Harbour?",
        "Who comes from the same town as the director of Blue Harbour?",
        "Who did the director of Blue Harbour meet last year?",
    ],
)
def test_a_question_with_several_answers_is_dropped(question):
    with pytest.raises(Reject) as caught:
        parsed("He met Ada Quill.", "Ada Quill", question)
    assert caught.value.reason == "question has more than one answer"


def test_the_answers_type_may_follow_a_second_question_word():
    question = "Blue Harbour has a director which also ran a studio in which Kent town?"
    assert parsed("He ran a studio in Dover.", "Dover", question).answer.type == "place"


def test_a_school_and_its_abbreviation_are_never_two_entities():
    school = Paragraph("Elm Valley School", "Elm Valley School is a school. Pupils say Elmval. EVS is small.")
    with pytest.raises(Reject) as caught:
        parsed("He went to Elm Valley School.", "Elmval", more=[school])
    assert (caught.value.reason, caught.value.detail) == (MISSED, "EVS")


def test_a_namesake_is_not_renamed_as_the_same_person():
    film = Paragraph("Blue Harbour", "Blue Harbour is a 1926 film directed by Karl Otto Jones.")
    life = Paragraph("Karl Otto Jones", "Karl Otto Jones (1893 - 1940), son of Karl Max Jones, liked Dover.")
    with pytest.raises(Reject) as caught:
        parse_question(SearchQuestion("", WHAT, "Dover", (film, life)))
    assert (caught.value.reason, caught.value.detail) == ("two entities share a name", "Karl Max Jones")


def test_a_hop_that_no_paragraph_states_is_dropped():
    pages = (
        Paragraph("Ada Quill", "Ada Quill taught in Dover."),
        Paragraph("Dover", "Dover is a town in Kent."),
    )
    with pytest.raises(Reject) as caught:
        parse_question(
            SearchQuestion("", "Which county has the town where Ada Quill was born?", "Kent", pages)
        )
    assert caught.value.reason == "paragraphs do not state a hop"


def test_relatives_keep_one_surname():
    son = Paragraph("Tom Jones", "Tom Jones (1920 - 1990) was the son of Grover Jones.")
    father = Paragraph("Grover Jones", f"{LIFE} Jones liked Dover.")
    search = parse_question(SearchQuestion("", "What did Tom Jones's father like?", "Dover", (son, father)))
    assert texts(search)[0].endswith(" Bbb.") and texts(search)[1].endswith("director. Bbb liked Ccc.")


def test_a_link_of_unknown_type_is_renamed_in_its_short_form():
    team = Paragraph("Dover Eagles", "The Dover Eagles are a franchise. The Eagles are based in Kent.")
    assert "Eagles" not in " ".join(texts(parsed("He joined the Dover Eagles.", "Kent", more=[team])))


@pytest.mark.parametrize(
    ("answer", "ending"),
    [("Yale Law School", ["School"]), ("University of Kent", ["University"]), ("Oasis", [])],
)
def test_a_new_name_keeps_the_old_ones_noun_and_gains_none(answer, ending):
    search = parsed(f"He liked {answer}.", answer, "Which group did the director of Blue Harbour like?")
    assert search.answer.fake_name(FakeNames(random.Random(0))).split()[1:] == ending


def test_the_doer_in_a_question_is_not_the_type_of_its_answer():
    assert parsed("He liked Oasis.", "Oasis").answer.type == "thing"


def test_a_name_is_accepted_with_or_without_its_noun():
    made = search_sql2s(
        parsed("He liked Kent County.", "Kent County"), LEVELS["search_sql2s"][0], random.Random(0)
    )
    right, wrong = (outcome.answer.removesuffix(" County") for outcome in made.outcomes[:2])
    answers = [f"{right} County", right, wrong, "County", f"{right} or {wrong}"]
    scores = [replay(made.task, made.assets, [submit(answer)], trusted=True).success for answer in answers]
    assert scores == [True, True, False, False, False]


def test_a_moved_year_passes_no_other_year_of_its_paragraph():
    question = "When did the director of Blue Harbour start?"
    search = parsed("He worked from May 2, 1912, to June 3, 1913.", "1912", question)
    rng = random.Random(0)
    assert all(1893 < int(year) < 1912 for year in search.fake_answers(16, FakeNames(rng), rng))
    with pytest.raises(Reject, match="too few peers"):
        parsed("He worked in 1912-13.", "1912", question).fake_answers(8, FakeNames(rng), rng)
