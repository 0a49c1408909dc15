"""The suite must not pass because the sandbox's tests were skipped."""

import os
import platform
import subprocess
import sys

import landlockpy
import pytest

from taskmill.engines.sandbox.availability import backend_problem

NOBODY = 65534


def allows_namespaces() -> bool:
    """Whether a plain user gets what the sandbox needs. It asks without bubblewrap, and without our code."""
    if sys.platform != "linux" or platform.machine() not in ("x86_64", "aarch64"):
        return False
    command = ["unshare", "--map-root-user", "--net", "--pid", "--fork", "--mount-proc", "true"]
    try:
        user = NOBODY if os.geteuid() == 0 else None
        return subprocess.run(command, user=user, cwd="/", capture_output=True).returncode == 0
    except OSError:
        return False


def allows_landlock() -> bool:
    return sys.platform == "linux" and landlockpy.supported()


@pytest.mark.skipif("TASKMILL_TEST_NO_SANDBOX" in os.environ, reason="TASKMILL_TEST_NO_SANDBOX is set")
@pytest.mark.parametrize(
    ("backend", "allowed"), [("bubblewrap", allows_namespaces), ("landlock", allows_landlock)]
)
def test_a_back_end_works_on_a_machine_that_allows_it(backend, allowed):
    if problem := backend_problem(backend):
        assert not allowed(), (
            f"This machine can run the sandbox's tests, but they were skipped: {problem} "
            "To go without them, set TASKMILL_TEST_NO_SANDBOX=1."
        )
        pytest.skip(problem)
