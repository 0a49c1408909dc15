"""Writes a ShellOps prompt, which states every rule that the grader applies."""

from taskmill.engines.processes.limits import LIMITS
from taskmill.engines.sandbox.protocol import WORKSPACE
from taskmill.episodes.episode import VOIDING_REPEATS
from taskmill.episodes.tool_schemas import budget_sentence
from taskmill.schemas.task import Json

CONVENTIONS = '"Under" a folder includes its subfolders. Commented-out settings and code are not in effect.'

VIEW = f"A first look at {WORKSPACE} (sizes and first lines; it may leave files out):"
_BRIEF = f"""\
A colleague needs help with the files in {WORKSPACE}. You have bash, the usual Unix tools and Python's \
standard library, with no network and {LIMITS.seconds:g} seconds a command.
- Change only what the request asks for. Every other file must stay exactly as it is, backups included, and \
so must the rest of a file that you edit. New scratch files are ignored, unless the request says otherwise.
- {CONVENTIONS}
- Finish by calling `submit`: with the bare answer if there is a question, or else with an empty one.
- Making the same call {VOIDING_REPEATS} times running voids the task."""


def write_prompt(request: str, view: str, turns: int) -> list[Json]:
    """The system and user messages for a request, with a view of the workspace's files."""
    return [
        {"role": "system", "content": f"{_BRIEF}\n\n{budget_sentence(turns)}"},
        {"role": "user", "content": f"{request}\n\n{VIEW}\n{view.rstrip()}"},
    ]
