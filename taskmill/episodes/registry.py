"""Every family that can be played."""

from taskmill.episodes.family import Family
from taskmill.families import envlunch, hybrid, shellops, vera
from taskmill.schemas.errors import TaskmillError
from taskmill.schemas.task import Task

FAMILIES: dict[str, Family] = {
    "envlunch_sql": envlunch.SQL,
    "envlunch_pandas": envlunch.PANDAS,
    "hybrid": hybrid.HYBRID,
    "shellops": shellops.SHELLOPS,
    "vera": vera.FAMILY,
}


def family_of(task: Task) -> Family:
    """Refuses a task from a newer taskmill, which this grader might mark wrongly."""
    family = FAMILIES.get(task.family)
    version = task.spec.get("version")
    if family is None or version != family.spec_version:
        raise TaskmillError(
            f"{task.id}: this taskmill cannot grade {task.family} tasks of spec version {version}. "
            "Upgrade taskmill."
        )
    return family
