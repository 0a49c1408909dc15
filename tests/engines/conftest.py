import pytest

from taskmill.engines.sandbox.availability import backend_problem


def use_backend(name, monkeypatch):
    if name != "none" and (problem := backend_problem(name)):
        pytest.skip(problem)
    monkeypatch.setenv("TASKMILL_SANDBOX", name)
    return name


@pytest.fixture(params=["bubblewrap", "landlock"])
def backend(request, monkeypatch):
    """Each back end in turn. They are held to the same promises."""
    return use_backend(request.param, monkeypatch)


@pytest.fixture(params=["bubblewrap", "landlock", "none"])
def any_backend(request, monkeypatch):
    return use_backend(request.param, monkeypatch)
