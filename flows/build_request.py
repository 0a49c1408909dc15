"""What a build is asked to do."""

from dataclasses import dataclass
from pathlib import Path

from taskmill.schemas.recipe import Recipe


@dataclass(frozen=True)
class BuildRequest:
    recipe: Recipe
    base: Path  # the folder that the recipe's paths are taken from
    out: Path
    extend: bool = False
    tag: str | None = None
    accept: bool = False  # release it even if the yield guard would hold it
