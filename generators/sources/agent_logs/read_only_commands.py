"""Tells the few shell commands that surely change no file. Any other may."""

import re

from taskmill.engines.shell.parse_bash import BashTree, descendants

# `git add` is among them, since it changes only the index.
_LOOKS = re.compile(
    r"(?:cat|cd|echo|grep|head|ls|nl|pwd|tail|true|wc|which)(?:\s.*)?"
    r"|rg(?!.*--pre)\s.*|find(?!.*-(?:delete|exec|ok|fprint|fls))\s.*"
    r"|sed -n ['\"]?[\d,$]+p['\"]?(?: [^-\s]\S*)*"
    r"|git (?:--no-pager )?(?:add|diff|log|show|status)(?!.*--output)(?:\s.*)?",
    re.DOTALL,
)
_HARMLESS_REDIRECT = re.compile(r"\d?>&\d|[\d&]?>\s*/dev/null|<[^>].*")


def only_looks(command: str) -> bool:
    tree = BashTree(command)
    patterns = {"command": _LOOKS, "file_redirect": _HARMLESS_REDIRECT}
    checked = (node for node in descendants(tree.root) if node.type in patterns)
    return not tree.root.has_error and all(patterns[node.type].fullmatch(tree.text(node)) for node in checked)
