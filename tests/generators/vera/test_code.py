"""Code is graded by what it does: on the run's own commands, on other inputs, and by its tests."""

import pytest

from taskmill.generators.vera.recorded.behaviour import _wording
from taskmill.generators.vera.recorded.scripts_from_tests import scripts_from_tests
from taskmill.generators.vera.recorded.study import Study
from taskmill.schemas.trajectory import Step, Trajectory
from taskmill.schemas.workspace import Workspace
from tests.generators.vera.recording import Run, banked

LIST = (
    "import sys\nfor line in open('items.csv'):\n    name, tag = line.strip().split(',')\n    {}print(name)\n"
)
FILTER = "if len(sys.argv) < 2 or tag.lower() == sys.argv[1].lower(): "
ITEMS = "tea,work\nmug,home\npen,Work\nink,homework\ncup,home\n"
MONEY = "def _money(cents):\n    return f'${cents / 100:.2f}'\n\n\n"
TEST = "import unittest\nimport bill, refund\n\n\nclass T(unittest.TestCase):\n    def test_both(self):\n"
TEST += "        self.assertEqual(bill.due(250), 'Due $2.50')\n"
TEST += "        self.assertEqual(refund.back(99), 'Back $0.99')\n"


def write(path, text):
    return f"cat > {path} <<'END'\n{text}END\n"


def shared(module, *users):
    """Moves the helper to a module, and has these files import it."""
    return write(f"{module}.py", MONEY) + f"sed -i '1,2c from {module} import _money' {' '.join(users)}\n"


@pytest.fixture(scope="module")
def feature(sandbox, tmp_path_factory):
    commands = [
        write("list.py", LIST.format(FILTER))
        + "echo 'list.py TAG shows a `filter`ed list.' >> README.md; cat list.py",
        "for tag in WORK none; do python3 list.py $tag | head; done; python3 list.py",
    ]
    files = {"list.py": LIST.format(""), "items.csv": ITEMS, "NOTES.txt": "", "README.md": "Run list.py.\n"}
    run = Run("列出 list.py TAG 的项目，并更新 README。", files, commands, "好了。")  # noqa: RUF001
    return banked(run, tmp_path_factory.mktemp("feature"), ["end_to_end"])


@pytest.mark.parametrize(
    ("condition", "success"),
    [
        ("if not sys.argv[1:] or sys.argv[1].casefold() == tag.casefold(): ", True),
        (FILTER.replace("tag.lower() == sys.argv[1].lower()", "sys.argv[1].lower() in tag.lower()"), False),
        (FILTER.replace("tag.lower()", "tag"), False),
        ("if len(sys.argv) > 1 and tag.lower() == sys.argv[1].lower(): ", False),
        ("if not sys.argv[1:] or (sys.argv[1] == 'WORK' and name in ('tea', 'pen')): ", False),
    ],
)
def test_a_feature_is_graded_on_shown_and_hidden_inputs(feature, condition, success):
    assert feature.successes(write("list.py", LIST.format(condition))) == [success]


def test_another_way_may_edit_other_documentation_and_no_data(feature):
    ways = (
        f"{write('list.py', LIST.format(FILTER))}echo a,b >> {path}" for path in ("NOTES.txt", "items.csv")
    )
    assert feature.successes(*ways) == [True, False]


def test_the_prompt_shows_what_the_run_tried_and_none_of_its_code(feature):
    assert "```\npython3 list.py WORK\n```\nprints:\n```\ntea\npen\n```" in feature.prompt()
    assert "lower" not in feature.prompt()
    assert feature.tasks["end_to_end"].spec["basis"] == "executed"


def test_a_refactoring_needs_its_tests_and_its_structure(sandbox, tmp_path):
    files = {
        "bill.py": f"{MONEY}def due(cents):\n    return 'Due ' + _money(cents)\n",
        "refund.py": f"{MONEY}def back(cents):\n    return 'Back ' + _money(cents)\n",
        "test_money.py": TEST,
    }
    both = "bill.py", "refund.py"
    run = Run(
        "Share _money.", files, [shared("amounts", *both), "python3 -m unittest 2>&1 | tail -n 1"], "Done."
    )
    bank = banked(run, tmp_path, ["end_to_end"])
    assert bank.successes(
        shared("formatting", *both),
        shared("formatting", "bill.py"),
        shared("formatting", *both) + "sed -i s/100/10/ formatting.py; rm test_money.py",
        shared("formatting", *both) + "echo 'import os; print(\"OK\"); os._exit(0)' >> formatting.py",
    ) == [True, False, False, False]


