import asyncio
import json
import shutil
import tomllib
from dataclasses import replace
from pathlib import Path

import pyarrow.parquet as pq
import pytest
import yaml

from taskmill.corpora.read.corpus import load
from taskmill.engines.processes.worker_pool import WorkerPool
from taskmill.episodes.tool_schemas import tool
from taskmill.schemas.errors import EngineError, InputError, TaskmillError
from taskmill.schemas.rollout import Rollout, Settings
from taskmill.schemas.task import submit
from taskmill.trainers.exports.export import EXPORTERS, export
from taskmill.trainers.exports.export_folder import ExportRequest, open_export
from taskmill.trainers.exports.generated_turns import as_tool_results, read_tagged_calls
from taskmill.trainers.exports.trl_environment import environments
from taskmill.trainers.rollouts.writer import open_writer
from taskmill.trainers.server.nemo_gym import SeedRequest
from tests.command import error_of, taskmill

STORED = Path(__file__).parents[2] / "stored/0.1.0/corpus"


@pytest.fixture(scope="module")
def corpus(built):
    return load(built / "out")


@pytest.fixture(scope="module")
def exports(corpus, tmp_path_factory):
    folder = tmp_path_factory.mktemp("exports")
    for to in ("trl", "verl", "nemo-gym"):
        export(ExportRequest(corpus, corpus.tasks()), to, folder / to)
    return folder


def rows(folder):
    """By task, with verl's nested labels beside the rest."""
    listed = (row for file in folder.glob("*.parquet") for row in pq.read_table(file).to_pylist())
    return {row["task_id"]: row for row in (row | row.get("extra_info", {}) for row in listed)}


def lines(folder):
    return [json.loads(line) for file in folder.glob("*.jsonl") for line in file.read_text().splitlines()]


@pytest.mark.parametrize("to", ["trl", "verl"])
def test_a_row_shows_its_episode_s_prompt_and_held_out_tasks_get_more_turns(corpus, exports, to):
    found = rows(exports / to)
    assert len(found) == len(corpus.tasks()) > len(corpus.tasks(split="train"))
    for task in corpus.tasks():
        row = found[task.id]
        assert row["max_turns"] == task.spec["max_turns"] * (1 if task.split == "train" else 2)
        with corpus.episode(task, max_turns=row["max_turns"]) as episode:
            assert row["prompt"] == episode.messages
    assert len({str(pq.read_schema(file)) for file in (exports / to).glob("*.parquet")}) == 1


@pytest.mark.parametrize("to", ["trl", "verl", "nemo-gym"])
def test_an_export_is_the_same_whatever_the_answers_are(corpus, exports, to, tmp_path):
    def blanked(task):
        spec = {name: task.spec[name] for name in ("version", "max_turns")}
        return replace(task, reference=[], assets=[], spec=spec, evidence={}, skeleton="")

    export(ExportRequest(corpus, list(map(blanked, corpus.tasks()))), to, tmp_path)
    blank, real = (
        {file.name: file.read_bytes() for file in top.rglob("*.*")} for top in (tmp_path, exports / to)
    )
    assert blank == real


def test_a_long_task_keeps_its_level_and_its_turns(corpus, tmp_path):
    short, other = corpus.tasks("envlunch_sql", "train")[:2]
    long = replace(other, level=10, spec=other.spec | {"max_turns": 200})
    for to in ("trl", "verl"):
        export(ExportRequest(corpus, [short, long]), to, tmp_path / to)
        found = {id: (row["level"], row["max_turns"]) for id, row in rows(tmp_path / to).items()}
        assert found == {short.id: (short.level, short.spec["max_turns"]), long.id: (10, 200)}
    config = yaml.safe_load((tmp_path / "trl" / "config.yaml").read_text())
    assert (config["max_tool_calling_iterations"], config["max_completion_length"]) == (200, 102_400)


