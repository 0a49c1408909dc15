"""The arguments and options that several commands take, and what they stand for."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from taskmill.schemas.errors import InputError
from taskmill.schemas.variables import is_url

if TYPE_CHECKING:
    from taskmill.corpora.read.corpus import Corpus
    from taskmill.schemas.recipe import Recipe, RecipeSources
    from taskmill.schemas.task import Task

MAX_WORKERS = 256

_CORPUS_HELP = "DIR[@TAG], a version's folder, or hf://datasets/org/name[@VERSION]."
_PATHS_HELP = "A recipe, or databases, tables and servers' URLs. With none, the built-in worlds."
_WORKERS_HELP = "Worker processes. By default, one for each core."

CorpusArgument = Annotated[str, Argument(metavar="CORPUS", help=_CORPUS_HELP)]
TaskArgument = Annotated[str, Argument(metavar="ID", help="A task's id.")]
PathsArgument = Annotated[list[str] | None, Argument(metavar="[RECIPE.yaml | PATH...]", help=_PATHS_HELP)]
OutOption = Annotated[Path, Option("--out", metavar="DIR", help="The folder that holds the versions.")]
JsonOption = Annotated[bool, Option("--json", help="Print one JSON document.")]
RolloutsOption = Annotated[
    Path | None, Option(metavar="DIR", help="Add the pass rates and signal of these rollouts.")
]
LevelOption = Annotated[
    list[str] | None, Option(metavar="L", help="Only these levels, such as 7 or 5-10. May be repeated.")
]
KindOption = Annotated[list[str] | None, Option(metavar="K", help="Only this kind. May be repeated.")]
DifficultyOption = Annotated[
    list[str] | None, Option(metavar="D", help="Only easy, medium, hard or expert tasks. May be repeated.")
]
SeedOption = Annotated[int | None, Option(metavar="S", help="In place of the recipe's seed.")]
WorkersOption = Annotated[int | None, Option(min=1, max=MAX_WORKERS, metavar="N", help=_WORKERS_HELP)]


def open_corpus(location: str | Path) -> "Corpus":
    """Opens a CORPUS argument for a command that needs its files, so a server's address is refused."""
    from taskmill.corpora.read.corpus import load

    return load(location)


def narrowed(
    tasks: list["Task"],
    levels: Sequence[str] | None,
    kinds: Sequence[str] | None,
    difficulties: Sequence[str] | None,
) -> list["Task"]:
    """The tasks that --level, --kind and --difficulty leave. Raises for a value that none of them has."""
    from taskmill.schemas.levels import level_filter, levels_text

    if not tasks:
        return tasks
    for column, typed in {"kind": kinds, "difficulty": difficulties}.items():
        known = sorted({getattr(task, column) for task in tasks})
        names = [name.strip() for text in typed or () for name in text.split(",")]
        if unknown := [name for name in names if name not in known]:
            raise InputError(
                f"--{column}: none of the chosen tasks is {unknown[0]!r:.60}. They are {', '.join(known)}."
            )
        tasks = [task for task in tasks if not names or getattr(task, column) in names]
    if not levels:
        return tasks
    wanted, present = level_filter(",".join(levels)), {task.level for task in tasks}
    if present.isdisjoint(wanted):
        raise InputError(
            f"--level: no chosen task has level {levels_text(wanted)}. They have {levels_text(present)}."
        )
    return [task for task in tasks if task.level in wanted]


def recipe_for(inputs: Sequence[str] | None, seed: int | None = None) -> tuple["Recipe", Path]:
    """The recipe that the arguments stand for, and the folder that its paths are taken from."""
    from taskmill.schemas.recipe import Recipe
    from taskmill.schemas.recipe_yaml import load_recipe

    recipe, base = Recipe(), Path()
    files = [Path(text) for text in inputs or () if text.lower().endswith((".yaml", ".yml"))]
    if files and len(inputs or ()) > 1:
        raise InputError(
            f"{files[0]}: a recipe must be given alone. List the other paths under its `sources`."
        )
    if files:
        recipe, base = load_recipe(files[0]), files[0].parent
    elif inputs:
        recipe = Recipe(sources=sources_for(inputs))
    return recipe if seed is None else recipe.model_copy(update={"seed": seed}), base


def sources_for(inputs: Sequence[str]) -> "RecipeSources":
    """Paths and servers' URLs as a recipe's sources."""
    from taskmill.generators.sources import recognise
    from taskmill.schemas.recipe import Server

    found = recognise([Path(text) for text in inputs if not is_url(text)])
    servers = [Server.model_validate(text) for text in dict.fromkeys(inputs) if is_url(text)]
    return found.model_copy(update={"databases": (*servers, *found.databases)})
