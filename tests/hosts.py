"""Runs a command as it would run on other hosts: as a plain user, or in a container's default set-up."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

REPOSITORY = Path(__file__).parents[1]

_UNDER_FILTER = """
import errno, os, sys
from seccompy import ArgCmp, CmpOp, Filter

rules = Filter()
for name in sys.argv[1].split():
    rules.errno(name, errno.EPERM)
rules.errno("clone3", errno.ENOSYS)
rules.allow("clone", args=[ArgCmp(0, CmpOp.MASKED_EQ, 0, 0x7E020000)])
rules.errno("clone", errno.EPERM)
rules.load()
os.execv(sys.argv[2], sys.argv[2:])
"""


def without_namespaces(also_refused=""):
    """A prefix for a command that puts it under a seccomp filter like Docker's default one."""
    return [sys.executable, "-c", _UNDER_FILTER, f"unshare setns mount umount2 pivot_root {also_refused}"]


def as_plain_user(*shared):
    """A prefix with which root runs a command as nobody, who can read the project and `shared`."""
    launcher = [shutil.which("bwrap"), "--dev-bind", "/", "/"]
    needed = [Path(path).resolve() for path in (sys.base_prefix, sys.prefix, REPOSITORY, *shared)]
    private = {folder for path in needed for folder in path.parents if not folder.stat().st_mode & 1}
    for folder in sorted(private):
        launcher += ["--tmpfs", str(folder)]
    for path in needed:
        launcher += ["--dir", str(path), "--ro-bind", str(path), str(path)]
    return [*launcher, shutil.which("setpriv"), "--reuid=65534", "--regid=65534", "--clear-groups"]


def python(script, *launcher, **variables):
    command = [*launcher, sys.executable, "-c", script]
    return subprocess.run(command, cwd=REPOSITORY, env=os.environ | variables, capture_output=True, text=True)