def test_the_filters_choose_the_tasks_and_a_chat_row_names_its_own(corpus, tmp_path):
    task = corpus.tasks("shellops", level=2)[0]
    filters = "--level", "2-3", "--kind", task.kind, "--difficulty", "easy"
    taskmill("export", corpus.location, "--to", "chat", "--out", tmp_path, *filters)
    assert {(line["id"], line["family"], line["level"]) for line in lines(tmp_path)} == {
        (each.id, "shellops", 2) for each in corpus.tasks(kind=task.kind, level=2)
    }


def test_the_configs_carry_the_recipe_as_numbers(exports):
    trl, verl = (yaml.safe_load((exports / to / "config.yaml").read_text()) for to in ("trl", "verl"))
    actor, rollout = (verl["actor_rollout_ref"][part] for part in ("actor", "rollout"))
    assert (trl["num_generations"], trl["beta"], trl["learning_rate"]) == (32, 1e-4, 3e-6)
    assert (rollout["n"], actor["kl_loss_coef"], actor["optim"]["lr"]) == (32, 1e-4, 3e-6)
    assert trl["max_tool_calling_iterations"] == max(
        row["max_turns"] for row in rows(exports / "trl").values()
    )


@pytest.mark.parametrize("held_out", [True, False])
def test_a_run_saves_and_ends_and_evaluates_whatever_is_held_out(corpus, tmp_path, held_out):
    task = corpus.tasks(split="train")[0]
    tasks = [task] * 900 + [replace(task, split="test")] * held_out
    for to in ("trl", "verl"):
        export(ExportRequest(corpus, tasks), to, tmp_path / to)
    trl, verl = (yaml.safe_load((tmp_path / to / "config.yaml").read_text()) for to in ("trl", "verl"))
    verl = verl["trainer"]
    assert (
        (trl["num_train_epochs"], trl["save_steps"]) == (verl["total_epochs"], verl["save_freq"]) == (9, 10)
    )
    assert trl.get("eval_steps") == verl.get("test_freq") == (10 if held_out else None)
    assert trl["use_vllm"] and ("eval_strategy" in trl) == held_out


def test_a_nemo_gym_row_shows_its_episode_and_seeds_it(corpus, tmp_path):
    tasks = [corpus.tasks("hybrid", "train")[0], replace(corpus.tasks("shellops")[0], split="test")]
    export(ExportRequest(corpus, tasks, reward="shaped"), "nemo-gym", tmp_path)
    for task, factor in zip(tasks, (1, 2), strict=True):
        row = json.loads((tmp_path / f"{task.split}.jsonl").read_text())
        seed, shown = SeedRequest.model_validate(row), row["responses_create_params"]
        assert (seed.task_id, seed.reward_type) == (task.id, "shaped")
        with corpus.episode(task, max_turns=factor * task.spec["max_turns"]) as episode:
            assert (shown["input"], seed.max_turns) == (episode.messages, episode.max_turns)
        assert shown["tools"] == [
            {"type": "function", "strict": False, **each["function"]} for each in task.tools
        ]
    assert row["agent_ref"]["name"] in yaml.safe_load((tmp_path / "gym.yaml").read_text())


@pytest.mark.parametrize("to", EXPORTERS)
def test_every_export_carries_the_licences(tmp_path, to):
    stored = load(STORED)
    record = export(ExportRequest(stored, stored.tasks("shellops")[:1]), to, tmp_path)
    assert record["licences"]["sources"] == {"library": "CC0-1.0"}
    assert "- library: CC0-1.0\n" in (tmp_path / "LICENSE").read_text()


def test_verifiers_is_kept_off_its_cloud(exports):
    config = tomllib.loads((exports / "nemo-gym/verifiers.toml").read_text())
    assert (config["push"], config["env"]["agent"]["runtime"]["type"]) == (False, "subprocess")
    assert config["client"]["base_url"].startswith("http://127.0.0.1:")


