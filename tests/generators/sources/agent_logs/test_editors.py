"""An editor's call becomes a command that leaves the files as the editor did."""

import json
import shlex

import pytest
from hypothesis import given, strategies

from taskmill.generators.sources.agent_logs.editors.commands import literal
from tests.generators.sources.agent_logs.logs import (
    GEMINI_HEADER,
    TASK,
    USER,
    Call,
    bash,
    chat,
    claude,
    codex,
    commands,
    gemini,
    lines,
    refusal_of,
    replayed,
    run_of,
)

PATH, LOOK = "a b/it's", bash("ls")
AWKWARD = "EOF\n$(touch x) `y` \\n ''' \"\"\"\n\té'"


@given(strategies.text("a'\"\\\n\r\t\0é\u2028"))
def test_a_literal_is_its_text(text):
    assert eval(literal(text)) == text


@pytest.mark.parametrize(
    ("tool", "arguments", "text"),
    [
        ("str_replace_editor", {"command": "create", "file_text": AWKWARD}, AWKWARD),
        ("Write", {"content": AWKWARD + "\n"}, AWKWARD + "\n"),
        (
            "str_replace_editor",
            {"command": "str_replace", "old_str": "one", "new_str": AWKWARD},
            AWKWARD + "\ntwo\n",
        ),
        ("Edit", {"old_string": "o", "new_string": "\\", "replace_all": True}, "\\ne\ntw\\\n"),
        ("Edit", {"old_string": "", "new_string": "new\n"}, "new\n"),
        ("replace", {"old_string": "o", "new_string": "0", "expected_replacements": 2}, "0ne\ntw0\n"),
        ("MultiEdit", {"edits": [{"old_string": "one", "new_string": "1"}, {"old_string": "1\n"}]}, "two\n"),
        ("edit", {"oldText": "two", "newText": "2"}, "one\n2\n"),
        ("file_editor", {"command": "insert", "insert_line": 1, "new_str": "and"}, "one\nand\ntwo\n"),
        ("Read", {"offset": 2, "limit": 1}, "one\ntwo\n"),
    ],
)
def test_a_file_tool_becomes_a_command(tool, arguments, text, tmp_path):
    run = run_of(tmp_path, chat(Call(tool, {"path": PATH, **arguments})))
    assert replayed(run, {PATH: "one\ntwo\n"}) == {PATH: text}


def editor(command, output="", **arguments):
    return Call("str_replace_editor", {"command": command, "path": "a", **arguments}, output)


def test_an_edit_keeps_line_ends_and_needs_a_single_match(tmp_path):
    run = run_of(tmp_path, chat(editor("str_replace", old_str="a\nb", new_str="a\nc")))
    assert replayed(run, {"a": "a\r\nb\r\n"}) == {"a": "a\r\nc\r\n"}
    assert replayed(run, {"a": "a\nba\nb"}, fails=True) == {"a": "a\nba\nb"}


@pytest.mark.parametrize(
    "error", ["ERROR:\nFile already exists", "OBSERVATION:\nInvalid `path`", '{"success": false}']
)
def test_an_edit_that_failed_changed_nothing(error, tmp_path):
    assert commands(run_of(tmp_path, chat(editor("create", error, file_text=""), LOOK))) == ["ls"]


def test_edits_are_undone_last_first(tmp_path):
    edits = (
        editor("str_replace", old_str="one", new_str="1"),
        editor("insert", insert_line=0, new_str="x\ny\n"),
    )
    run = run_of(tmp_path, chat(*edits, editor("undo_edit"), bash("cp a b"), editor("undo_edit")))
    assert replayed(run, {"a": "one\n"}) == {"a": "one\n", "b": "1\n"}
    assert "step 1 of the log" in refusal_of(tmp_path, chat(editor("undo_edit")))


def test_an_edit_is_replayed_as_the_harness_applied_it(tmp_path):
    applied = {"toolUseResult": {"oldString": "“b”", "originalFile": "a\n“b”\nc\n"}}
    deletion = Call("Edit", {"file_path": "a", "old_string": '"b"', "new_string": ""}, "", applied)
    assert replayed(run_of(tmp_path, lines(claude(TASK, deletion))), {"a": "a\n“b”\nc\n"}) == {"a": "a\nc\n"}

    shown = {"resultDisplay": {"originalContent": "f( x )\n", "newContent": "g(x)\n"}}
    loose = Call("replace", {"file_path": "a", "old_string": "f(x)", "new_string": "g(x)"}, "", shown)
    run = run_of(tmp_path, lines([GEMINI_HEADER, *gemini(TASK, loose)]))
    assert replayed(run, {"a": "f( x )\n"}) == {"a": "g(x)\n"}

    events = [
        {"source": "user", "action": "message", "args": {"content": TASK}},
        {"source": "agent", "id": 1, "action": "edit", "args": {"path": "a", "content": "# ...\nb"}},
        {
            "source": "agent",
            "cause": 1,
            "observation": "edit",
            "extras": {"path": "a", "new_content": "a\nb\n"},
        },
    ]
    assert replayed(run_of(tmp_path, events), {"a": "a\n"}) == {"a": "a\nb\n"}


