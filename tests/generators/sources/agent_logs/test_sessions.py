"""In a person's session, each call is replayed, or counted as left out, or refuses the run."""

import pytest

from taskmill.generators.sources.agent_logs.read_only_commands import only_looks
from tests.generators.sources.agent_logs.logs import (
    FOLDER,
    GEMINI_HEADER,
    PI_HEADER,
    REPLY,
    TASK,
    Call,
    bash,
    chat,
    claude,
    codex,
    commands,
    gemini,
    lines,
    pi,
    refusal_of,
    replayed,
    run_of,
    said,
    sources,
)

LOOK, CHANGE, WORK = bash("git status && ls"), bash("rm notes/a"), bash("touch done")
DENIED = "The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:\n"


def user(text, **more):
    return {"type": "user", "message": {"role": "user", "content": text}, **more}


def test_what_is_left_out_is_counted(tmp_path):
    log = claude(
        TASK,
        Call("TaskCreate", {}),
        Call("Grep", {}),
        Call("Write", {"file_path": "/Users/ana/.claude/plans/a.md", "content": "1. Count"}),
        bash("rm -r notes", "<tool_use_error>Sibling tool call errored</tool_use_error>", is_error=True),
        bash("make", "half", toolUseResult={"interrupted": True}),
        bash("grep x a", "Exit code 2", is_error=True),
        bash("rm a", None),
        "Thanks!",
    )
    (source,) = sources(tmp_path, lines(log))
    assert [(step.command, step.exit_code) for step in source.content.steps] == [("grep x a", 2)]
    assert source.decisions[:3] == (
        "Calls left out because they change no file in the workspace: 3 (TaskCreate, Grep, Write).",
        "Calls left out because they were refused or interrupted: 3 (Bash).",
        "Messages left out because the agent never answered them: 1.",
    )


@pytest.mark.parametrize(
    "log",
    [
        codex(
            TASK,
            bash("rm a", "exec command rejected by user"),
            bash("rm b", "aborted by user after 2.0s"),
            WORK,
        ),
        [GEMINI_HEADER, *gemini(TASK, bash("rm a", status="cancelled"), WORK)],
        [PI_HEADER, *pi(TASK, bash("rm a", "so far\n\nCommand aborted", isError=True), WORK)],
    ],
)
def test_a_refused_call_is_not_replayed(log, tmp_path):
    assert commands(run_of(tmp_path, lines(log))) == ["touch done"]


def test_a_command_that_succeeded_was_not_refused_whatever_it_printed(tmp_path):
    assert commands(run_of(tmp_path, chat(bash("cat state", '{"output": "aborted", "exit_code": 0}')))) == [
        "cat state"
    ]


def test_an_unknown_tool_is_named_with_its_step(tmp_path):
    refusal = refusal_of(tmp_path, chat(LOOK, Call("mcp__files__move", {})))
    assert refusal.startswith("tool has no shell form: step 2 of the log, mcp__files__move:")
    items = [{"role": "user", "content": TASK}, {"type": "computer_call", "call_id": "c"}]
    assert "step 1 of the log, computer_call" in refusal_of(tmp_path, items)


def test_a_message_in_an_unknown_record_refuses_the_run(tmp_path):
    prompt, call, result = claude(TASK, CHANGE)
    assert refusal_of(tmp_path, lines([prompt, call | {"type": "turn"}, result])).startswith("malformed log")


def test_only_a_persons_words_are_requests(tmp_path):
    log = claude(
        user("Caveat: these were generated locally.", isMeta=True),
        "<command-name>/model</command-name>\n    <command-message>model</command-message>",
        "<local-command-stdout>Set model</local-command-stdout>",
        f"<system-reminder>Be brief.</system-reminder>\n{TASK}",
        LOOK,
        "[Request interrupted by user]",
        "Only the <b>new</b> ones.",
        bash("rm a", DENIED + "Keep a.", is_error=True),
        {"type": "queue-operation", "operation": "enqueue", "content": "And b."},
        Call("AskUserQuestion", {}, 'Answered: "Which?"="All"'),
        {"type": "queue-operation", "operation": "remove"},
        {"type": "system", "subtype": "compact_boundary", "parentUuid": None, "logicalParentUuid": "u13"},
        user("Earlier, notes were counted.", isCompactSummary=True),
        "<bash-input>pwd</bash-input>",
        "<bash-stdout>/x</bash-stdout><bash-stderr></bash-stderr>",
        WORK,
        said(REPLY),
        "<command-name>/exit</command-name>",
    )
    run = run_of(tmp_path, lines(log))
    assert (run.task, run.reply, len(run.steps)) == (TASK, REPLY, 2)
    assert run.follow_ups == ("Only the <b>new</b> ones.", "Keep a.", 'Answered: "Which?"="All"', "And b.")


