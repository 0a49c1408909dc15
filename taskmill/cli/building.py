"""`build`."""

from dataclasses import asdict

import taskmill
from taskmill.cli import views
from taskmill.cli.arguments import (
    InputsArgument,
    JsonOption,
    OutOption,
    SeedOption,
    WorkersOption,
    recipe_for,
)
from taskmill.cli.hub import describe_push
from taskmill.cli.output import progress_bar, say, say_json


def build(
    out: OutOption,
    inputs: InputsArgument = None,
    workers: WorkersOption = None,
    seed: SeedOption = None,
    as_json: JsonOption = False,
) -> None:
    """Build a version of a corpus, and print its gate funnel."""
    from taskmill.flows.build import build

    recipe, base = recipe_for(inputs, seed)
    with progress_bar() as progress:
        released, pushed = build(recipe, base, out.expanduser(), workers, progress)

    from taskmill.corpora.stats import stats

    report = stats(taskmill.load(released.folder))
    if as_json:
        outcome = {"folder": str(released.folder), "new": released.new, "pushed": pushed and asdict(pushed)}
        say_json(report | outcome)
        return
    say("\n".join(views.summary(report)))
    verb = "Released" if released.new else "Unchanged:"
    say(f"{verb} {released.version}, with {report['accepted']:,} tasks, in {released.folder}")
    if pushed:
        say(describe_push(pushed))