def test_a_notebooks_cells_are_edited(tmp_path):
    cells = [{"id": id, "cell_type": "code", "source": "", "outputs": ["old"]} for id in "ab"]
    edits = [
        {"cell_id": "a", "new_source": "x = 'EOF'\n"},
        {"cell_id": "cell-0", "edit_mode": "insert", "cell_type": "markdown", "new_source": "# Next"},
        {"cell_id": "b", "edit_mode": "delete"},
    ]
    run = run_of(tmp_path, chat(*(Call("NotebookEdit", {"notebook_path": "n", **edit}) for edit in edits)))
    first, second = json.loads(replayed(run, {"n": json.dumps({"cells": cells})})["n"])["cells"]
    assert (first["source"], first["outputs"], second["source"]) == ("x = 'EOF'\n", [], "# Next")


CODE = "class A:\n    def f():\n        max = 1\n\nclass B:\n    def f():\n        max = 1\n"
BEFORE = {"src/code.py": CODE, "src/gone": "", "src/old": "one\ntwo\n"}
AFTER = {"src/code.py": CODE[:-2] + "2\n", "src/new/it's": "$x\nEOF\n", "src/moved/to": "one\n2\n"}
PATCH = """\
*** Begin Patch
*** Add File: new/it's
+$x
+EOF
*** Update File: code.py
@@ class B:
@@ def f():
-        max = 1
+        max = 2
*** Delete File: gone
*** Update File: old
*** Move to: moved/to
 one
-two
+2
*** End Patch"""
IN_SRC = PATCH.replace("File: ", "File: src/").replace("to: ", "to: src/")


@pytest.mark.parametrize(
    "call",
    [
        Call("apply_patch", IN_SRC),
        Call("apply_patch", {"input": IN_SRC}),
        Call("shell", {"command": ["apply_patch", PATCH], "workdir": "src"}),
        Call("shell", {"command": ["bash", "-lc", f"cd src && applypatch << 'PATCH'\n{PATCH}\nPATCH\n"]}),
        bash(f"cd src\ncat <<'P' | apply_patch\n{PATCH}\nP"),
        bash(f"echo é; apply_patch <<'P' && test -f src/moved/to\n{IN_SRC}\nP\nls"),
    ],
)
def test_a_patch_is_applied_in_each_spelling(call, tmp_path):
    assert replayed(run_of(tmp_path, lines(codex(TASK, call))), BEFORE) == AFTER


def test_the_responses_apis_patch_operations_are_applied(tmp_path):
    operations = [
        ({"type": "create_file", "path": "b", "diff": "+new\n"}, "completed"),
        ({"type": "update_file", "path": "a", "diff": "@@\n-one\n+1\n"}, "completed"),
        ({"type": "delete_file", "path": "a"}, "failed"),
        ({"type": "delete_file", "path": "c"}, "completed"),
    ]
    items = [USER]
    for id, (operation, status) in enumerate(operations):
        items.append({"type": "apply_patch_call", "call_id": id, "operation": operation})
        items.append({"type": "apply_patch_call_output", "call_id": id, "status": status})
    assert replayed(run_of(tmp_path, items), {"a": "one\n", "c": ""}) == {"a": "1\n", "b": "new\n"}


