"""Runs the real `taskmill serve` on a free port of the loopback interface."""

import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from tests.command import COMMAND, environment

TOKEN = "a-token-for-tests"


class Server(NamedTuple):
    address: str
    process: subprocess.Popen


@contextmanager
def served(corpus, *options, env=None, command=COMMAND) -> Iterator[Server]:
    with subprocess.Popen(
        [*command, "serve", str(corpus), "--port", "0", *map(str, options)],
        env=environment({"TASKMILL_TOKEN": TOKEN} | (env or {})),
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            announced = process.stdout.readline()
            assert announced, process.stderr.read()
            yield Server(announced.split()[-1], process)
        finally:
            process.terminate()
        assert "Traceback" not in process.stderr.read()
