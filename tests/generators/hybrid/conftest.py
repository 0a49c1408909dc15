import pytest

from tests.generators.hybrid.samples import good_questions, played, run_all, shards


@pytest.fixture(scope="session")
def planned(tmp_path_factory):
    return shards(tmp_path_factory.mktemp("hybrid"), good_questions())


@pytest.fixture(scope="session")
def made(planned):
    """By kind, one task and its assets."""
    return {task.kind: (task, assets) for task, assets in played(run_all(planned))}


@pytest.fixture(autouse=True)
def no_judge(monkeypatch):
    for name in ("TASKMILL_JUDGE_URL", "TASKMILL_JUDGE_MODEL"):
        monkeypatch.delenv(name, raising=False)