@pytest.mark.parametrize(
    ("before", "hunks", "after"),
    [
        ("max\nx\n", "@@\n-x\n+y", "max\ny\n"),  # whole lines
        (" x\nx\n", "@@\n-x\n+y", " x\ny\n"),  # an exact match goes first
        ("  a \nx\n", "@@\n a\n-x\n+y", "  a \ny\n"),
        ("x\nx\nx\n", "@@\n-x\n+1\n@@\n-x\n+2", "1\n2\nx\n"),
        ("x\nx\n", "@@\n-x\n+y\n*** End of File", "x\ny\n"),
        ("a\nb", "@@\n+c", "a\nb\nc\n"),
        ("a\n\nb\n", "@@ -1,3 +1,3 @@\n a\n\n-b\n+c\n", "a\n\nc\n"),
        ("a\r\nb\r\n", "@@\n a\n+c", "a\r\nc\r\nb\r\n"),
    ],
)
def test_a_hunk_lands_where_codex_puts_it(before, hunks, after, tmp_path):
    call = Call("apply_patch", f"*** Begin Patch\n*** Update File: a\n{hunks}\n*** End Patch")
    assert replayed(run_of(tmp_path, lines(codex(TASK, call))), {"a": before}) == {"a": after}


def test_only_a_patch_that_was_applied_is_replayed(tmp_path):
    failed = bash(f"apply_patch <<'P'\n{PATCH}\nP", "apply_patch verification failed: no such lines")
    quoted = f"cat > guide <<'G'\napply_patch <<'P'\n{PATCH}\nP\nG"
    assert commands(run_of(tmp_path, chat(failed, bash(quoted)))) == [quoted]
    assert "step 1 of the log, Bash" in refusal_of(tmp_path, chat(bash("apply_patch < fix.patch")))


def window(path, total, first, last, notice=""):
    numbered = "".join(f"{number}:...\r\n" for number in range(first, last + 1))
    return f"{notice}[File: {path} ({total} lines total)]\r\n{numbered}"


def swe_agent(*steps):
    state = json.dumps({"working_dir": "/repo"})
    trajectory = [{"action": action, "observation": output, "state": state} for action, output in steps]
    return {"history": [USER], "trajectory": trajectory}


LINT = "Your proposed edit has introduced new syntax error(s).\n"
CURSORS = "[File: a (4 lines total)]\n1:x\n<<<<< START CURSOR >>>>>\n2:y\n3:x\n<<<<< END CURSOR >>>>>\n4:z\n"
SHOWN = window("a", 4, 1, 4)


@pytest.mark.parametrize(
    ("steps", "text"),
    [
        ([(f"edit 2:3\n{AWKWARD}\nend_of_edit\n", SHOWN)], f"x\n{AWKWARD}\nz\n"),
        ([("edit 2:9\nend_of_edit", window("a", 1, 1, 1))], "x\n"),
        ([("edit 1:1\n(\nend_of_edit", window("a", 4, 1, 4, LINT))], "x\ny\nx\nz\n"),
        ([("open b", "File b not found"), ("edit 1:1\n1\nend_of_edit", SHOWN)], "1\ny\nx\nz\n"),
        (
            [("scroll_down", window("a", 4, 3, 4)), (f"edit x {shlex.quote(AWKWARD)}", SHOWN)],
            f"x\ny\n{AWKWARD}\nz\n",
        ),
        ([("edit x 1", "Your edit was not applied (file not modified)")], "x\ny\nx\nz\n"),
        ([("edit x 1 True", window("a", 4, 1, 4, "Replaced 2 occurrences.\n"))], "1\ny\n1\nz\n"),
        ([("insert 'a\nb'", window("a", 6, 1, 6)), ("insert c 1", SHOWN)], "x\nc\ny\nx\nz\na\nb\n"),
        ([("set_cursors 2 3", CURSORS), ("edit\nnew\nend_of_edit", SHOWN)], "x\nnew\nz\n"),
        ([("str_replace_editor str_replace /repo/a --old_str y --new_str --y", "")], "x\n--y\nx\nz\n"),
    ],
)
def test_swe_agents_editor_is_followed(steps, text, tmp_path):
    run = run_of(tmp_path, swe_agent(("find_file a", ""), ("open a", window("a", 4, 1, 2)), *steps))
    assert replayed(run, {"a": "x\ny\nx\nz\n"}) == {"a": text}


@pytest.mark.parametrize("total", [0, 1])
def test_swe_agent_creates_a_file_and_fills_it(total, tmp_path):
    steps = ("create d/b", window("d/b", total, 1, 1)), ("edit 1:1\nnew\nend_of_edit", window("d/b", 1, 1, 1))
    assert replayed(run_of(tmp_path, swe_agent(*steps)), {}) == {"d/b": "new\n"}


def test_an_editor_command_joined_to_another_refuses_the_run(tmp_path):
    log = swe_agent(("open a", SHOWN), ("edit 1:1\nx\nend_of_edit\nrm b", SHOWN))
    assert refusal_of(tmp_path, log).startswith("tool has no shell form: step 2 of the log, edit")
