"""Finds the calls that an agent without a tool API wrote into its reply: tags, fences, or Terminus's JSON."""

import json
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import NamedTuple

from taskmill.generators.sources.agent_logs.log_events import AgentLog
from taskmill.schemas.rejection import Reject
from taskmill.schemas.task import Json


class Reply(NamedTuple):
    words: str
    calls: list[tuple[str, Json]]
    is_batch: bool = False  # its harness runs all the calls of a reply, and not just one


Syntax = Callable[[str], Reply]

_FUNCTION = re.compile(r"<function=([\w.-]+)>(.*?)(?:</function>|\Z)", re.DOTALL)
_PARAMETER = re.compile(r"<parameter=([\w.-]+)>(.*?)</parameter>", re.DOTALL)
_KEYSTROKES = re.compile(r"<keystrokes[^<>]*>(.*?)</keystrokes>", re.DOTALL)
_MAX_BRACES = 50  # that are tried as the start of Terminus's JSON


def _commands_between(opening: str, closing: str) -> Syntax:
    block = re.compile(f"{opening}(.*?){closing}", re.DOTALL)
    return lambda text: Reply(block.sub("", text), [("bash", {"command": c}) for c in block.findall(text)])


def _functions(text: str) -> Reply:
    calls = [(tool, dict(_PARAMETER.findall(body))) for tool, body in _FUNCTION.findall(text)]
    return Reply(_FUNCTION.sub("", text), calls)


def _terminus_json(text: str) -> Reply:
    for brace in list(re.finditer(r'\{\s*"', text))[:_MAX_BRACES]:  # Terminus allows words around it
        with suppress(ValueError, KeyError, TypeError):
            reply = json.JSONDecoder().raw_decode(text, brace.start())[0]
            typed = [command["keystrokes"] for command in reply["commands"]]
            words = "\n".join(filter(None, [reply["analysis"], reply.get("plan")]))
            return _terminus(words, typed, str(reply.get("task_complete")).lower() == "true")
    return Reply(text, [])


def _terminus_xml(text: str) -> Reply:
    if "<response>" not in text or "<commands" not in text:
        return Reply(text, [])
    words = "\n".join(found[1].strip() for found in re.findall(r"(?s)<(analysis|plan)>(.*?)</\1>", text))
    return _terminus(words, _KEYSTROKES.findall(text), bool(re.search(r"(?i)<task_complete>\s*true", text)))


def _terminus(words: str, typed: list[str], is_complete: bool) -> Reply:
    calls: list[tuple[str, Json]] = [("bash_command", {"keystrokes": keys}) for keys in typed]
    calls += [("mark_task_complete", {"message": words})] if is_complete else []
    return Reply(words, calls or [("bash_command", {"keystrokes": ""})], is_batch=True)


PLAIN_FENCE = _commands_between(r"```(?:bash|sh)\s*\n", r"\n```")
# A plain fence comes last: where a log has another syntax, a fence only quotes code.
_SYNTAXES = (
    _commands_between("<mswea_bash_command>", "</mswea_bash_command>"),
    _commands_between(r"```mswea_bash_command\s*\n", r"\n```"),
    _commands_between("<bash_code>", "</bash_code>"),
    _functions,
    _terminus_json,
    _terminus_xml,
    PLAIN_FENCE,
)


def syntax_of(replies: Iterable[str]) -> Syntax | None:
    """The way in which most of these replies hold calls, or None if none holds any."""
    texts = list(replies)
    counts = {syntax: sum(bool(syntax(text).calls) for text in texts) for syntax in _SYNTAXES}
    best = max(_SYNTAXES, key=counts.__getitem__)
    return best if counts[best] else None


def may_hold_call(text: str) -> bool:
    """Whether a harness with a syntax that is looser than these could have found a call in a reply."""
    return any(mark in text for mark in ("```", "<function", "keystrokes", "_command>"))


def add_reply(reply: Reply, log: AgentLog, *, was_refused: bool) -> None:
    """Adds the words and the calls. Raises `Reject` if the log cannot show which of several calls ran."""
    if len(reply.calls) > 1 and not (reply.is_batch or was_refused):
        step, tool = len(log.calls) + 1, reply.calls[0][0]
        raise Reject(
            "unreadable turn", f"step {step} of the log, {tool:.60}: which of its calls ran is not shown"
        )
    log.add_message("assistant", reply.words)
    for tool, arguments in reply.calls:
        log.add_call(tool, arguments).refused = was_refused
