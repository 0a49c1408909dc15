"""Makes up source code, Markdown pages and unrelated files for the built-in projects."""

# ruff: noqa: SIM905 - word lists read better as text

import random
from collections.abc import Sequence

from taskmill.generators.shellops.synthetic.record_specs import faker_values
from taskmill.schemas.workspace import FOLDER, Entry, file, link

_VERBS = "load parse build fetch render check merge format resolve apply collect encode".split()
_THINGS = (
    "account batch cache config cursor digest event header index invoice job ledger manifest message order "
    "payload policy queue record report route schema session shard template token upload user webhook window"
).split()
_ROLES = "Store Client Builder Reader Handler Error Policy".split()
_BASES = "Exception Protocol BaseModel Thread UserDict".split()
_AREAS = "api core storage workers cli".split()
_PYTHON_MODULES = (
    "os re json logging time csv hashlib itertools functools requests yaml click redis httpx".split()
)
_JAVASCRIPT_MODULES = "fs path lodash axios express dayjs zod chalk debug uuid react ws pino".split()
_DISTRIBUTIONS = (
    "requests pyyaml click redis httpx jinja2 attrs boto3 celery flask lxml numpy pillow psycopg rich "
    "sqlalchemy tenacity urllib3 uvicorn structlog cryptography packaging"
).split()
_TOOLS = "rsync curl systemctl pg_dump logrotate kubectl".split()
_TODO_TEXTS = (
    "handle an empty {}",
    "this is slow for a large {}",
    "validate the {} first",
    "drop once the old {} format is gone",
)
_HOSTS = "docs wiki status blog git api".split()
_SITES = [f"{host}.example.{ending}" for host in _HOSTS for ending in ("com", "org")]


def _people(rng: random.Random) -> list[str]:
    return [name.lower() for name in rng.sample(faker_values("first_name"), 5)]


def _todo_comment(rng: random.Random, opener: str, people: Sequence[str]) -> str:
    tag = rng.choices(("TODO", "FIXME", "HACK", "XXX"), (4, 3, 2, 1))[0]
    return f"{opener} {tag}({rng.choice(people)}): {rng.choice(_TODO_TEXTS).format(rng.choice(_THINGS))}"


def _python_module(rng: random.Random, thing: str, helpers: Sequence[str], people: Sequence[str]) -> str:
    modules = sorted(rng.sample(_PYTHON_MODULES, rng.randint(2, 6)))
    lines = [f'"""Everything to do with one {thing}."""', "", *(f"import {name}" for name in modules[1:])]
    lines.append(rng.choice(("import {}", "# import {}", "import {} as _compat")).format(modules[0]))
    lines += ["", f"from .helpers import {', '.join(sorted(helpers))}"]

    def body(indent: str) -> list[str]:
        steps = [f"value = {rng.choice(helpers)}(value)" for _ in range(rng.randint(1, 3))]
        steps += [_todo_comment(rng, "#", people)] * (rng.random() < 0.55)
        steps += [f"{rng.choice(helpers)}_calls = len(value)"] * (rng.random() < 0.2)
        return [indent + step for step in (*rng.sample(steps, len(steps)), "return value")]

    for verb in rng.sample(_VERBS, rng.randint(2, 6)):
        opening = rng.choice(("def ", "def ", "def _", "async def "))
        lines += ["", "", f"{opening}{verb}_{thing}(value):", *body(" " * 4)]
    for role in rng.sample(_ROLES, rng.randint(1, 3)):
        base = "Exception" if role == "Error" else rng.choice(_BASES[1:])
        docstring = f'    """The {role.lower()} for each {thing}."""'
        lines += ["", "", f"class {thing.title()}{role}({base}):", docstring]
        for verb in rng.sample(_VERBS, rng.randint(1, 7)):
            lines += ["", f"    def {verb}(self, value):", *body(" " * 8)]
    return "\n".join(lines) + "\n"


def _pins(rng: random.Random, versions: dict[str, str], count: int) -> str:
    """A requirements file, in which some versions differ from `versions` and some lines are commented out."""

    def pin(name: str) -> str:
        version = versions[name] if rng.random() < 0.55 else _version(rng)
        styles = ("{}=={}", "{}=={}  # needed in production", "# {}=={}")
        return rng.choices(styles, (8, 1, 1))[0].format(name, version)

    return "".join(f"{pin(name)}\n" for name in sorted(rng.sample(list(versions), count)))


def _version(rng: random.Random) -> str:
    return f"{rng.randint(1, 6)}.{rng.randint(0, 30)}.{rng.randint(0, 9)}"


