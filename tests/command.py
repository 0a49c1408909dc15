"""Runs the real command line, in a process of its own."""

import os
import subprocess
import sys
from collections.abc import Mapping

COMMAND = (sys.executable, "-m", "taskmill")


def environment(settings: Mapping[str, str] | None = None) -> dict[str, str]:
    """This process's, without whatever would point a test at the developer's own Prefect server."""
    own = {name: value for name, value in os.environ.items() if not name.startswith("PREFECT_")}
    return own | dict(settings or {})


def taskmill(*arguments, env=None, cwd=None, stdin="", code=0) -> subprocess.CompletedProcess[str]:
    run = subprocess.run(
        [*COMMAND, *map(str, arguments)],
        input=stdin,
        env=environment(env),
        cwd=cwd,
        capture_output=True,
        encoding="utf-8",
        timeout=600,
    )
    assert run.returncode == code, run.stderr
    assert "Traceback" not in run.stderr
    return run


def error_of(*arguments, code, **options) -> str:
    """The message that a failing command ends with, which must be short."""
    _, label, message = taskmill(*arguments, code=code, **options).stderr.partition("error: ")
    assert label and len(message.splitlines()) <= 2, message
    return message
