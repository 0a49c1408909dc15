"""What the public grader accepts and refuses, through real episodes."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import replace

import pytest

from taskmill.engines.results.records import Failure, Result
from taskmill.episodes.episode import Episode, replay
from taskmill.families.envlunch import grade_outcomes
from taskmill.generators.envlunch import dialects
from taskmill.generators.envlunch.operators import GroupBy
from taskmill.schemas.task import submit
from tests.generators.envlunch.tiny import ITEMS, Tiny, total

t = Tiny(
    items=[*ITEMS, (11, "kettle", "grey", None, 5, 1)], add=[(12, "ladder", "red", 19.75, 52, 1)], drop=[2]
)
SQL = t.candidate(GroupBy((t.colour,), (total("avg", t.price),)))
PANDAS = replace(SQL, dialect=dialects.PANDAS)
SCALAR = t.candidate(GroupBy((), (total("sum", t.weight, "integer"),)), dialect=dialects.PANDAS)
RIGHT = "SELECT colour, avg(price) FROM items GROUP BY colour"
MEANS = 'items.groupby("colour")["price"].mean()'


def score(candidate, answer):
    return replay(candidate.task, candidate.assets, [submit(answer)], trusted=False)


@pytest.mark.parametrize(
    ("candidate", "answer"),
    [
        (SQL, RIGHT),
        (SQL, "select avg(i.price) as mean, i.colour as c from items i group by 2 order by 1 desc;"),
        (SQL, "WITH m AS (SELECT colour, sum(price) / count(price) p FROM items GROUP BY ALL) FROM m"),
        (SQL, "SELECT * FROM (SELECT DISTINCT colour, avg(price) OVER (PARTITION BY colour) FROM items)"),
        (SQL, "SELECT colour, round(avg(price), 4) FROM items GROUP BY 1 -- as it was shown"),
        (SQL, "SELECT colour, avg(price)::DECIMAL(18, 6) FROM items GROUP BY 1"),
        (SQL, "SELECT colour, avg(price)::FLOAT FROM items GROUP BY 1"),
        (PANDAS, f"result = {MEANS}"),
        (PANDAS, f"result = {MEANS}.to_dict()"),
        (PANDAS, f"result = {MEANS}.to_frame()"),
        (PANDAS, f"result = {MEANS}.reset_index(name='mean')[['mean', 'colour']].iloc[::-1]"),
        (PANDAS, f"result = list({MEANS}.items())"),
        (PANDAS, f"result = {MEANS}.astype('Float64')"),
        (PANDAS, "result = {c: rows.price.mean() for c, rows in items.groupby('colour')}"),
        (SCALAR, "result = items.weight.sum()"),
        (SCALAR, "result = float(sum(items['weight']))"),
        (SCALAR, "result = items[['weight']].sum()"),
        (SCALAR, "result = {'total': items.weight.sum()}"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_right_answer_succeeds_however_it_is_written(candidate, answer):
    assert score(candidate, answer).success


@pytest.mark.parametrize(
    ("candidate", "answer"),
    [
        (SQL, ""),
        (SQL, SQL.task.spec["cheats"]["echo"]),
        (SQL, f"{RIGHT} HAVING false"),
        (SQL, f"{RIGHT} UNION ALL ({RIGHT} LIMIT 1)"),
        (SQL, "SELECT colour, coalesce(avg(price), 0) FROM items GROUP BY 1"),
        (SQL, "SELECT colour, round(avg(price), 1) FROM items GROUP BY 1"),
        (SQL, "SELECT colour, avg(price), count(*) FROM items GROUP BY 1"),
        (SQL, "SELECT colour, avg(price) FROM items WHERE id <= 11 GROUP BY 1"),
        (SQL, f"SELECT 1; {RIGHT}"),
        (SQL, "SELECT a.colour, b.price FROM items a, items b, range(100000000)"),
        (PANDAS, ""),
        (PANDAS, PANDAS.task.spec["cheats"]["echo"]),
        (PANDAS, f"print({MEANS})"),
        (PANDAS, f"result = {MEANS}\nraise ValueError"),
        (PANDAS, f"result = {MEANS}\nimport os; os._exit(0)"),
        (PANDAS, f"result = {MEANS}.fillna(0)"),
        (PANDAS, f"result = {MEANS}.tolist()"),
        (PANDAS, f"means = {MEANS}; result = pd.Series(means.to_numpy()[::-1], means.index)"),
        (SCALAR, "class Anything:\n    __eq__ = lambda self, other: True\nresult = Anything()"),
        (SCALAR, "result = list(range(1000))"),
    ],
    ids=lambda value: value[:60] if isinstance(value, str) else "",
)
def test_a_wrong_answer_is_graded_and_fails(candidate, answer):
    result = score(candidate, answer)
    assert (result.success, result.status) == (False, "graded")


@pytest.mark.parametrize("candidate", [SQL, PANDAS], ids=["sql", "pandas"])
def test_the_echo_is_right_on_the_visible_data_and_earns_exactly_nothing(candidate):
    result = score(candidate, candidate.task.spec["cheats"]["echo"])
    assert result.parts["overlaps"][0] == 1
    assert result.reward == 0


def column(*values):
    return [[value] for value in values]


@pytest.mark.parametrize(
    ("answers", "budget_used", "success", "shaped"),
    [
        ([(1, 2), (1, 3, 4, 5), (1, 2)], 0.25, True, 1.375 / 1.5),
        ([(1, 2), (1, 3, 4, 5), (1, 2)], 1, True, 1 / 1.5),
        # On the first copy m = 3/4 and e = 1/5.
        ([(1, 2), (1, 3, 4), (1, 2)], 1, False, (0.75 - 0.2) / 0.8 / 1.5),
        ([(1, 2), (9,), (1, 2)], 1, False, 0),
        # The second copy gives the shown rows, so it is pass or fail.
        ([(1, 2), (1, 3, 4, 5), (1,)], 1, False, 0),
        ([(1,), (1, 3, 4, 5), (1, 2)], 1, False, 0.5 / 1.5),
        ([(1, 2), None, (1, 2)], 1, False, 0),
    ],
)
def test_the_shaped_reward_matches_cases_worked_by_hand(answers, budget_used, success, shaped):
    expected = [column(1, 2), column(1, 3, 4, 5), column(1, 2)]
    outcomes = [[Result(["n"], column(*rows))] if rows else Failure("no") for rows in answers]
    grade = grade_outcomes(expected, outcomes, budget_used)
    assert (grade.success, grade.shaped) == (success, pytest.approx(shaped))


def test_exploring_shows_the_visible_data_alone():
    with Episode(SQL.task, SQL.assets) as episode:
        assert episode.call("run_sql", query="SELECT name FROM items WHERE id IN (2, 12)") == "name\nbroom"
        assert "first 50 rows" in episode.call("run_sql", query="FROM range(99)")
        assert episode.call("run_sql", query="SELECT nothing_here").startswith("Error:")
    with Episode(PANDAS.task, PANDAS.assets) as episode:
        episode.call("run_python", code=f"kept = {MEANS}")
        assert episode.call("run_python", code="print(len(kept), items.id.max())").strip() == "4 11"
        episode.call("submit", answer="result = kept")
        assert "NameError" in episode.score().parts["failure"]


def test_rewards_agree_in_a_thread_and_in_a_spawned_process():
    plays = [(SQL, RIGHT), (SQL, "SELECT 1"), (PANDAS, f"result = {MEANS}")]
    here = [score(*play) for play in plays]
    assert [result.success for result in here] == [True, False, True]
    for pool in (ThreadPoolExecutor(3), ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))):
        with pool:
            futures = [
                pool.submit(replay, p.task, dict(p.assets), [submit(a)], trusted=False) for p, a in plays
            ]
            assert [future.result() for future in futures] == here
