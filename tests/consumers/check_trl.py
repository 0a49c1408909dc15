import json
import math
import re
import runpy
import shutil
import subprocess
import sys

import pyarrow.parquet as pq
import pytest
import torch
import yaml
from datasets import Dataset
from safetensors.torch import load_file
from transformers.utils import get_json_schema
from trl import GRPOConfig, GRPOTrainer, SFTConfig, SFTTrainer
from trl.chat_template_utils import qwen2_5_chat_template, qwen3_5_nothink_chat_template, qwen3_chat_template

from taskmill.schemas.task import submit
from taskmill.trainers.exports.trl_environment import environments
from tests.consumers.tiny import END, SLIPS, as_rollout_plays, in_xml, look, save_model, spoken
from tests.trainers.served import TOKEN, served

GROUP = 4
SMALL = f"""--use_cpu --bf16 false --use_vllm false --max_steps 1
    --num_generations {GROUP} --gradient_accumulation_steps {GROUP}"""


@pytest.fixture(scope="module")
def export(exported):
    return exported("trl")


@pytest.fixture(scope="module")
def model(corpus, tmp_path_factory):
    texts = [f"{task.prompt} {task.tools} {task.reference}" for task in corpus.tasks()]
    return save_model(tmp_path_factory.mktemp("model"), texts, qwen2_5_chat_template)


def test_trl_knows_every_key_of_the_config(export):
    settings = yaml.safe_load((export / "config.yaml").read_text())
    config = GRPOConfig(**settings, use_cpu=True, bf16=False)
    assert config.use_vllm and config.do_eval
    assert (config.save_strategy, config.eval_strategy) == ("steps", "steps")


def test_the_script_steps_evaluates_saves_and_resumes_with_a_model_that_really_generates(
    export, model, tmp_path
):
    def train(*options):
        command = [sys.executable, export / "train.py", "--model", model, *SMALL.split(), *options]
        command += ["--max_completion_length", "16"]
        run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert run.returncode == 0, run.stderr

    train()
    train(
        "--max_steps", "2", "--resume_from_checkpoint", "checkpoints/checkpoint-1", "--eval_on_start", "false"
    )
    log = json.loads((tmp_path / "checkpoints/checkpoint-2/trainer_state.json").read_bytes())["log_history"]
    assert [(entry["step"], entry["reward"]) for entry in log if "reward" in entry] == [(1, 0), (2, 0)]
    assert [entry["step"] for entry in log if "eval_reward" in entry] == [0, 1, 2]
    assert load_file(tmp_path / "checkpoints/model.safetensors")


def test_the_model_is_shown_each_task_s_own_tools(corpus, export):
    classes = environments(export)
    for row in pq.read_table(export / "train.parquet").to_pylist():
        environment = classes[row["environment"]]()
        offered = {name for name in dir(environment) if not name.startswith("_")} - {"reset", "get_reward"}
        tools = {tool["function"]["name"]: tool for tool in corpus.task(row["task_id"]).tools}
        assert {name: get_json_schema(getattr(environment, name)) for name in offered} == tools


def scripted_trainer(export, model, out, task, scripts, meddle=lambda trainer: None, options=""):
    """The exported trainer on one task, in which rollout i says `scripts[i]`, a turn at a time."""
    arguments = ["--model", model, "--output_dir", str(out), *SMALL.split(), *options.split()]
    arguments += ["--eval_strategy", "no", "--eval_on_start", "false", "--save_strategy", "no"]
    trainer = runpy.run_path(str(export / "train.py"))["make_trainer"](arguments)
    trainer.train_dataset = trainer.train_dataset.filter(lambda row: row["task_id"] == task.id)

    def generate(input_ids, **_):
        meddle(trainer)
        episodes = [environment._episode for environment in trainer.environments]
        turns = [script[each.turns] for script, each in zip(scripts, episodes, strict=True) if not each.done]
        said = trainer.processing_class(turns, padding=True, padding_side="right", return_tensors="pt")
        return torch.cat([input_ids, said["input_ids"]], dim=1)

    trainer.model.generate = generate
    return trainer


def scripted_step(*arguments):
    """One real step of that trainer, and the rewards and advantages of its group."""
    trainer = scripted_trainer(*arguments)
    before = [weights.clone() for weights in trainer.model.parameters()]
    trainer.train()
    assert not all(map(torch.equal, before, trainer.model.parameters()))
    rewards = trainer._logs["rewards"][trainer.train_dataset[0]["environment"]]
    return list(rewards), list(trainer._logs["advantages"])


def generated(trainer):
    """Plays a group, and gives for each rollout the text that would be trained on, and the rest."""
    trainer.model.train()
    batch = trainer._generate_and_score_completions([trainer.train_dataset[0]] * GROUP)
    ids, shown, own = batch["completion_ids"], batch["completion_mask"].bool(), batch["tool_mask"].bool()
    decode = trainer.processing_class.decode
    return [(decode(ids[i][shown[i] & own[i]]), decode(ids[i][shown[i] & ~own[i]])) for i in range(GROUP)]


