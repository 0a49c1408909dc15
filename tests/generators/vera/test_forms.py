"""A file's layout is free, its meaning is not, and whatever else counts is stated in the prompt."""

import pytest

from taskmill.episodes.rubrics.attempt import Attempt
from taskmill.episodes.rubrics.setting import Environment
from taskmill.generators.vera.job import first_failed
from taskmill.generators.vera.prompt import demands
from taskmill.generators.vera.recorded.study import Study
from taskmill.generators.vera.replay import play
from taskmill.schemas.rejection import Reject
from taskmill.schemas.trajectory import Step, Trajectory
from taskmill.schemas.workspace import Workspace

SALES = "shop,sum\nnorth,20.5\neast,7\nwest,31.25\nsouth,7\nmid,12\n"
ROWS = "tail -n +2 sales.csv"


def job_of(task, files, command, **keys):
    study = Study("", Trajectory(task, (Step(command),), "Done.", workspace=Workspace(files), **keys))
    study.findings("tried")
    return study.job


def passed(job, path, *texts):
    trees = (job.replay.end.changed({path: text}) for text in texts)
    return [not first_failed(job.requirements, job.setting, Attempt(tree)) for tree in trees]


@pytest.mark.parametrize(
    ("path", "before", "command", "right", "wrong"),
    [
        (".gitignore", "a*\n", "echo '!ab' >> .gitignore", "a*\n\n# kept\n!ab\n", "!ab\na*\n"),
        ("a.conf", "# why\nab = 1\n", "sed -i s/1/2/ a.conf", "# why\nab=2", "ab = 2\n"),
        ("a.yaml", "# why\nab: 1\nb: 1\n", "sed -i /^b/d a.yaml", "# why\n{ab: 1}", "ab: 1\n"),
        (
            "a.json",
            '{"ab": [1], "b": 1}',
            """echo '{"ab": [1, 2], "b": 1}' > a.json""",
            '{"b":1,"ab":[2,1]}',
            '{"ab": [1, 2], "b": true}',
        ),
        (
            "a.xml",
            '<a x="1" y="1"><b/></a>',
            """sed -i 's/y="1/y="2/' a.xml""",
            "<a y='2' x='1'>\n <b /></a>",
            '<a y="2"><b/></a>',
        ),
        ("a.txt", "ab  \nb\n", "sed -i 's/ *$//' a.txt", "ab\r\nb\r\n", "ab \nb\n"),
        ("a.txt", "ab\r\nb\r\n", r"sed -i 's/\r//' a.txt", "ab\nb\n", "ab\nb\r\n"),
    ],
)
def test_an_edit_is_compared_as_loosely_as_still_shows_it(path, before, command, right, wrong, sandbox):
    job = job_of(f"In {path}: ab, 2.", {path: before}, command)
    assert passed(job, path, right, wrong, before) == [True, False, False]


def test_a_new_table_states_its_header_and_order_and_leaves_ties_free(sandbox):
    job = job_of(
        "Make out.csv.",
        {"sales.csv": SALES},
        f"(echo store,total; {ROWS} | sort -t, -k2,2nr -k1,1r) > out.csv",
    )
    stated = demands(job.requirements)
    assert "store,total\nwest,31.25\n" in stated
    assert "north" not in stated
    assert "sorted by `total` descending, then by `store` descending" in stated
    rows = ["west,31.25", "north,20.50", "mid,12.0", "south,7", "east,7"]
    texts = ["\r\n".join(["store,total", *each]) for each in (rows, rows[::-1], rows[:-1], [*rows, "east,7"])]
    assert passed(job, "out.csv", *texts, texts[0].replace(",", ";")) == [True, False, False, False, False]


def test_rows_in_no_order_may_come_in_any_below_the_header(sandbox):
    job = job_of("Make out.csv.", {"sales.csv": SALES}, "grep -v mid sales.csv > out.csv")
    head, *rows = job.replay.end["out.csv"].text.splitlines(True)
    assert passed(job, "out.csv", "".join([head, *rows[::-1]]), "".join([*rows, head])) == [True, False]


def test_a_short_result_is_shown_with_its_values_masked(sandbox):
    command = f"""{ROWS} | awk -F, '{{s += $2}} END {{printf "{{\\"grand\\": %.2f}}", s}}' > out.json"""
    job = job_of("Make out.json.", {"sales.csv": SALES}, command)
    assert '{"grand": 9.9}' in demands(job.requirements)
    assert "77" not in demands(job.requirements)
    assert passed(job, "out.json", '{ "grand": 77.750 }', '{"grand": "77.75"}', '{"total": 77.75}') == [
        True,
        False,
        False,
    ]


def test_an_order_by_something_that_the_file_does_not_show_is_refused(sandbox):
    with pytest.raises(Reject, match="order cannot be told"):
        job_of("Make out.txt.", {"sales.csv": SALES}, f"{ROWS} | sort -k2,2nr -t, | cut -d, -f1 > out.txt")


def test_scratch_work_is_not_demanded_and_a_file_that_the_run_named_is_stated(sandbox):
    command = f"cp sales.csv sales.bak; sed -i /mid/d sales.csv; {ROWS} > kept.txt; date +%N > log.txt"
    job = job_of(
        "Drop mid from sales.csv, and list the rest.", {"sales.csv": SALES}, command, scratch=("log.*",)
    )
    assert job.deliverables == ["kept.txt", "sales.csv"]
    assert "New files are `kept.txt`" in demands(job.requirements)