@pytest.mark.parametrize(
    "nudge", ["No tool was called. Call one.", "Please continue on whatever approach suits."]
)
def test_a_nudge_is_no_follow_up(nudge, tmp_path):
    log = chat(LOOK, WORK, task="One.\r\nTwo.")
    log["messages"].insert(3, {"role": "user", "content": nudge})
    run = run_of(tmp_path, log)
    assert (run.task, run.follow_ups) == ("One.\nTwo.", ())


def test_work_that_no_person_asked_for_refuses_the_run(tmp_path):
    command = "<command-message>tidy</command-message>\n<command-name>/tidy</command-name>"
    log = claude(TASK, LOOK, command, user("Tidy everything.", isMeta=True), CHANGE)
    assert refusal_of(tmp_path, lines(log)).startswith("no task: step 2 of the log, Bash: a slash command")


@pytest.mark.parametrize(
    "log",
    [
        claude(TASK, "<bash-input>rm a</bash-input>", WORK),
        claude(
            TASK,
            Call("Write", {"file_path": "a", "content": ""}, "", {"toolUseResult": {"userModified": True}}),
        ),
        codex(TASK, "<user_shell_command>\n<command>\nrm a\n</command>\n</user_shell_command>", WORK),
        [PI_HEADER, *pi(TASK, {"role": "bashExecution", "command": "rm a"}, WORK)],
    ],
)
def test_a_persons_own_change_refuses_the_run(log, tmp_path):
    assert refusal_of(tmp_path, lines(log)).startswith("changes outside the run: step 1")


# Each has the person ask for something, take it back after one call, and ask for something else.
REWOUND = {
    "claude code": lambda call: [
        *claude(TASK, LOOK, "No, this.", call),
        *claude("That.", WORK, said(REPLY), prefix="v", parent="u2"),
    ],
    "codex": lambda call: codex(
        TASK, LOOK, "No, this.", call, {"type": "thread_rolled_back", "num_turns": 1}, "That.", WORK
    ),
    "gemini": lambda call: [
        GEMINI_HEADER,
        *gemini(TASK, LOOK, "No, this.", call),
        {"$rewindTo": "m2"},
        *gemini("That.", WORK, prefix="n"),
    ],
    "pi": lambda call: [
        PI_HEADER,
        *pi(TASK, LOOK, "No, this.", call),
        *pi("That.", WORK, prefix="f", parent="e2"),
    ],
}


@pytest.mark.parametrize("name", REWOUND)
def test_a_rewound_branch_is_left_out_only_if_it_changed_nothing(name, tmp_path):
    (source,) = sources(tmp_path, lines(REWOUND[name](bash("cat a | head"))))
    assert (commands(source.content)[1:], source.content.follow_ups) == (["touch done"], ("That.",))
    assert (
        "Calls left out because they were in a rewound branch, and only looked: 1 (Bash)." in source.decisions
    )
    assert refusal_of(tmp_path, lines(REWOUND[name](CHANGE))).startswith("changes outside the run: step 2")


@pytest.mark.parametrize(
    "command",
    [
        "ls > a",
        "cat <<E >a\nx\nE",
        "echo $(rm a)",
        "find . -delete",
        "sed -n 1p -i a",
        "git diff --output=a",
        "ls 'a",
    ],
)
def test_a_command_that_may_write_does_not_only_look(command):
    assert not only_looks(command)


def test_clearing_the_context_takes_nothing_back(tmp_path):
    log = [*claude(TASK, CHANGE), *claude({"type": "progress"}, "Now this.", WORK, prefix="v")]
    assert commands(run_of(tmp_path, lines(log))) == ["rm notes/a", "touch done"]
    log = [*claude(TASK, CHANGE), *claude("No, this.", WORK, prefix="v")]
    assert refusal_of(tmp_path, lines(log)).startswith("changes outside the run")


def test_parallel_calls_are_no_branches(tmp_path):
    prompt, first, first_result, second, second_result = claude(TASK, CHANGE, WORK)
    log = [prompt, first, second | {"parentUuid": first["uuid"]}, first_result, second_result]
    assert commands(run_of(tmp_path, lines(log))) == ["rm notes/a", "touch done"]


def test_a_summarised_gemini_session_keeps_its_earlier_turns(tmp_path):
    earlier = gemini("<session_context>Today</session_context>", "/model pro", TASK, bash("rm a", "gone"))
    masked = gemini("", "", "", bash("rm a", "[masked]"))[3]
    summary = {"$set": {"messages": [*gemini("So far, a was removed.", prefix="s"), masked]}}
    unfinished = earlier[3] | {"toolCalls": []}
    log = [GEMINI_HEADER, {"$set": {"messages": earlier[:1]}}, *earlier[1:3], unfinished, earlier[3], summary]
    run = run_of(tmp_path, lines([*log, *gemini(WORK, prefix="n")]))
    assert (run.task, run.follow_ups) == (TASK, ())
    assert [(step.command, step.output) for step in run.steps] == [("rm a", "gone"), ("touch done", "")]


