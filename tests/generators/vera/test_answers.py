"""Which value a task asks for, and which answers give it."""

import pytest

from taskmill.episodes.rubrics.checks import gives
from taskmill.generators.vera.extract_answer import expected_answer
from taskmill.generators.vera.extract_questions import questions

SEEN = "auth 12\nmailer 9\nsearch 3\nweb-1 web-2\n/api/cart /api/login\nAda Byron,Ada King\n1042 Berlin"
SEEN += "\nlogs/a.log logs/b.log\n2024-05-01T14:05:09Z 2024-05-01T14:07:40Z"


def expected(task, reply):
    return expected_answer(task, questions(task, reply, changes_files=True), reply, SEEN)


@pytest.mark.parametrize(
    ("task", "reply", "right", "wrong"),
    [
        (
            "How many rows remain?",
            "Of 48 rows, 21 remain.",
            ["21", "21 of 48"],
            ["48", "20 21", "21 or 22", "210"],
        ),
        (
            "Tell me how many you dropped.",
            "Kept 40 rows and dropped 3.",
            ["3", "three"],
            ["40", "2024-03-03"],
        ),
        ("How many folders are new?", "Moved 3 files into 2 folders.", ["2"], ["3"]),
        (
            "Report the service with most errors.",
            "Read 4 logs. The service with most errors is auth.",
            ["auth"],
            ["4"],
        ),
        ("Which file is largest?", "logs/b.log is.", ["b.log", "./logs/b.log"], ["logs/a.log logs/b.log"]),
        ("Move them, and work out their mean.", "14.33", ["14.33"], ["14"]),
        ("What is the total?", "$1,234.50 in all.", ["1234.5", "1,234.504"], ["1234", "-1234.5", "1234.51"]),
        (
            "Which service is slowest?",
            "The slowest is auth.",
            ["`Auth`."],
            ["mailer auth", "auth, mailer", "oauth"],
        ),
        (
            "Which services failed?",
            "auth and search failed.",
            ["search, auth"],
            ["auth", "auth, search, mailer"],
        ),
        ("Which path fails most?", "28 errors hit /api/cart.", ["/api/cart (28)"], ["/api/login", "/api"]),
        ("Which order is largest?", "Order 1042, from Berlin.", ["1042"], ["Berlin"]),
        ("Who wrote most?", "Ada King did.", ["King, Ada"], ["Ada", "Ada Byron"]),
        ("When did it start?", "After 3 tries, on 2024-05-01.", ["2024-05-01"], ["2024-05-10", "2024"]),
        (
            "What time did it fail?",
            "On 2024-05-01 at 14:05:09.",
            ["2024-05-01T14:05:09Z"],
            ["2024-05-01 14:07:40"],
        ),
        (
            "What percentage failed?",
            "3 of 8, so 37.5%.",
            ["37.5", "5 passed; 37.5% failed"],
            ["3", "25%, 37.5%"],
        ),
        ("Is the backup whole?", "No, it is cut short.", ["no"], ["yes", "yes or no"]),
        ("Which is busier, web-1 or web-2?", "web-2 is.", ["web-2"], ["web-1", "web-1 or web-2"]),
        (
            "Answer in the form `N days, DATE`.",
            "9 days, 2015-04-23",
            ["9 2015-04-23"],
            ["9 days, 2015-04-24"],
        ),
    ],
)
def test_an_answer_is_its_first_value(task, reply, right, wrong):
    check = expected(task, reply)
    assert [answer for answer in (reply, *right, *wrong, "") if gives(answer, check)] == [reply, *right]


@pytest.mark.parametrize(
    "task",
    [
        "Write the number of rows to count.txt.",
        "Can you fix the parser?",
        "Fix it, and tell me what you changed.",
        "Let me know if anything looks odd.",
        "Find out why it fails, and mend it.",
    ],
)
def test_no_answer_is_required_where_no_value_is_asked_for(task):
    assert expected(task, "I changed 3 lines in auth.") is None
