"""The steps before a stage, as its prompt tells them."""

from collections.abc import Collection, Iterable

from taskmill.episodes.rubrics.text import steady
from taskmill.generators.vera.replay import Replay
from taskmill.generators.vera.wording import shortened

MAX_REMARK_CHARS, MAX_OUTPUT_CHARS, MAX_COMMAND_CHARS, MAX_CHARS = 300, 1_000, 3_000, 16_000


def history(replay: Replay, places: Iterable[int], withheld: Collection[str]) -> str:
    """The latest of these steps that there is room for, without any part that has a `withheld` text."""

    def told(text: str, limit: int) -> str:
        return "[not kept]" if any(each in text for each in withheld) else shortened(text.rstrip(), limit)

    steps: list[str] = []
    for place in sorted(places, reverse=True):
        step, ran = replay.steps[place], replay.results[place]
        # The record's output, where there is one: a replay's may hold the time of the build.
        output = steady(ran.shown, "...") if step.output is None or not step.verbatim else step.output
        lines = [
            f"# {told(' '.join(step.thought.split()), MAX_REMARK_CHARS)}" if step.thought else "",
            f"$ {told(step.command, MAX_COMMAND_CHARS)}",
            told(output, MAX_OUTPUT_CHARS),
        ]
        steps.append("\n".join(filter(None, lines)))
        if sum(map(len, steps)) > MAX_CHARS:
            steps[-1] = "[earlier steps are left out]"
            break
    return "\n\n".join(reversed(steps))
