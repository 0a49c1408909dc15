"""Which back end a machine gets, and what it is told when it gets none."""

import os
import sys

import pytest

from taskmill.engines.sandbox import layout
from taskmill.engines.sandbox.availability import choose_backend
from taskmill.schemas.errors import EngineError, InputError
from tests.engines.conftest import use_backend
from tests.hosts import python, without_namespaces

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the sandbox needs Linux")

CHOOSE = "from taskmill.engines.sandbox.availability import *; print(choose_backend(trusted=False))"


@pytest.mark.parametrize("obstacle", ["namespaces are refused", "no bwrap", "a bwrap that fails"])
def test_landlock_is_chosen_without_a_setting(obstacle, tmp_path, monkeypatch):
    use_backend("landlock", monkeypatch)
    if obstacle == "a bwrap that fails":
        (tmp_path / "bwrap").write_text("#!/bin/sh\nexit 1\n")
        (tmp_path / "bwrap").chmod(0o755)
    launcher, path = (
        (without_namespaces(), os.environ["PATH"]) if "refused" in obstacle else ([], str(tmp_path))
    )
    done = python(CHOOSE, *launcher, PATH=path, TASKMILL_SANDBOX="")
    assert done.stdout == "landlock\n", done.stderr


def test_bubblewrap_is_given_only_options_that_0_6_has(monkeypatch):
    from taskmill.engines.sandbox.bubblewrap import python_command

    use_backend("bubblewrap", monkeypatch)
    added_later = {
        "--size",
        "--disable-userns",
        "--assert-userns-disabled",
        "--argv0",
        "--bind-fd",
        "--overlay-src",
    }
    assert not added_later.intersection(python_command(layout.python_mounts([]), "/workspace"))


@pytest.mark.parametrize("refused", ["landlock_create_ruleset", "ptrace"])
def test_with_neither_only_trusted_code_runs_unless_waived(refused, tmp_path):
    script = """
import os, pytest
from taskmill.engines.python.session import PythonSession, evaluate
from taskmill.schemas.errors import TaskmillError
from tests.engines.samples import SHOP

def count(trusted):
    return [*evaluate('result = len(orders)', [SHOP], max_rows=1, trusted=trusted)][0][0].rows

for refused in (count, lambda trusted: PythonSession(SHOP, trusted=trusted)):
    advice = '(?s)taskmill serve.*install bubblewrap.*Linux 5.13.*TASKMILL_SANDBOX=none'
    with pytest.raises(TaskmillError, match=advice):
        refused(False)
print(count(True))
os.environ['TASKMILL_SANDBOX'] = 'none'
print(count(False))
"""
    done = python(script, *without_namespaces(refused), TMPDIR=str(tmp_path), TASKMILL_SANDBOX="")
    assert done.stdout == "[(3,)]\n[(3,)]\n", done.stderr
    assert list(tmp_path.iterdir()) == []


def test_a_misspelt_setting_is_refused(monkeypatch):
    monkeypatch.setenv("TASKMILL_SANDBOX", "landlok")
    with pytest.raises(InputError, match="'landlok' is none of bubblewrap, landlock, none"):
        choose_backend(trusted=True)


@pytest.mark.parametrize(
    "module", ["taskmill.engines.shell.moved", "taskmill.moved.worker", "taskmill_moved"]
)
def test_a_module_that_cannot_be_mounted_is_named(module):
    with pytest.raises(EngineError, match=f"needs the module {module},"):
        layout.python_mounts([module])
