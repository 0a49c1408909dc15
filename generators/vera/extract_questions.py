"""Finds what a task asks to be told."""

import re
from collections.abc import Sequence

from taskmill.engines.compare.answer_values import tokens

_LONG_TASK, _ENDING = 2_000, 600  # characters; a question early in a long task is part of its story

_ASKING = re.compile(
    r"\b(?:tell(?:ing)? (?:me|us)|let (?:me|us) know|give me|find out"
    r"|i (?:need|want) (?:to know|(?=its |a count|the (?:total|number)))"
    r"|(?:reply|answer|respond) (?:with|in|as)|(?:end|finish) your (?:reply|answer) with"
    r"|(?:^|(?<=and )|(?<=then )|(?<=, ))(?:(?:say|state|report(?: back)?|submit|give)"
    r"(?= (?:the (?:total|number|count|name|sum)|how|which|what|who|when)\b)"
    r"|report(?= the (?!.*\b(?:in|to|into) \S+\.\w))))\b(.*)",
    re.IGNORECASE,
)
_QUESTION = re.compile(r"(?:^|[,:;] |\band |^\w+ )((?:what|which|whose?|who|when|where|how)\b.*)\?", re.I)
_YES_OR_NO = re.compile(r"^(?:is|are|was|were|do|does|did|has|have)\b(?! you)(.*)\?", re.IGNORECASE)
_SEEKING = re.compile(
    r"\b(?:(?=count\b)|(?:find|compute|calculate|determine|identify|work out|add up) )(.*)", re.I
)
# These ask for an account, which has no one right value, or only say how to put the answer.
_NOT_A_VALUE = re.compile(
    r"\b(?:why|how (?:you|it|do|did|can|should)|when (?:you|it's|done)|the (?:root )?(?:cause|reason))\b"
    r"|^(?:what (?:you|\w+ wrong|happened|changed|the (?:bug|problem))|if|about|a (?:\w+ )?summary)\b"
    r"|^\W*(?:the form|just|only|the (?:\w+ )?alone)\b"
)
_AND_THEN = re.compile(
    r",? and (?:(?:on|in|at|by|for) )?(?=(?:how|which|what|who|when|its|their|the (?:total|number))\b)"
    r"|, (?=how many)"
)


def questions(task: str, reply: str, *, changes_files: bool) -> list[str]:
    """Each thing that the task asks to be told. To find is to tell, if the reply can be for nothing else."""
    prose = re.sub(r"(?s)```.*?```", "", task).strip()
    sentences = re.split(r"(?<=[.?!])\s+|\n", prose if len(prose) < _LONG_TASK else prose[-_ENDING:])
    found = _asked(sentences, (_QUESTION, _ASKING, _YES_OR_NO))
    tells = not changes_files or [token.type for token in tokens(reply)] == ["number"]
    return found or (_asked(sentences, (_SEEKING,))[:1] if tells else [])


def _asked(sentences: Sequence[str], patterns: Sequence[re.Pattern[str]]) -> list[str]:
    matches = (
        next(filter(None, (each.search(sentence) for each in patterns)), None) for sentence in sentences
    )
    parts = (part for match in filter(None, matches) for part in _AND_THEN.split(match[1].strip().lower()))
    return [part for part in parts if re.search(r"\w", part) and not _NOT_A_VALUE.search(part)]