def test_a_task_whose_tool_is_named_like_a_route_is_left_out(corpus, tmp_path):
    task, other = corpus.tasks(split="train")[:2]
    clashing = replace(other, tools=[*other.tools, tool("verify", "Checks.")])
    record = export(ExportRequest(corpus, [task, clashing]), "nemo-gym", tmp_path)
    assert [line["task_id"] for line in lines(tmp_path)] == [task.id]
    assert record["left_out"] == {"the tool verify has the name of a route": 1}


@pytest.mark.parametrize(
    ("text", "name", "reply"),
    [
        (
            '<tool_call>{"name": "submit", "arguments": {</tool_call>',
            "submit",
            "Error: the arguments are not valid",
        ),
        ('<tool_call>{"name": [7], "arguments": {}}</tool_call>', "unknown", "Error: there is no tool"),
        ("<tool_call>submit(1)</tool_call>", "unknown", "Error: there is no tool"),
        (
            '<think><tool_call>{"name": "submit", "arguments": {"answer": "1"}}</tool_call></think>',
            "unknown",
            "No tool",
        ),
    ],
)
def test_a_slip_in_generated_text_costs_one_turn_and_gets_a_tool_s_result(corpus, text, name, reply):
    with corpus.episode(corpus.tasks("envlunch_sql")[0]) as episode:
        message = read_tagged_calls(episode, text)
        (result,) = as_tool_results(episode, message, episode.step(message))
        assert (episode.turns, episode.done) == (1, False)
    assert (result["role"], result["name"]) == ("tool", name) and result["content"].startswith(reply)


def trl_reward(environment, row, calls):
    async def all_at_once():
        await asyncio.gather(*(getattr(environment, call["tool"])(**call["arguments"]) for call in calls))

    assert environment.reset(**row) is None  # TRL would add any text to the prompt
    asyncio.run(all_at_once())
    return environment.get_reward()


def test_a_trl_environment_offers_only_the_tools_and_grades_each_rollout_afresh(corpus, exports):
    classes, found = environments(exports / "trl"), rows(exports / "trl")
    for family in corpus.manifest.families:
        task = corpus.tasks(family)[0]
        row = found[task.id]
        environment = classes[row["environment"]]()
        public = {name for name in dir(environment) if not name.startswith("_")}
        assert public == {"reset", "get_reward", *(tool["function"]["name"] for tool in task.tools)}
        assert [trl_reward(environment, row, calls) for calls in (task.reference, [], [submit("?")])] == [
            1,
            0,
            0,
        ]


def test_a_fault_of_ours_is_no_reward_at_all(corpus, exports, monkeypatch):
    def no_worker(*_):
        raise EngineError("A worker process did not start")

    monkeypatch.setattr(WorkerPool, "take", no_worker)
    task = corpus.tasks("envlunch_sql")[0]
    row = rows(exports / "trl")[task.id]
    assert trl_reward(environments(exports / "trl")[row["environment"]](), row, task.reference) is None


def test_an_export_takes_a_copy_of_its_version_and_no_other(corpus, exports, tmp_path, monkeypatch):
    copy = shutil.copytree(corpus.location, tmp_path / "copy")
    monkeypatch.setenv("TASKMILL_CORPUS", str(copy))
    assert open_export(exports / "trl")[0].location == str(copy)
    monkeypatch.setenv("TASKMILL_CORPUS", str(STORED))
    with pytest.raises(InputError, match=f"was made from {corpus.version}"):
        open_export(exports / "trl")


def test_chat_holds_each_reference_as_it_plays(corpus, tmp_path):
    tasks = [corpus.tasks(family, "train")[0] for family in corpus.manifest.families]
    export(ExportRequest(corpus, tasks, parsed_arguments=True), "chat", tmp_path)
    for task, line in zip(tasks, lines(tmp_path), strict=True):
        turns = line["messages"][len(task.prompt) :]
        assert line["messages"][: len(task.prompt)] == task.prompt and line["tools"] == task.tools
        assert [turn["role"] for turn in turns] == (["assistant", "tool"] * len(task.reference))[:-1]
        calls = [turn["tool_calls"][0]["function"] for turn in turns[::2]]
        assert [{"tool": call["name"], "arguments": call["arguments"]} for call in calls] == task.reference


