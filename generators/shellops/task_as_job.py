"""A ShellOps task as another family may build on it: its request, its rules, and what solves it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from taskmill.episodes.repository.session import SUITE, TREE, starting_tree
from taskmill.generators.shellops.prompt import VIEW
from taskmill.schemas.patch import Changes
from taskmill.schemas.suite import Suite
from taskmill.schemas.task import Asset, Json, Task
from taskmill.schemas.workspace import Workspace

_OF_THE_EPISODE = ("- Finish by", "- Making the same call")


@dataclass(frozen=True)
class ShellTask:
    kind: str
    request: str
    rules: str  # what the grader applies, as the task's own prompt has it
    spec: Json = field(repr=False)
    start: Workspace = field(repr=False)
    changes: Changes = field(repr=False)  # that solve it
    commands: tuple[str, ...]  # the reference's
    answer: str
    tree: Asset | None = None  # these three are for a task on a whole repository
    packed_suite: Asset | None = None
    suite: Suite | None = field(default=None, repr=False)

    @property
    def built_in(self) -> bool:
        return bool(self.spec.get("built_in"))


def shell_task(task: Task, assets: Mapping[str, Asset]) -> ShellTask:
    *steps, submission = task.reference
    start, packed = starting_tree(assets), assets.get(SUITE)
    suite = Suite.unpack(packed.data) if packed else None
    if suite:
        right = Workspace.unpack(assets[TREE].data)
        changes = {path: entry for path, entry in right.changes_since(start).items() if suite.is_source(path)}
    else:
        made = Workspace.unpack(assets["changes"].data).files if "changes" in assets else {}
        changes = {**dict.fromkeys(task.spec["removed"]), **made}
    brief = task.prompt[0]["content"].rpartition("\n\n")[0].splitlines()[1:]
    return ShellTask(
        kind=task.kind,
        request=task.prompt[-1]["content"].partition(f"\n\n{VIEW}")[0],
        rules=" ".join(
            line.removeprefix("- ") + "." * (not line.endswith("."))
            for line in brief
            if not line.startswith(_OF_THE_EPISODE)
        ),
        spec=task.spec,
        start=start,
        changes=changes,
        commands=tuple(step["arguments"]["command"] for step in steps),
        answer=submission["arguments"]["answer"],
        tree=assets.get(TREE),
        packed_suite=packed,
        suite=suite,
    )
