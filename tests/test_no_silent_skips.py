"""The suite must not pass because the sandbox's tests were skipped."""

import os
import platform
import subprocess
import sys

import pytest

from taskmill.engines.sandbox.availability import sandbox_problem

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


@pytest.mark.skipif("TASKMILL_TEST_NO_SANDBOX" in os.environ, reason="TASKMILL_TEST_NO_SANDBOX is set")
def test_the_sandbox_works_on_a_machine_that_allows_it():
    if problem := sandbox_problem():
        assert not allows_namespaces(), (
            f"This machine can run the sandbox's tests, but they were skipped: {problem} "
            "To go without them, set TASKMILL_TEST_NO_SANDBOX=1."
        )
        pytest.skip(problem)