def test_a_check_grades_the_files_that_it_covers(sandbox):
    command = "echo 'Verdict: westerly did splendidly, earning 31.25 overall.' > report.md"
    command += "; sed -i /mid/d sales.csv"
    check = "grep -q Verdict report.md && grep -q 31.25 report.md"
    job = job_of("Drop mid from sales.csv, and report the best.", {"sales.csv": SALES}, command, check=check)
    assert "It needs `report.md`. It looks for the words `Verdict`." in demands(job.requirements)
    assert "31.25" not in demands(job.requirements)
    assert passed(job, "report.md", "Verdict\nwest: 31.25", "Verdict: 20.5") == [True, False]
    assert passed(job, "sales.csv", SALES) == [False]


def test_a_column_of_the_agents_own_remarks_is_free_and_its_encoding_is_not(sandbox):
    rows = """awk -F, 'NR > 1 && $2 > 10 { print $1 "," ($2 > 15 ? "huge" : "decent") }' sales.csv"""
    job = job_of(
        "List the shops over 10 in out.csv.",
        {"sales.csv": SALES},
        rf"(printf '\357\273\277shop,remark\n'; {rows}) > out.csv",
    )
    other = "shop,remark\nnorth,a\nwest,b\nmid,c\n"
    marked = f"\ufeff{other}"
    assert passed(job, "out.csv", marked, other, marked.replace("mid", "east")) == [True, False, False]
    assert "any words under `remark`" in demands(job.requirements)


def test_remarks_that_are_all_of_the_work_need_a_check(sandbox):
    command = (
        """awk -F, '{ print $1 "," (NR < 2 ? "remark" : $2 > 15 ? "huge" : "decent") }' sales.csv > out.csv"""
    )
    with pytest.raises(Reject, match="own words"):
        job_of("Grade the shops in out.csv.", {"sales.csv": SALES}, command)


def test_a_new_columns_exception_is_shown(sandbox):
    codes = "code\n" + "".join(f"{n}00000\n" for n in range(1, 6)) + "broken\n"
    command = "sed -i -E '1s/$/,old/; s/^[0-9]+$/9&,&/; s/^broken$/&,&/' a.csv"
    job = job_of("Put 9 before each code of a.csv, and keep it under old.", {"a.csv": codes}, command)
    assert "code,old\n9100000,100000\nbroken,broken\n```" in demands(job.requirements)


def test_line_ends_that_a_file_kept_are_stated_and_demanded(sandbox):
    job = job_of("In a.txt: ab, 2.", {"a.txt": "ab 1\r\nb 1\r\n"}, "sed -i /ab/s/1/2/ a.txt")
    assert passed(job, "a.txt", "ab 2\r\nb 1", "ab 2\nb 1\n") == [True, False]
    assert "CRLF" in demands(job.requirements)


def test_an_order_on_which_alphabets_differ_is_free(sandbox):
    job = job_of(
        "Make out.txt.", {"a.txt": "Zatorze\nŚródka\nŚródka\nOchota\n"}, "LC_ALL=C sort -u a.txt > out.txt"
    )
    assert passed(job, "out.txt", "Ochota\nŚródka\nZatorze\n", "Ochota\nZatorze\n") == [True, False]


def normalised(boats, trips, key="references boat"):
    """A command that makes a database of boats, and of trips that refer to them."""
    script = f"create table boat(id integer primary key, name); create table trip(boat_id {key}, miles);"
    script += f"insert into boat values {boats}; insert into trip values {trips};"
    return f'python3 -c "import sqlite3; sqlite3.connect(\'a.db\').executescript(\\"{script}\\")"'


def test_a_new_databases_ids_may_be_numbered_in_any_way(sandbox):
    def made(*rows):
        return play(Environment(), [Step(normalised(*rows))], Workspace()).end["a.db"]

    recorded = "(1, 'ada'), (2, 'bee')", "(1, 50), (1, 60), (2, 70)"
    job = job_of("Make a.db.", {}, normalised(*recorded))
    others = (
        made("(7, 'bee'), (8, 'ada')", trips)
        for trips in ("(8, 50), (8, 60), (7, 70)", "(8, 50), (7, 60), (7, 70)", recorded[1])
    )
    assert passed(job, "a.db", *others) == [True, False, False]
    with pytest.raises(Reject, match="no foreign key on trip"):
        job_of("Make a.db.", {}, normalised(*recorded, key=""))


def test_front_matter_is_compared_as_values_and_the_body_as_it_stands(sandbox):
    files = {"a.md": "---\ntitle: Ode\nyear: 1999\n---\nfirst  \nsecond\n"}
    job = job_of("In a.md: TOML.", files, """sed -i 's/^---/+++/; s/: Ode/ = "Ode"/; s/: 1/ = 1/' a.md""")
    other = "+++\nyear = 1999\ntitle = 'Ode'\n+++\n\nfirst  \nsecond"
    wrong = other.replace("first  ", "first"), other.replace("1999", '"1999"'), files["a.md"]
    assert passed(job, "a.md", other, *wrong) == [True, False, False, False]


def test_rows_of_a_report_that_the_prompt_cannot_tell_apart_come_in_any_order(sandbox):
    rows = """awk -F, 'NR > 1 && NR < 5 { print "| " $1 " | " int($2) " |" }' sales.csv"""
    job = job_of("Make out.md.", {"sales.csv": SALES}, f"(echo '# Sums by shop'; {rows}) > out.md")
    texts = (f"# Sums by shop\n| east | {n} |\n| west | 31 |\n| north | 20 |\n" for n in (7, 8))
    assert passed(job, "out.md", *texts) == [True, False]


def test_a_file_that_the_request_dictates_is_compared(sandbox):
    job = job_of('Put "Hello, world!" in a.txt.', {}, "echo 'Hello, world!' > a.txt")
    assert passed(job, "a.txt", "Hello, world!", "Hello") == [True, False]