def python_package(rng: random.Random, pro: bool) -> dict[str, str]:
    """The text of each file, by path, of a Python package with requirements and constraints."""
    package, people = f"src/{rng.choice(_THINGS)}kit", _people(rng)
    helpers = [f"{verb}_value" for verb in rng.sample(_VERBS, 3)]
    definitions = (f"def {name}(value):\n    return value\n" for name in helpers)
    files = {f"{package}/helpers.py": "\n\n".join(definitions)}
    for thing in rng.sample(_THINGS, rng.randint(18, 24) if pro else rng.randint(4, 6)):
        area = f"{rng.choice(_AREAS)}/" if pro else "vendor/" * (rng.random() < 0.15)
        text = _python_module(rng, thing, rng.sample(helpers, 2), people)
        files[f"{package}/{area}{thing}.py"] = text.replace("from .", "from .." if area else "from .")
    versions = {name: _version(rng) for name in sorted(rng.sample(_DISTRIBUTIONS, 18))}
    files["constraints.txt"] = "".join(f"{name}=={version}\n" for name, version in versions.items())
    for purpose in rng.sample(["base", "dev", "docs", "worker", "web", "ci"], 6 if pro else 2):
        files[f"requirements/{purpose}.txt"] = _pins(rng, versions, rng.randint(10, 15))
    return files


def _javascript_module(rng: random.Random, thing: str, people: Sequence[str]) -> str:
    styles = ("const {0} = require('{0}');", 'const {0} = require("{0}");', "// const {0} = require('{0}');")
    modules = rng.sample(_JAVASCRIPT_MODULES, rng.randint(2, 7))
    lines = [rng.choices(styles, (6, 2, 1))[0].format(name) for name in modules]
    names = [f"{verb}{thing.title()}" for verb in rng.sample(_VERBS, rng.randint(2, 7))]
    for name in names:
        lines += ["", f"function {name}(input) {{"]
        lines += [f"  {_todo_comment(rng, '//', people)}"] * (rng.random() < 0.6)
        lines += [f"  return {rng.choice(_VERBS)}Value(input);", "}"]
    return "\n".join([*lines, "", f"module.exports = {{ {', '.join(names)} }};", ""])


def javascript_package(rng: random.Random, pro: bool) -> dict[str, str]:
    """The text of each file, by path, of a JavaScript library."""
    people = _people(rng)
    things = rng.sample(_THINGS, rng.randint(16, 22) if pro else rng.randint(4, 6))
    areas = _AREAS if pro else ["app", "app", "app", "legacy"]
    return {f"lib/{rng.choice(areas)}/{thing}.js": _javascript_module(rng, thing, people) for thing in things}


def shell_scripts(rng: random.Random, pro: bool) -> dict[str, str]:
    """The text of each file, by path, of a folder of shell scripts."""
    people, files = _people(rng), {}
    for thing in rng.sample(_THINGS, 9 if pro else 5):
        tools = rng.sample(_TOOLS, rng.randint(1, 3))
        steps = [f'{rng.choice(tools)} "$target/{rng.choice(_THINGS)}"' for _ in range(rng.randint(2, 14))]
        steps += [_todo_comment(rng, "#", people) for _ in range(rng.randint(0, 4))]
        lines = ["#!/bin/sh", "set -eu", 'target="$1"', *rng.sample(steps, len(steps)), ""]
        files[f"bin/{rng.choice(_VERBS)}-{thing}.sh"] = "\n".join(lines)
    return files


def page_body(rng: random.Random, pages: Sequence[str]) -> str:
    """Markdown with links to web sites, to some of `pages`, and to pages that do not exist."""

    def pointer() -> str:
        thing, roll = rng.choice(_THINGS), rng.random()
        if roll < 0.5:
            site = rng.choice(_SITES[::2] + _SITES[:3])
            return f"The [{thing} reference](https://{site}/{thing}) has more."
        page = rng.choice(pages) if roll < 0.8 else f"{thing}-guide"
        return f"See [{page.replace('-', ' ')}]({page}.md{rng.choice(('', '', '#overview'))}) first."

    def paragraph() -> str:
        verb, first, second = rng.choice(_VERBS), rng.choice(_THINGS), rng.choice(_THINGS)
        opening = f"Before you {verb} the {first}, check its {second}."
        return " ".join([opening, *(pointer() for _ in range(rng.randint(1, 3)))])

    return "\n\n".join(["## Overview", *(paragraph() for _ in range(rng.randint(2, 5)))])


def unrelated_files(rng: random.Random) -> dict[str, Entry]:
    """Entries of every type that no task asks about, and that every task must leave alone."""
    return {
        "README": file(
            f"Looked after by {rng.choice(faker_values('name'))}. Ask before changing the layout.\n"
        ),
        "assets/logo.png": file(b"\x89PNG\r\n\x1a\n" + rng.randbytes(48)),
        "tools/check": file('#!/bin/sh\nexec make -s check "$@"\n', 0o755),
        "NOTES": link("README"),
        "cache": FOLDER,
    }
