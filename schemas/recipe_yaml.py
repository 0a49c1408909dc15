"""Reads a recipe from YAML, and says what is wrong with one, and on which line."""

import difflib
import json
import re
import reprlib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, get_args

import yaml
from pydantic import BaseModel, ValidationError
from pydantic.fields import FieldInfo

from taskmill.schemas.errors import InputError
from taskmill.schemas.recipe import Recipe, tasks_section
from taskmill.schemas.variables import is_url, without_password

MAX_BYTES = 1 << 20
MAX_DEPTH = 20
MAX_VALUES = 20_000
MAX_ALIASES = 20  # aliases of aliases grow exponentially

_EXPECTED = {
    "int_type": "a whole number",
    "string_type": "text (put it in quotes)",
    "tuple_type": "a list, such as [a, b]",
    "model_type": "keys with values",
    "dict_type": "keys with values",
}
# By a part of the parser's complaint, which seldom says what a person did.
_FIXES = {
    r"'\t'": "Use spaces in place of tabs.",
    "'`'": "Remove the code fence.",
    "double-quoted scalar": "Close the quotes, and write a Windows path with / in place of backslashes.",
    "alias": "Put quotes round a pattern that starts with *.",
    "but got '{'": "Put quotes round a value that holds ${...}.",
    "another document": "Remove the --- line.",
}
_PASTED_SPACE = re.compile(r"(?m)(?:^|(?<=[-:,]))[ \xa0]+")  # web pages indent with no-break spaces
_REST_OF_LOGIN = re.compile(r"[,?\[\]{}]\S*@")  # which later messages would repeat
_CURLY_QUOTES = tuple("\u2018\u2019\u201c\u201d\u201e\u00ab")

_UNION_TAGS = ("<file>", "<folder>", "<server>")  # pydantic puts these in an error's place

KeyPath = Sequence[str | int]  # such as ("sources", "tables", 0)


class _RecipeError(Exception):
    """A message that follows the file's name, as in `, line 2: unknown key`."""

    def __init__(self, cause: str, mark: Any = None) -> None:
        super().__init__(f", line {mark.line + 1}: {cause}" if mark else f": {cause}")


class _RecipeLoader(yaml.SafeLoader):
    """Leaves values as typed. YAML 1.1 would make 0123456 octal, 12:30 the number 750 and `no` false."""

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {}  # type: ignore[misc]

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        """Refuses a repeated key and a forgotten value, which YAML would take in silence."""
        node, names = super().compose_mapping_node(anchor), set()
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise _RecipeError("a key must be plain text. Check the brackets.", key.start_mark)
            name = _shown(key.value)
            if key.value in names:
                raise _RecipeError(f"the key {name} is given twice. Keep one.", key.start_mark)
            if value.value == "" and value.tag.endswith(":null"):
                raise _RecipeError(f"the key {name} has no value. {_fix_for_bare(key.value)}", key.start_mark)
            names.add(key.value)
        return node


for _tag, _pattern in {
    "int": r"0|-?[1-9]\d{0,99}(_\d{3})*",
    "null": "~|null|Null|NULL|",
    "merge": "<<",
}.items():
    _RecipeLoader.add_implicit_resolver(f"tag:yaml.org,2002:{_tag}", re.compile(f"(?:{_pattern})$"), None)


def load_recipe(path: Path) -> Recipe:
    """The recipe in a YAML file. Any mistake raises an `InputError` with its line, its cause and a fix."""
    try:
        return _validated(*_parse(_text(path)))
    except _RecipeError as error:
        raise InputError(f"{path}{error}") from None


def _text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise _RecipeError(f"cannot be read ({error.strerror}). `taskmill init` writes a recipe.") from None
    if len(data) > MAX_BYTES:
        raise _RecipeError(
            f"a recipe may be at most {MAX_BYTES >> 20} MB. List folders or globs, not every file."
        )
    try:
        return data.decode(json.detect_encoding(data))  # YAML tells its encodings apart as JSON does
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise _RecipeError(f"line {line} is not UTF-8 text. Save the file as UTF-8.") from None


def _parse(text: str) -> tuple[Any, yaml.Node]:
    """The document, and its tree of nodes, which know their lines."""
    text = _PASTED_SPACE.sub(lambda spaces: " " * len(spaces[0]), text)
    try:
        _check_limits(text)
        loader = _RecipeLoader(text)
        root = loader.get_single_node()
        if root is None:
            raise _RecipeError("the recipe is empty. `taskmill init` writes one to start from.")
        return loader.construct_document(root), root
    except yaml.MarkedYAMLError as error:
        context = f" ({error.context} on line {error.context_mark.line + 1})" if error.context_mark else ""
        cause = f"{error.problem}{context}"
        fixes = (fix for sign, fix in _FIXES.items() if sign in cause)
        fix = next(fixes, "Check the indentation, dashes, brackets and quotes.")
        raise _RecipeError(f"not valid YAML: {cause}. {fix}", error.problem_mark) from None
    except (yaml.YAMLError, ValueError) as error:  # a control character, or a tag that does not fit
        raise _RecipeError(f"not valid YAML: {str(error).splitlines()[0]}. Correct that value.") from None


