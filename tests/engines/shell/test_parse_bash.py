"""Any text can be parsed as bash, and reads back as it was written."""

import subprocess
import sys

import pytest

from taskmill.engines.shell.parse_bash import BashTree, descendants


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("cp café.txt 東京/", ["cp", "café.txt", "東京/"]),
        ("echo a\ud800", ["echo", "a?"]),
        ("( " * 2_000 + "ls" + " )" * 2_000 + "; pwd", ["ls", "pwd"]),
    ],
    ids=["accents", "half a surrogate pair", "deep brackets"],
)
def test_words_read_back_as_written(command, words):
    tree = BashTree(command)
    assert [tree.text(node) for node in descendants(tree.root) if node.type == "word"] == words


def test_a_high_code_point_after_a_brace_crashes_no_reader():
    """In a process of its own, since the fault is a segmentation fault."""
    script = """
from taskmill.generators.vera.parse_commands import programs, segments
from taskmill.trainers.signals.command_similarity import signature

for point in (0xE0001, 0xF0000, 0x10FFFF, 0x1F600):
    command = "echo {" + chr(point)
    assert segments(command) == [command]
    assert programs(command) == {"echo"}
    assert signature(command)[0] == "V:echo"
"""
    ran = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False)
    assert (ran.returncode, ran.stderr) == (0, "")
