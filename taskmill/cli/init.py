"""The `init` command, which writes a recipe for the data that it is given."""

import json
import os
import re
import shlex
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from taskmill.cli.arguments import sources_for
from taskmill.cli.terminal import note, one_line, say
from taskmill.schemas.errors import InputError
from taskmill.schemas.variables import VARIABLE, VARIABLES_FILE, variable, without_password

if TYPE_CHECKING:
    from taskmill.generators.sources.survey import Survey
    from taskmill.schemas.recipe import DatabaseEntry, FamilyOptions, Recipe, RepositoryEntry, Server
    from taskmill.schemas.source import Source

_RECIPE = """\
# Try it with `taskmill preview`, then build it with `taskmill build`.
name: {name}
seed: 0  # another seed gives other tasks

# Servers, or files, folders and globs relative to this file. With no `sources`, the built-in worlds.
{sources}
{privacy}
# How many tasks of each family to accept. A family that is not named is not built.
# A count is spread over all levels and kinds, unless you choose: {{count: 400, levels: 3-4}}
tasks:
{tasks}

# Keep benchmarks and private columns out, by name or glob.
{exclude}

# Whole environments are held out. Name them, or leave the choice to taskmill.
# splits: {{validation: [crm], test: [billing]}}

# Push each version to the Hugging Face Hub, as a private dataset.
# publish: {{repo: org/name}}
"""
_NO_SOURCES = "# sources:\n#   databases: [databases/]\n#   tables: [tables/]"
_NO_EXCLUDE = '# exclude: {environments: [spider_*], columns: ["*.email"]}'
PLACES_NAMED = 3
_INPUTS_HELP = "Data, repositories and servers' URLs."


