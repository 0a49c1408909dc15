"""Every family that can be built."""

from taskmill.generators import envlunch, hybrid, shellops, vera
from taskmill.generators.base import Generator
from taskmill.schemas.recipe import Recipe, RecipeTasks

GENERATORS: dict[str, Generator] = {
    "envlunch_sql": envlunch.SQL,
    "envlunch_pandas": envlunch.PANDAS,
    "hybrid": hybrid.HYBRID,
    "shellops": shellops.SHELLOPS,
    "vera": vera.VERA,
}

# By key under `sources`: what is built from it when a recipe names no family.
SUITED = {
    "databases": ("envlunch_sql",),
    "tables": ("envlunch_pandas",),
    "text2sql": ("hybrid",),
    "search": ("hybrid",),
    "repos": ("shellops",),
    "trajectories": ("vera",),
}
RECORDED_COUNT = 600  # a run gives six sandboxes at most, and its owner wants them all


def with_default_tasks(recipe: Recipe) -> Recipe:
    """Gives a recipe that names no family those that its sources suit. The built-in worlds suit all."""
    if recipe.tasks != RecipeTasks():
        return recipe
    families = list(GENERATORS)
    if recipe.sources is not None:
        families = [family for key, entries in recipe.sources if entries for family in SUITED[key]]
    counts = {family: GENERATORS[family].default_count for family in families}
    if recipe.sources and recipe.sources.trajectories:
        counts["vera"] = RECORDED_COUNT
    return recipe.model_copy(update={"tasks": RecipeTasks.model_validate(counts)})
