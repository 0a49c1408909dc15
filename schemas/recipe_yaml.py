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

MAX_BYTES = 1 << 20
MAX_DEPTH = 20
MAX_VALUES = 20_000
MAX_ALIASES = 20  # aliases of aliases grow exponentially

_EXPECTED = {
    "int_type": "a whole number",
    "string_type": "text (put it in quotes)",
    "tuple_type": "a list, such as [a, b]",
    "model_type": "keys with values",
}
# By a part of the parser's complaint, which seldom says what a person did.
_FIXES = {
    r"'\t'": "Use spaces in place of tabs.",
    "'`'": "Remove the code fence.",
    "double-quoted scalar": "Close the quotes, and write a Windows path with / in place of backslashes.",
    "alias": "Put quotes round a pattern that starts with *.",
    "another document": "Remove the --- line.",
}
_PASTED_SPACE = re.compile(r"(?m)(?:^|(?<=[-:,]))[ \xa0]+")  # web pages indent with no-break spaces
_CURLY_QUOTES = tuple("\u2018\u2019\u201c\u201d\u201e\u00ab")

_UNION_TAGS = ("<file>", "<folder>")  # pydantic puts these in an error's place

Place = Sequence[str | int]


class _Mistake(Exception):
    def __init__(self, cause: str, mark: Any = None) -> None:
        super().__init__(f", line {mark.line + 1}: {cause}" if mark else f": {cause}")


class _Loader(yaml.SafeLoader):
    """Leaves values as typed. YAML 1.1 would make 0123456 octal, 12:30 the number 750 and `no` false."""

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {}  # type: ignore[misc]


for _tag, _pattern in {
    "int": r"0|-?[1-9]\d{0,99}(_\d{3})*",
    "null": "~|null|Null|NULL|",
    "merge": "<<",
}.items():
    _Loader.add_implicit_resolver(f"tag:yaml.org,2002:{_tag}", re.compile(f"(?:{_pattern})$"), None)


def load_recipe(path: Path) -> Recipe:
    try:
        document, root = _parse(_text(path))
        try:
            return Recipe.model_validate(document)
        except ValidationError as error:
            raise _explained(error, root) from None
    except _Mistake as mistake:
        raise InputError(f"{path}{mistake}") from None


def _text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise _Mistake(f"cannot be read ({error.strerror}). `taskmill init` writes a recipe.") from None
    if len(data) > MAX_BYTES:
        raise _Mistake(
            f"a recipe may be at most {MAX_BYTES >> 20} MB. List folders or globs, not every file."
        )
    try:
        return data.decode(json.detect_encoding(data))  # YAML tells its encodings apart as JSON does
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise _Mistake(f"line {line} is not UTF-8 text. Save the file as UTF-8.") from None


def _parse(text: str) -> tuple[Any, yaml.Node]:
    text = _PASTED_SPACE.sub(lambda spaces: " " * len(spaces[0]), text)
    try:
        _check_events(text)
        loader = _Loader(text)
        root = loader.get_single_node()
        if root is None:
            raise _Mistake("the recipe is empty. `taskmill init` writes one to start from.")
        _check_keys(root, set())
        return loader.construct_document(root), root
    except yaml.MarkedYAMLError as error:
        context = f" ({error.context} on line {error.context_mark.line + 1})" if error.context_mark else ""
        cause = f"{error.problem}{context}"
        fixes = (fix for sign, fix in _FIXES.items() if sign in cause)
        fix = next(fixes, "Check the indentation, dashes, brackets and quotes.")
        raise _Mistake(f"not valid YAML: {cause}. {fix}", error.problem_mark) from None
    except (yaml.YAMLError, ValueError) as error:  # a control character, or a tag that does not fit
        raise _Mistake(f"not valid YAML: {str(error).splitlines()[0]}. Correct that value.") from None


