"""The steps before a stage, as its prompt tells them."""

from collections.abc import Callable, Sequence

from taskmill.schemas.trajectory import Step

MAX_OUTPUT_CHARS, MAX_COMMAND_CHARS, MAX_CHARS = 1_200, 4_000, 24_000
_TELLING_CHARS = 30
_WITHHELD = "[output not kept]"


def history(steps: Sequence[Step], gives_away: Callable[[str], bool], coming: Sequence[str]) -> str:
    """The latest steps that there is room for, without any remark or output that shows the stage's result.

    `coming` are the stage's own commands. A step that rehearsed one would leave nothing to do but copy it.
    """
    told: list[str] = []
    for step in reversed(steps):
        remark = "" if gives_away(step.thought) else _shortened(" ".join(step.thought.split()), 300)
        output = _WITHHELD if step.output is None or gives_away(step.output) else step.output.rstrip()
        rehearsal = any(len(command) >= _TELLING_CHARS and command in step.command for command in coming)
        lines = [
            f"# {remark}" if remark else "",
            "$ [command not kept]" if rehearsal else f"$ {_shortened(step.command, MAX_COMMAND_CHARS)}",
            _shortened(output, MAX_OUTPUT_CHARS),
            f"[exit code {step.exit_code}]" if step.exit_code else "",
        ]
        told.append("\n".join(filter(None, lines)))
        if sum(map(len, told)) > MAX_CHARS:
            told[-1] = "[earlier steps are left out]"
            break
    return "\n\n".join(reversed(told))


def _shortened(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[:limit]} [...]"
