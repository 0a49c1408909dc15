import json
import math
import runpy
import subprocess
import sys

import pyarrow.parquet as pq
import pytest
import torch
from datasets import Dataset
from safetensors.torch import load_file
from transformers.utils import get_json_schema
from trl import SFTConfig, SFTTrainer
from trl.chat_template_utils import qwen2_5_chat_template

from taskmill.schemas.task import submit
from taskmill.trainers.exports.trl_environment import environments
from tests.consumers.tiny import END, save_model, spoken
from tests.trainers.served import TOKEN, served

GROUP = 4
SMALL = (
    f"--use_cpu --bf16 false --max_steps 1 --num_generations {GROUP} --gradient_accumulation_steps {GROUP}"
)


@pytest.fixture(scope="module")
def export(exported):
    return exported("trl")


@pytest.fixture(scope="module")
def model(corpus, tmp_path_factory):
    texts = [f"{task.prompt} {task.tools} {task.reference}" for task in corpus.tasks()]
    return save_model(tmp_path_factory.mktemp("model"), texts, qwen2_5_chat_template)


def test_the_script_takes_a_step_with_a_model_that_really_generates(export, model, tmp_path):
    command = [
        sys.executable,
        export / "train.py",
        "--model",
        model,
        *SMALL.split(),
        "--max_completion_length",
        "16",
    ]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    state = json.loads((tmp_path / "checkpoints/checkpoint-1/trainer_state.json").read_bytes())
    assert state["global_step"] == 1
    assert state["log_history"][0]["reward"] == 0
    assert load_file(tmp_path / "checkpoints/model.safetensors")


def test_the_model_is_shown_each_task_s_own_tools(corpus, export):
    classes = environments(export)
    for row in pq.read_table(export / "train.parquet").to_pylist():
        environment = classes[row["environment"]]()
        offered = {name for name in dir(environment) if not name.startswith("_")} - {"reset", "get_reward"}
        tools = {tool["function"]["name"]: tool for tool in corpus.task(row["task_id"]).tools}
        assert {name: get_json_schema(getattr(environment, name)) for name in offered} == tools


def scripted_step(export, model, out, task, scripts, meddle=lambda trainer: None):
    """One real step of the exported trainer, in which rollout i says `scripts[i]`, a turn at a time."""
    arguments = ["--model", model, "--output_dir", str(out), *SMALL.split()]
    trainer = runpy.run_path(str(export / "train.py"))["make_trainer"](arguments)
    trainer.train_dataset = trainer.train_dataset.filter(lambda row: row["task_id"] == task.id)
    tokenizer = trainer.processing_class
    assert len({len(script) for script in scripts}) == 1  # so that the rollouts keep their places
    turns = iter([*zip(*scripts, strict=True), [END] * GROUP])

    def generate(input_ids, **_):
        meddle(trainer)
        said = tokenizer(list(next(turns)), padding=True, padding_side="right", return_tensors="pt")
        return torch.cat([input_ids, said["input_ids"]], dim=1)

    trainer.model.generate = generate
    before = [weights.clone() for weights in trainer.model.parameters()]
    trainer.train()
    assert not all(map(torch.equal, before, trainer.model.parameters()))
    rewards = trainer._logs["rewards"][trainer.train_dataset[0]["environment"]]
    return list(rewards), list(trainer._logs["advantages"])


def right_and_wrong(task):
    *steps, submission = map(spoken, task.reference)
    return [*steps, submission], [
        *[spoken({"tool": "submit", "arguments": {}})] * len(steps),
        spoken(submit("?")),
    ]


def test_a_right_answer_earns_1_and_is_reinforced_in_every_family(corpus, export, model, tmp_path):
    for family in corpus.manifest.families:
        task = corpus.tasks(family, "train")[0]
        right, wrong = right_and_wrong(task)
        rewards, advantages = scripted_step(export, model, tmp_path, task, [right, wrong, wrong, right])
        assert rewards == [1, 0, 0, 1], family
        assert [advantage > 0 for advantage in advantages] == [True, False, False, True]


def test_a_served_episode_that_fails_is_left_out_of_its_group(corpus, export, model, tmp_path, monkeypatch):
    task = corpus.tasks("envlunch_sql", "train")[0]
    right, wrong = right_and_wrong(task)

    def lose_the_last(trainer):
        episode = trainer.environments[-1]._episode
        episode._link.ask("DELETE", episode._path)

    with served(corpus.location) as server:
        monkeypatch.setenv("TASKMILL_CORPUS", server.address)
        monkeypatch.setenv("TASKMILL_TOKEN", TOKEN)
        rewards, advantages = scripted_step(
            export, model, tmp_path, task, [right, wrong, wrong, right], lose_the_last
        )
    assert rewards[:3] == [1, 0, 0] and math.isnan(rewards[3])
    # The mean of three rewards is 1/3, and their deviation 1/sqrt(3).
    assert advantages == pytest.approx([2 / 3**0.5, -1 / 3**0.5, -1 / 3**0.5, 0], abs=1e-3)


def test_the_chat_export_fine_tunes(corpus, exported, model, tmp_path):
    runs = Dataset.from_json(
        str(exported("chat", "--parsed-arguments") / "train.jsonl"), cache_dir=str(tmp_path)
    )
    config = SFTConfig(
        output_dir=str(tmp_path),
        use_cpu=True,
        bf16=False,
        max_steps=1,
        max_length=None,
        per_device_train_batch_size=1,
        report_to="none",
    )
    trainer = SFTTrainer(model, config, train_dataset=runs)
    assert trainer.train().training_loss > 0
    for task, row in zip(corpus.tasks(split="train"), trainer.train_dataset, strict=True):
        text = trainer.processing_class.decode(row["input_ids"])
        assert json.dumps(task.reference[-1]["arguments"], ensure_ascii=False) in text
        assert all(json.dumps(tool, ensure_ascii=False) in text for tool in task.tools)
