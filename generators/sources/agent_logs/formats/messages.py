"""Lists of messages: OpenAI's chat and Responses, Anthropic's, and mini-swe-agent's. They may be mixed."""

from taskmill.generators.sources.agent_logs.call_results import is_refusal
from taskmill.generators.sources.agent_logs.formats import calls_in_text
from taskmill.generators.sources.agent_logs.formats.log_format import LogFormat, RecordedRun
from taskmill.generators.sources.agent_logs.log_events import (
    AgentLog,
    first_of,
    from_json_text,
    nested,
    text_of,
)
from taskmill.schemas.rejection import Reject
from taskmill.schemas.task import Json

_ROLES = ("system", "developer", "user", "assistant", "tool", "function", "exit")
_RESULT_TYPES = ("_call_output", "tool_search_output", "tool_result", "function_result")
_FROM_PERSON = ("UserNewTask", "UserInterruption")  # mini-swe-agent's `interrupt_type`


def _is_record(record: Json) -> bool:
    is_item = str(record.get("type")).endswith(("_call", "_call_output", "reasoning"))
    return is_item or ("role" in record and "messages" not in record)


def _parse(run: RecordedRun, log: AgentLog) -> None:
    # mini-swe-agent keeps a whole response as one message.
    messages = [m for r in run.records for m in (r["output"] if r.get("object") == "response" else [r])]
    if any(map(_has_calls, messages)):
        _with_tools(messages, log)
    else:
        _without_tools(messages, log)


def _has_calls(message: Json) -> bool:
    types = (str(part.get("type")) for part in (message, *blocks_of(message)))
    has_field = message.get("tool_calls") or message.get("function_call")
    return bool(has_field) or any(each.endswith(("_call", "tool_use")) for each in types)


def _is_result(message: Json) -> bool:
    return message.get("role") in ("tool", "function") or str(message.get("type")).endswith(_RESULT_TYPES)


def _with_tools(messages: list[Json], log: AgentLog) -> None:
    for message, following in zip(messages, [*messages[1:], {}], strict=True):
        text = text_of(message.get("content"))
        # A recorder that takes calls out of the text misses some, though their results follow.
        is_missed = _is_reply(message) and not _has_calls(message) and _is_result(following)
        if (
            is_missed
            and not log.pending_call(_result_id(following))
            and (syntax := calls_in_text.syntax_of([text]))
        ):
            was_refused = is_refusal(text_of(first_of(following, "output", "content")))
            calls_in_text.add_reply(syntax(text), log, was_refused=was_refused)
        else:
            add_item(message, log)


def _without_tools(messages: list[Json], log: AgentLog) -> None:
    """Calls stand in the replies, and what follows a reply is the harness's answer to it."""
    turns = list(zip([{}, *messages], messages, [*messages[1:], {}], strict=False))
    replies = (message for _, message, following in turns if _is_reply(message) and following)
    syntax = calls_in_text.syntax_of(text_of(reply.get("content")) for reply in replies)
    shows_codes = any(map(_shows_code, messages))
    for before, message, following in turns:
        if syntax and _is_reply(message):
            _add_turn(message, following if _is_answer(following) else {}, syntax, log, shows_codes)
        elif not (syntax and _is_reply(before) and _is_answer(message)):
            add_item(message, log)


def _is_reply(message: Json) -> bool:
    return message.get("role") == "assistant"


def _is_answer(message: Json) -> bool:
    return not _is_reply(message) and _interruption(message) != "UserNewTask"


def _add_turn(
    message: Json, answer: Json, syntax: calls_in_text.Syntax, log: AgentLog, shows_codes: bool
) -> None:
    """Adds a reply with its calls, and the answer to it, which may be empty."""
    text = text_of(message.get("content"))
    is_quoting = not answer and syntax is calls_in_text.PLAIN_FENCE  # a last reply may show a command
    reply = calls_in_text.Reply(text, []) if is_quoting else syntax(text)
    # mini-swe-agent runs a reply only if it holds one command, and then it gives a return code.
    is_format_error = len(reply.calls) != 1 and shows_codes and bool(answer) and not _shows_code(answer)
    was_refused = (
        is_format_error
        or _interruption(answer) == "FormatError"
        or is_refusal(text_of(answer.get("content")))
    )
    calls_in_text.add_reply(reply, log, was_refused=was_refused)
    if not answer:
        return
    if was_refused and not reply.calls:
        log.add_message("harness", answer.get("content"))
    elif reply.calls or _shows_code(answer) or calls_in_text.may_hold_call(text):
        _add_result(answer, log)  # it refuses the run if no call could be read
    else:
        add_item(answer, log)


