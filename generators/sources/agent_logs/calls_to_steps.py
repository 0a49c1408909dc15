"""Decides what each tool call is: a shell step, something that changed no file, or a cause for refusal."""

import posixpath
import re
import shlex
from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath

from taskmill.engines.processes.limits import LIMITS
from taskmill.engines.sandbox.protocol import SCRATCH_FOLDERS
from taskmill.generators.sources.agent_logs import codex_scripts
from taskmill.generators.sources.agent_logs.call_results import is_editor_error, never_began
from taskmill.generators.sources.agent_logs.editors import apply_patch, commands, file_tools
from taskmill.generators.sources.agent_logs.log_events import LoggedCall, first_of
from taskmill.generators.sources.agent_logs.read_only_commands import only_looks
from taskmill.schemas.rejection import Reject
from taskmill.schemas.task import Json
from taskmill.schemas.trajectory import Step

MAX_COMMAND = 100_000  # characters; every command is parsed, and replayed many times

QUESTIONS = {"askuserquestion", "ask_user", "request_user_input"}
_WITHOUT_EFFECT = QUESTIONS | set(
    """
    think todo todowrite todoread write_todos update_plan update_topic task_tracker task_tracking
    taskcreate taskupdate tasklist taskget enterplanmode exitplanmode enter_plan_mode exit_plan_mode
    get_goal create_goal update_goal complete_task save_memory
    tracker_create_task tracker_update_task tracker_get_task tracker_list_tasks tracker_add_dependency
    tracker_visualize
    glob grep find grep_search grep_files search_files search_file_content read_many_files view_image lsp
    find_file search_dir search_file filemap mcp__ide__getdiagnostics
    websearch webfetch web_search web_fetch web_extract google_web_search web_search_call file_search_call
    web__run browse web_browser_go web_browser_click web_browser_type web_browser_type_submit
    web_browser_scroll web_browser_back web_browser_forward web_browser_refresh
    skill activate_skill skill_view skills_list skill_manage toolsearch tool_search_call get_internal_docs
    list_mcp_resources list_mcp_resource_templates read_mcp_resource listmcpresourcestool readmcpresourcetool
    bashoutput taskoutput killshell killbash taskstop wait_agent close_agent list_agents
    """.split()  # noqa: SIM905 - by purpose: planning, searching, the web, the harness's own, and waiting
)
_DELEGATES = {"task", "agent", "forked skill", "spawn_agent", "invoke_agent", "delegate_to_agent"}
_DELEGATES |= {"delegate", "delegate_task"}
# Their harnesses give these sub-agents no tool that edits.
_READING_AGENTS = {"explore", "plan", "claude-code-guide", "codebase_investigator", "cli_help"}
_SHELL = re.compile(
    r"bash|(?<!power)shell|terminal|^sh$|^(container\.)?exec(ute)?(_command)?$|^run(_command|_cmd)?$"
)
_PYTHON = {"python", "execute_code", "execute_ipython_cell", "run_ipython"}
_HARNESS_FOLDERS = {".claude", ".codex", ".gemini", ".pi"}  # where plans and memories are kept
_IN_BACKGROUND = ("run_in_background", "is_background", "background")
_NOT_TEXT = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".pdf")
_NO_FORM, _INVALID = "tool has no shell form", "invalid tool arguments"
_NO_EFFECT, _FAILED = "they change no file in the workspace", "the editor turned them down"


