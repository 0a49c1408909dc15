import json
import os
import subprocess

import pytest

from tests.command import COMMAND, environment

slow = pytest.mark.skipif("TASKMILL_TEST_SLOW" not in os.environ, reason="set TASKMILL_TEST_SLOW=1 to run it")


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """The settings that name one server, shared by these tests."""
    script = (
        "import json, os, pathlib, sys\n"
        "from taskmill.flows.prefect_server import prefect_server\n"
        "with prefect_server(pathlib.Path(sys.argv[1])) as wait:\n"
        "    wait()\n"
        "    names = 'PREFECT_API_URL', 'PREFECT_API_AUTH_STRING', 'no_proxy'\n"
        "    print(json.dumps({name: os.environ[name] for name in names}), flush=True)\n"
        "    sys.stdin.read()\n"
    )
    command = [COMMAND[0], "-c", script, tmp_path_factory.mktemp("server") / "home"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment()) as host:
        yield json.loads(host.stdout.readline())
