"""Replaces the listed values that stand inside other texts."""

import re
from collections import defaultdict
from collections.abc import Iterator, Set
from enum import IntEnum
from functools import cached_property

import polars as pl

from taskmill.corpora.personal_data.escapes import ESCAPE, unescaped
from taskmill.corpora.personal_data.name_lists import PARTICLES, TITLES, is_known_name, ordinary_words
from taskmill.generators.sources.privacy.forms import Form
from taskmill.generators.sources.privacy.listed_values import (
    FILLERS,
    TEXTS_AT_ONCE,
    ListedValues,
    email_spans,
    has_number,
    number_spans,
    numbers_in,
)
from taskmill.generators.sources.privacy.stand_ins import StandIns
from taskmill.generators.sources.privacy.words import Word, recased, word_table, words_in

Edit = tuple[int, int, str]  # a start, an end, and what to put there

MIN_LONE_LETTERS = 3
_WITHIN_A_NAME = re.compile(r"\.?,?[\s_+/'\u2019-]{0,3}")
_BEFORE_A_NAME = TITLES | {"hi", "hello", "dear", "hey", "thanks", "regards", "sincerely", "cheers", "signed"}


class Reach(IntEnum):
    """How little of a name is enough to replace it. Other values are always replaced whole."""

    WHOLE = 1  # two words of one listed name
    JOINED = 2  # or a listed given name beside a listed surname
    LONE = 3  # or one word, unless it is an ordinary one


def plain_texts(texts: pl.Series) -> pl.Series:
    """The texts with their escapes undone."""
    rows = texts.str.contains(ESCAPE).arg_true()
    return texts.clone().scatter(rows, pl.Series(list(map(unescaped, texts[rows])), dtype=pl.String))


