"""Runs git in a user's repository, without trusting the repository's settings."""

import os
import subprocess
from pathlib import Path

# The repository's own settings must not get to run a program, nor to fetch anything.
_GIT = ("git", "-c", "core.fsmonitor=false", "-c", "protocol.allow=never", "-c", "safe.directory=*")


def git(folder: Path, *arguments: str, stdin: bytes = b"") -> bytes | None:
    """What the command prints, or None if it fails or git is not installed."""
    # The caller's GIT_DIR and the like would point it at another repository.
    env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    try:
        done = subprocess.run([*_GIT, *arguments], cwd=folder, env=env, input=stdin, capture_output=True)
    except OSError:
        return None
    return None if done.returncode else done.stdout
