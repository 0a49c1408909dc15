"""The built-in worlds: invented databases to build from when a recipe names no sources, a module each."""

from functools import cache
from importlib import import_module

from taskmill.generators.sources.synthetic.database_builder import WorldBuilder
from taskmill.schemas.source import Source

WORLDS = ("airline", "clinic", "energy", "football", "library", "shop", "software", "university")


def built_in_worlds() -> list[Source]:
    """Every world, sorted by name. A world's rows depend on its name alone, never on a recipe's seed."""
    return list(map(_build, WORLDS))


@cache
def _build(name: str) -> Source:
    world = WorldBuilder(name)
    import_module(f"{__name__}.{name}").populate(world)
    return world.source()
