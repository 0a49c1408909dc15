import shutil
from pathlib import Path

import pytest

from tests.corpora.drafts import released


@pytest.fixture(scope="session")
def original(tmp_path_factory) -> Path:
    """An output folder that tests only read."""
    return released(tmp_path_factory.mktemp("original")).folder.parent


@pytest.fixture
def out(original, tmp_path) -> Path:
    """A copy to damage."""
    return shutil.copytree(original, tmp_path / "out")


@pytest.fixture
def folder(out) -> Path:
    return out / (out / "LATEST").read_text().strip()