def _shows_code(message: Json) -> bool:
    is_tagged = text_of(message.get("content")).lstrip().startswith("<returncode>")
    return is_tagged or nested(message, "extra", "returncode") is not None


def _interruption(message: Json) -> str | None:
    return nested(message, "extra", "interrupt_type")


def add_item(message: Json, log: AgentLog) -> None:
    """Adds one message or Responses item, with the calls and results that it holds."""
    role, content = message.get("role"), first_of(message, "content", "message")
    if role is not None and role not in _ROLES:
        raise Reject("malformed log", f"a message has the role {role!r:.40}")
    if _is_result(message):
        _add_result(message, log)
    elif role is None and str(message.get("type")).endswith("_call"):
        _add_response_call(message, log)
    elif role == "assistant":
        log.add_message(role, content)
        legacy = [{"function": message["function_call"]}] if message.get("function_call") else []
        for call in from_json_text(message.get("tool_calls")) or legacy:
            named = call.get("function") or call["custom"]
            log.add_call(named["name"], _arguments(named), call.get("id"))
        _add_blocks(message, log)
    elif role == "user":
        _add_blocks(message, log)
        if text_of(content).strip():
            log.add_message("user" if _interruption(message) in (None, *_FROM_PERSON) else "harness", content)


def blocks_of(message: Json) -> list[Json]:
    content = message.get("content")
    return [block for block in content if isinstance(block, dict)] if isinstance(content, list) else []


def _add_blocks(message: Json, log: AgentLog) -> None:
    """Adds Anthropic's calls and results."""
    for block in blocks_of(message):
        kind, content = str(block.get("type")), block.get("content")
        if kind.endswith("tool_use"):
            log.add_call(block["name"], block.get("input"), block.get("id"))
        elif kind == "bash_code_execution_tool_result":
            log.add_result(
                block.get("tool_use_id"), _streams(block["content"]), nested(content, "return_code")
            )
        elif kind.endswith("tool_result"):
            failed = bool(block.get("is_error") or nested(block, "content", "error_code"))
            log.add_result(block.get("tool_use_id"), content, failed=failed)


def _arguments(call: Json) -> object:
    """A function's arguments, or a custom tool's text under `input`."""
    given = from_json_text(call.get("input"))
    return (
        call.get("arguments")
        if given is None
        else given
        if isinstance(given, dict)
        else {"input": call["input"]}
    )


def _add_response_call(item: Json, log: AgentLog) -> None:
    kind, id = item["type"], first_of(item, "call_id", "id")
    if kind in ("shell_call", "local_shell_call"):
        action = item["action"]
        log.add_call(
            "shell", action | {"command": action.get("command") or "\n".join(action["commands"])}, id
        )
    elif kind == "apply_patch_call":
        log.add_call("apply_patch", {"operation": item["operation"]}, id)
    else:
        log.add_call(item.get("name") or nested(item, "function", "name") or kind, _arguments(item), id)


def _result_id(message: Json) -> object:
    return first_of(message, "tool_call_id", "call_id")


def _add_result(message: Json, log: AgentLog) -> None:
    id, extra = _result_id(message), message.get("extra") or {}
    content = first_of(extra, "raw_output") or first_of(message, "output", "content", "result")
    if message.get("type") == "shell_call_output":
        log.add_result(id, "".join(map(_streams, content)), content[-1]["outcome"].get("exit_code"))
    else:
        refused = extra.get("exception_info") == "action was not executed"
        log.add_result(
            id, content, extra.get("returncode"), failed=message.get("status") == "failed", refused=refused
        )


def _streams(result: Json) -> str:
    return result.get("stdout", "") + result.get("stderr", "")


FORMAT = LogFormat(
    "OpenAI, Anthropic or mini-swe-agent messages",
    r'"role"\s*:\s*"(?:system|user|assistant|developer)"\s*,\s*"(?:content|type|tool_calls)"'
    r'|"(?:messages|history|input)"\s*:\s*\[\s*\{\s*"(?:role|content|type)"|"role"\s*:\s*"assistant"'
    r'|"responses_create_params"|"(?:messages|trajectory)"\s*:\s*"\[\{\\"(?:role|content)\\"',
    _parse,
    _is_record,
)
