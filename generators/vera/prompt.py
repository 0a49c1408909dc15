"""A task's prompt: the job, the work so far, the stage's part in it, and all that the rubric demands."""

from collections.abc import Iterable

from taskmill.engines.processes.limits import LIMITS
from taskmill.episodes.rubrics.setting import Environment
from taskmill.episodes.tool_schemas import budget_sentence
from taskmill.generators.vera.stages import Stage
from taskmill.schemas.rubric import Item
from taskmill.schemas.task import Json

_BRIEF = """\
You work on the files in {mount}, with bash, the usual Unix tools and {libraries}. There is no network, \
and a command may take {seconds:g} seconds. /tmp is yours for scratch work.{git} Finish by \
calling `submit`."""
_GIT = " The git history is one commit, and what you commit makes no difference."
_NOT_GRADED = "\n- What you write in `submit` is not graded."


def write_prompt(request: str, stage: Stage, turns: int) -> list[Json]:
    answers = any(each.stage not in ("setup", "execute") or not each.required for each in stage.items)
    graded = demands(stage.items) + _NOT_GRADED * (not answers)
    sections = {
        "The job": request,
        "What the job must deliver": demands(stage.context),
        "Work so far": stage.history
        and f"These commands have been run, and the workspace is as they left it.\n\n{stage.history}",
        "Your part": f"{stage.part}\n\nYou are graded on this:\n{graded}",
    }
    user = "\n\n".join(f"## {title}\n{text}" for title, text in sections.items() if text)
    return [
        {"role": "system", "content": f"{brief(stage.setting.environment)}\n\n{budget_sentence(turns)}"},
        {"role": "user", "content": user.encode(errors="replace").decode()},
    ]


def brief(environment: Environment) -> str:
    suite = environment.suite
    return _BRIEF.format(
        mount=environment.mount,
        libraries="the project's test dependencies"
        if suite and suite.requirements
        else "Python's standard library",
        seconds=suite.seconds if suite else LIMITS.seconds,
        git=_GIT * environment.git,
    )


def demands(items: Iterable[Item]) -> str:
    optional = " (Earns credit, but is not required.)"
    return "\n".join(f"- {each.demand}{optional * (not each.required)}" for each in items)
