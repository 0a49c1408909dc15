"""Turns a log's messages and calls into a task, shell steps and a reply, or says what the log lacks."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import PurePosixPath

from taskmill.generators.sources.agent_logs.calls_to_steps import QUESTIONS, StepList
from taskmill.generators.sources.agent_logs.log_events import AgentLog, LoggedCall, LoggedMessage, first_of
from taskmill.generators.sources.agent_logs.read_only_commands import only_looks
from taskmill.generators.sources.agent_logs.request_text import unwrapped
from taskmill.schemas.rejection import Reject
from taskmill.schemas.trajectory import Trajectory

MAX_STEPS = 200

_FINISHES = {"submit", "finish", "mark_task_complete", "final_answer", "attempt_completion", "submit_answer"}
_LAST_COMMAND = re.compile(r"\s*echo ['\"]?(COMPLETE_TASK_AND_SUBMIT|MINI_SWE_AGENT)_FINAL_OUTPUT")
_SAID_IN_REFUSING = re.compile(
    r"(?:the user said|rejected your commands? with the following message):\s*(.+)", re.S
)


def to_trajectory(log: AgentLog, mount: str) -> tuple[Trajectory, tuple[str, ...]]:
    """The run, and a sentence for each kind of thing that was left out. Raises `Reject` if it is unusable."""
    task, follow_ups, messages_left_out = _requests(log)
    made = StepList(mount, _start(log, mount))
    reply = _add_steps(log, made)
    if not made.steps:
        raise Reject("no commands", next(_decisions(made.left_out, Counter()), "the agent ran nothing"))
    if len(made.steps) > MAX_STEPS:
        raise Reject("too many steps", f"{len(made.steps):,}, where the limit is {MAX_STEPS}")
    in_terminal = any(
        "keystrokes" in (call.arguments or {}) or call.tool == "bash_session" for call in log.calls
    )
    trajectory = Trajectory(
        task,
        tuple(made.steps),
        reply,
        log.succeeded,
        mount,
        log.one_shell or in_terminal,
        follow_ups=follow_ups,
        commit=log.commit,
    )
    return trajectory, tuple(_decisions(made.left_out, messages_left_out))


def _requests(log: AgentLog) -> tuple[str, tuple[str, ...], Counter[str]]:
    """What the person asked before the agent began, what they said later, and the messages left out."""
    turns: list[list[str]] = []  # what was said before each thing that the agent said or did
    said, left_out = list[str](), Counter[str]()
    for event in log.events:
        if event.aside:
            left_out[f"they were {event.aside}"] += isinstance(event, LoggedMessage)
        elif isinstance(event, LoggedCall):
            turns.append(said)
            said = _said_in_result(event)
        elif event.role == "assistant":
            turns.append(said)
            said = []
        elif event.role == "user":
            said.append(event.text)
        else:
            left_out["the harness wrote them"] += 1
    left_out["the agent never answered them"] += len(said)
    first, *later = [each for each in turns if each] or [said]
    if not first:
        raise Reject("no task", "the log has no message from a person")
    return unwrapped("\n\n".join(first)), tuple(unwrapped(text) for each in later for text in each), +left_out


def _said_in_result(call: LoggedCall) -> list[str]:
    """A person also speaks by answering the agent's question, and in turning a call down."""
    if call.refused:
        return [found[1].strip()] if (found := _SAID_IN_REFUSING.search(call.output or "")) else []
    return [call.output] if call.output and call.name in QUESTIONS and not call.failed else []


def _start(log: AgentLog, mount: str) -> str:
    """Where each command began. That is not the mount if the agent was started above it or below it."""
    started = PurePosixPath(log.folder or mount)
    is_related = started.is_relative_to(mount) or PurePosixPath(mount).is_relative_to(started)
    return str(started) if is_related and not log.one_shell else mount


def _add_steps(log: AgentLog, made: StepList) -> str | None:
    """Adds each call with the agent's words before it, and gives the agent's final reply."""
    words: str | None = None  # the agent's, since its last call
    reply: str | None = None
    number, asker = 0, None
    for event in log.events:
        if isinstance(event, LoggedMessage):
            if event.role == "assistant" and not event.aside:
                words = re.sub(r"(?s)<think>.*?</think>", "", event.text).strip()
            elif event.role in ("user", "command") and not event.aside:
                asker, words, reply = event, reply or words, None
            continue
        number, count, arguments = number + 1, len(made.steps), event.arguments or {}
        is_last_command = _LAST_COMMAND.match(command := str(arguments.get("command")))
        finishes = (event.name in _FINISHES or is_last_command) and not event.aside
        try:
            if not finishes or (is_last_command and not only_looks(command)):
                made.add(event, words or "")
            if len(made.steps) > count and (asker is None or asker.role == "command"):
                cause = (
                    "a slash command asked for it, and no person" if asker else "it comes before any request"
                )
                raise Reject("no task", cause)
        except Reject as reject:
            raise Reject(
                reject.reason, f"step {number} of the log, {event.tool:.60}: {reject.detail}"
            ) from None
        except (AttributeError, LookupError, TypeError, ValueError):
            detail = f"step {number} of the log, {event.tool:.60}: its arguments are not of the usual form"
            raise Reject("invalid tool arguments", detail) from None
        if finishes:
            given = first_of(arguments, "answer", "message", "result", "summary")
            reply, words = words or "" if given is None else str(given), None
        elif not event.aside:
            words = reply = None
    return words if reply is None else reply


def _decisions(calls: Mapping[str, Counter[str]], messages: Counter[str]) -> Iterator[str]:
    for cause, tools in calls.items():
        names = ", ".join(f"{tool:.40}" for tool, _ in tools.most_common(5)) + (
            ", ..." if len(tools) > 5 else ""
        )
        yield f"Calls left out because {cause}: {tools.total():,} ({names})."
    for cause, count in messages.items():
        yield f"Messages left out because {cause}: {count:,}."
