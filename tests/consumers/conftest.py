"""Checks against the real trainers. `make test-trainers` installs each, and runs its check."""

from pathlib import Path

import pytest

from taskmill.corpora.read.corpus import load
from tests.command import taskmill

STORED = Path(__file__).parents[1] / "stored"


@pytest.fixture(scope="session")
def corpus():
    """Every family, and each kind of levels 1 to 4."""
    return load(STORED / "0.1.0-every-kind/corpus")


@pytest.fixture(scope="session")
def deep():
    """A task of each deep kind."""
    return load(STORED / "0.1.0-deep/corpus")


@pytest.fixture(scope="session", params=["every family", "deep kinds"])
def chosen(request, corpus, deep):
    """A corpus, and the tasks of it that are played."""
    if request.param == "deep kinds":
        return deep, deep.tasks()
    return corpus, [corpus.tasks(family, "train")[0] for family in corpus.manifest.families]


@pytest.fixture(scope="session")
def exported(corpus, tmp_path_factory):
    def export(to: str, *options: str, of=corpus) -> Path:
        out = tmp_path_factory.mktemp("an export") / to
        taskmill("export", of.location, "--to", to, "--out", out, *options)
        return out

    return export
