"""Facts about names and definitions, for the changes that running the code cannot show."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator

from taskmill.episodes.rubrics.checks import count
from taskmill.episodes.rubrics.text import occurrences, path_words, tokens, words
from taskmill.generators.vera.recorded.recording import Recording, vocabulary
from taskmill.generators.vera.wording import quoted
from taskmill.schemas.rubric import Occurs

Fact = tuple[str, Occurs]  # as the prompt states it, and its check

_DEFINITION = re.compile(
    r"^\s*(?:export |async )*((?:def|class|function) \w+|\w+\s*\(\)(?=\s*\{))", re.MULTILINE
)
_BRANCHES = ("if", "elif", "case")
_LEAST_BRANCHES, _LEAST_TOKENS, _MAX_MENTIONS = 5, 6, 3


def code_facts(recording: Recording, path: str) -> Iterator[Fact]:
    """What the run made true of one file of code, the likeliest to have been asked for first."""
    before, after = (tree[path].text if path in tree else "" for tree in (recording.start, recording.end))
    everywhere = (f"*{posixpath.splitext(path)[1]}",) if "." in posixpath.basename(path) else (path,)
    old, new = set(words(before)), set(words(after))
    gone = [word for word in sorted(old - new) if not word.isdigit()]
    was, now = set(_DEFINITION.findall(before)), set(_DEFINITION.findall(after))
    if lost := sorted(was - now):
        yield (
            f"`{path}` no longer has {quoted(lost, 'or')}.",
            Occurs(where=(path,), phrases=tuple(lost), most=0),
        )
    for phrase in sorted(now - was):
        moved = count(Occurs(where=everywhere, phrases=(phrase,)), recording.start) and recording.spells(
            recording.request, path
        )
        if moved or _name(phrase) in words(recording.request):
            yield f"`{path}` has `{phrase}`.", Occurs(where=(path,), phrases=(phrase,), least=1)
    repeated = Counter(line.strip() for each in recording.code for line in recording.removed(each))
    own = [
        line.strip()
        for line in recording.removed(path)
        if repeated[line.strip()] > 1 and len(tokens(line)) >= _LEAST_TOKENS
    ]
    for line in sorted(own, key=len)[-1:]:
        if count(check := Occurs(where=everywhere, phrases=(line,), most=1), recording.end) <= 1:
            yield f"The code has `{line}` once at most.", check
    branches = occurrences(before, _BRANCHES), occurrences(after, _BRANCHES)
    if branches[0] >= _LEAST_BRANCHES and 3 * branches[1] <= 2 * branches[0]:
        most = sum(branches) // 2
        yield (
            f"`{path}` has the words {quoted(_BRANCHES)} at most {most} times in all, comments included.",
            Occurs(where=(path,), phrases=_BRANCHES, most=most),
        )
    if names := [word for word in gone if word in words(recording.request) and _is_name(word, before)]:
        check = Occurs(where=(path,), phrases=tuple(names), most=0)
        yield f"`{path}` no longer has the name {quoted(names, 'or')}.", check
    for word in sorted((new - old) & set(words(recording.request))):
        if _is_name(word, after):
            yield f"`{path}` uses `{word}`.", Occurs(where=(path,), phrases=(word,), least=1)


def doc_facts(recording: Recording, path: str) -> Iterator[Fact]:
    """The names that a page gained or lost with the code. Its prose is the agent's own."""
    before, after, mount = recording.start[path].text, recording.end[path].text, recording.run.mount
    others = [each for each in recording.deliverables if each not in recording.docs]
    gained = "\n".join(
        [
            *(line for each in others for line in recording.added(each)),
            *(p for p in others if p not in recording.start),
        ]
    )
    lost = "\n".join(
        [
            *(line for each in others for line in recording.removed(each)),
            *(p for p in others if p not in recording.end),
        ]
    )
    added, removed = ("\n".join(lines(path)) for lines in (recording.added, recording.removed))
    terms = sorted(path_words(added, mount) | set(words(added)), key=lambda term: (-len(term), term))
    new: list[str] = []
    for term in terms:
        asked = (
            occurrences(recording.request, [term])
            and occurrences(gained, [term])
            and not occurrences(before, [term])
        )
        if (
            asked
            and len(term) > 2
            and not any(term in each for each in new)
            and (not term.isalpha() or not new)
        ):
            new.append(term)
    for term in new[:_MAX_MENTIONS]:
        yield f"`{path}` mentions `{term}`.", Occurs(where=(path,), phrases=(term,), least=1)
    still = vocabulary([after, *(recording.end[each].text for each in others if each in recording.end)])
    if stale := sorted(
        word
        for word in set(words(removed))
        if word.casefold() not in still and (not word.isalpha() or f"{word}(" in lost)
        if occurrences(lost, [word])
    ):
        yield (
            f"`{path}` no longer mentions {quoted(stale, 'or')}.",
            Occurs(where=(path,), phrases=tuple(stale), most=0),
        )


def _name(definition: str) -> str:
    return words(definition)[-1]


def _is_name(word: str, source: str) -> bool:
    """Whether the source uses the word as code does, and not only in a comment or a message."""
    uses = (f"{word}(", f"{word}.", f".{word}", f"import {word}", f"{word} =", f"${word}")
    return len(word) > 2 and ("_" in word or bool(occurrences(source, uses)))