def init(
    inputs: Annotated[list[str] | None, Argument(metavar="[PATH | URL]...", help=_INPUTS_HELP)] = None,
    out: Annotated[Path, Option(metavar="FILE", help="The recipe to write.")] = Path("recipe.yaml"),
) -> None:
    """Write a commented recipe."""
    from taskmill.generators.builder.default_tasks import with_default_tasks
    from taskmill.generators.sources.survey import Survey, survey
    from taskmill.schemas.recipe import Recipe

    if out.exists():
        raise InputError(f"{out}: not written (File exists). Choose another file with --out.")
    found = survey(sources_for(inputs)) if inputs else Survey(Recipe())
    recipe, folder = with_default_tasks(found.recipe), out.resolve().parent
    try:
        text = _recipe_text(recipe, found, folder)
        with out.open("x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise InputError(f"{out}: not written ({error.strerror}). Choose another file with --out.") from None
    name = shlex.quote(str(out))
    say(f"Wrote {out}. Next: `taskmill preview {name}`, then `taskmill build {name} --out out`.")


def _recipe_text(recipe: "Recipe", found: "Survey", folder: Path) -> str:
    by_name, lines = {source.name: source for source in found.sources}, list[str]()
    for key, entries in recipe.sources or ():
        if key == "repos" and entries:
            lines += ["  repos:", *(line for entry in entries for line in _repository(entry, folder))]
        elif not all(hasattr(entry, "path") for entry in entries):
            lines += [f"  {key}:", *(line for entry in entries for line in _database(entry, by_name, folder))]
        elif entries:
            lines.append(f"  {key}: {_quoted([_relative(entry.path, folder) for entry in entries])}")
    if unreadable := recipe.exclude.columns:
        note(f"Left out what the login may not read: {', '.join(unreadable)}")
    if found.secrets:
        note(f"Left out what seem to be passwords or tokens: {', '.join(found.secrets)}")
    excluded = [*unreadable, *found.secrets]
    return _RECIPE.format(
        name=_quoted(folder.name or recipe.name),
        sources="\n".join(["sources:", *lines]) if lines else _NO_SOURCES,
        privacy=_privacy(recipe, found),
        tasks="\n".join(f"  {family}: {_options(recipe.tasks[family])}" for family in recipe.counts),
        exclude=f"exclude: {{columns: {_quoted(excluded)}}}" if excluded else _NO_EXCLUDE,
    )


def _options(options: "FamilyOptions") -> str:
    from taskmill.schemas.levels import levels_text

    return (
        f"{{count: {options.count}, levels: {levels_text(options.levels)}}}"
        if options.levels
        else str(options.count)
    )


def _database(entry: "DatabaseEntry", read: Mapping[str, "Source"], folder: Path) -> Iterator[str]:
    """The lines of one entry under `databases`."""
    from taskmill.generators.sources.survey import soft_deletes
    from taskmill.schemas.recipe import DatabaseFile, Server

    if isinstance(entry, DatabaseFile):
        yield f"    - {_quoted(_relative(entry.path, folder))}"
        return
    database = read[entry.name].content
    yield f"    - name: {_quoted(entry.name)}"
    if isinstance(entry, Server):
        yield f"      url: {_quoted(_url_to_write(entry, folder))}"
        yield f"      schemas: {_quoted(sorted({table.origin[0] for table in database.tables}))}"
    else:
        yield f"      tables: {_quoted(_relative(entry.tables, folder))}  # one database of exports"
    if marks := soft_deletes(database):
        yield "      # These columns seem to mark deleted rows. To leave such rows out:"
        yield "      # where:"
        for table, column in marks.items():
            plain = re.fullmatch(r"[a-z_][a-z\d_]*", column.name)
            name = column.name if plain else '"' + column.name.replace('"', '""') + '"'
            condition = f"{name} IS NOT TRUE" if column.type == "boolean" else f"{name} IS NULL"
            yield f"      #   {_quoted(table)}: {_quoted(condition)}"
    yield "      # `preview` shows each column's role. To correct one, or to add a foreign key:"
    yield "      # columns: {orders.gl_acct: {role: key, description: ledger account}}"
    yield "      # keys: {orders.cust_email: users.email}"


def _url_to_write(server: "Server", folder: Path) -> str:
    """The URL, or a variable that stands for it if it holds a password: recipes are shared and committed."""
    from dotenv import set_key

    if server.url.startswith("sqlite:///") and not server.url.startswith("sqlite:////"):
        return f"sqlite:///{_relative(server.url.removeprefix('sqlite:///'), folder)}"
    if without_password(literal := VARIABLE.sub("", server.url)) == literal:
        return server.url
    name = re.sub(r"\W", "_", server.name, flags=re.ASCII).upper() + "_URL"
    name = next(
        (
            key
            for key, value in os.environ.items()
            if value == server.url and re.fullmatch(r"[A-Za-z]\w*", key)
        ),
        name,
    )
    while variable(name, folder) not in (None, server.url):
        name += "_2"
    if not variable(name, folder):
        (folder / VARIABLES_FILE).touch(0o600)
        set_key(folder / VARIABLES_FILE, name, server.url)
        note(f"The URL has a password, so it is kept in {folder / VARIABLES_FILE}. Do not commit that file.")
    return f"${{{name}}}"


def _privacy(recipe: "Recipe", found: "Survey") -> str:
    """The section that the scan asks for. Only a server needs it, so for files it is a comment."""
    from taskmill.schemas.privacy import KEY_ADVICE

    if not (found.personal or found.harmless):
        return ""
    lines = ["privacy:"]
    for key, patterns in (("pseudonymise", found.personal), ("harmless", found.harmless)):
        lines += [f"  {key}:"] * bool(patterns)
        lines += [f"    - {_quoted(pattern)}  # {what}" for pattern, what in patterns.items()]
    places = ", ".join([*found.personal, *found.harmless][:PLACES_NAMED])
    if recipe.servers:
        note(f"Personal data, as in {places}, will be replaced: check the list under `privacy`. {KEY_ADVICE}")
    else:
        note(f"Personal data was found, as in {places}. To replace it, uncomment `privacy` in the recipe.")
        lines = [f"# {line}" for line in lines]
    return "\n".join(["", "# Personal values get stand-ins, keyed by TASKMILL_PSEUDONYM_KEY.", *lines, ""])


def _repository(proposed: "RepositoryEntry", folder: Path) -> Iterator[str]:
    """The lines of one entry under `repos`."""
    from taskmill.generators.sources.repositories import with_requirements

    entry, remark = with_requirements(proposed)
    yield f"    - path: {_quoted(_relative(entry.path, folder))}"
    if entry.test:
        yield f"      test: {_quoted(entry.test)}"
        yield f"      requirements: {_quoted(entry.requirements)}"
    if remark:
        note(f"{entry.path}: {remark}")
        yield f"      # {one_line(remark)}"


def _relative(written: str, folder: Path) -> str:
    return written if Path(written).is_absolute() else os.path.relpath(Path(written).expanduser(), folder)


def _quoted(value: object) -> str:
    """A value as YAML. JSON is YAML, and keeps a name such as `no` or `a: b` as text."""
    return json.dumps(value, ensure_ascii=False)
