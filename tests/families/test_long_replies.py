"""A long output is cut, and what follows it stays."""

from dataclasses import replace

import pytest

import taskmill
from taskmill.engines.shell.session import SHELL_LIMITS, ShellSession
from taskmill.episodes.episode import MAX_REPLY_CHARS
from taskmill.episodes.shared_tools import show_command_result
from taskmill.schemas.workspace import Workspace
from tests.engines.samples import needs_sandbox
from tests.hosts import REPOSITORY

pytestmark = needs_sandbox


@pytest.mark.parametrize(
    ("command", "first", "last"),
    [
        ("seq 3000; exit 3", "1\n2\n", "2999\n3000\n[exit code 3]"),
        ("yes", "y\ny\n", "[stopped after printing 16 MB]\n[exit code 124]"),
        ("python -c 'print(\"x\" * 10**6, flush=True); 1 / 0'", "xxx", "division by zero\n[exit code 1]"),
    ],
)
def test_a_commands_end_stays(command, first, last):
    with ShellSession(Workspace(), trusted=False, limits=replace(SHELL_LIMITS, printed=16 << 20)) as shell:
        reply = show_command_result(shell.run(command))
    assert reply.startswith(first) and reply.endswith(last)
    assert "[cut" in reply and len(reply) <= MAX_REPLY_CHARS


@pytest.mark.parametrize("printed", [9_000, 10**6])
def test_a_traceback_stays(printed):
    corpus = taskmill.load(REPOSITORY / "tests/stored/0.1.0-deep/corpus")
    with corpus.episode(corpus.tasks("envlunch_pandas")[0]) as episode:
        reply = episode.call("run_python", code=f"print('x' * {2 * printed})\nraise KeyError('y' * 10**5)")
    assert reply.startswith("xxx") and "line 2: raise KeyError" in reply and "KeyError: 'yyy" in reply
