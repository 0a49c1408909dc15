"""What a build is asked to do, and the checks on that which need no source."""

from dataclasses import dataclass
from pathlib import Path

from taskmill.corpora.atomic_io import check_writable
from taskmill.corpora.history.tags import check_tag
from taskmill.schemas.recipe import Recipe


@dataclass(frozen=True)
class BuildRequest:
    """A recipe, with the options of `taskmill build`."""

    recipe: Recipe
    base: Path  # the folder that the recipe's paths are relative to
    out: Path
    extend: bool = False
    tag: str | None = None
    accept: bool = False  # release it even if the yield guard would hold it

    def check(self) -> None:
        """Raises `InputError` if the output folder, the tag or the Hub settings cannot be used."""
        check_writable(self.out)
        if self.tag is not None:
            check_tag(self.tag)
        if self.recipe.publish:
            from taskmill.corpora.hub.push_pull import check_repo, require_token

            check_repo(self.recipe.publish.repo)
            require_token()
