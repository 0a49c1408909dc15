"""What a task's words say: the files that it names, the form that it fixes, and the check that it states."""

import posixpath
import re
from dataclasses import dataclass
from functools import cached_property

from taskmill.engines.compare.file_contents import parse, same_content
from taskmill.episodes.rubrics.canonical_text import RULE_LIST, reading, same_reading
from taskmill.episodes.rubrics.output_match import covers, names, path_words
from taskmill.schemas.rubric import Facet
from taskmill.schemas.workspace import Entry, Workspace

_GUIDES = re.compile(
    r"(?:\.(?:md|rst)|(?:^|/)[A-Z][A-Z_-]+(?:\.txt)?|(?:spec|rules|instructions|format)\w*\.txt)$"
)
_MAX_GUIDE_BYTES = 20_000
_PLACEHOLDER = re.compile(r"<[\w -]+>|\{\w+\}|\$\{?\w+\}?|(?<![a-zA-Z])[A-Z]{2,}(?![a-zA-Z])")
_ORDER = (
    r"sort|(?<!\ban )(?<!\bper )(?<!each )\border(?!s\b|_| id)|rank|\btop\b|\bfirst\b|scending"
    r"|chronolog|sequence|append|\bat the end|\bbottom\b|concatenat|alphabet|est to \w+est|creasing|revers"
)
_LISTS = r"\blists? (?:the|all|every|each|of)\b|\bdistinct\b|\bunique\b"
_LAYOUT = r"\balign|\bindent|whitespace|blank lines?|pretty|formatting"
_BINDS_OTHERS = re.compile(r"^[!\s]|^\w+=(?!=)|\\$")  # an exception, a variable, or a line that goes on
_SETTING = re.compile(r"([A-Z][A-Z\d_]*)=[^$`\\]*")
_UNCHANGED = r"byte[- ]for[- ]byte|exactly as|nothing else|everything else|the rest"
_VERBATIM: tuple[Facet, ...] = ("line_ends", "text")
_ARCHIVE = re.compile(r"\.(?:zip|tar|tgz|tar\.\w+)$")

# Each facet, the files that it can apply to, and the words that ask for it.
_FACETS: tuple[tuple[Facet, str, str], ...] = (
    ("line_ends", r"", r"\b(?:CR)?LF\b|line[- ]end|unix line|dos2unix|carriage return|byte[- ]for[- ]byte"),
    ("comments", r"\.(?:ya?ml|toml|ini|cfg|properties)$", _UNCHANGED),
    ("comments", RULE_LIST.pattern, rf"{_UNCHANGED}|\bcomment"),
    ("final_newline", r"", r"(?:final|trailing|ending|single|one) newline|end\w* (?:with|in) a newline"),
    ("text", r"\.[ct]sv$", r"quot\w+ (?:only|every|all|each)|minimal quot|only where needed"),
    (
        "text",
        r"\.(?:ya?ml|toml|ini|cfg|properties)$",
        r"(?:keep|preserv|leav)[^.]*(?:comments|formatting|spacing)",
    ),
    ("indent", r"\.json$", r"(?:\d|two|four)[- ]space|indent\w* (?:of|by|with)|minif|compact"),
    (
        "key_order",
        r"\.(?:jsonl?|ya?ml)$",
        r"sorted keys|keys? (?:\w+ )?(?:sorted|in (?:this|that|the same) order)|key order",
    ),
    (
        "mode",
        r"",
        r"\bpermission|\bchmod\b|\bmode\b[^.]*\b0?[0-7]{3}\b|(?:world|group)-(?:writ|read)able|read-only",
    ),
    ("executable", r"", r"\bexecutable\b|\bexec(?:ute)? bit"),
    ("member_order", _ARCHIVE.pattern, r"(?:same|sorted|that|this) order|(?:members|entries)[^.]*sorted"),
    ("member_owners", _ARCHIVE.pattern, r"\bowner|\buid\b"),
    (
        "member_times",
        _ARCHIVE.pattern,
        r"\bmtime[^.]*\d|(?:modification time|timestamp)s? (?:of|set to|to) \d",
    ),
    ("member_folders", _ARCHIVE.pattern, r"no (?:directory|folder) entries"),
)


def _gains_settings(before: str, after: str) -> bool:
    """Whether a file of `KEY=value` lines has new ones, and none that repeats or refers to another."""
    old, new = (
        [_SETTING.fullmatch(line) for line in text.splitlines() if line.strip() and line[0] != "#"]
        for text in (before, after)
    )
    return len({found[1] for found in new if found}) == len(new) > len(old)


