"""The public surface is exactly what the docs name."""

import re
from pathlib import Path

import typer

import taskmill
from taskmill.cli.app import app

DOCS = Path(__file__).parents[2] / "docs"
OPTIONS_IN = {"serve": "training.md", "export": "training.md", "rollout": "rollouts.md"}


def flags_in(text):
    return set(re.findall(r"(?<![\w-])--?[a-z][a-z-]*", text))


def test_the_python_names():
    [row] = re.findall(r"^\| Python \|.*", (DOCS / "architecture.md").read_text(), re.MULTILINE)
    assert set(re.findall(r"`(\w+)`", row)) == set(taskmill.__all__)


def test_the_commands_and_their_flags():
    rows = dict(re.findall(r"^\| `(?!make )([a-z]+)\b([^`]*)`", (DOCS / "cli.md").read_text(), re.MULTILINE))
    commands = typer.main.get_command(app).commands
    assert rows.keys() == commands.keys()
    for name, command in commands.items():
        real = flags_in(" ".join(flag for parameter in command.params for flag in parameter.opts))
        elsewhere = flags_in((DOCS / OPTIONS_IN[name]).read_text()) if name in OPTIONS_IN else set()
        assert flags_in(rows[name]) == real - {"--json"} - (elsewhere - flags_in(rows[name])), name
