"""Plays exported Harbor tasks through verifiers' Harbor task, and prints their rewards.

verifiers' Python runs this, with the export on its path. The chroot of container.py stands in for Docker.
"""

import asyncio
import json
import shlex
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

from container import Container
from harbor.models.task.config import EnvironmentConfig
from harbor.models.trial.paths import TrialPaths
from taskmill_harbor import TaskmillHarborConfig
from verifiers.v1.utils.loaders import load_taskset


class Runtime:
    """As much of a runtime of verifiers as its Harbor task uses."""

    def __init__(self, container, workdir):
        self.container, self.config = container, SimpleNamespace(workdir=workdir)

    async def run(self, argv, env):
        ran = await self.container.exec(shlex.join(argv), env=env)
        return SimpleNamespace(exit_code=ran.return_code, stdout=ran.stdout, stderr=ran.stderr)

    async def write(self, path, data):
        self.container.inside(path).write_bytes(data)

    async def read(self, path, **_):
        return self.container.inside(path).read_bytes()

    async def prepare_execution(self, _):
        """There is no network to open."""


async def reward(task, script, empty):
    config = EnvironmentConfig(docker_image=task.data.image, workdir=task.data.workdir)
    container = Container(empty, "task", "session", TrialPaths(empty), config)
    await container.start(force_build=False)
    try:
        runtime = Runtime(container, task.data.workdir)
        trace = SimpleNamespace(state=SimpleNamespace(artifacts={}), record_metrics=lambda _: None)
        await task.setup(runtime)
        await container.exec(script, user=task.data.agent_user)
        await task.finalize(trace, runtime)
        solved = await task.solved(runtime, trace)
        assert not container.inside("/tmp/tests.tgz").exists()
        return solved["reward"]
    finally:
        await container.stop(delete=True)


rewards = {}
for task in load_taskset(TaskmillHarborConfig(id="taskmill-harbor", tasks=sys.argv[1:])).load():
    folder = Path(task.data.task_dir)
    with tempfile.TemporaryDirectory() as empty:
        scripts = (folder / "solution/solve.sh").read_text(), "submit '?'"
        rewards[folder.name] = [asyncio.run(reward(task, script, Path(empty))) for script in scripts]
print(json.dumps(rewards))
