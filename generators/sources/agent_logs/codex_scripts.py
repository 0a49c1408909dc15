"""Reads the tool calls out of the JavaScript that Codex's `exec` tool runs. Nothing is run."""

import re
from dataclasses import replace
from typing import Any

import tree_sitter_javascript
from tree_sitter import Language, Node, Parser

from taskmill.engines.shell.parse_bash import descendants
from taskmill.generators.sources.agent_logs.log_events import LoggedCall, first_of
from taskmill.schemas.rejection import Reject

_JAVASCRIPT = Language(tree_sitter_javascript.language())
# A call that lies in nothing but these is made exactly once.
_UNCONDITIONAL = {"program", "expression_statement", "lexical_declaration", "variable_declarator"}
_UNCONDITIONAL |= {"await_expression", "parenthesized_expression", "member_expression", "call_expression"}
_UNCONDITIONAL |= {"arguments", "array"}
_CONSTANTS = {"true": True, "false": False, "null": None}
_ESCAPE = re.compile(r"\\(?:x(\w\w)|u(\w{4})|u\{(\w+)\}|(.))", re.DOTALL)
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f", "v": "\v", "0": "\0", "\n": ""}
_NO_FORM = "tool has no shell form"


def script_of(call: LoggedCall) -> str | None:
    """The call's JavaScript, or None if it is another tool."""
    script = first_of(call.arguments or {}, "input", "source")
    return script if call.name == "exec" and isinstance(script, str) else None


def calls_in(script: str, call: LoggedCall) -> list[LoggedCall]:
    """The calls that a script makes, each with the script's output.

    Raises `Reject` if they cannot be told without running it.
    """
    root = Parser(_JAVASCRIPT).parse(script.encode()).root_node
    constants = {
        _text(node.children[0]): node.children[-1]
        for node in descendants(root)
        if node.type == "variable_declarator" and _text(node.parent).startswith("const")
    }
    uses = [node for node in descendants(root) if node.type == "identifier" and _text(node) == "tools"]
    made = sorted(map(_call_around, uses), key=lambda node: node.end_byte)
    failed = (call.output or "").startswith("Script failed")
    calls = []
    for node in made:
        function, arguments = node.children
        given = [_value(each, constants) for each in arguments.named_children[:1]] or [{}]
        tool = _text(function).removeprefix("tools.")
        calls.append(
            replace(
                call, tool=tool, arguments=given[0] if isinstance(given[0], dict) else {"input": given[0]}
            )
        )
    if root.has_error or (failed and [each.tool for each in calls] != ["apply_patch"]):
        raise Reject(_NO_FORM, "its script failed, and the log does not show how far it got")
    if len(calls) == 1:
        return [replace(calls[0], failed=call.failed or failed)]
    return [replace(each, exit_code=None, failed=False) for each in calls]


def _call_around(use: Node) -> Node:
    outer, parent = [], use.parent
    while parent:
        outer.append(parent)
        parent = parent.parent
    call = next(node for node in outer if node.type != "member_expression")
    if call.type != "call_expression" or call.children[0].start_byte != outer[0].start_byte:
        raise Reject(_NO_FORM, "its script chooses its tools as it runs")
    if any(node.type not in _UNCONDITIONAL for node in outer):
        raise Reject(_NO_FORM, "its script calls a tool in a loop, a branch or a function")
    return call


def _value(node: Node, constants: dict[str, Node]) -> Any:
    parts, text = [child for child in node.named_children if child.type != "comment"], _text(node)
    if node.type in ("string", "template_string") and all(p.type != "template_substitution" for p in parts):
        return _ESCAPE.sub(_unescaped, text[1:-1]).encode("utf-16", "surrogatepass").decode("utf-16")
    if node.type == "object" and all(part.type == "pair" for part in parts):
        return {_text(part.children[0]).strip("'\""): _value(part.children[-1], constants) for part in parts}
    if node.type == "array":
        return [_value(part, constants) for part in parts]
    if node.type == "number" or node.type in _CONSTANTS:
        return _CONSTANTS.get(node.type, text)
    if node.type == "identifier" and text in constants:
        return _value(constants[text], {name: each for name, each in constants.items() if name != text})
    raise Reject(_NO_FORM, "its script computes a tool's arguments")


def _unescaped(escape: re.Match[str]) -> str:
    code = escape[1] or escape[2] or escape[3]
    return chr(int(code, 16)) if code else _ESCAPED.get(escape[4], escape[4])


def _text(node: Node | None) -> str:
    return node.text.decode() if node and node.text else ""
