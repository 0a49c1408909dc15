"""The languages that a task can be about, and the records that their files hold."""

from typing import NamedTuple

from taskmill.generators.shellops.file_formats import source_code
from taskmill.generators.shellops.file_formats.base import Format
from taskmill.generators.shellops.project import Field

# By suffix: the language's name, and what starts a comment in it.
LANGUAGES = {
    ".py": ("Python", "#"),
    ".sh": ("shell", "#"),
    ".rb": ("Ruby", "#"),
    ".js": ("JavaScript", "//"),
    ".ts": ("TypeScript", "//"),
    ".tsx": ("TSX", "//"),
    ".go": ("Go", "//"),
    ".rs": ("Rust", "//"),
    ".java": ("Java", "//"),
    ".kt": ("Kotlin", "//"),
    ".cs": ("C#", "//"),
    ".c": ("C", "//"),
    ".cpp": ("C++", "//"),
    ".php": ("PHP", "//"),
    ".sql": ("SQL", ""),
    ".md": ("Markdown", ""),
    ".rst": ("reStructuredText", ""),
    ".html": ("HTML", ""),
    ".yml": ("YAML", "#"),
    ".yaml": ("YAML", "#"),
    ".toml": ("TOML", "#"),
}

_NAME = Field("name", "name", "id", "named `{}`")
PACKAGE = Field("package", "package", "category", "of `{}`")
_HOSTS = ("docs.example.net", "archive.example.org", "mirror.example.com")


class Inner(NamedTuple):
    """A sort of record that lies within a language's files."""

    one: str
    many: str
    form: Format
    fields: tuple[Field, ...]
    note: str  # what counts as one


_FUNCTIONS = Inner(
    "top-level function",
    "top-level functions",
    source_code.FUNCTIONS,
    (_NAME,),
    "A top-level function is any unindented `def` or `async def`.",
)
_CLASSES = Inner(
    "class",
    "classes",
    source_code.CLASSES,
    (
        _NAME,
        Field("base", "first base class", "category", "whose first base class is written `{}`"),
        Field("methods", "number of methods", "number", "with {} methods", additive=True),
    ),
    "Only unindented classes count, and a class's methods are all the functions defined right in its body.",
)
_PYTHON_IMPORTS = Inner(
    "import",
    "imports",
    source_code.PYTHON_IMPORTS,
    (PACKAGE,),
    "By an import I mean an absolute `import` or `from` statement, at any indentation, "
    "and its package is the part before the first dot.",
)
_SCRIPT_IMPORTS = Inner(
    "import",
    "imports",
    source_code.SCRIPT_IMPORTS,
    (PACKAGE,),
    "By an import I mean a live `import`, `export ... from` or `require` of anything but a relative path, "
    "and its package is the whole quoted name.",
)
MARKERS = Inner(
    "reminder",
    "reminders",
    source_code.MARKERS,
    (
        Field("tag", "tag", "category", "tagged {}", ("TODO", "FIXME")),
        Field("owner", "owner", "category", "assigned to {}", ("triage", "nobody")),
    ),
    "A reminder is a `#` or `//` comment that opens with the tag TODO, FIXME, XXX or HACK; "
    "its owner, if any, follows in brackets.",
)
_ADDRESSES = Inner(
    "URL",
    "URLs",
    source_code.ADDRESSES,
    (Field("host", "host", "category", "whose host is exactly `{}`", _HOSTS),),
    "Every occurrence of an http or https address is a URL, repeats included.",
)
_LOCAL_LINKS = Inner(
    "relative link",
    "relative links",
    source_code.LOCAL_LINKS,
    (Field("target", "target", "category", "pointing at `{}`"),),
    "A relative link is any inline `[text](target)` or image that points at a relative path; "
    "its target is that path, resolved from the file it is in, without any `#anchor`.",
)
_SWITCHES = Inner(
    "switch",
    "switches",
    source_code.SWITCHES,
    (
        Field("key", "key", "id", "named `{}`"),
        Field("table", "table", "category", "directly under the `{}` table"),
        Field("value", "value", "category", "set to `{}`", ("true", "false")),
    ),
    "A switch is a line of the form `key = true` or `key = false`.",
)
WITHIN = {
    ".py": (_FUNCTIONS, _CLASSES, _PYTHON_IMPORTS),
    ".js": (_SCRIPT_IMPORTS,),
    ".ts": (_SCRIPT_IMPORTS,),
    ".tsx": (_SCRIPT_IMPORTS,),
    ".md": (_ADDRESSES, _LOCAL_LINKS),
    ".rst": (_ADDRESSES,),
    ".html": (_ADDRESSES,),
    ".toml": (_SWITCHES, _ADDRESSES),
}
