"""A task's prompt: the job, the work so far, the stage's part in it, and all that the rubric demands."""

from collections.abc import Sequence

from taskmill.engines.processes.limits import LIMITS
from taskmill.episodes.episode import VOIDING_REPEATS
from taskmill.episodes.tool_schemas import budget_sentence
from taskmill.schemas.rubric import END_TO_END, Item
from taskmill.schemas.task import Json
from taskmill.schemas.trajectory import Trajectory

_BRIEF = f"""\
You work on the files in {{mount}}, with bash, the usual Unix tools and Python's standard library. There is \
no network, and a command may take {LIMITS.seconds:g} seconds. /tmp is yours for scratch work. Finish by \
calling `submit`. Making the same call {VOIDING_REPEATS} times running voids the task."""
_STAGED = "The job is done in stages: plan, setup, verify, execute, submit. Yours is {kind}, and no more. "
_THEN_SUBMIT = "Then submit; the answer may be empty unless one is demanded below."
_PARTS = {
    "plan": (
        "Look at the files, change nothing, and submit a short plan as your answer. In its lists, give paths "
        "from the top of the workspace, with commas between them; a glob stands for all that it matches."
    ),
    "setup": (
        "Prepare what the later stages need, but do not do the job itself: to try anything, use a copy under "
        "/tmp. Then submit an empty answer."
    ),
    "verify": (
        "Try things out before anything is committed, and leave the job itself undone: where a trial would "
        "change files, use a copy under /tmp. Then submit what the trial showed."
    ),
    "execute": f"Carry the job out, by any route. {_THEN_SUBMIT}",
    "submit": "The work has been done. Check it, change nothing, and submit your report as the answer.",
    END_TO_END: f"Do the whole job, by any route. {_THEN_SUBMIT}",
}


def prompt(run: Trajectory, kind: str, history: str, items: Sequence[Item], turns: int) -> list[Json]:
    demands = "\n".join(
        f"- {item.demand}{'' if item.required else ' (Earns credit, but is not required.)'}" for item in items
    )
    part = ("" if kind == END_TO_END else _STAGED.format(kind=kind)) + _PARTS[kind]
    sections = {
        "The job": run.task,
        "Work so far": history
        and f"These commands have been run, and the workspace is as they left it.\n\n{history}",
        "Your part": f"{part}\n\nYou are graded on this:\n{demands}",
    }
    return [
        {"role": "system", "content": f"{_BRIEF.format(mount=run.mount)}\n\n{budget_sentence(turns)}"},
        {
            "role": "user",
            "content": "\n\n".join(f"## {title}\n{text}" for title, text in sections.items() if text),
        },
    ]
