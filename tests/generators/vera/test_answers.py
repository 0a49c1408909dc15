"""An answer is the recipe's, or a reply that is a bare value. Prose is never searched for one."""

import pytest

from tests.generators.vera.recording import Run, banked

DEPLOYS = "01:20 deploy search v3.8.0\n01:58 deploy checkout v7.2.1\n02:12 deploy tax v2.15.0\n"
CAUSE = "Which deploy broke checkout on 2024-05-01?"
REPLY = "The checkout v7.2.1 deploy was not the cause. It was tax v2.15.0."


@pytest.mark.parametrize(
    ("task", "reply", "key", "right", "wrong"),
    [
        (
            CAUSE,
            REPLY,
            "tax v2.15.0",
            ["Checkout broke with version 2.15.0 of tax."],
            ["checkout v7.2.1, via tax", "tax"],
        ),
        (CAUSE, REPLY, "tax", ["**Tax**, not checkout"], ["checkout, via tax", "tax or search"]),
        ("How many deploys on 2024-05-01?", "3", None, ["On 2024-05-01: three", "3.0"], ["3 or 4", "2, 3"]),
    ],
)
def test_an_answer_is_its_first_value(task, reply, key, right, wrong, sandbox, tmp_path):
    run = Run(
        task, {"deploys.log": DEPLOYS}, ["cat deploys.log; wc -l < deploys.log"], reply, entry={"answer": key}
    )
    bank = banked(run, tmp_path, ["end_to_end"])
    assert [answer for answer in (*right, *wrong) if bank.play("end_to_end", answer=answer).success] == right
    assert "tax" not in bank.prompt()


def test_the_prompt_says_when_no_answer_is_graded(sandbox, tmp_path):
    run = Run(
        "Drop search from deploys.log.",
        {"deploys.log": DEPLOYS},
        ["sed -i /search/d deploys.log"],
        "2 are left.",
    )
    assert "`submit` is not graded" in banked(run, tmp_path, ["end_to_end"]).prompt()


def test_a_list_states_its_order_and_not_its_length(sandbox, tmp_path):
    files = {"ids": "11\n12\n13\n14\n15\n"}
    run = Run(
        "Which ids are odd?", files, ["grep '[135]$' ids"], "See above.", entry={"answer": "11, 13, 15"}
    )
    bank = banked(run, tmp_path, ["end_to_end"])
    assert "in ascending order" in bank.prompt()
    assert "99" not in bank.prompt()
    answers = "11 13 15", "11, 13", "11, 12, 13, 15"
    assert [bank.play("end_to_end", answer=each).success for each in answers] == [True, False, False]
