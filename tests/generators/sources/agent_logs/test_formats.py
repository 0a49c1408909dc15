"""Every format gives the same run, and a log that cannot be read costs only itself."""

import gzip
import io
import json

import pytest

from taskmill.generators.sources.agent_logs.formats.inspect_ai import zipfile
from taskmill.generators.sources.read_recipe_sources import read_sources, recognise
from taskmill.schemas.recipe import Recipe
from taskmill.schemas.rejection import Reject
from tests.generators.sources.agent_logs.logs import (
    GEMINI_HEADER,
    LAST,
    PI_HEADER,
    REPLY,
    TASK,
    USER,
    Call,
    atif,
    bash,
    chat,
    claude,
    codex,
    commands,
    gemini,
    inspect_log,
    inspect_sample,
    lines,
    pi,
    read,
    refusal_of,
    run_of,
    said,
    sources,
)

COMMAND, OUTPUT = "ls notes | wc -l", "2\n"
ARGUMENTS, COUNT = {"command": COMMAND}, bash(COMMAND, OUTPUT)
AS_JSON = json.dumps({"output": OUTPUT, "metadata": {"exit_code": 0}})
TOKEN = "ghp_" + "a1B2" * 9


def counting(arguments=None, output=OUTPUT, tool="bash"):
    return chat(Call(tool, arguments or ARGUMENTS, output))


def blocks(role, **block):
    return {"role": role, "content": [block]}


def archive(*samples):
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_ZSTANDARD) as file:
        file.writestr("_journal/start.json", "{}")
        for sample in samples:
            file.writestr(f"samples/{sample['id']}_epoch_1.json", json.dumps(sample))
    return data.getvalue()


# Each with the exit code that it records.
FORMATS = {
    "chat": (counting(), None),
    "chat with wrapped output": (counting(output=json.dumps({"output": OUTPUT, "exit_code": 0})), 0),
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
            {"role": "user", "content": "2", "extra": {"raw_output": OUTPUT, "returncode": 0}},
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
    "data set row": ({"trajectory": counting()["messages"], "resolved": 1}, None),
    "functions in text": (
        [
            USER,
            {
                "role": "assistant",
                "content": f"<function=execute_bash>\n<parameter=command>{COMMAND}</parameter>",
            },
            {"role": "user", "content": OUTPUT},
            {
                "role": "assistant",
                "content": f"<function=finish><parameter=message>{REPLY}</parameter></function>",
            },
        ],
        None,
    ),
    "claude code": (lines([{"type": "summary", "leafUuid": "x"}, *claude(TASK, COUNT, said(REPLY))]), None),
    "codex": (lines(codex(TASK, Call("shell", {"command": ["bash", "-lc", COMMAND]}, AS_JSON))), 0),
    "codex without envelopes": (
        lines([{"id": "s"}, {"record_type": "state"}, *(r["payload"] for r in codex(TASK, COUNT)[1:])]),
        None,
    ),
    "gemini": (GEMINI_HEADER | {"messages": gemini(TASK, COUNT)}, None),
    "gemini lines": (lines([GEMINI_HEADER, *gemini(TASK, COUNT), {"$set": {"summary": "Notes"}}]), None),
    "gemini saved chat": (
        [
            {"role": "user", "parts": [{"text": TASK}]},
            {"role": "model", "parts": [{"functionCall": {"name": "run_shell_command", "args": ARGUMENTS}}]},
            {"role": "user", "parts": [{"functionResponse": {"response": {"output": OUTPUT}}}]},
            {"role": "model", "parts": [{"text": "Hm.", "thought": True}, {"text": REPLY}]},
        ],
        None,
    ),
    "pi": (lines([PI_HEADER, *pi(TASK, COUNT)]), None),
    "inspect": (inspect_log(inspect_sample(COUNT)), None),
    "inspect archive": (archive(inspect_sample(COUNT)), None),
}


@pytest.mark.parametrize("name", FORMATS)
def test_a_format_is_recognised_and_read(name, tmp_path):
    log, exit_code = FORMATS[name]
    file = "log.eval" if name == "inspect archive" else "log.jsonl"
    run = run_of(tmp_path, log, name=file)
    assert (run.task, run.follow_ups, run.reply) == (TASK, (), REPLY)
    assert [(step.command, step.output, step.exit_code) for step in run.steps] == [
        (COMMAND, OUTPUT, exit_code)
    ]
    for path in (tmp_path, tmp_path / file):
        assert [kind for kind, entries in recognise([path]) if entries] == ["trajectories"]


