"""Invented databases to build from when a recipe names no sources. Each domain is one module."""

from functools import cache

from taskmill.generators.sources.synthetic import (
    airline,
    clinic,
    energy,
    football,
    library,
    shop,
    software,
    university,
)
from taskmill.generators.sources.synthetic.database_builder import World
from taskmill.schemas.source import Source

_DOMAINS = {
    "airline": airline.populate,
    "clinic": clinic.populate,
    "energy": energy.populate,
    "football": football.populate,
    "library": library.populate,
    "shop": shop.populate,
    "software": software.populate,
    "university": university.populate,
}


def built_in_worlds() -> list[Source]:
    """Every world, sorted by name. A world's rows depend on its name alone, never on a recipe's seed."""
    return [_build(name) for name in sorted(_DOMAINS)]


@cache
def _build(name: str) -> Source:
    world = World(name)
    _DOMAINS[name](world)
    return world.source()
