import os
import subprocess
import time

import httpx
import pytest

from taskmill.flows.prefect_server import reserve_port, wait_until_listening
from taskmill.flows.prefect_subprocess import prefect_command
from taskmill.telemetry import QUIET
from tests.command import environment

PASSWORD = "tests:secret"


def wait_until(condition, process=None, seconds=300):
    """Gives the condition's first true value. `process` must not end meanwhile."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert process is None or process.poll() is None, "it ended too soon"
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return value


class Api(httpx.Client):
    """Prefect's REST API."""

    def __init__(self, url, password=None):
        auth = password and tuple(password.split(":"))
        super().__init__(base_url=url, auth=auth, trust_env=False, timeout=60)

    def request(self, *arguments, **options):
        """Asks again while the server's SQLite database is locked, as Prefect's own client does."""
        for _ in range(60):
            response = super().request(*arguments, **options)
            if response.status_code != httpx.codes.SERVICE_UNAVAILABLE:
                break
            time.sleep(1)
        return response

    def find(self, what, **filters):
        time.sleep(0.5)  # callers poll
        return self.post(f"/{what}/filter", json=filters).raise_for_status().json()

    def tasks_of(self, run):
        return self.find("task_runs", flow_runs={"id": {"any_": [run["id"]]}})

    def last_run(self):
        return self.find("flow_runs", sort="START_TIME_DESC", limit=1)[0]


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """The settings of one server, shared by these tests. Unlike a build's own, it records task runs."""
    port = reserve_port()
    home = {"PREFECT_HOME": str(tmp_path_factory.mktemp("prefect"))}
    own = {
        "PREFECT_SERVER_API_AUTH_STRING": PASSWORD,
        "PREFECT_API_BLOCKS_REGISTER_ON_START": "false",
        "PREFECT_SERVER_SERVICES_EVENT_PERSISTER_ENABLED": "false",
    }
    start = ("server", "start", "--host=127.0.0.1", f"--port={port}", "--no-ui")
    with prefect_command(*start, env=environment(QUIET | home | own), stdout=subprocess.DEVNULL) as process:
        assert wait_until_listening(process, port)
        yield {
            "PREFECT_API_URL": f"http://127.0.0.1:{port}/api",
            "PREFECT_API_AUTH_STRING": PASSWORD,
            "no_proxy": f"127.0.0.1,{os.environ.get('no_proxy', '')}",
        }


@pytest.fixture(scope="session")
def api(server):
    with Api(server["PREFECT_API_URL"], PASSWORD) as client:
        yield client