def test_chat_keeps_only_distinct_successes_that_read_the_database(corpus, tmp_path):
    task = corpus.tasks("hybrid")[0]
    runs = [
        ("kept \u2028", True, True),
        ("kept \u2028", True, True),
        ("wrong", False, True),
        ("lucky", True, False),
    ]
    labels = task.family, task.kind, task.environment, task.split, task.difficulty
    with open_writer(tmp_path / "runs", Settings(corpus=corpus.version, model="m")) as writer:
        for sample, (said, success, read) in enumerate(runs):
            messages = [*task.prompt, {"role": "assistant", "content": said}]
            outcome = "graded", success, float(success), 1, 0.0, {"read_database": read}
            writer.add(
                Rollout(task.id, sample, corpus.version, "m", *labels, *outcome, task.tools, messages, None)
            )
    run = taskmill(
        "export",
        corpus.location,
        "--to",
        "chat",
        "--rollouts",
        tmp_path / "runs",
        "--out",
        tmp_path / "chat",
        "--json",
    )
    assert [line["messages"][-1]["content"] for line in lines(tmp_path / "chat")] == ["kept \u2028"]
    assert list(json.loads(run.stdout)["left_out"].values()) == [1, 1, 1]
    with pytest.raises(InputError, match="none of its episodes"):
        export(
            ExportRequest(corpus, corpus.tasks("envlunch_sql"), rollouts=tmp_path / "runs"),
            "chat",
            tmp_path / "none",
        )


@pytest.mark.parametrize("command", [["export", "--to", "trl", "--out", "new"], ["serve", "--port", "0"]])
def test_a_corpus_that_lacks_a_file_is_refused_at_the_start(tmp_path, command):
    copy = shutil.copytree(STORED, tmp_path / "copy")
    (lost := next(copy.glob("*/assets/**/*.parquet"))).unlink()
    assert lost.name in error_of(command[0], copy, *command[1:], cwd=tmp_path, code=1)
    assert not (tmp_path / "new").exists()


def test_a_failed_export_leaves_nothing(corpus, tmp_path):
    good, bad = corpus.tasks("envlunch_sql")[:2]
    with pytest.raises(TaskmillError, match="its reference failed"):
        export(
            ExportRequest(corpus, [good, replace(bad, reference=[submit("select 1")])]),
            "chat",
            tmp_path / "chat",
        )
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("options", "code", "words"),
    [
        (["--to", "trl", "--out", "."], 2, "not empty"),
        (["--to", "trl", "--out", "new", "--family", "sql"], 2, "envlunch_sql"),
        (["--to", "trl", "--out", "new", "--level", "11"], 2, "Levels go from 1 to 10"),
        (["--to", "trl", "--out", "new", "--family", "vera", "--level", "2"], 2, "They have 5-10"),
        (["--to", "trl", "--out", "new", "--kind", "edits"], 2, "edit, "),
        (["--to", "trl", "--out", "new", "--rollouts", "runs"], 2, "--to chat"),
        (["--to", "trl", "--out", "new", "--image", "a"], 2, "--to harbor"),
        (["--to", "harbor", "--out", "new", "--image", "a\nb"], 2, "an image's name"),
        (["--to", "harbor", "--out", "new", "--family", "hybrid"], 1, "only shellops and vera"),
    ],
)
def test_a_bad_request_is_explained_and_nothing_is_lost(corpus, tmp_path, options, code, words):
    (tmp_path / "mine").touch()
    assert words in error_of("export", corpus.location, *options, cwd=tmp_path, code=code)
    assert [file.name for file in tmp_path.iterdir()] == ["mine"]
