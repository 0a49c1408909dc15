"""Which commands are run again, and which are cached. A random number shows the difference."""

from taskmill.engines.shell.cached_session import open_shell
from taskmill.schemas.workspace import Workspace
from tests.engines.samples import needs_sandbox

DRAW = "od -An -N8 -tx8 /dev/urandom | tee -a drawn"


def played(start, *commands, trusted=True, read=True):
    with open_shell(Workspace(start), trusted=trusted) as shell:
        return [shell.run(command).output for command in commands], shell.snapshot() if read else None


def test_the_same_commands_on_the_same_files_run_once():
    first = played({"a": "once"}, DRAW, DRAW)
    assert played({"a": "once"}, DRAW, DRAW) == first
    assert len({*first[0], *played({"a": "other"}, DRAW)[0], played({"a": "once"}, ":", DRAW)[0][1]}) == 4


def test_a_further_command_goes_on_from_the_cached_files():
    (drawn,), _ = played({"a": "further"}, DRAW)
    assert played({"a": "further"}, DRAW, "cat drawn")[0] == [drawn, drawn]


def test_files_that_were_never_read_back_are_made_again():
    played({"a": "unread"}, "echo x >> b", read=False)
    assert played({"a": "unread"}, "echo x >> b", "cat b")[0] == ["", "x\n"]


@needs_sandbox
def test_an_agents_commands_are_always_run():
    outputs = [played({"a": "agent"}, DRAW, trusted=trusted)[0][0] for trusted in (False, True, False)]
    assert len(set(outputs)) == 3
