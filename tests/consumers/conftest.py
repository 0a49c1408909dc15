"""Checks against the real trainers. `make test-trainers` runs each in an environment that has its trainer."""

import os
from pathlib import Path

import pytest

from taskmill.corpora.read.corpus import load
from tests.command import taskmill


@pytest.fixture(scope="session")
def corpus():
    return load(os.environ["CHECKED_CORPUS"])


@pytest.fixture(scope="session")
def exported(corpus, tmp_path_factory):
    def export(to: str, *options: str) -> Path:
        out = tmp_path_factory.mktemp("an export") / to
        taskmill("export", corpus.location, "--to", to, "--out", out, *options)
        return out

    return export
