import pytest

from taskmill.engines.python.session import PythonSession, evaluate
from taskmill.engines.results.records import Failure
from taskmill.engines.sql.run_query import run_query
from taskmill.schemas.errors import EngineError
from taskmill.schemas.task import Asset
from tests.engines.conftest import use_backend
from tests.engines.samples import HIDDEN, SHOP


@pytest.fixture(params=["bubblewrap", "landlock", "none", "trusted"])
def trusted(request, monkeypatch):
    """Every way of running code must give the same results."""
    if request.param != "trusted":
        use_backend(request.param, monkeypatch)
    return request.param == "trusted"


@pytest.fixture
def session(trusted):
    session = PythonSession(SHOP, trusted=trusted)
    yield session
    session.close()


def first_readings(code, datasets, trusted):
    outcomes = list(evaluate(code, datasets, max_rows=10, trusted=trusted))
    return [outcome if isinstance(outcome, Failure) else outcome[0].rows for outcome in outcomes]


def test_a_session_is_like_a_notebook(session):
    assert session.run("n = len(orders)") == ""
    assert session.run("print('rows', end=': ')\nn + len(cities)") == "rows: 5"
    assert session.run("import os\nprint('a')\n_ = os.system('echo b >&2')\nprint('c')") == "a\nb\nc"
    assert len(session.run("pd.DataFrame(np.ones((1, 30)))").splitlines()) == 2


def test_column_types(session):
    assert (
        session.run("print(*orders.dtypes)") == "int64 str float64 float64 bool datetime64[us] datetime64[us]"
    )


def test_an_error_shows_the_agents_lines_alone_and_keeps_the_variables(session):
    session.run("def pick(name):\n    return orders[name]")
    assert session.run("print('before')\npick('nope')").splitlines() == [
        "before",
        "Traceback (most recent call last):",
        "  line 2: pick('nope')",
        "  line 2: return orders[name]",
        "KeyError: 'nope'",
    ]
    assert "SyntaxError" in session.run("1 +")
    assert "SystemExit" in session.run("raise SystemExit")
    assert "EOFError" in session.run("input()")
    assert "SystemExit" in session.run("quit()")
    assert session.run("int(pick('id').sum())") == "6"


def test_after_a_crash_a_session_starts_afresh(session):
    answer = session.run("import os\nkept = orders = 1\nprint('last words')\nos.abort()")
    assert answer.startswith("last words\nPython exited") and "afresh" in answer
    assert session.run("'kept' in dir(), len(orders)") == "(False, 3)"


def test_pandas_and_sql_give_the_same_cells(trusted):
    expected = run_query(SHOP, "FROM orders", max_rows=10)
    assert list(evaluate("result = orders", [SHOP], max_rows=10, trusted=trusted)) == [[expected]]


def test_each_dataset_gets_a_fresh_run(trusted):
    code = """
assert 'before' not in globals()
before = orders['id'].sum()
orders.loc[0, 'id'] = 100
result = before
"""
    assert first_readings(code, [SHOP, HIDDEN, SHOP, SHOP], trusted) == [[(6,)], [(7,)], [(6,)], [(6,)]]


def test_every_column_can_be_changed_in_place(trusted):
    code = "for c in orders: orders.loc[1, c] = orders.loc[0, c]\nresult = len(orders.drop_duplicates())"
    assert first_readings(code, [SHOP], trusted) == [[(2,)]]


def test_no_job_can_change_the_tables_that_it_shares(session, trusted):
    spoil = """
import ctypes, os
ctypes.memset(orders['id'].to_numpy().ctypes.data, 0, 24)
for descriptor in range(3, 20):
    try:
        os.pwrite(descriptor, bytes(9999), 0)
    except OSError:
        pass
int(orders['id'].sum())
"""
    assert session.run(spoil) == "0"
    assert first_readings("result = orders['id'].sum()", [SHOP], trusted) == [[(6,)]]


def test_a_table_can_be_found_by_a_computed_name(trusted):
    assert first_readings("result = len(globals()['cit' + 'ies'])", [SHOP], trusted) == [[(2,)]]


def test_a_failure_on_one_dataset_leaves_the_others(trusted):
    failed, passed = first_readings("result = len(cities)", [HIDDEN, SHOP], trusted)
    assert "NameError" in failed.message and passed == [(2,)]


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("", "did not set `result`"),
        ("result = 1\n1 / 0", "ZeroDivisionError"),
        ("result = 1\nraise SystemExit(0)", "SystemExit"),
        ("result = []\nimport os\nos._exit(0)", "exited"),
        ("result = (", "SyntaxError"),
        ("result = 1\0", "null bytes"),
        ("def f(): f()\nf()", "RecursionError"),
        ("result = 'x' * 10**6", "100,000 characters"),
        ("result = orders.sum", "cannot be read"),
        pytest.param("#" * 100_001, "longer than", id="long"),
    ],
)
def test_a_mistake_is_a_failure(code, message, trusted):
    [failure] = first_readings(code, [SHOP], trusted)
    assert message in failure.message
    assert first_readings("result = len(orders)", [SHOP], trusted) == [[(3,)]]


def test_grading_sees_nothing_of_a_session(session, trusted):
    session.run("result = 1\norders.drop(0, inplace=True)\nopen('note', 'w').close()")
    session.close()
    code = "import os\nresult = [(len(orders), 'result' in dir(), os.path.exists('note'))]"
    assert first_readings(code, [SHOP], trusted) == [[(3, False, False)]]


def test_a_damaged_dataset_is_our_fault(trusted):
    with pytest.raises(EngineError, match="could not be loaded"):
        list(evaluate("result = 1", [Asset(b"[")], max_rows=1, trusted=trusted))
