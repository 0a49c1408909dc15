import pytest

from taskmill.engines.sandbox.availability import sandbox_problem
from tests.generators.vera.recording import banked
from tests.generators.vera.runs import RAISE_PRICES


@pytest.fixture(scope="session")
def sandbox():
    if problem := sandbox_problem():
        pytest.skip(problem)


@pytest.fixture(scope="session")
def prices(sandbox, tmp_path_factory):
    """The six sandboxes of a run that goes through every stage."""
    return banked(RAISE_PRICES, tmp_path_factory.mktemp("prices"))
