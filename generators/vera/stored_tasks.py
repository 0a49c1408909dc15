"""Says why today's gates would refuse a task with a rubric of version 1."""

from collections.abc import Mapping

from taskmill.episodes.repository.session import starting_tree
from taskmill.families.vera import SPEC_VERSION
from taskmill.generators.vera.recorded.study import Study
from taskmill.schemas.rejection import Reject
from taskmill.schemas.task import Asset, Task
from taskmill.schemas.trajectory import Step, Trajectory

_PASTED = {"used", "printed", "quoted", "listed"}  # the types of check that printing and pasting can pass


def doubt(task: Task, assets: Mapping[str, Asset]) -> str | None:
    """The keys that its recipe may have had are not stored, so its run is judged without them."""
    spec = task.spec
    if spec["version"] == SPEC_VERSION:
        return None
    required = {
        item["check"]["type"] for item in spec["rubric"]["items"] if item["required"] and item["weight"]
    }
    if required <= _PASTED:
        return "it asks only that the agent looks, and pastes or lists what it saw"
    if (
        not spec["untrusted"] or task.kind == "setup"
    ):  # an oracle confirmed the first, and the second is executed
        return None
    *calls, submission = task.reference
    recorded = spec["slow"]["recorded"]
    commands = [call["arguments"]["command"] for call in calls]
    steps = tuple(
        Step(command, output=recorded.get(command), slow=command in recorded) for command in commands
    )
    request = task.prompt[-1]["content"].removeprefix("## The job\n").partition("\n\n## Work so far")[0]
    run = Trajectory(
        request.partition("\n\n## Your part")[0],
        steps or (Step("true"),),
        submission["arguments"]["answer"],
        mount=spec["mount"],
        workspace=starting_tree(assets),
    )
    study = Study(task.id, run)
    try:
        for gate in ("reproducible", "outcome", "tried"):
            study.findings(gate)
    except Reject as reject:
        return f"{reject.reason}: {reject.detail}"
    return None