def _check_events(text: str) -> None:
    depth = aliases = 0
    for count, event in enumerate(yaml.parse(text, _Loader)):
        if count > MAX_VALUES:
            raise _Mistake(f"more than {MAX_VALUES:,} values. List folders or globs.", event.start_mark)
        if isinstance(event, yaml.ScalarEvent) and not event.style and event.value.startswith(_CURLY_QUOTES):
            raise _Mistake(
                f"{reprlib.repr(event.value)} has curly quotes. Type straight ones.", event.start_mark
            )
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        aliases += isinstance(event, yaml.AliasEvent)
        if depth > MAX_DEPTH:
            raise _Mistake(f"nested more than {MAX_DEPTH} deep. Check the brackets.", event.start_mark)
        if aliases > MAX_ALIASES:
            raise _Mistake(f"more than {MAX_ALIASES} aliases. Write the values out.", event.start_mark)


def _check_keys(node: yaml.Node, visited: set[yaml.Node]) -> None:
    """YAML would keep the last of two equal keys, and read a forgotten value as null, both in silence."""
    if node in visited or isinstance(node, yaml.ScalarNode):
        return
    visited.add(node)
    names = set()
    for item in node.value:
        if isinstance(node, yaml.MappingNode):
            key, item = item
            if not isinstance(key, yaml.ScalarNode):
                raise _Mistake("a key must be plain text. Check the brackets.", key.start_mark)
            name = reprlib.repr(key.value)
            if key.value in names:
                raise _Mistake(f"the key {name} is given twice. Keep one.", key.start_mark)
            if item.value == "" and item.tag.endswith(":null"):
                raise _Mistake(f"the key {name} has no value. {_fix_for_bare(key.value)}", key.start_mark)
            names.add(key.value)
        _check_keys(item, visited)


def _fix_for_bare(key: str) -> str:
    if key.isdecimal():
        return "Write numbers without commas."
    return "Put a space after the colon." if ":" in key else "Give it one, or remove it."


def _explained(error: ValidationError, root: yaml.Node) -> _Mistake:
    # A mistyped key also leaves one missing, and it is the typing that needs mending.
    first = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
    place = [part for part in first["loc"] if part not in _UNION_TAGS]
    return _Mistake(_cause(first, place), _mark(root, place))


def _cause(fault: Mapping[str, Any], place: Place) -> str:
    if fault["type"] in ("extra_forbidden", "invalid_key"):
        known = _keys(place[:-1])
        nearest = difflib.get_close_matches(str(place[-1]).lower(), known, n=1)
        fix = f"Did you mean {nearest[0]!r}?" if nearest else f"The keys there are {', '.join(known)}."
        return f"unknown key {reprlib.repr(place[-1])} in {_name(place[:-1])}. {fix}"
    if fault["type"] == "missing":
        return f"{_name(place[:-1])} lacks the key {place[-1]!r}. Add it."
    given = reprlib.repr(fault["input"])
    if expected := _EXPECTED.get(fault["type"]):
        return f"{_name(place)} must be {expected}, not {given}."
    return f"{_name(place)} cannot be {given}. {fault['msg'].removeprefix('Value error, ')}."


def _name(place: Place) -> str:
    name = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in place)
    return name.removeprefix(".") or "the recipe"


def _keys(place: Place) -> list[str]:
    """The keys that a recipe may have at this place."""
    fields = _fields([Recipe])
    for part in place:
        if isinstance(part, str):
            annotations = [field.annotation for key, field in fields if key == part]
            sections = [section for annotation in annotations for section in _sections(annotation)]
            fields = _fields([tasks_section()] if part == "tasks" else sections)
    return list(dict.fromkeys(key for key, _ in fields))


def _fields(sections: Sequence[type[BaseModel]]) -> list[tuple[str, FieldInfo]]:
    return [(field.alias or key, field) for each in sections for key, field in each.model_fields.items()]


def _sections(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _sections(argument)


def _mark(node: yaml.Node, place: Place) -> Any:
    """Where the file comes closest to this place."""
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