@pytest.mark.parametrize(
    "content",
    [
        json.dumps(counting(), indent=2).replace("\n", "\r\n").encode("utf-8-sig"),
        json.dumps(counting()).encode("utf-16"),
        gzip.compress(json.dumps(counting()).encode()),
        "\r\r".join(map(json.dumps, counting()["messages"])).encode(),
    ],
    ids=["windows", "utf-16", "gzip", "a message a line"],
)
def test_how_a_log_was_saved_makes_no_difference(content, tmp_path):
    assert read(tmp_path, content) == read(tmp_path, counting())


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        (json.dumps(counting())[:90], "truncated log"),
        (json.dumps(counting(arguments='{"command": ')), "invalid tool arguments"),
        (json.dumps(counting(arguments='{"line": "ls"}')), "invalid tool arguments"),
        (json.dumps(counting(tool="deploy")), "tool has no shell form"),
        (json.dumps(counting(arguments='{"command": "y", "is_input": true}')), "interactive program"),
        (json.dumps(counting(output=TOKEN)), "holds a secret"),
        (json.dumps({"messages": [USER, LAST]}), "no commands"),
        (json.dumps({"messages": counting()["messages"][1:]}), "no task"),
        (json.dumps({"messages": [USER, {"role": "assistant", "tool_calls": [{}]}]}), "malformed log"),
        (json.dumps({"messages": [USER, {"role": "Robot"}]}), "malformed log"),
        ('{"rows": 3}', "unknown format"),
    ],
)
def test_a_bad_run_costs_only_itself(line, reason, tmp_path):
    good = json.dumps(counting())
    first, bad, last = read(tmp_path, f"{good}\n{line}\n{good}\n".encode())
    assert isinstance(bad, Reject) and bad.reason == reason and TOKEN not in bad.detail
    assert first.task == last.task == TASK


@pytest.mark.parametrize(
    ("output", "exit_code"),
    [
        ("2\n[exit code 3]", 3),
        ("2\n[Current working directory: /app]\n[Command finished with exit code 0]", 0),
        ("<returncode>1</returncode>\n<output>\n2\n</output>", 1),
        ("Exit code 2\n2", 2),
        ("Exit code: 0\nWall time: 0.1 seconds\nOutput:\n2\n", 0),
        ("Chunk ID: a1\nWall time: 0.1 seconds\nProcess exited with code 4\nOutput:\n2\n", 4),
        ("Output: 2\nExit Code: 5\nProcess Group PGID: 77", 5),
        ("2\n\nCommand exited with code 6", 6),
        ("Output: 2\nProcess Group PGID: 77", None),
        ("Exit code: 1\n", None),  # as `echo "Exit code: $?"` prints
        ('{"output": "a file that is JSON"}', None),
    ],
)
def test_an_output_stays_as_recorded_and_gives_its_exit_code(output, exit_code, tmp_path):
    (step,) = run_of(tmp_path, counting(output=output)).steps
    assert (step.output, step.exit_code) == (output, exit_code)


def in_text(*turns):
    replies = [
        {"role": role, "content": text}
        for turn in turns
        for role, text in zip(("assistant", "user"), turn, strict=True)
    ]
    return [USER, *replies, LAST]


def tagged(command):
    return f"<mswea_bash_command>{command}</mswea_bash_command>"


RAN = "<returncode>0</returncode>\n<output>\n</output>"


def test_a_reply_that_mini_swe_agent_turned_down_ran_nothing(tmp_path):
    log = in_text(
        (f"Not this:\n```bash\nrm -r notes\n```\n{tagged('ls')}", RAN),
        (tagged("rm a") + tagged("rm b"), "Bitte genau ein Befehl."),
        ("I forgot the command.", "Bitte genau ein Befehl."),
        (tagged("rm b"), RAN),
    )
    (source,) = sources(tmp_path, log)
    assert (commands(source.content), source.content.follow_ups) == (["ls", "rm b"], ())
    assert "Calls left out because they were refused or interrupted: 2 (bash)." in source.decisions


@pytest.mark.parametrize("reply", [tagged("rm a") + tagged("rm b"), "<run>rm a</run>"])
def test_a_turn_that_ran_but_cannot_be_read_refuses_the_run(reply, tmp_path):
    assert refusal_of(tmp_path, in_text((tagged("ls"), RAN), (reply, RAN))).startswith(
        "unreadable turn: step 2"
    )


def test_a_fence_that_is_not_known_may_have_run(tmp_path):
    log = in_text(("```bash\nls\n```", "a"), ("```zsh\nrm a\n```", "Done."))
    assert refusal_of(tmp_path, log).startswith("unreadable turn: step 2")


def test_a_last_command_that_also_works_is_replayed(tmp_path):
    ending = "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT && "
    assert len(run_of(tmp_path, chat(COUNT, bash(ending + "git add -A && git diff --cached"))).steps) == 1
    assert len(run_of(tmp_path, chat(COUNT, bash(ending + "rm notes/a"))).steps) == 2


def typed(message, screen="root@box:/app#"):
    return {"source": "agent", "message": message, "observation": {"results": [{"content": screen}]}}