class Mentions:
    """Rewrites texts that `listed` has indexed, once it has seen every listed value."""

    def __init__(self, listed: ListedValues, stand_ins: StandIns) -> None:
        self._listed, self._stand_ins = listed, stand_ins
        by_form = defaultdict(set)
        for form, value in [*listed.phrases.values(), *((Form.CODE, code) for code in listed.codes.values())]:
            by_form[form].add(value)
        self._made: dict[tuple[Form, str], str] = {}
        for form, values in by_form.items():
            made = stand_ins.of(form, pl.Series(list(values), dtype=pl.String))
            self._made |= {(form, value): new for value, new in zip(values, made, strict=True)}
        self._lengths: defaultdict[str, set[int]] = defaultdict(set)  # of the phrases that a word starts
        for phrase in listed.phrases:
            self._lengths[phrase.partition(" ")[0]].add(phrase.count(" ") + 1)

    @cached_property
    def _first_words(self) -> pl.Series:
        return pl.Series(
            [*self._listed.name_words, *self._listed.unparted, *self._lengths, *self._listed.codes],
            dtype=pl.String,
        )

    def replaced(self, texts: pl.Series, reach: Reach, names: Set[str] = frozenset()) -> dict[str, str]:
        """The new form of each text that mentions a listed value. `names` are replaced whatever the reach."""
        changes = {}
        for start in range(0, len(texts), TEXTS_AT_ONCE):
            written = texts.slice(start, TEXTS_AT_ONCE)
            plain = plain_texts(written)
            words = word_table(plain)
            rows = words.filter(pl.col("word").is_in(self._first_words.implode()))["row"]
            rows = rows.append((plain.str.contains("@") | has_number(plain)).arg_true()).unique()
            numbers = self._numbers(plain[rows])
            split = list(zip(plain[rows], words_in(plain[rows]), strict=True))
            chosen = [self._name_words(text, own, reach, names) for text, own in split]
            made = self._stand_ins.names(word.folded for own in chosen for word in own)
            for old, (text, own), name_words in zip(written[rows], split, chosen, strict=True):
                edits = [
                    *self._emails(text),
                    *self._phrases(text, own, reach),
                    *(
                        (a, b, numbers[text[a:b]])
                        for a, b in (number_spans(text) if numbers else ())
                        if text[a:b] in numbers
                    ),
                    *((a, b, recased(made[folded], text[a:b])) for a, b, folded in name_words),
                ]
                if edits:
                    changes[old] = _edited(text, edits)
        return changes

    def _numbers(self, texts: pl.Series) -> dict[str, str]:
        """The stand-in of each number in the texts that is a listed phone or code, by its spelling."""
        found = {}
        if self._listed.phones or self._listed.codes:
            for number, code, *phones in numbers_in(texts).iter_rows():
                if identity := next(filter(None, map(self._listed.phones.get, phones)), None):
                    found[number] = self._stand_ins.phone(identity, number)
                elif code in self._listed.codes:
                    made = self._made[Form.CODE, self._listed.codes[code]]
                    found[number] = re.sub(r"\D", "", made) if number.isdecimal() else made
        return found

    def _emails(self, text: str) -> Iterator[Edit]:
        for start, end in email_spans(text):
            if text[start:end].lower() in self._listed.emails:
                yield start, end, self._stand_ins.email(text[start:end])

    def _phrases(self, text: str, words: list[Word], reach: Reach) -> Iterator[Edit]:
        for place, (start, end, first) in enumerate(words):
            if first in self._listed.codes and not first.isdecimal():
                yield start, end, self._made[Form.CODE, self._listed.codes[first]]
            for length in self._lengths.get(first, ()):
                own = words[place : place + length]
                if found := self._listed.phrases.get(" ".join(word.folded for word in own)):
                    is_as_listed = text[start : own[-1].end].lower() == found[1].lower().partition("/")[0]
                    # Elsewhere than in prose, a date that is also somebody's birthday is that of an event.
                    if found[0] is Form.DATE and not (is_as_listed and reach is Reach.LONE):
                        continue
                    if found[0] is not Form.IP_ADDRESS or is_as_listed:
                        yield start, own[-1].end, self._made[found]

    def _name_words(self, text: str, words: list[Word], reach: Reach, names: Set[str]) -> set[Word]:
        """The words of a text that are taken for parts of listed names."""
        listed, chosen = self._listed, set[Word]()
        for place, word in enumerate(words):
            if word.folded not in listed.name_words:
                if parts := listed.unparted.get(word.folded):
                    cut = min(word.start + len(parts[0]), word.end - 1)
                    chosen |= {Word(word.start, cut, parts[0]), Word(cut, word.end, parts[1])}
                continue
            if word.folded in names or (
                reach is Reach.LONE and _stands_alone(text, word, words[place - 1 : place])
            ):
                chosen.add(word)
            for before, other in zip(words[place : place + 4], words[place + 1 : place + 5], strict=False):
                if not _WITHIN_A_NAME.fullmatch(text[before.end : other.start]):
                    break
                # Half of a stranger's name would be left, and the scan would no longer see it.
                goes_on = word in chosen and text[other.start].isupper() and is_known_name(other.folded)
                if goes_on or self._are_one_name(text, word, other, reach):
                    chosen |= {word, other}
                    break
                if other.folded not in FILLERS:
                    break
        rest = {word for word in chosen if word.folded not in PARTICLES}
        return rest if len(rest) > 1 else chosen

    def _are_one_name(self, text: str, one: Word, other: Word, reach: Reach) -> bool:
        listed, pair = self._listed, (one.folded, other.folded)
        if pair in listed.name_pairs:
            return not PARTICLES.issuperset(pair)
        is_joined = any(a in listed.given_names and b in listed.surnames for a, b in (pair, pair[::-1]))
        has_capitals = not (text[one.start].islower() or text[other.start].islower())
        return reach >= Reach.JOINED and is_joined and (has_capitals or not ordinary_words().issuperset(pair))


def _stands_alone(text: str, word: Word, before: list[Word]) -> bool:
    """Whether one word of a listed name is taken for a name: an ordinary word only as in "Dear May"."""
    if len(word.folded) >= MIN_LONE_LETTERS and word.folded not in ordinary_words():
        return True
    is_addressed = any(
        each.folded in _BEFORE_A_NAME and text[each.end : word.start].strip() in ("", ",", ".")
        for each in before
    )
    return is_addressed and not text[word.start].islower() and word.folded not in TITLES


def _edited(text: str, edits: list[Edit]) -> str:
    """The text with the edits made. Of two that overlap, the earlier wins, and then the longer."""
    parts, done = [], 0
    for start, end, new in sorted(edits, key=lambda edit: (edit[0], -edit[1])):
        if start >= done:
            parts += [text[done:start], new]
            done = end
    return "".join([*parts, text[done:]])
