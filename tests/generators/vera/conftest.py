import pytest

from taskmill.engines.sandbox.availability import sandbox_problem
from taskmill.generators.vera.recorded import behaviour
from tests.generators.vera.recording import banked
from tests.generators.vera.runs import RAISE_PRICES


@pytest.fixture(scope="session")
def sandbox():
    if problem := sandbox_problem():
        pytest.skip(problem)


@pytest.fixture(autouse=True)
def few_variants(monkeypatch):
    monkeypatch.setattr(behaviour, "_MAX_VARIANTS", 12)


@pytest.fixture(scope="session")
def prices(sandbox, tmp_path_factory):
    """The six tasks of a run that goes through every stage."""
    return banked(RAISE_PRICES, tmp_path_factory.mktemp("prices"))