def keys(*typed_lines, done=False):
    batch = [{"keystrokes": f"{line}\n"} for line in typed_lines]
    return json.dumps({"analysis": REPLY, "plan": "", "commands": batch, "task_complete": done})


def test_terminus_is_read_as_it_reads_its_model(tmp_path):
    log = atif(
        TASK,
        typed(f"First a look.\n{keys('ls', 'make')}\nThat is all."),
        typed(keys(), "built"),
        typed(keys("rm a")[:-9], "Previous response had parsing errors:"),
        "Here are the answers.",
        typed(keys("rm b", done=True)),
        agent="terminus-2",
    )
    run = run_of(tmp_path, log)
    assert (commands(run), run.steps[1].output) == (["ls", "make", "rm b"], "built")
    assert (run.reply, run.follow_ups, run.mount, run.one_shell) == (REPLY, (), "/app", True)
    log["steps"][3] = typed(keys("rm a")[:-9])
    assert refusal_of(tmp_path, log).startswith("unreadable turn")


@pytest.mark.parametrize("name", ["trajectory.cont-1.json", "log_cont1.json"])
def test_atif_is_joined_with_its_continuation(name, tmp_path):
    first = atif(TASK, bash("mkdir a"), continued_trajectory_ref="trajectory.cont-1.json")
    assert "put that file beside it" in refusal_of(tmp_path, first)
    copied = [step | {"is_copied_context": True} for step in first["steps"]]
    second = atif(*copied, bash("touch a/b"), extra={"continuation_index": 1})
    assert refusal_of(tmp_path, second, name=name).startswith("part of a run")
    assert commands(run_of(tmp_path, first)) == ["mkdir a", "touch a/b"]


def test_atif_keeps_what_harbor_knows_of_each_agent(tmp_path):
    write = Call("write_file", {"file_path": "a", "content": "x"}, None)
    assert commands(run_of(tmp_path, atif(TASK, write, COUNT, agent="gemini-cli"))) == [COMMAND]

    failed = Call("Write", write.arguments, "No.", {"extra": {"tool_result_is_error": True}})
    prompt = {"source": "user", "message": "Tidy up.", "extra": {"is_sidechain": True}}
    turns = TASK, failed, Call("Task", {"prompt": "Tidy up."}), prompt, COUNT
    run = run_of(tmp_path, atif(*turns, agent="claude-code", extra={"cwds": ["/srv/a/b", "/srv/a"]}))
    assert (commands(run), run.mount, run.follow_ups) == ([COMMAND], "/srv/a", ())


def test_an_atif_sub_agent_is_replayed_in_place(tmp_path):
    reference = {"subagent_trajectory_ref": [{"trajectory_id": "side"}]}
    side = atif("Tidy up.", bash("rm a"), trajectory_id="side")
    log = atif(TASK, Call("delegate", {}, "Done.", reference), COUNT, subagent_trajectories=[side])
    assert commands(run_of(tmp_path, log)) == ["rm a", COMMAND]


def test_harbors_trials_give_their_names_and_verdicts(tmp_path):
    for trial, reward in {"first": 1.0, "second": 0.0}.items():
        (tmp_path / trial / "agent").mkdir(parents=True)
        (tmp_path / trial / "agent" / "trajectory.json").write_text(json.dumps(atif(TASK, COUNT)))
        (tmp_path / trial / "result.json").write_text(
            json.dumps({"verifier_result": {"rewards": {"reward": reward}}})
        )
    found = read_sources(Recipe(sources={"trajectories": ["."]}), tmp_path).usable
    assert {source.name: source.content.succeeded for source in found} == {"first": True, "second": False}


@pytest.mark.parametrize("saved", [inspect_log, archive])
def test_each_of_inspects_samples_is_a_run_with_its_score(saved, tmp_path):
    denied = bash("rm -r notes", error={"type": "approval", "message": "No."})
    scores = [{"a": {"value": "C"}}, {"a": {"value": 1}, "b": {"value": 0.5}}, None]
    samples = [
        inspect_sample(
            denied,
            Call("python", {"code": "attachment://a1"}),
            id=id,
            scores=each,
            attachments={"a1": "print(2)"},
        )
        for id, each in zip((1, 2, 10), scores, strict=True)
    ]
    samples[0]["messages"].insert(-1, {"role": "user", "content": "Please proceed to the next step."})
    runs = read(tmp_path, saved(*samples))
    assert [run.succeeded for run in runs] == [True, False, None]
    assert (commands(runs[0]), runs[0].follow_ups) == (["python3 - <<'EOF'\nprint(2)\nEOF"], ())


def test_a_damaged_archive_is_refused(tmp_path):
    assert refusal_of(tmp_path, archive(inspect_sample(COUNT))[:-40]).startswith("unreadable log")
