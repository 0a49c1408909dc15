"""Harbor's ATIF, whichever agent it was converted from."""

import glob
from pathlib import PurePosixPath

from taskmill.generators.sources.agent_logs.call_results import is_refusal
from taskmill.generators.sources.agent_logs.formats import calls_in_text
from taskmill.generators.sources.agent_logs.formats.log_format import (
    PART_OF_A_RUN,
    SUB_AGENTS_LOG,
    LogFormat,
    RecordedRun,
)
from taskmill.generators.sources.agent_logs.log_events import AgentLog, LoggedCall, nested, text_of
from taskmill.generators.sources.agent_logs.log_files import LogFiles
from taskmill.schemas.rejection import Reject
from taskmill.schemas.task import Json

_MAX_FILES = 100  # of one run, so that files which name each other end


def _parse(run: RecordedRun, log: AgentLog) -> None:
    name, extra = run.document["agent"].get("name", ""), run.document["agent"].get("extra") or {}
    if extra.get("parent_session_id"):
        raise Reject(*SUB_AGENTS_LOG)
    if extra.get("continuation_index") or any(
        step.get("is_copied_context") for step in run.document["steps"]
    ):
        raise Reject(PART_OF_A_RUN, "it continues another file, and is read only with that one")
    log.one_shell = name.startswith(("terminus", "openhands", "claude"))
    folders = extra.get("cwds") or [extra.get("cwd")]
    log.folder, log.commit = (
        min(folders, key=lambda folder: len(folder or "")),
        nested(extra, "git", "commit_hash"),
    )
    log.succeeded = _verdict(run.files) if log.succeeded is None else log.succeeded
    _add_steps(run.document, run.files, log, [])


def _verdict(files: LogFiles) -> bool | None:
    """What Harbor's verifier found, if the log still lies in its trial's folder."""
    result = files.path.absolute().parent.parent / "result.json"
    if files.path.absolute().parent.name != "agent" or not result.is_file():
        return None
    reward = nested(next(iter(files.part(result)), None), "verifier_result", "rewards", "reward")
    return reward > 0 if isinstance(reward, int | float) else None


def _add_steps(document: Json, files: LogFiles, log: AgentLog, read: list[Json]) -> None:
    """Adds the steps of a trajectory and of those that continue it. `read` has all that were added."""
    name, steps = document["agent"].get("name", ""), []
    part: Json | None = document
    while part:
        read.append(part)
        if len(read) > _MAX_FILES:
            raise Reject("too many steps", f"the limit is {_MAX_FILES} files a run")
        steps += [step for step in part["steps"] if not step.get("is_copied_context")]
        part = _continuation(part, files)
    has_tools = any(step.get("tool_calls") for step in steps)
    plain = (step for step in steps if step["source"] == "agent" and not step.get("tool_calls"))
    syntax = calls_in_text.syntax_of(
        text_of(step.get("message")) for step in plain if _results(step) or not has_tools
    )
    for step in steps:
        text = text_of(step.get("message"))
        if step["source"] == "agent":
            calls = _add_turn(step, syntax, log, name)
            for call, result in calls:
                for reference in result.get("subagent_trajectory_ref") or []:
                    if side := _sub_agent(reference, document, files):
                        _add_steps(side, files, chain := AgentLog(), read)
                        log.add_side_chain(call, chain)
        elif step["source"] == "user" and nested(step, "extra", "is_sidechain"):
            # Claude Code's sub-agents are among the steps already, each after its prompt.
            for call in log.calls:
                call.has_side_chain |= str(nested(call.arguments, "prompt")).strip() == text.strip()
        elif step["source"] == "user":  # nobody speaks to Terminus once it has begun
            log.add_message(
                "harness" if name.startswith("terminus") and log.calls else "user", step.get("message")
            )


def _results(step: Json) -> list[Json]:
    return nested(step, "observation", "results") or []


def _add_turn(
    step: Json, syntax: calls_in_text.Syntax | None, log: AgentLog, agent: str
) -> list[tuple[LoggedCall, Json]]:
    """Adds an agent's step, and gives each call that was answered with its result."""
    text, results = text_of(step.get("message")), _results(step)
    if syntax and not step.get("tool_calls") and (results or syntax is not calls_in_text.PLAIN_FENCE):
        was_refused = any(is_refusal(text_of(result.get("content"))) for result in results)
        calls_in_text.add_reply(syntax(text), log, was_refused=was_refused)
    else:
        log.add_message("assistant", "" if nested(step, "extra", "is_sidechain") else text)
    for call in step.get("tool_calls") or []:
        log.add_call(call["function_name"], call.get("arguments"), call.get("tool_call_id"))
    if agent.startswith("terminus") and results and not log.pending_call() and "keystrokes" not in text:
        log.add_call("bash_command", {"keystrokes": ""})  # it typed nothing, and was shown the screen again
    answered = []
    for result in results:
        id, content, extra = result.get("source_call_id"), result.get("content"), result.get("extra") or {}
        details = nested(step, "extra", "tool_call_details", str(id), "metadata")
        metadata = details or nested(step, "extra", "tool_metadata") or extra
        failed = bool(extra.get("tool_result_is_error") or nested(step, "extra", "tool_result_is_error"))
        refused = content is None and agent == "gemini-cli"  # Harbor keeps a call's output, but not its error
        if call := log.add_result(id, content, metadata.get("exit_code"), failed=failed, refused=refused):
            answered.append((call, result))
    return answered


def _beside(name: str | None, files: LogFiles) -> Json | None:
    path = files.path.parent / PurePosixPath(name or "").name
    return files.part(path)[0] if path.is_file() else None


def _sub_agent(reference: Json, document: Json, files: LogFiles) -> Json | None:
    id, embedded = reference.get("trajectory_id"), document.get("subagent_trajectories") or []
    found = next((each for each in embedded if id and each.get("trajectory_id") == id), None)
    return found or _beside(reference.get("trajectory_path"), files)


def _continuation(part: Json, files: LogFiles) -> Json | None:
    """The next part: the file that this one names, or one that was renamed along with the first."""
    if not (name := part.get("continued_trajectory_ref")):
        return None
    number = (nested(part, "agent", "extra", "continuation_index") or 0) + 1
    alike = sorted(files.path.parent.glob(f"{glob.escape(files.path.stem)}[._-]cont*.json"))
    renamed = (each for path in alike for each in files.part(path))
    numbered = (each for each in renamed if nested(each, "agent", "extra", "continuation_index") == number)
    if found := _beside(name, files) or next(numbered, None):
        return found
    raise Reject(PART_OF_A_RUN, f"the rest is in {PurePosixPath(name).name:.80}; put that file beside it")


FORMAT = LogFormat(
    "ATIF",
    r'"schema_version"\s*:\s*"ATIF',
    _parse,
    is_document=lambda document: "steps" in document and "agent" in document,
)