def delegating(kind="general-purpose", output="Tidied.", **result):
    call = Call("Task", {"prompt": "Tidy up.", "subagent_type": kind}, output, {"toolUseResult": result})
    return claude(TASK, call, WORK, said(REPLY))


SIDE_CHAIN = claude("Tidy up.", CHANGE, said("Tidied."), prefix="s", isSidechain=True)


@pytest.mark.parametrize("kept", ["inline", "as progress", "agent-a1.jsonl", "log/subagents/agent-a1.jsonl"])
def test_a_sub_agent_is_replayed_in_place(kept, tmp_path):
    log = delegating(agentId="a1", totalToolUseCount=1)
    assert refusal_of(tmp_path, lines(log)).startswith("lacks a sub-agent's log: step 1 of the log, Task")
    if kept == "inline":
        log[2:2] = SIDE_CHAIN
    elif kept == "as progress":
        progress = {"type": "progress", "parentToolUseID": "u-call1"}
        log[2:2] = [progress | {"data": {"type": "agent_progress", "message": each}} for each in SIDE_CHAIN]
    else:
        (tmp_path / kept).parent.mkdir(parents=True, exist_ok=True)
        assert refusal_of(tmp_path, lines(SIDE_CHAIN), name=kept).startswith("part of a run")
    run = run_of(tmp_path, lines(log))
    assert (commands(run), run.follow_ups, run.reply) == (["rm notes/a", "touch done"], (), REPLY)


def test_a_sub_agent_needs_no_log_if_it_could_not_edit(tmp_path):
    assert commands(run_of(tmp_path, lines(delegating("Explore")))) == ["touch done"]
    assert commands(run_of(tmp_path, lines(delegating(output=DENIED)))) == ["touch done"]
    interrupted = delegating(output="[Request interrupted by user for tool use]")
    assert refusal_of(tmp_path, lines(interrupted)).startswith("lacks a sub-agent's log")


def test_a_gemini_sub_agent_is_replayed_in_place(tmp_path):
    log = lines([GEMINI_HEADER, *gemini(TASK, Call("invoke_agent", {}, "Tidied.", {"agentId": "a1"}), WORK)])
    assert refusal_of(tmp_path, log).startswith("lacks a sub-agent's log")
    (tmp_path / "s").mkdir()
    side = [GEMINI_HEADER | {"kind": "subagent"}, *gemini("Tidy up.", CHANGE, prefix="s")]
    assert refusal_of(tmp_path, lines(side), name="s/a1.jsonl").startswith("part of a run")
    assert commands(run_of(tmp_path, log)) == ["rm notes/a", "touch done"]


def test_what_codex_waited_for_belongs_to_the_command(tmp_path):
    started = Call(
        "exec_command", {"cmd": "make"}, "Wall time: 1 s\nProcess running with session ID 7\nOutput:\none"
    )
    ended = "Wall time: 1 s\nProcess exited with code 2\nOutput:\ntwo"
    log = codex(TASK, started, LOOK, Call("write_stdin", {"session_id": 7, "chars": ""}, ended))
    step, _ = run_of(tmp_path, lines(log)).steps
    assert (step.output, step.exit_code) == (f"{started.output}\n{ended}", 2)
    log = codex(TASK, started, Call("write_stdin", {"session_id": 7, "chars": "y\n"}))
    assert refusal_of(tmp_path, lines(log)).startswith("interactive program: step 2")


def test_the_calls_in_a_codex_script_are_replayed(tmp_path):
    script = r"""
    const patch = "*** Begin Patch\n*** Add File: a\n+caf\u00e9 \ud83d\ude00\n*** End Patch";
    text(await tools.apply_patch(patch));
    const results = await Promise.all([
      tools.exec_command({cmd: `cp a 'b c'`, workdir: "FOLDER", yield_time_ms: 1000}),
      tools.update_plan({"plan": []}),
    ]);
    for (const result of results) text(result.output);
    """.replace("FOLDER", FOLDER)
    run = run_of(tmp_path, lines(codex(TASK, Call("exec", script, "Script completed\n"))))
    assert replayed(run, {}) == {"a": "café 😀\n", "b c": "café 😀\n"}


@pytest.mark.parametrize(
    ("script", "output", "cause"),
    [
        ("for (const cmd of ['a']) await tools.exec_command({cmd: 'rm a'})", "", "in a loop"),
        ("await tools.exec_command({cmd: `rm ${name}`})", "", "computes"),
        ("const {exec_command} = tools; await exec_command({cmd: 'rm a'})", "", "chooses its tools"),
        ("await tools['exec_command']({cmd: 'rm a'})", "", "chooses its tools"),
        ("await tools.exec_command({cmd: 'rm a'}); oops()", "Script failed\n", "how far it got"),
    ],
)
def test_a_codex_script_that_must_be_run_to_be_known_refuses_the_run(script, output, cause, tmp_path):
    refusal = refusal_of(tmp_path, lines(codex(TASK, Call("exec", script, output))))
    assert refusal.startswith("tool has no shell form: step 1 of the log, exec") and cause in refusal
