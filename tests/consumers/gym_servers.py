"""Starts the servers of a NeMo Gym config, prints their addresses, and stops them when its input ends.

NeMo Gym's Python runs this, in place of `gym env start`, which also starts Ray on every network interface
and installs an environment for each server. The config is read, and each server started, as it does.
"""

import json
import os
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

from nemo_gym.cli.env import _resolve_server_dir
from nemo_gym.global_config import GlobalConfigDictParser, get_global_config_dict
from nemo_gym.server_utils import ServerClient
from omegaconf import OmegaConf

WITHOUT_RAY = """
import runpy, sys
from nemo_gym.server_utils import SimpleServer
SimpleServer.ray_enabled = False
runpy.run_path(sys.argv[1], run_name="__main__")
"""

config = get_global_config_dict()
client = ServerClient(head_server_config=ServerClient.load_head_server_config(), global_config_dict=config)
with ExitStack() as stack:
    processes, addresses = {}, {}
    for server in GlobalConfigDictParser().filter_for_server_instance_configs(config):
        ((implementation, settings),) = config[server.name][server.SERVER_TYPE].items()
        folder = _resolve_server_dir(Path(server.SERVER_TYPE, implementation))
        env = {"NEMO_GYM_CONFIG_DICT": OmegaConf.to_yaml(config), "NEMO_GYM_CONFIG_PATH": server.name}
        command = [sys.executable, "-c", WITHOUT_RAY, folder / settings.entrypoint]
        process = stack.enter_context(subprocess.Popen(command, env=os.environ | env, stdout=sys.stderr))
        stack.callback(process.terminate)
        processes[server.name], addresses[server.name] = process, f"http://{settings.host}:{settings.port}"
    for name, process in processes.items():
        while client.poll_for_status(name) != "success":
            assert process.poll() is None, f"{name} did not start"
            time.sleep(0.5)
    print(f"Started {json.dumps(addresses)}", flush=True)
    sys.stdin.read()
