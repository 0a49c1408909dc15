import json
import os
import signal
from pathlib import Path

import pytest
from filelock import FileLock

from taskmill.telemetry import switch_off
from tests.command import taskmill

switch_off()
# A suite started in the background ignores Ctrl-C, and so would the commands that tests interrupt.
if signal.getsignal(signal.SIGINT) is signal.SIG_IGN:
    signal.signal(signal.SIGINT, signal.default_int_handler)

TASKS_PER_FAMILY = 16
SLOW_PATHS = """
    cli corpora/history corpora/hub corpora/release engines/processes engines/sandbox flows generators/builder
    generators/envlunch/test_random_walk.py generators/shellops/test_tasks.py generators/shellops/whole
    generators/sources/servers generators/sources/test_synthetic.py
    generators/vera stored test_plugin.py trainers
    test_light_distribution.py
"""


@pytest.hookimpl(tryfirst=True)  # before -m selects
def pytest_collection_modifyitems(items):
    """Marks as `slow` the tests that `make check` leaves out."""
    paths = [Path(__file__).parent / path for path in SLOW_PATHS.split()]
    for item in items:
        if "built" in item.fixturenames or any(map(item.path.is_relative_to, paths)):
            item.add_marker("slow")


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    """Keeps test environments out of the developer's cache."""
    os.environ["TASKMILL_CACHE"] = str(tmp_path_factory.mktemp("taskmill-cache"))


@pytest.fixture(scope="session")
def built(tmp_path_factory) -> Path:
    """A folder with a `recipe.yaml` for every family, the `out` that it built, and what that printed.

    It is built once for all of pytest's workers, as a new user would: on a temporary Prefect server.
    """
    from taskmill.schemas.family_registry import installed_families

    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "built"
    with FileLock(folder.with_suffix(".lock")):
        if not (folder / "stdout").exists():
            for name in ("home", "tmp"):
                (folder / name).mkdir(parents=True, exist_ok=True)
            recipe = {
                "name": "small",
                "seed": 7,
                "tasks": dict.fromkeys(installed_families(), TASKS_PER_FAMILY),
            }
            (folder / "recipe.yaml").write_text(json.dumps(recipe))
            env = {
                "HOME": str(folder / "home"),
                "TMPDIR": str(folder / "tmp"),
                "PYTHONHASHSEED": "1",
                "TZ": "UTC",
            }
            run = taskmill("build", "recipe.yaml", "--out", "out", "--workers", 1, cwd=folder, env=env)
            (folder / "stderr").write_text(run.stderr)
            (folder / "stdout").write_text(run.stdout)
    return folder
