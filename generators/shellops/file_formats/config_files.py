"""Files that are one record each: settings, at the top or one section down."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

from taskmill.engines.compare.file_contents import parse
from taskmill.generators.shellops.file_formats.base import LINE_OF, Format, Record, Unclear, spelt, typed_like

Settings = dict[str, object]  # by key, or by section.key; a page's body is under the empty key

_TOP = "general"  # an INI file has nothing outside a section
_FRAME = """
function keep(key, value) { gsub(/^"|",?$|,$/, "", value); v[key] = value; at[key] = FNR }
FNR == 1 { if (NR > 1) emit(); split("", v); v["path"] = substr(FILENAME, 3); section = ""; fences = 0 }
%s
END { if (NR) emit() }"""


@dataclass(frozen=True, eq=False)
class Document(Format):
    name: str
    suffix: str
    rules: str
    write: Callable[[Settings], str]
    comments: bool = True  # lines may start with #

    def settings(self, text: str) -> Settings:
        parsed = parse(f"file{self.suffix}", text.encode())
        if not isinstance(parsed, dict):
            raise Unclear("a file cannot be parsed")
        flat: Settings = {}
        for key, value in parsed.items():
            if not isinstance(value, dict):
                flat[key] = value
            else:
                flat |= {name if key == _TOP else f"{key}.{name}": inner for name, inner in value.items()}
        return flat

    def read(self, path: str, text: str) -> list[Record]:
        return [{key: spelt(value) for key, value in self.settings(text).items()}]

    def assign(self, text: str, record: Record, field: str, value: str) -> str:
        settings = self.settings(text)
        return self.write(settings | {field: typed_like(settings[field], value)})

    def _cell(self, column: str) -> str:
        return f'at["{column[1:]}"]' if column.startswith(LINE_OF) else f'v["{column}"]'


def _sections(settings: Settings) -> dict[str, Settings]:
    sections: dict[str, Settings] = {"": {}}
    for name, value in settings.items():
        section, _, key = name.rpartition(".")
        sections.setdefault(section, {})[key] = value
    return sections


def _text(lines: Iterator[str]) -> str:
    return "".join(f"{line}\n" for line in lines).lstrip("\n")


def _yaml_lines(settings: Settings) -> Iterator[str]:
    for section, values in _sections(settings).items():
        if section:
            yield f"{section}:"
        for key, value in values.items():
            plain = isinstance(value, str) and re.fullmatch(
                r"(?i)(?!true$|false$|null$)[a-z][\w ./-]{3,}", value
            )
            yield f"{'  ' * bool(section)}{key}: {value if plain else json.dumps(value)}"


def _sectioned(settings: Settings, top: str, spell: Callable[[object], str]) -> Iterator[str]:
    for section, values in _sections(settings).items():
        if section or top:
            yield f"\n[{section or top}]"
        yield from (f"{key} = {spell(value)}" for key, value in values.items())


def _json(settings: Settings) -> str:
    sections: Mapping[str, Settings] = _sections(settings)
    nested = {section: values for section, values in sections.items() if section}
    return json.dumps({**sections[""], **nested}, indent=2) + "\n"


def _page(settings: Settings) -> str:
    head = {key: value for key, value in settings.items() if key}
    return f"---\n{_text(_yaml_lines(head))}---\n\n{settings.get('', '')}\n"


_INDENTED = r"""
/^ *[a-z][^ ]*:/ { key = $1; sub(/:$/, "", key); value = $0; sub(/^[^:]*: */, "", value)
  if ($0 ~ /^ /) keep(section key, value); else { section = key "."; keep(key, value) } }"""
_BRACED = r"""
/^ *"/ { key = $1; gsub(/[":]/, "", key); value = $0; sub(/^[^:]*: */, "", value)
  if ($0 ~ /^    /) keep(section key, value); else { section = key "."; keep(key, value) } }"""
_ASSIGNED = r"""
/^[a-z][^ ]* *=/ { key = value = $0; sub(/ *=.*/, "", key); sub(/^[^=]*= */, "", value)
  keep(section key, value) }"""
_HEADED = r"""
/^\[/ { section = $0; gsub(/\[|\]/, "", section); section = section == "general" ? "" : section "." }"""
_FENCED = """
/^---$/ { fences++ }
fences != 1 { next }"""


def _framed(*rules: str) -> str:
    return _FRAME % "".join(rules).strip()


YAML = Document("yaml", ".yaml", _framed(_INDENTED), lambda settings: _text(_yaml_lines(settings)))
JSON = Document("json", ".json", _framed(_BRACED), _json, comments=False)
TOML = Document("toml", ".toml", _framed(_HEADED, _ASSIGNED), lambda s: _text(_sectioned(s, "", json.dumps)))
INI = Document("ini", ".ini", _framed(_HEADED, _ASSIGNED), lambda s: _text(_sectioned(s, _TOP, spelt)))
PROPERTIES = Document(
    "properties",
    ".properties",
    _framed(_ASSIGNED),
    lambda settings: _text(f"{key}={spelt(value)}" for key, value in settings.items()),
)
PAGE = Document("front matter", ".md", _framed(_FENCED, _INDENTED), _page)
