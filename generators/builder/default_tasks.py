"""Chooses the families and counts for a recipe that names none."""

from taskmill.schemas.family import BUILT_IN, SERVERS
from taskmill.schemas.family_registry import installed_families
from taskmill.schemas.recipe import Recipe


def with_default_tasks(recipe: Recipe) -> Recipe:
    """The recipe, with each family's default count for its sources if `tasks` is empty."""
    if recipe.tasks:
        return recipe
    keys = [BUILT_IN] if recipe.sources is None else [key for key, entries in recipe.sources if entries]
    tasks = {}
    for name, family in installed_families().items():
        if count := max((family.default_counts.get(key, 0) for key in keys), default=0):
            tasks[name] = family.options(count=count)
        elif recipe.servers and (count := family.default_counts.get(SERVERS, 0)):
            tasks[name] = family.options.model_validate({"count": count, "levels": "5-10"})
    return recipe.model_copy(update={"tasks": tasks})
