import pytest

from taskmill.episodes.parse_tool_calls import MalformedCall, parse_call
from taskmill.trainers.rollouts.tool_call_formats import TextDialogue
from tests.trainers.policies import SHELL_TOOLS


def bash(command):
    return f'<tool_call>\n{{"name": "bash", "arguments": {{"command": "{command}"}}}}\n</tool_call>'


def heard(text):
    message = TextDialogue([{"role": "user", "content": "Go."}], SHELL_TOOLS).add_model_message(
        {"content": text}, 1
    )
    return [parse_call(call, SHELL_TOOLS)["arguments"]["command"] for call in message.get("tool_calls", [])]


@pytest.mark.parametrize(
    ("text", "commands"),
    [
        (f"I will look.\n{bash('ls')}", ["ls"]),
        (bash("ls") + bash("id"), ["ls", "id"]),
        (bash("ls").removesuffix("</tool_call>"), ["ls"]),
        (bash("ls").replace("\n{", "```json\n{"), ["ls"]),
        (bash("ls\nid"), ["ls\nid"]),
        (bash("echo '</tool_call><tool_call>'"), ["echo '</tool_call><tool_call>'"]),
        (bash("grep '</think>' log"), ["grep '</think>' log"]),
        (f"<think>{bash('rm a')}</think>{bash('ls')}", ["ls"]),
        (f"Perhaps {bash('rm a')}? No.</think>\n{bash('ls')}", ["ls"]),
        (f"<think>{bash('rm a')}", []),
        (f"{bash('ls')}<tool_response>a</tool_response>{bash('rm a')}", ["ls"]),
        ("ls", []),
    ],
)
def test_calls_are_read_from_text(text, commands):
    assert heard(text) == commands


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        (bash('echo "a"'), "not valid JSON"),
        ('<tool_call>{"name": "bash", "command": "ls"}</tool_call>', "exactly these arguments"),
        ("<tool_call>" + "[" * 100_000, "there is no tool"),
    ],
    ids=["quotes", "flat", "deep"],
)
def test_a_malformed_call_reaches_the_episode_as_one(text, advice):
    with pytest.raises(MalformedCall, match=advice):
        heard(text)


def test_roles_alternate_and_there_is_one_system_message():
    dialogue = TextDialogue(
        [{"role": "system", "content": "Hi."}, {"role": "user", "content": "Go."}], SHELL_TOOLS
    )
    dialogue.add_model_message({"content": bash("ls") + bash("id")}, 1)
    dialogue.add_replies([{"role": "tool", "content": "a"}, {"role": "tool", "content": "b"}])
    assert [message["role"] for message in dialogue.messages] == ["system", "user", "assistant", "user"]
    assert '"name": "submit"' in dialogue.messages[0]["content"]
    assert dialogue.messages[-1]["content"].count("<tool_response>") == 2