def _check_limits(text: str) -> None:
    """Refuses curly quotes, a URL cut at a comma, and a document too large or deep to build."""
    depth = aliases = 0
    for count, event in enumerate(yaml.parse(text, _RecipeLoader)):
        if count > MAX_VALUES:
            raise _RecipeError(f"more than {MAX_VALUES:,} values. List folders or globs.", event.start_mark)
        if isinstance(event, yaml.ScalarEvent) and not event.style and event.value.startswith(_CURLY_QUOTES):
            raise _RecipeError(
                f"{_shown(event.value)} has curly quotes. Type straight ones.", event.start_mark
            )
        is_cut = isinstance(event, yaml.ScalarEvent) and not event.style and is_url(event.value)
        if is_cut and _REST_OF_LOGIN.match(text, getattr(event.end_mark, "index", 0)):
            raise _RecipeError("put quotes round a URL that holds a comma or a bracket.", event.start_mark)
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        aliases += isinstance(event, yaml.AliasEvent)
        if depth > MAX_DEPTH:
            raise _RecipeError(f"nested more than {MAX_DEPTH} deep. Check the brackets.", event.start_mark)
        if aliases > MAX_ALIASES:
            raise _RecipeError(f"more than {MAX_ALIASES} aliases. Write the values out.", event.start_mark)


def _fix_for_bare(key: str) -> str:
    """Advice for a key with no value. `{vera: 1,600}` makes a key of 600, and `{vera:7}` of vera:7."""
    if key.isdecimal():
        return "Write numbers without commas."
    return "Put a space after the colon." if ":" in key else "Give it one, or remove it."


def _validated(document: Any, root: yaml.Node) -> Recipe:
    try:
        return Recipe.model_validate(document)
    except ValidationError as error:
        # A mistyped key also leaves one missing, and it is the typing that needs mending.
        first = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
        place = [part for part in first["loc"] if part not in _UNION_TAGS]
        raise _RecipeError(_cause(first, place), _mark(root, place)) from None


def _cause(fault: Mapping[str, Any], place: KeyPath) -> str:
    """One of pydantic's errors, as a sentence with a fix."""
    if fault["type"] in ("extra_forbidden", "invalid_key"):
        known = _keys(place[:-1])
        nearest = difflib.get_close_matches(str(place[-1]).lower(), known, n=1)
        fix = f"Did you mean {nearest[0]!r}?" if nearest else f"The keys there are {', '.join(known)}."
        if not nearest and list(place[:-1]) == ["tasks"]:
            fix += " For another family, install its package."
        return f"unknown key {_shown(place[-1])} in {_name(place[:-1])}. {fix}"
    if fault["type"] == "missing":
        return f"{_name(place[:-1])} lacks the key {place[-1]!r}. Add it."
    given = _shown(fault["input"])
    if expected := _EXPECTED.get(fault["type"]):
        return f"{_name(place)} must be {expected}, not {given}."
    return f"{_name(place)} cannot be {given}. {fault['msg'].removeprefix('Value error, ')}."


def _shown(value: object) -> str:
    """A value for a message: cut short, but only once its passwords are gone."""
    if isinstance(value, dict | list):
        text = repr(value)
        return reprlib.repr(value) if text == without_password(text) else "what is there"
    return reprlib.repr(without_password(value) if isinstance(value, str) else value)


def _name(place: KeyPath) -> str:
    name = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in place)
    return name.removeprefix(".") or "the recipe"


def _keys(place: KeyPath) -> list[str]:
    """The keys that a recipe may have at this place."""
    fields = _fields([Recipe])
    for part in place:
        if isinstance(part, str) and any(key == part for key, _ in fields):  # or else it is a column's name
            annotations = [field.annotation for key, field in fields if key == part]
            sections = [section for annotation in annotations for section in _sections(annotation)]
            fields = _fields([tasks_section()] if part == "tasks" else sections)
    return list(dict.fromkeys(key for key, _ in fields))


def _fields(sections: Sequence[type[BaseModel]]) -> list[tuple[str, FieldInfo]]:
    return [(field.alias or key, field) for each in sections for key, field in each.model_fields.items()]


def _sections(annotation: Any) -> Iterator[type[BaseModel]]:
    """The models anywhere in a field's type."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _sections(argument)


def _mark(node: yaml.Node, place: KeyPath) -> Any:
    """The position in the file of this key, or of the nearest one above it that is there."""
    mark = node.start_mark
    for part in place:
        if isinstance(node, yaml.SequenceNode) and isinstance(part, int):
            node = node.value[part]
            mark = node.start_mark
        elif isinstance(node, yaml.MappingNode):
            for key, value in node.value:
                if key.value == str(part):
                    node, mark = value, key.start_mark
    return mark
