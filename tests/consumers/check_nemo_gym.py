"""NeMo Gym's own agent, model and environment servers, with the exported config, on `taskmill serve`."""

import json
import os
import subprocess
from pathlib import Path
from subprocess import PIPE
from urllib.request import Request, urlopen

import pytest

from tests.consumers.scripted import right_and_wrong, rows_of, scripted_model, slips_and_budgets
from tests.trainers.served import TOKEN, served

PYTHON = Path(os.environ["TRAINERS_DIR"], "nemo_gym/bin/python")
# A second way to the same agent, which names its sessions and closes them.
NAMED_SESSIONS = """
named_sessions:
  environment_servers:
    single_agent_turn_legacy:
      entrypoint: app.py
      resources_server: {type: resources_servers, name: taskmill}
      agent_server: {type: responses_api_agents, name: taskmill_agent}
      resources_tool_transports: [direct_http]
      default_episode_timeout_seconds: 600
      cleanup_timeout_seconds: 60
"""
each_way = pytest.mark.parametrize("way", ["taskmill_environment", "named_sessions"])


def ask(url, body=None, **headers):
    request = Request(
        url, body and json.dumps(body).encode(), {"Content-Type": "application/json", **headers}
    )
    with urlopen(request, timeout=600) as response:
        return json.load(response)


@pytest.fixture(scope="module")
def gym(corpus, exported):
    """The export, the address of each of NeMo Gym's servers, and that of ours."""
    export = exported("nemo-gym")
    (export / "named.yaml").write_text(NAMED_SESSIONS)
    tasks = [corpus.tasks(family, "train")[0] for family in corpus.manifest.families]
    configs = "gym.yaml,named.yaml,responses_api_models/vllm_model/configs/vllm_model.yaml"
    with served(corpus.location) as server, scripted_model(tasks) as model:
        command = [PYTHON, Path(__file__).with_name("gym_servers.py"), f"+config_paths=[{configs}]"]
        command += [f"+policy_base_url={model.url}", "+policy_api_key=none", "+policy_model_name=any"]
        env = os.environ | {"TASKMILL_CORPUS": server.address, "TASKMILL_TOKEN": TOKEN}
        with subprocess.Popen(command, env=env, cwd=export, stdin=PIPE, stdout=PIPE, text=True) as servers:
            started = next(line for line in servers.stdout if line.startswith("Started {"))
            yield export, json.loads(started.removeprefix("Started")), server.address


def results(gym, way, plays, tmp_path):
    export, addresses, ours = gym
    rows = map(json.loads, rows_of(export, plays, tmp_path / "rows.jsonl").read_text().splitlines())
    numbered = [row | {"_ng_task_index": index, "_ng_rollout_index": 0} for index, row in enumerate(rows)]
    found = [row | ask(f"{addresses[way]}/run", row) for row in numbered]
    assert [result for result in found if result.get("mask_sample") is not False] == []
    assert ask(f"{ours}/corpus", Authorization=f"Bearer {TOKEN}")["open_episodes"] == 0
    return dict(zip(plays, found, strict=True))


@each_way
def test_the_reference_earns_1_and_a_wrong_answer_0_in_every_family(corpus, gym, way, tmp_path):
    expected = right_and_wrong(corpus.tasks(family, "train")[0] for family in corpus.manifest.families)
    found = results(gym, way, expected, tmp_path)
    assert {play: result["reward"] for play, result in found.items()} == expected
    metrics = ask(f"{gym[1][way]}/aggregate_metrics", {"verify_responses": list(found.values())})
    assert metrics["key_metrics"]["mean/reward"] == 0.5


@each_way
def test_slips_and_budgets_count_as_in_a_rollout(corpus, gym, way, tmp_path):
    expected = slips_and_budgets(corpus)
    assert {
        play: result["reward"] for play, result in results(gym, way, expected, tmp_path).items()
    } == expected


@each_way
def test_a_tool_that_is_named_like_a_route_reaches_none(corpus, gym, way, tmp_path):
    play = corpus.tasks("envlunch_sql", "train")[0], "strays"
    result = results(gym, way, [play], tmp_path)[play]
    replies = [
        item["output"] for item in result["response"]["output"] if item["type"] == "function_call_output"
    ]
    assert result["reward"] == 1 and replies[0].startswith("Error: there is no tool 'episodes'")
    assert all("error" in reply for reply in replies[1:-1])