def right_and_wrong(task):
    return list(map(spoken, task.reference)), [spoken(submit("?"))]


def test_a_right_answer_earns_1_and_is_reinforced_in_every_family(corpus, export, model, tmp_path):
    for family in corpus.manifest.families:
        task = corpus.tasks(family, "train")[0]
        right, wrong = right_and_wrong(task)
        rewards, advantages = scripted_step(export, model, tmp_path, task, [right, wrong, wrong, right])
        assert rewards == [1, 0, 0, 1], family
        assert [advantage > 0 for advantage in advantages] == [True, False, False, True]


@pytest.mark.parametrize("family", ["envlunch_sql", "hybrid"])
def test_a_slip_costs_what_it_does_in_a_rollout(corpus, export, model, tmp_path, family):
    task = corpus.tasks(family, "train")[0]
    qwen3 = shutil.copytree(model, tmp_path / "model")
    (qwen3 / "chat_template.jinja").write_text(qwen3_chat_template)
    for start in range(0, len(SLIPS), GROUP):
        scripts = [[slip, *map(spoken, task.reference)] for slip in SLIPS[start : start + GROUP]]
        trainer = scripted_trainer(export, str(qwen3), tmp_path, task, scripts)
        for script, each, (trained, rest) in zip(scripts, *played(trainer), strict=True):
            rollout, replies = as_rollout_plays(corpus, task, script)
            assert (each.score().status, each.score().reward, each.turns) == rollout, script[0]
            assert trained == "".join(script[: each.turns])
            assert re.search(".*".join(map(re.escape, replies)), rest, re.DOTALL)


def played(trainer):
    texts = generated(trainer)
    return [environment._episode for environment in trainer.environments], texts


def test_in_a_format_that_only_trl_reads_a_broken_call_costs_a_turn(corpus, export, model, tmp_path):
    task = corpus.tasks("envlunch_sql", "train")[0]
    qwen35 = shutil.copytree(model, tmp_path / "model")
    (qwen35 / "chat_template.jinja").write_text(qwen3_5_nothink_chat_template)
    script = in_xml(task.reference[-1]["arguments"]["answer"])
    episodes, _ = played(scripted_trainer(export, str(qwen35), tmp_path, task, [script] * GROUP))
    assert {(each.score().reward, each.turns) for each in episodes} == {(1, 2)}


def test_an_engine_s_log_probabilities_stay_with_their_tokens_to_the_limit(corpus, export, model, tmp_path):
    task = corpus.tasks("envlunch_sql", "train")[0]
    trainer = scripted_trainer(export, model, tmp_path, task, [], options="--max_completion_length 300")
    row = trainer.train_dataset[0]
    trainer.environments = [trainer.environment_factories[row["environment"]]() for _ in range(GROUP)]
    for environment in trainer.environments:
        environment.reset(**row)

    def as_vllm_does(contexts, *_, **__):
        said = [trainer.processing_class.encode(spoken(look(f"{len(ids)}" * ids[0]))) for ids in contexts]
        return said, [[-1.0 - id for id in ids] for ids in said], [[[id] for id in ids] for ids in said]

    trainer._generate_single_turn = as_vllm_does
    prompts = [[1], [3], [9], [20]]  # so that the rollouts reach the limit on different turns
    first, *scores = as_vllm_does(prompts)
    masks, _, completions, logprobs, candidates, *_ = trainer._tool_call_loop(
        None, prompts, first, None, *scores
    )
    assert max(map(len, completions)) == 300
    assert len({environment._episode.turns for environment in trainer.environments}) > 1
    for mask, ids, found, sets in zip(masks, completions, logprobs, candidates, strict=True):
        assert found == [(-1.0 - id) * own for id, own in zip(ids, mask, strict=True)] and 0 in mask
        assert sets == [[id] for id in ids]


def test_trl_s_own_trainer_still_takes_the_environments(corpus, export, model, tmp_path, monkeypatch):
    monkeypatch.setattr("taskmill.trainers.exports.trl_trainer.EpisodeTrainer", GRPOTrainer)
    task = corpus.tasks("envlunch_sql", "train")[0]
    trainer = scripted_trainer(export, model, tmp_path, task, [])
    turns = iter([[spoken(*task.reference), spoken(submit("?"))] * 2, [END] * GROUP])

    def generate(input_ids, **_):
        said = trainer.processing_class(next(turns), padding=True, padding_side="right", return_tensors="pt")
        return torch.cat([input_ids, said["input_ids"]], dim=1)

    trainer.model.generate = generate
    assert [each.score().reward for each in played(trainer)[0]] == [1, 0, 1, 0]


def test_a_served_episode_that_fails_is_left_out_of_its_group(corpus, export, model, tmp_path, monkeypatch):
    task = corpus.tasks("envlunch_sql", "train")[0]
    right, wrong = right_and_wrong(task)

    def lose_the_last(trainer):
        episode = trainer.environments[-1]._episode
        episode._client.request("DELETE", episode._path)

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
