"""Reads a recipe from YAML, and says what is wrong with one, and on which line."""

import codecs
import difflib
import reprlib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, get_args

import yaml
from pydantic import BaseModel, ValidationError

from taskmill.schemas.errors import InputError
from taskmill.schemas.recipe import Recipe

MAX_BYTES = 1 << 20
MAX_DEPTH = 20
MAX_ALIASES = 20  # aliases of aliases grow exponentially

# UTF-32's marks begin like UTF-16's, so they come first.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_EXPECTED = {
    "int_type": "a whole number",
    "string_type": "text (put it in quotes)",
    "tuple_type": "a list, such as [a, b]",
    "model_type": "keys with values",
}

_UNION_TAGS = ("<file>", "<folder>")  # pydantic puts these in an error's place

Place = Sequence[str | int]


class _Mistake(Exception):
    def __init__(self, cause: str, mark: Any = None) -> None:
        super().__init__(f", line {mark.line + 1}: {cause}" if mark else f": {cause}")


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
        return data.decode(
            next((name for mark, name in _MARKS.items() if data.startswith(mark)), "utf-8-sig")
        )
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise _Mistake(f"line {line} is not UTF-8 text. Save the file as UTF-8.") from None


def _parse(text: str) -> tuple[Any, yaml.Node]:
    try:
        _check_limits(text)
        loader = yaml.SafeLoader(text)
        root = loader.get_single_node()
        if root is None:
            raise _Mistake("the recipe is empty. `taskmill init` writes one to start from.")
        _check_keys(root, set())
        return loader.construct_document(root), root
    except yaml.MarkedYAMLError as error:
        context = f" ({error.context} on line {error.context_mark.line + 1})" if error.context_mark else ""
        raise _Mistake(
            f"not valid YAML: {error.problem}{context}. Check the indentation, brackets and quotes.",
            error.problem_mark,
        ) from None
    except (yaml.YAMLError, ValueError) as error:  # a control character, or a date such as 2026-13-01
        raise _Mistake(f"not valid YAML: {str(error).splitlines()[0]}. Correct that value.") from None


def _check_limits(text: str) -> None:
    depth = aliases = 0
    for event in yaml.parse(text, yaml.SafeLoader):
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
                raise _Mistake(f"the key {name} has no value. Give it one, or remove it.", key.start_mark)
            names.add(key.value)
        _check_keys(item, visited)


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
    return f"{_name(place)} cannot be {given}. {fault['msg']}."


def _name(place: Place) -> str:
    name = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in place)
    return name.removeprefix(".") or "the recipe"


def _keys(place: Place) -> list[str]:
    sections: list[type[BaseModel]] = [Recipe]
    for part in place:
        if isinstance(part, str):
            fields = [section.model_fields[part] for section in sections if part in section.model_fields]
            sections = [section for field in fields for section in _sections(field.annotation)]
    return list(dict.fromkeys(key for section in sections for key in section.model_fields))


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