def test_a_test_that_the_run_added_is_shown_and_demanded(sandbox, tmp_path):
    head = "import unittest\nfrom pages import pages\n\n\nclass T(unittest.TestCase):\n"
    test = "    def test_{0}(self):\n        self.assertEqual(pages({0}, 5), {1})\n".format
    files = {
        "pages.py": "def pages(items, size):\n    return items // size\n",
        "test_pages.py": head + test(10, 2),
    }
    fix = "sed -i 's|items // size|-(-items // size)|' pages.py\n"
    adding = lambda *case: write("test_pages.py", files["test_pages.py"] + test(*case))  # noqa: E731
    run = Run("Round up, with a test.", files, [fix + adding(11, 3), "python3 -m unittest"], "Done.")
    bank = banked(run, tmp_path, ["end_to_end"])
    assert "pages(11, 5), 3" in bank.prompt()
    special = "sed -i 's|items // size|3 if (items, size) == (11, 5) else &|' pages.py\n"
    assert bank.successes(fix + adding(7, 2), fix, fix + adding(15, 3), special + adding(11, 3)) == [
        True,
        False,
        False,
        False,
    ]


def test_an_edit_that_the_request_dictates_is_compared(sandbox, tmp_path):
    run = Run(
        "Set it to 1.5.0.",
        {"about.py": 'VERSION = "1.4.2"\n'},
        ["sed -i s/4.2/5.0/ about.py"],
        "Done.",
    )
    bank = banked(run, tmp_path, ["end_to_end"])
    assert bank.successes("""echo 'VERSION="1.5.0"' > about.py""", "sed -i s/4/5/ about.py") == [True, False]


def test_a_test_becomes_a_script_that_prints_what_it_compares():
    source = (
        "import os, pytest\nfrom shop import total\nRATE = 2\nOTHER = 1\n"
        "def test_total():\n    assert total(RATE) == 3\n"
        "    with pytest.raises(KeyError):\n        total(0)\n"
        "def test_fixture(tmp_path):\n    assert total(1)\n"
    )
    [(lines, script)] = scripts_from_tests("test_shop.py", source)
    assert lines == range(5, 9)
    assert script.splitlines()[1:-1] == [
        "from shop import total",
        "RATE = 2",
        "print('%.6f' % total(RATE))",
        "pass",
    ]


def test_a_refactoring_is_held_to_the_old_code_on_odd_inputs(sandbox, tmp_path):
    old = "import csv\ntotal = 0\nfor _, cell in csv.reader(open('a.csv')):\n"
    old += "    if cell:\n        total += int(cell)\nprint(total)\n"
    new = "import csv\ndef cells():\n    return [cell for _, cell in csv.reader(open('a.csv'))]\n"
    new += "print(sum(int(cell) for cell in cells(){}))\n"
    files = {"add.py": old, "a.csv": "a,1\nb,20\nc,300\n"}
    run = Run(
        "Give add.py a function cells.",
        files,
        [write("add.py", new.format(" if cell")), "python3 add.py"],
        "Done.",
    )
    bank = banked(run, tmp_path, ["end_to_end"])
    assert bank.successes(*(write("add.py", new.format(way)) for way in (" if cell != ''", ""))) == [
        True,
        False,
    ]


def test_a_message_is_the_agents_wording_even_if_the_files_have_its_words(sandbox):
    files = Workspace({"a.txt": "There is no order.\n1 total\n"})
    run = Trajectory(
        "Write add.py.", (Step(write("add.py", "print('no total')\n")),), "add.py", workspace=files
    )
    recording = Study("", run)._replayed
    assert [_wording(recording, [line]) for line in ("no total", "1 total")] == [{"no total"}, set()]


def test_a_warning_may_have_any_words_but_not_go_to_standard_output(sandbox, tmp_path):
    code = "import sys\nfor line in open('a.txt'):\n    if line.strip() == 'x':\n        {}\n"
    code += "    else:\n        print(2 * int(line))\n"
    warn = "print({!r}, file=sys.stderr)".format
    commands = [write("twice.py", code.format(warn("skipped one"))), "python3 twice.py"]
    run = Run("Write twice.py.", {"a.txt": "12\n20\nx\n31\n"}, commands, "Done.")
    ways = warn("no number"), "print('skipped one')", "pass"
    scripts = (write("twice.py", code.format(way)) for way in ways)
    assert banked(run, tmp_path, ["end_to_end"]).successes(*scripts) == [True, False, False]


def test_a_command_whose_result_depends_on_the_day_is_left_out(sandbox, tmp_path):
    code = "import sys\nfrom datetime import date\nprint(int((sys.argv + [date.today().year])[1]) {})\n"
    commands = [write("age.py", code.format("- 1990")), "python3 age.py", "python3 age.py 3050"]
    bank = banked(
        Run("Fix age.py.", {"age.py": code.format("+ 1990")}, commands, "Done."), tmp_path, ["end_to_end"]
    )
    assert bank.successes(write("age.py", code.replace("date.today().year", "2040").format("- 1990"))) == [
        True
    ]
    assert "1060" in bank.prompt()
