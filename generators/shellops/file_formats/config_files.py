"""Formats in which a whole file is one record: YAML, JSON, TOML, INI, properties and front matter."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from taskmill.engines.compare.file_contents import parse
from taskmill.generators.shellops.file_formats.base import LINE_OF, FileFormat, Record, to_text, typed_like
from taskmill.generators.shellops.rejections import AmbiguousRequest

Settings = dict[str, object]  # by key, or by section.key; the text after front matter is under the empty key

_TOP = "general"  # the section for top-level settings in INI, which allows none outside a section
_PLAIN_YAML = re.compile(r"(?i)(?!true$|false$|null$)[a-z][\w ./-]{3,}")  # a string that needs no quotes
# The awk around each format's rules. `keep` notes a setting's value and line; a file is emitted at its end.
_FRAME = """
function keep(key, value) { gsub(/^"|",?$|,$/, "", value); v[key] = value; at[key] = FNR }
FNR == 1 { if (NR > 1) emit(); split("", v); v["path"] = substr(FILENAME, 3); section = ""; fences = 0 }
%s
END { if (NR) emit() }"""


@dataclass(frozen=True, eq=False)
class ConfigFormat(FileFormat):
    """A file of settings, each at the top level or in a section. `write` turns `Settings` into its text."""

    name: str
    suffix: str
    rules: str
    write: Callable[[Settings], str]
    comments: bool = True  # whether a line that starts with # is a comment

    def settings(self, text: str) -> Settings:
        """Parses and flattens a file: `{"http": {"port": 80}}` gives `{"http.port": 80}`."""
        parsed = parse(f"file{self.suffix}", text.encode())
        if not isinstance(parsed, dict):
            raise AmbiguousRequest("a file cannot be parsed")
        flat: Settings = {}
        for key, value in parsed.items():
            if not isinstance(value, dict):
                flat[key] = value
            else:
                flat |= {name if key == _TOP else f"{key}.{name}": item for name, item in value.items()}
        return flat

    def read(self, path: str, text: str) -> list[Record]:
        return [{key: to_text(value) for key, value in self.settings(text).items()}]

    def assign(self, text: str, record: Record, field: str, value: str) -> str:
        settings = self.settings(text)
        return self.write(settings | {field: typed_like(settings[field], value)})

    def _cell(self, column: str) -> str:
        return f'at["{column[1:]}"]' if column.startswith(LINE_OF) else f'v["{column}"]'


def _sections(settings: Settings) -> dict[str, Settings]:
    """Groups settings by section, with the top-level ones under the empty name."""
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
            plain = isinstance(value, str) and _PLAIN_YAML.fullmatch(value)
            yield f"{'  ' * bool(section)}{key}: {value if plain else json.dumps(value)}"


def _sectioned(settings: Settings, top: str, spell: Callable[[object], str]) -> Iterator[str]:
    """The lines of a TOML or INI file. Top-level settings go in the section `top`, if one is named."""
    for section, values in _sections(settings).items():
        if section or top:
            yield f"\n[{section or top}]"
        yield from (f"{key} = {spell(value)}" for key, value in values.items())


def _json(settings: Settings) -> str:
    sections = _sections(settings)
    return json.dumps({**sections.pop(""), **sections}, indent=2) + "\n"


def _front_matter(settings: Settings) -> str:
    head = {key: value for key, value in settings.items() if key}
    return f"---\n{_text(_yaml_lines(head))}---\n\n{settings.get('', '')}\n"


# Rules in awk for `key: value`, `"key": value`, `key = value`, `[section]` and a block between `---` lines.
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


YAML = ConfigFormat("yaml", ".yaml", _framed(_INDENTED), lambda settings: _text(_yaml_lines(settings)))
JSON = ConfigFormat("json", ".json", _framed(_BRACED), _json, comments=False)
TOML = ConfigFormat(
    "toml", ".toml", _framed(_HEADED, _ASSIGNED), lambda s: _text(_sectioned(s, "", json.dumps))
)
INI = ConfigFormat("ini", ".ini", _framed(_HEADED, _ASSIGNED), lambda s: _text(_sectioned(s, _TOP, to_text)))
PROPERTIES = ConfigFormat(
    "properties",
    ".properties",
    _framed(_ASSIGNED),
    lambda settings: _text(f"{key}={to_text(value)}" for key, value in settings.items()),
)
FRONT_MATTER = ConfigFormat("front matter", ".md", _framed(_FENCED, _INDENTED), _front_matter)
CONFIG_FORMATS = (YAML, JSON, TOML, INI, PROPERTIES, FRONT_MATTER)
