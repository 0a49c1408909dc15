"""verl's dataset class, config checks and agent-loop worker. A script stands in for the model."""

import asyncio
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import transfer_queue
from omegaconf import OmegaConf
from transformers import AutoTokenizer
from verl import DataProto
from verl.experimental.agent_loop.agent_loop import AgentLoopWorker
from verl.trainer.ppo.v1.agent_loop_tq import AgentLoopWorkerTQ
from verl.utils.config import validate_config
from verl.utils.dataset.rl_dataset import RLHFDataset, collate_fn
from verl.workers.rollout.replica import TokenOutput

from taskmill.episodes.episode import Episode
from taskmill.schemas.task import submit
from tests.consumers.tiny import SLIPS, as_rollout_plays, in_xml, save_model, spoken
from tests.trainers.served import TOKEN, served

TEMPLATE = """\
{%- if tools %}<|im_start|>system
{{ tools | tojson }}<|im_end|>
{% endif %}
{%- for message in messages %}<|im_start|>{{ message.role }}
{{ message.content }}<|im_end|>
{% endfor %}
{%- if add_generation_prompt %}<|im_start|>assistant
{% endif %}"""


@pytest.fixture(scope="module")
def model(corpus, tmp_path_factory):
    return save_model(
        tmp_path_factory.mktemp("model"), [str(task.prompt) for task in corpus.tasks()], TEMPLATE
    )


