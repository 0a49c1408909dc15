"""Every format gives the same run, and a log that cannot be read costs only itself."""

import gzip
import json
import subprocess

import pytest

from taskmill.engines.shell.session import ShellSession
from taskmill.generators.sources.agent_logs.edit_tools_to_shell import as_command
from taskmill.generators.sources.read_recipe_sources import read_sources, recognise
from taskmill.schemas.errors import InputError
from taskmill.schemas.recipe import Recipe
from taskmill.schemas.rejection import Reject
from taskmill.schemas.workspace import Workspace

TASK, REPLY, COMMAND, OUTPUT = "Count the notes.", "There are 2.", "ls notes | wc -l", "2\n"
ARGUMENTS = {"command": COMMAND}
USER, LAST = {"role": "user", "content": TASK}, {"role": "assistant", "content": REPLY}
TOKEN = "ghp_" + "a1B2" * 9


def chat(arguments=None, output=OUTPUT, tool="bash", **more):
    function = {"name": tool, "arguments": arguments or json.dumps(ARGUMENTS)}
    call = {"role": "assistant", "content": None, "tool_calls": [{"id": "c", "function": function}]}
    return {"messages": [USER, call, {"role": "tool", "tool_call_id": "c", "content": output}, LAST], **more}


def blocks(role, **block):
    return {"role": role, "content": [block]}


# Each with the exit code that it records.
FORMATS = {
    "chat": (chat(), None),
    "chat with a trailer": (chat(output="2\n[exit code: 3]"), 3),
    "chat with wrapped output": (chat(output=json.dumps({"output": OUTPUT, "exit_code": 0})), 0),
    "responses": (
        {
            "input": TASK,
            "output": [
                {"type": "shell_call", "call_id": "c", "action": {"commands": [COMMAND]}},
                {
                    "type": "shell_call_output",
                    "call_id": "c",
                    "output": [{"stdout": OUTPUT, "outcome": {"exit_code": 0}}],
                },
                blocks("assistant", type="output_text", text=REPLY),
            ],
        },
        0,
    ),
    "anthropic": (
        [
            USER,
            blocks("assistant", type="tool_use", id="c", name="bash", input=ARGUMENTS),
            blocks("user", type="tool_result", tool_use_id="c", content=[{"type": "text", "text": OUTPUT}]),
            LAST,
        ],
        None,
    ),
    "atif": (
        {
            "schema_version": "ATIF-v1.8",
            "agent": {"name": "any"},
            "steps": [
                {"source": "user", "message": TASK},
                {
                    "source": "agent",
                    "tool_calls": [{"tool_call_id": "c", "function_name": "bash", "arguments": ARGUMENTS}],
                    "observation": {"results": [{"content": OUTPUT, "extra": {"exit_code": 0}}]},
                },
                {"source": "agent", "message": REPLY},
            ],
        },
        0,
    ),
    "mini-swe-agent": (
        [
            {"role": "user", "content": f"Please solve this issue: {TASK}\n\nYou can execute bash commands."},
            {"role": "assistant", "content": f"```bash\n{COMMAND}\n```"},
            {"role": "user", "content": f"<returncode>0</returncode>\n<output>\n{OUTPUT}</output>"},
            {
                "role": "assistant",
                "content": f"{REPLY}\n```bash\necho COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT\n```",
            },
            {"role": "user", "content": ""},
        ],
        0,
    ),
    "swe-agent": (
        {
            "trajectory": [
                {"action": COMMAND, "observation": OUTPUT},
                {"action": "submit", "thought": REPLY},
            ],
            "history": [{"role": "user", "content": "A demonstration.", "is_demo": True}, USER],
        },
        None,
    ),
    "openhands": (
        [
            {"source": "user", "action": "message", "args": {"content": TASK}},
            {"source": "agent", "id": 1, "action": "run", "args": ARGUMENTS},
            {
                "source": "agent",
                "cause": 1,
                "observation": "run",
                "content": OUTPUT,
                "extras": {"exit_code": -1},
            },
            {"source": "agent", "action": "finish", "message": REPLY},
        ],
        None,
    ),
    "openhands sdk": (
        [
            {"kind": "MessageEvent", "source": "user", "llm_message": USER},
            {"kind": "ActionEvent", "source": "agent", "tool_name": "terminal", "action": ARGUMENTS},
            {
                "kind": "ObservationEvent",
                "source": "environment",
                "observation": {"content": OUTPUT, "exit_code": 0},
            },
            {"kind": "MessageEvent", "source": "agent", "llm_message": LAST},
        ],
        0,
    ),
}


def read(folder, content, **entry):
    (folder / "log.json").write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
    recipe = Recipe.model_validate({"sources": {"trajectories": [{"path": "log.json", **entry}]}})
    return [source.content for source in read_sources(recipe, folder).usable]


