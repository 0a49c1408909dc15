"""Makes a job of a run on a ShellOps task. Its requirements are that task's own."""

from collections.abc import Sequence
from dataclasses import replace

from taskmill.episodes.rubrics.attempt import Attempt
from taskmill.episodes.rubrics.setting import Environment, Setting
from taskmill.generators.shellops import ShellTask, shell_task
from taskmill.generators.vera.job import Bounds, Job, Store, first_failed, item
from taskmill.generators.vera.replay import Replay, play
from taskmill.generators.vera.run_stages import bounds_of, plan_item, with_reviews
from taskmill.schemas.rejection import Reject
from taskmill.schemas.rubric import Equals, File, Item, Names, SameTree, Tested
from taskmill.schemas.trajectory import Step, Trajectory

_MAX_RESTARTS = 8  # that are tried in a failed run
_FAULTY_FILES = "Your answer lists the source files that hold the faults, one path a line, and no other file."


def environment_for(task: ShellTask, *, trusted: bool) -> Environment:
    return Environment(
        suite=task.suite, one_shell=bool(task.suite), trusted=trusted and (not task.suite or task.built_in)
    )


def job_of_task(task: ShellTask, replay: Replay, *, trusted: bool, bounds: Bounds | None = None) -> Job:
    """`replay` is of a right way to do the task."""
    store, start = Store(), task.start
    setting = Setting(
        environment_for(task, trusted=trusted), start, store, task.tree, task.packed_suite, task.built_in
    )
    deliverables = list(task.changes)
    job = Job(
        request=task.request,
        setting=setting,
        replay=replay,
        reply=task.answer,
        bounds=bounds or bounds_of(replay, deliverables),
        requirements=_requirements(task, store),
        deliverables=deliverables,
        imported=not trusted,
    )
    if task.suite:
        named = item("files", _FAULTY_FILES, Names(paths=tuple(deliverables)), stage="plan")
        return replace(job, plan=named if task.kind == "repair" else None)
    files = {
        path: File(stored=store.put(entry), any_order=task.spec["forms"].get(path) == "unordered")
        for path, entry in task.changes.items()
    }
    originals = [path for path in deliverables if path in start.files]
    plan = None if any(path in task.request for path in originals) else plan_item(start, originals)
    return with_reviews(
        replace(job, plan=plan), files, [path for path in deliverables if path in replay.end.files]
    )


def job_of_rollout(run: Trajectory, replay: Replay) -> Job:
    """A failed run is kept as far as the task's reference can still finish it. Raises `Reject` if nowhere."""
    assert run.source_task
    task = shell_task(*run.source_task)
    job = job_of_task(task, replay, trusted=False)
    if not first_failed(job.requirements, job.setting, Attempt(replay.end, run.reply or "")):
        return job
    rest = [Step(command) for command in task.commands]
    ends = [
        len(replay.steps),
        *(place for place in reversed(range(len(replay.steps))) if replay.changes(place)),
    ]
    for count in [*ends[: _MAX_RESTARTS - 1], 0]:
        mended = play(job.setting.environment, [*replay.steps[:count], *rest], task.start)
        if not first_failed(job.requirements, job.setting, Attempt(mended.end, task.answer)):
            return replace(
                job,
                replay=mended,
                bounds=Bounds(count, count, count, len(mended.steps)),
                setup=(),
                setup_review=None,
                result_review=None,
                restarted=count > 0,
            )
    raise Reject("the task's reference fails")


def _requirements(task: ShellTask, store: Store) -> Sequence[Item]:
    spec = task.spec
    if task.suite:
        return [
            item(
                "tests",
                task.rules,
                Tested(**{key: spec[key] for key in ("failing", "failing_files", "canary_files")}),
            )
        ]
    changes = {path: store.put(entry) for path, entry in task.changes.items()}
    tree = SameTree(changes=changes, forms=spec["forms"], closed=spec["closed"])
    items = [item("files", task.rules, tree, weight=int(bool(changes)))]
    if spec["answer"]:
        items.append(
            item(
                "answer",
                "Your answer is the bare value that the request asks for.",
                Equals(**spec["answer"]),
                stage="submit",
            )
        )
    return items