@dataclass(frozen=True)
class Request:
    text: str
    workspace: Workspace
    mount: str

    @cached_property
    def in_full(self) -> str:
        """The task, and the guides in the workspace that it sends the reader to."""
        guides = [
            entry.text
            for path, entry in self.workspace.files.items()
            if _GUIDES.search(path) and len(entry.data) <= _MAX_GUIDE_BYTES
            if names(self.text, path, self.mount, folders=False)
        ]
        return "\n\n".join([self.text, *guides])

    def says(self, pattern: str) -> bool:
        return bool(re.search(pattern, self.in_full, re.IGNORECASE))

    def spells(self, path: str) -> bool:
        """Whether the task itself gives this very path, or its last part."""
        return any(f"/{path}".endswith(f"/{word}") for word in path_words(self.text, self.mount))

    def gives(self, path: str) -> bool:
        """Whether the task or a guide has the whole path, or a name that no original file goes by."""
        words, name = path_words(self.in_full, self.mount), posixpath.basename(path)
        return path in words or (
            name in words and all(posixpath.basename(old) != name for old in self.workspace)
        )

    def names(self, path: str) -> bool:
        """By a glob, or a pattern such as `<region>.csv` or `YYYY-MM.log`. A bare `*.csv` means inputs."""
        patterns = path_words(_PLACEHOLDER.sub("*", self.in_full), self.mount)
        patterns -= {word for word in path_words(self.in_full, self.mount) if re.fullmatch(r"\*\.\w+", word)}
        return any(covers(pattern, path, folders=False) for pattern in patterns if "." in pattern)

    def names_folder(self, folder: str) -> bool:
        """A bare word is a folder's name only if it is written as one, or things go into it."""
        name = re.escape(folder)
        forms = rf"{name}/|`{name}`|{name} (?:folder|directory)"
        forms += rf"|(?:folder|directory|into|under|inside|in) {name}\b(?![./-]\w)"
        unusual = bool(re.search(r"[/_-]", folder)) and self.spells(folder)
        return unusual or self.says(rf"(?<![\w.-])(?:{forms})(?![\w-]+\.\w)")

    def facets(self, path: str, before: Entry | None, after: Entry | None) -> tuple[Facet, ...]:
        if after is None or after.kind != "file":
            return ("mode",) if after and before and before.mode != after.mode else ()
        if not before and any(after.data == entry.data for entry in self.workspace.files.values()):
            return _VERBATIM + (("executable",) if self.says(r"\bexecutable\b") else ())  # a move or a copy
        facets = {facet for facet, files, words in _FACETS if re.search(files, path) and self.says(words)}
        if b"\0" in after.data:
            facets -= {"line_ends", "final_newline"}
        if before and before.data == after.data:
            facets |= {"mode" if before.executable == after.executable else "executable"}  # all that changed
        elif before and before.kind == "file" and before.data.splitlines() == after.data.splitlines():
            facets |= {"line_ends", "final_newline"}
        elif not before:
            facets -= {"comments", "mode", "executable"} if after.mode == 0o644 else {"comments"}
        if before and before.executable and after.executable:
            facets |= {"executable"}
        if self._fixes_layout(path, before, after):
            facets |= {"text"}
        if self.leaves_order and "text" not in facets and self._is_collection(path, before, after):
            facets |= {"any_order"}
        return tuple(sorted(facets))

    def _fixes_layout(self, path: str, before: Entry | None, after: Entry) -> bool:
        """Whether the task speaks of a layout that would not count otherwise, or changes nothing else."""
        if reading(path, after.data) and self.says(rf"{_LAYOUT}|byte[- ]for[- ]byte|exactly as"):
            return True
        return (
            before is not None
            and same_reading(path, after.data, before.data, any_order=False)
            and not same_content(path, after.data, before.data)
        )

    def _is_collection(self, path: str, before: Entry | None, after: Entry) -> bool:
        """Whether the file's rows, lines or members mean the same in any order."""
        if RULE_LIST.search(path):
            return not any(map(_BINDS_OTHERS.search, reading(path, after.data)))
        if before:
            return _gains_settings(before.text, after.text) and not self.says(
                r"\b(?:after|before|below|above)\b"
            )
        if path.endswith(".json"):
            members = parse(path, after.data)
            return isinstance(members, list) and all(isinstance(each, str | dict) for each in members)
        if path.endswith((".csv", ".tsv", ".jsonl")) or self.says(r"one (?:\w+ )?(?:per|a|on each) line"):
            return True
        items = all(line in self.workspace or len(line.split()) == 1 for line in after.text.splitlines())
        return path.endswith((".txt", ".lst", ".list")) and self.asks_for_list and items

    @property
    def asks_for_list(self) -> bool:
        return self.says(_LISTS)

    @property
    def asks_for_tests(self) -> bool:
        return self.says(r"(?<!not )(?<!n't )\b(?:add|write|include) (?:[\w-]+ ){0,3}tests?\b")

    @property
    def leaves_order(self) -> bool:
        return self.says(r"\bany order|order (?:does not|doesn't) matter") or not self.says(_ORDER)

    @property
    def forbids_scratch(self) -> bool:
        return self.says(
            r"(?:don't|do not|never|without)[^.]{0,30}\b(?:creat|leav|add)\w* any (?:\w+ )?files(?! in)"
            r"|(?:create|leave) no (?:other|new|extra|temporary|scratch) files(?! in)"
        )

    @property
    def commands(self) -> list[str]:
        """What the task quotes as something to run."""
        return [
            span
            for span in re.findall(r"(?<!`)`([^`\n]+)`(?!`)", self.text)
            if " " in span or span[:2] == "./"
        ]

    @property
    def stated_check(self) -> str | None:
        """A quoted command that the task says must pass."""
        passing = r"`([^`\n]+ [^`\n]+|\./[^`\n]+)` (?:\w+ ){0,2}(?:pass|succeed|exits? (?:with )?(?:0|zero))"
        found = re.search(passing, self.text)
        return found[1] if found else None
