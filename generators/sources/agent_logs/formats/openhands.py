"""OpenHands' events: the classic list of actions and observations, and the SDK's."""

import ast
import re

from taskmill.generators.sources.agent_logs.formats.log_format import LogFormat, RecordedRun
from taskmill.generators.sources.agent_logs.log_events import AgentLog, first_of, nested
from taskmill.schemas.task import Json

_BOOKKEEPING = ("system", "recall", "change_agent_state", "condensation", "condensation_request", "null")
_OF_WORK = ("run", "run_ipython", "edit", "write")
_EDITOR_CALL = re.compile(r"print\(file_editor\(\*\*(.*)\)\)", re.DOTALL)


def _is_record(record: Json) -> bool:
    return "source" in record and not {"action", "observation", "kind"}.isdisjoint(record)


def _parse(run: RecordedRun, log: AgentLog) -> None:
    log.one_shell = True
    for event in run.records:
        if "kind" in event:
            _add_sdk_event(event, log)
        elif "observation" in event:
            _add_observation(event, log)
        else:
            _add_action(event, log)


def _speaker(event: Json) -> str:
    return {"user": "user", "agent": "assistant"}.get(event["source"], "harness")


def _add_sdk_event(event: Json, log: AgentLog) -> None:
    kind, id = event["kind"], event.get("tool_call_id")
    if kind == "MessageEvent":
        log.add_message(_speaker(event), event["llm_message"]["content"])
    elif kind == "ActionEvent":
        log.add_message("assistant", event.get("thought"))
        # It has no action if its arguments were not valid.
        log.add_call(event["tool_name"], event.get("action"), id).refused = not event.get("action")
    elif kind == "ObservationEvent":
        result = event["observation"]
        content, failed = (
            first_of(result, "content", "output"),
            bool(result.get("is_error") or result.get("error")),
        )
        log.add_result(id, content, result.get("exit_code"), failed=failed)
    elif kind in ("UserRejectObservation", "AgentErrorEvent"):
        log.add_result(id, first_of(event, "rejection_reason", "error"), refused=True)


def _add_action(event: Json, log: AgentLog) -> None:
    action, arguments = str(event.get("action")), event.get("args") or {}
    if action == "message":
        log.add_message(_speaker(event), arguments.get("content"))
    elif action == "finish":
        log.add_call("finish", {"message": arguments.get("final_thought") or event.get("message")})
    elif action == "run" and event["source"] == "user":
        log.add_persons_command(arguments["command"], event.get("id"))
    elif event["source"] == "agent" and action not in _BOOKKEEPING:
        log.add_message("assistant", arguments.get("thought"))
        if editing := _EDITOR_CALL.fullmatch(first_of(arguments, "translated_ipython_code", "code") or ""):
            action, arguments = "edit", ast.literal_eval(editing[1])
        log.add_call({"run": "bash", "edit": "file_editor"}.get(action, action), arguments, event.get("id"))


def _add_observation(event: Json, log: AgentLog) -> None:
    kind, extras, cause = event["observation"], event.get("extras") or {}, event.get("cause")
    if kind in ("agent_state_changed", "recall", "null") or not (call := log.pending_call(cause)):
        if kind in _OF_WORK and all(each.id != cause for each in log.calls):
            log.add_result(cause, event.get("content"))  # it refuses the run
        return  # it answers the harness's bookkeeping, or the person
    code = (extras.get("metadata") or extras).get("exit_code")
    content = extras.get("formatted_output_and_error") or event.get("content")
    log.add_result(cause, content, code, failed=kind == "error", refused=kind == "user_rejected")
    # The arguments do not give the result if a model drafted it, or if the editor remembered it.
    is_untold = call.tool == "file_editor" and nested(call.arguments, "command") in (None, "", "undo_edit")
    if is_untold and isinstance(extras.get("new_content"), str):
        call.arguments = {"command": "create", "path": extras["path"], "file_text": extras["new_content"]}


FORMAT = LogFormat(
    "OpenHands", r'"source"\s*:\s*"(?:user|agent)"\s*,\s*"(?:message|action|llm_message)"', _parse, _is_record
)