@pytest.fixture(scope="module")
def printed_config(exported, model):
    """What the exported script would train with, as verl's own entry point composes it."""
    command = ["sh", exported("verl") / "train.sh", f"actor_rollout_ref.model.path={model}", "--cfg", "job"]
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    run = subprocess.run(command, env=os.environ | {"PATH": path}, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    return run.stdout


@pytest.fixture
def config(printed_config):
    return OmegaConf.create(printed_config)


def dataset(config, files):
    tokenizer = AutoTokenizer.from_pretrained(config.actor_rollout_ref.model.path)
    return RLHFDataset(files, tokenizer, config.data)


class Script:
    """Stands in for the inference server."""

    def __init__(self, config, turns, pause=0):
        self.tokenizer = AutoTokenizer.from_pretrained(config.actor_rollout_ref.model.path)
        self.turns, self.pause = iter(turns), pause

    async def generate(self, **_):
        await asyncio.sleep(self.pause)
        return TokenOutput(token_ids=self.tokenizer.encode(next(self.turns)))


def row_of(config, task):
    files = [config.data.train_files, config.data.val_files]
    return next(row for row in dataset(config, files) if row["extra_info"]["task_id"] == task.id)


def play(config, task, turns, pause=0):
    """The reward, the prompt, the text that would be trained on, and the rest of the response."""
    script = Script(config, turns, pause)
    batch = DataProto.from_single_dict(collate_fn([row_of(config, task)]))
    played = asyncio.run(AgentLoopWorker(config, script).generate_sequences(batch)).batch[0]
    mask, width = played["response_mask"].bool(), len(played["prompts"])
    shown = played["attention_mask"].bool()
    parts = (
        played["prompts"][shown[:width]],
        played["responses"][mask],
        played["responses"][shown[width:] & ~mask],
    )
    return played["rm_scores"].sum().item(), *map(script.tokenizer.decode, parts)


def test_verl_accepts_the_config_and_it_carries_the_recipe(config):
    validate_config(config, use_reference_policy=True, use_critic=False)
    actor = config.actor_rollout_ref.actor
    assert (config.actor_rollout_ref.rollout.n, actor.kl_loss_coef, actor.loss_agg_mode) == (
        32,
        1e-4,
        "token-mean",
    )
    assert actor.ppo_mini_batch_size == config.data.train_batch_size
    trainer = config.trainer
    assert (trainer.save_freq, trainer.test_freq, trainer.total_epochs) == (10, 10, 90)


def test_the_config_sets_no_key_that_verl_lacks(config):
    def keys(tree, prefix=""):
        for name, value in tree.items():
            yield from keys(value, f"{prefix}{name}.") if isinstance(value, dict) else [prefix + name]

    defaults = Path(sys.modules["verl"].__file__).parent / "trainer/config/_generated_ppo_trainer.yaml"
    ours, theirs = (
        set(keys(OmegaConf.to_container(OmegaConf.load(file))))
        for file in (f"{config.export_folder}/config.yaml", defaults)
    )
    assert ours - theirs == {"hydra.searchpath", "defaults", "export_folder"}


def test_verl_s_dataset_loads_every_task(corpus, config):
    rows = list(dataset(config, config.data.train_files))
    assert [row["raw_prompt"] for row in rows] == [task.prompt for task in corpus.tasks(split="train")]


def test_the_reference_earns_1_and_only_the_agent_s_tokens_are_trained_on(corpus, config):
    for family in corpus.manifest.families:
        task = corpus.tasks(family, "train")[0]
        turns = list(map(spoken, task.reference))
        reward, prompt, trained, _ = play(config, task, turns)
        assert (reward, trained) == (1, "".join(turns)), family
        assert task.prompt[-1]["content"] in prompt
        assert all(tool["function"]["description"] in prompt for tool in task.tools)


def test_the_calls_of_one_turn_are_answered_in_order_and_in_full(corpus, config):
    task = corpus.tasks("envlunch_sql", "train")[0]
    calls = [{"tool": "run_sql", "arguments": {"query": f"select repeat('{x}', 300)"}} for x in "ab"]
    turns = [spoken(*calls, {"tool": "peek", "arguments": {}}), spoken(submit("select 1"))]
    reward, _, trained, replies = play(config, task, turns)
    assert (reward, trained) == (0, "".join(turns))
    assert replies.index("a" * 100) < replies.index("b" * 100) < replies.index("there is no tool 'peek'")


@pytest.mark.parametrize("family", ["envlunch_sql", "hybrid"])
def test_a_slip_costs_what_it_does_in_a_rollout(corpus, config, family):
    task = corpus.tasks(family, "train")[0]
    for slip in SLIPS:
        script = [slip, *map(spoken, task.reference)]
        (_, expected, turns), replies = as_rollout_plays(corpus, task, script)
        reward, _, trained, rest = play(config, task, script)
        assert (reward, trained) == (expected, "".join(script[:turns])), slip
        assert re.search(".*".join(map(re.escape, replies)), rest, re.DOTALL)


def test_in_a_format_that_only_verl_reads_a_broken_call_costs_a_turn(corpus, config):
    config.actor_rollout_ref.rollout.multi_turn.format = "qwen3_coder"
    task = corpus.tasks("envlunch_sql", "train")[0]
    script = in_xml(task.reference[-1]["arguments"]["answer"])
    reward, _, trained, rest = play(config, task, script)
    assert (reward, trained) == (1, "".join(script)) and "No tool was called" in rest


def test_the_worker_that_the_export_runs_queues_the_reward_and_drops_an_error(corpus, config, monkeypatch):
    queued = []

    async def put(**items):
        queued.append(items)

    # The queue's storage needs a Ray cluster.
    monkeypatch.setattr(transfer_queue, "init", lambda: None)
    monkeypatch.setattr(transfer_queue, "async_kv_batch_put", put)
    worker_class = AgentLoopWorkerTQ.__ray_metadata__.modified_class
    task = corpus.tasks("envlunch_sql", "train")[0]
    trajectory = {"step": 0, "sample_index": 0, "rollout_n": 0, "validate": False}
    row = row_of(config, task) | {"uid": "u", "session_id": 0, "global_steps": 1}

    def work():
        worker = worker_class(config, Script(config, map(spoken, task.reference)))
        asyncio.run(worker._run_agent_loop({}, trajectory, **row))

    work()
    assert [item["fields"]["rm_scores"][0].sum().item() for item in queued] == [1]
    monkeypatch.setattr(Episode, "_run", lambda *_: 1 / 0)
    work()
    assert len(queued) == 1


def test_a_served_episode_earns_1_and_one_that_expires_is_not_trained_on(
    corpus, config, exported, monkeypatch
):
    config.export_folder = str(exported("verl"))  # a worker opens each export's corpus once
    task = corpus.tasks("envlunch_sql", "train")[0]
    turns = list(map(spoken, task.reference))
    with served(corpus.location, "--expire", 3) as server:
        monkeypatch.setenv("TASKMILL_CORPUS", server.address)
        monkeypatch.setenv("TASKMILL_TOKEN", TOKEN)
        assert play(config, task, turns)[0] == 1

        class Collecting(AgentLoopWorker):
            async def _agent_loop_postprocess(self, output, *_, **__):
                return output  # where the worker of the v1 trainer would queue it

        worker = Collecting(config, Script(config, turns, pause=6))
        trajectory = {"step": 0, "sample_index": 0, "rollout_n": 0, "validate": False}
        assert asyncio.run(worker._run_agent_loop({}, trajectory, **row_of(config, task))) == []

        config.trainer.use_v1 = False
        assert play(config, task, turns, pause=6)[2] == ""