@dataclass
class StepList:
    """A run's steps so far, and a count of the calls that gave none, by cause and tool."""

    mount: str
    start: str  # the folder that a call runs in unless it names one
    steps: list[Step] = field(default_factory=list)
    left_out: defaultdict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    _edits: dict[str, list[tuple[str, Json]]] = field(default_factory=dict)

    def add(self, call: LoggedCall, thought: str) -> None:
        """Adds the call's steps, or counts it as left out. Raises `Reject` if it can be neither."""
        script = None if call.refused else codex_scripts.script_of(call)
        calls = codex_scripts.calls_in(script, call) if script else [call]
        if not calls:
            self.left_out[_NO_EFFECT][call.tool] += 1
        for each in calls:
            outcome = self._step(each)
            if isinstance(outcome, Step) and each.aside:
                if not _is_view(each) and not only_looks(outcome.command):
                    raise Reject(
                        "changes outside the run", f"it was {each.aside}, and may have changed files"
                    )
                outcome = f"they were {each.aside}, and only looked"
            if isinstance(outcome, str):
                self.left_out[outcome][each.tool] += 1
            else:
                self.steps.append(self._in_its_folder(replace(outcome, thought=thought), each))
                thought = ""

    def _step(self, call: LoggedCall) -> Step | str:
        """The call as a step, or else why it is left out."""
        tool, arguments = call.name, call.arguments
        if call.has_side_chain:
            return "the sub-agent's own calls take their place"
        # A sub-agent that was interrupted may have worked for a long time before.
        if call.refused and (tool not in _DELEGATES or never_began(call.output or "")):
            return "they were refused or interrupted"
        if tool in _WITHOUT_EFFECT or tool in _READING_AGENTS:
            return _NO_EFFECT
        if arguments is None:
            raise Reject(_INVALID, "its arguments are not a JSON object")
        if call.command is not None:
            return _FAILED if call.failed else _edit_step(call.command, call)
        if tool in _DELEGATES:
            if str(first_of(arguments, "subagent_type", "agent_name")).lower() in _READING_AGENTS:
                return _NO_EFFECT
            raise Reject(
                "lacks a sub-agent's log", "the sub-agent may have changed files; put its log in place"
            )
        if tool in apply_patch.NAMES or (tool == "patch" and "patch" in arguments):
            return _FAILED if _has_failed(call) else _edit_step(apply_patch.as_command(arguments), call)
        if verb := file_tools.verb_of(tool, arguments):
            return self._file_step(verb, arguments, call)
        if tool in _PYTHON:
            return _shell_step(commands.python(arguments["code"].strip("\n")), call)
        if tool in ("write_stdin", "wait") or _SHELL.search(tool):
            return self._command_step(tool, arguments, call)
        raise Reject(_NO_FORM, "it cannot be replayed in bash, and may have changed files")

    def _file_step(self, verb: str, arguments: Json, call: LoggedCall) -> Step | str:
        if _has_failed(call):  # it changed nothing, whatever the shell would have made of it
            return _FAILED
        path = PurePosixPath(self.mount, file_tools.path_of(arguments))
        is_outside = not any(map(path.is_relative_to, (self.mount, *SCRATCH_FOLDERS)))
        if verb in file_tools.VIEWS and (is_outside or path.suffix.lower() in _NOT_TEXT):
            return _NO_EFFECT
        if not path.is_relative_to(self.mount) and not _HARNESS_FOLDERS.isdisjoint(path.parts):
            return _NO_EFFECT
        if is_outside:
            detail = f"it writes {path!s:.100}, outside the workspace at {self.mount:.100}; give `mount`"
            raise Reject("lacks its workspace", detail)
        return _edit_step(file_tools.as_command(verb, arguments, self._edits), call)

    def _command_step(self, tool: str, arguments: Json, call: LoggedCall) -> Step | str:
        action = arguments.get("action")  # Inspect's bash_session
        if arguments.get("restart") or arguments.get("reset") or action == "restart":
            return _NO_EFFECT
        command = first_of(arguments, "command", "cmd", "keystrokes", "script", "chars", "input")
        if isinstance(command, list):
            is_script = len(command) == 3 and command[0].endswith("sh") and command[1] in ("-c", "-lc")
            command = command[2] if is_script else shlex.join(command)
        if not (command or "").strip() and (command is not None or tool in ("write_stdin", "wait") or action):
            return self._wait(call)
        if not isinstance(command, str):
            raise Reject(_INVALID, "it has no command")
        is_input = (
            tool == "write_stdin" or action == "type" or str(arguments.get("is_input")).lower() == "true"
        )
        if is_input or re.fullmatch(r"C-[a-z]\s*", command):
            raise Reject("interactive program", "the agent typed into a running program")
        if apply_patch.is_only_patch(_within_limit(command)):
            return _FAILED if _has_failed(call) else _edit_step(apply_patch.without_patches(command), call)
        # A terminal's screen, or a notice that the command goes on, is not the command's own output.
        verbatim = not (action or "keystrokes" in arguments or first_of(arguments, *_IN_BACKGROUND))
        return replace(_shell_step(apply_patch.without_patches(command).strip(), call), verbatim=verbatim)

    def _wait(self, call: LoggedCall) -> str:
        """Gives what was printed meanwhile to the step that was still running."""
        session = f"session ID {(call.arguments or {}).get('session_id')}\n"
        places = range(len(self.steps) - 1, -1, -1)
        place = next((place for place in places if session in (self.steps[place].output or "")), -1)
        if self.steps and (step := self.steps[place]).exit_code is None and not call.aside:
            output = "\n".join(filter(None, [step.output, call.output]))
            self.steps[place] = replace(step, output=output, exit_code=call.exit_code, failed=call.failed)
        return "they only waited for output"

    def _in_its_folder(self, step: Step, call: LoggedCall) -> Step:
        arguments = call.arguments or {}
        keys = ("workdir", "cwd", "working_directory", "dir_path", "directory")
        named = first_of(arguments, *keys) if _SHELL.search(call.name) else None
        folder = posixpath.normpath(posixpath.join(self.start, call.folder or "", named or ""))
        is_placed = file_tools.path_of(arguments).startswith("/") and not _SHELL.search(call.name)
        command = step.command
        if folder != self.mount and not is_placed:
            command = f"cd {shlex.quote(folder)} || exit\n{command}"
        if "\0" in command:
            raise Reject(_INVALID, "it holds a NUL, which no shell takes")
        return replace(step, command=_within_limit(command))


def _is_view(call: LoggedCall) -> bool:
    return file_tools.verb_of(call.name, call.arguments or {}) in file_tools.VIEWS


def _has_failed(call: LoggedCall) -> bool:
    return call.failed or is_editor_error(call.output or "")


def _edit_step(command: str, call: LoggedCall) -> Step:
    return Step(command, output=call.output, verbatim=False)


def _shell_step(command: str, call: LoggedCall) -> Step:
    return Step(command, "", call.output, call.exit_code, call.failed, slow=call.seconds > LIMITS.seconds)


def _within_limit(command: str) -> str:
    if len(command) > MAX_COMMAND:
        raise Reject("command too long", f"it has over {MAX_COMMAND:,} characters")
    return command