@pytest.mark.parametrize("name", FORMATS)
def test_a_format_is_recognised_and_read(name, tmp_path):
    log, exit_code = FORMATS[name]
    (run,) = read(tmp_path, log)
    assert (run.task, run.reply) == (TASK, REPLY)
    assert [(step.command, step.output, step.exit_code) for step in run.steps] == [
        (COMMAND, OUTPUT, exit_code)
    ]
    assert recognise([tmp_path]).trajectories


@pytest.mark.parametrize(
    "content",
    [
        json.dumps(chat(), indent=2).replace("\n", "\r\n").encode("utf-8-sig"),
        json.dumps(chat()).encode("utf-16"),
        gzip.compress(json.dumps(chat()).encode()),
        "\r\r".join(map(json.dumps, chat()["messages"])).encode(),
    ],
    ids=["windows", "utf-16", "gzip", "a message a line"],
)
def test_how_a_log_was_saved_makes_no_difference(content, tmp_path):
    assert read(tmp_path, content) == read(tmp_path, chat())


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        (json.dumps(chat())[:90], "truncated log"),
        (json.dumps(chat(arguments='{"command": ')), "invalid tool arguments"),
        (json.dumps(chat(arguments='{"line": "ls"}')), "invalid tool arguments"),
        (json.dumps(chat(tool="browse")), "tool has no shell form"),
        (json.dumps(chat(arguments='{"command": "y", "is_input": true}')), "interactive program"),
        (json.dumps(chat(output=TOKEN)), "holds a secret"),
        (json.dumps({"messages": [USER, LAST]}), "no commands"),
        (json.dumps({"messages": chat()["messages"][1:]}), "no task"),
        (json.dumps({"messages": [USER, {"role": "assistant", "tool_calls": [{}]}]}), "malformed log"),
        (json.dumps({"messages": [USER, {"role": "Robot"}]}), "malformed log"),
        ('{"rows": 3}', "unknown format"),
    ],
)
def test_a_bad_run_costs_only_itself(line, reason, tmp_path):
    good = json.dumps(chat())
    first, bad, last = read(tmp_path, f"{good}\n{line}\n{good}\n".encode())
    assert isinstance(bad, Reject) and bad.reason == reason and TOKEN not in bad.detail
    assert first.task == last.task == TASK


@pytest.mark.parametrize(
    ("tool", "arguments", "text"),
    [
        ("str_replace_editor", {"command": "create", "file_text": "EOF\n$x'"}, "EOF\n$x'"),
        ("write_file", {"content": "`a`\n"}, "`a`\n"),
        (
            "str_replace_editor",
            {"command": "str_replace", "old_str": "one\n", "new_str": "EOF\n"},
            "EOF\ntwo\n",
        ),
        ("str_replace_editor", {"command": "str_replace", "old_str": "o", "new_str": "0"}, "one\ntwo\n"),
        ("edit", {"old_string": "o", "new_string": "\\", "replace_all": True}, "\\ne\ntw\\\n"),
        ("file_editor", {"command": "insert", "insert_line": 1, "new_str": "and"}, "one\nand\ntwo\n"),
    ],
)
def test_a_file_tool_becomes_a_command(tool, arguments, text):
    with ShellSession(Workspace({"a b/it's": "one\ntwo\n"}), trusted=True) as shell:
        shell.run(as_command(tool, {"path": "a b/it's", **arguments}))
        assert shell.snapshot()["a b/it's"].text == text


def test_the_workspace_is_mounted_where_the_run_had_it(tmp_path):
    (run,) = read(tmp_path, chat(arguments='{"command": "ls /testbed/src"}'))
    assert run.mount == "/testbed"
    assert read(tmp_path, chat(), mount="/usr/bin")[0].reason == "cannot be mounted"


def test_a_workspace_loses_its_secrets_and_regains_its_write_bits(tmp_path):
    (tmp_path / "workspace").mkdir()
    for name, text in {"notes": "x", ".env": "A=1", "deploy": TOKEN}.items():
        (tmp_path / "workspace" / name).write_text(text)
        (tmp_path / "workspace" / name).chmod(0o444)
    assert read(tmp_path, chat())[0].workspace == Workspace({"notes": "x"})


def test_a_workspace_comes_from_a_commit(tmp_path):
    repo = tmp_path / "repo"
    repo.mkdir()
    git = [
        "git",
        "-C",
        repo,
        "-c",
        "user.name=a",
        "-c",
        "user.email=a@example.org",
        "-c",
        "commit.gpgsign=false",
    ]
    subprocess.run([*git, "init", "-q"], check=True)
    for text in ("before", "after"):
        (repo / "notes").write_text(text)
        (repo / "empty").touch()
        subprocess.run([*git, "add", "."], check=True)
        subprocess.run([*git, "commit", "-qm", text], check=True)
    assert read(tmp_path, chat(), repo="repo", commit="HEAD~")[0].workspace == Workspace(
        {"empty": "", "notes": "before"}
    )
    assert read(tmp_path, chat(), repo="repo", commit="--help")[0].reason == "lacks its workspace"
    with pytest.raises(InputError, match="is not a folder"):
        read(tmp_path, chat(), workspace="elsewhere")
