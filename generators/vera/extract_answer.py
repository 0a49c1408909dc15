"""Extracts the expected answer from the agent's final message: 'There were 12 failures' -> ('12',)."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from taskmill.engines.compare.answer_values import (
    CLOCK,
    Token,
    is_aside,
    is_percentage,
    tokens,
    with_times_apart,
)
from taskmill.episodes.rubrics.checks import gives
from taskmill.schemas.rubric import Answered

MAX_RIVALS = 600

_OPTIONS = re.compile(r"(?:\S+, )*\S+,? or \S+\?|(?<=[Ww]hich of )(?:\S+, )*\S+,? (?:and|or) \S+")
_NUMERIC = re.compile(
    r"^\W*(?:how (?:many|much|long|large|big|often)|(?:what(?:'s| is| was| are)? )?(?:\w+ ){0,3}"
    r"(?:total|number|count|sum|average|mean|median|percentage|size|amount|balance)\b)"
)
_SHARE = re.compile(r"(?!which|who)(?:\w+ ){0,3}(?:percent|share|proportion)")
_TIME = re.compile(r"(?:what|which|the) (?:(?:is|was) the )?time\b")
_FORM = re.compile(
    r"\b(?:answer|reply|respond|tell me|give me)\b(?:(?!\. )[^\n`])*?"
    r"\b(?:form(?:at)?|as|like|with|exactly):? [`\"]([^`\"]+)[`\"]",
    re.IGNORECASE,
)
_COUNTED = re.compile(r"\W*(?!has\b|was\b)[a-z]{2,}s\b")
_CHOICE = re.compile(r"which|who|the \w+ (?:with|that|who)\b")
_SENTENCE_END = re.compile(r"[.!]\s|\n\n")
_CLAUSE_END = re.compile(r"[,;.]\s|\band\b|[()\n]")
_COMMON = frozenset(
    re.findall(
        r"\w+",
        """a about after all also an and answer any are as at be been before both but by can created did do
        does done each file files for found from had has have here i in into is it its many most much no not
        now of on one only or other our out result see so than that the their them then there these they this
        those to total up was we were what when which while who with written wrote yes you your""",
    )
)


def expected_answer(task: str, asked: Sequence[str], reply: str, seen: str) -> Answered | None:
    """`seen` is what the run printed and wrote: a name must come from there. None if no value can be told."""
    reading = _Reading(task, reply, seen)
    values = reading.in_stated_form()
    for question in () if values else asked:
        values += reading.answer_to(question, after=values)
    if not values:
        return None
    check = reading.as_check(sorted(values, key=lambda token: token.start))
    return check if gives(reply, check) else None


def known_answer(task: str, answer: str, reply: str, seen: str) -> Answered | None:
    """None if the answer is empty, or the reply does not give it."""
    reading, wanted = _Reading(task, reply, seen), [token.text for token in tokens(answer)]
    values = [next((token for token in reading.tokens if token.text == text), None) for text in wanted]
    check = reading.as_check(list(filter(None, values))) if values and all(values) else None
    return check if check and gives(reply, check) else None


class _Reading:
    def __init__(self, task: str, reply: str, seen: str) -> None:
        self.task, self.reply, self.tokens = task, reply, tokens(reply)
        self.stated = {token.text for token in tokens(task)}
        # A comma in a table parts two cells, though it may look like part of a number.
        self.seen = Counter(token.text for token in tokens(seen.replace(",", " ")))
        self.seen.update(time for time in CLOCK.findall(with_times_apart(seen)) if time not in self.seen)
        self.days = set(re.findall(r"\d{4}-\d\d-\d\d", seen))
        for text in list(self.seen):
            parts = {*re.split(r"[/:]|\.(?=\w+$)", text), text.rpartition("/")[2]}
            self.seen.update(sorted(part for part in parts if part not in self.seen))
        self.options = {token.text for token in tokens(" ".join(_OPTIONS.findall(task)))} - _COMMON

    def in_stated_form(self) -> list[Token]:
        """Every value, where the task gives the answer a form such as `N days, from DATE`."""
        if not (form := _FORM.search(self.task)):
            return []
        fixed = re.findall(r"(?<![\w<{])[a-z]+(?![\w>}])", form[1])
        lines = self.reply.splitlines()
        line = next((line for line in lines if all(word in line for word in fixed) and tokens(line)), "")
        start, slots = self.reply.find(line), len(tokens(form[1])) - len(fixed)
        values = [t for t in self.tokens if start <= t.start < start + len(line) and t.text not in fixed]
        if len(values) <= slots + 1:  # a name may be two words
            return values
        return [token for token in values if token.type != "name" or self._is_name(token)][:slots]

    def answer_to(self, question: str, after: Sequence[Token]) -> list[Token]:
        free = [token for token in self.tokens if token not in after and not is_aside(self.reply, token)]
        if free and free[0].text in ("yes", "no") and not re.match(r"wh[aio]|how", question):
            return free[:1]
        if _SHARE.match(question) and (shares := [t for t in free if is_percentage(self.reply, t)]):
            return self._number(question, shares)
        if _NUMERIC.match(question) and not re.match(r"which|who", question):
            return self._number(question, [token for token in free if token.type == "number"])
        values = [t for t in free if self._is_name(t) or (t.type != "name" and t.text not in self.stated)]
        values = self._in_best_sentence(question, values)
        times = [token for token in values if CLOCK.fullmatch(token.text)]
        # Where all happened on one day, the date tells nothing.
        if times and (_TIME.match(question) or (question.startswith("when") and len(self.days) == 1)):
            return times[:1]
        if re.match(r"when|(?:\w+ ){1,2}(?:date|day|month)\b", question):
            values = [token for token in values if token.type == "date"] or values
        elif _CHOICE.match(question):  # "28 errors" is a quantity, where "order 28" is a name
            named = [t for t in values if t.type != "number" or not _COUNTED.match(self.reply, t.end)]
            values = named or values
        return list(self._run_from(values[0], question)) if values else []

    def _in_best_sentence(self, question: str, values: list[Token]) -> list[Token]:
        """Those of the first sentence that has any, unless a later one plainly echoes the question."""
        sentences: dict[str, list[Token]] = {}
        for token in values:
            sentences.setdefault(self._around(token, _SENTENCE_END), []).append(token)
        echoes = {
            text: sum(_has_word(text, word) for word in set(_key_words(question))) for text in sentences
        }
        first, best = next(iter(echoes), ""), max(echoes, key=echoes.__getitem__, default="")
        return sentences.get(best if echoes.get(best, 0) >= 2 > echoes.get(first, 0) else first, [])

    def _number(self, question: str, numbers: list[Token]) -> list[Token]:
        """The first, unless it repeats the task, or another stands nearer to the question's words."""
        counted, words = re.match(r"how many (\w+)", question), _key_words(question)

        def labelled(token: Token) -> bool:
            following = " ".join(self.reply[token.end :].split()[:2])
            return bool(counted and _has_word(following, counted[1]))

        def nearness(token: Token) -> tuple[bool, bool]:
            keyed = counted and words and _has_word(self._around(token, _CLAUSE_END), words[-1])
            return bool(keyed), labelled(token)

        fresh = [token for token in numbers if token.text not in self.stated or labelled(token)] or numbers
        return sorted(self._in_best_sentence(question, fresh), key=nearness, reverse=True)[:1]

    def _around(self, token: Token, end: re.Pattern[str]) -> str:
        """The sentence or the clause that a token is in."""
        return end.split(self.reply[: token.start])[-1] + end.split(self.reply[token.start :])[0]

    def _is_name(self, token: Token) -> bool:
        new = token.text not in self.stated and token.text not in _COMMON and token.text in self.seen
        return token.type == "name" and (new or token.text in self.options)

    def _run_from(self, first: Token, question: str) -> Iterator[Token]:
        """A name of several words, or the whole list where the question asks for several things."""
        several = re.match(r"(?:which|what|the) (?:\w+ ){0,2}?(?:\w+[^s\W]s|two|three)\b(?! the)", question)
        several = several if not re.match(r"(?:\w+ ){1,3}(?:has|is|was|does)\b", question) else None
        yield first
        last = first
        for token in self.tokens[self.tokens.index(first) + 1 :]:
            gap = re.sub(r"[`*]", "", self.reply[last.end : token.start])
            if several and token.text == "and":
                continue
            capitals = self.reply[last.start].isupper() and self.reply[token.start].isupper()
            joined = (gap == " " and capitals) or (several and re.fullmatch(r",? and |, |\n[- ]*", gap))
            if not joined or token.type != first.type or (token.type == "name" and not self._is_name(token)):
                return
            yield (last := token)

    def _shortest(self, name: str) -> str:
        """A file's own name will do for its path, where no other file shares it."""
        last = name.rpartition("/")[2]
        shared = any(text.endswith(f"/{last}") and not f"/{text}".endswith(f"/{name}") for text in self.seen)
        return (
            last if "." in last and name[0] != "/" and not shared and tokens(last)[0].type == "name" else name
        )

    def as_check(self, values: list[Token]) -> Answered:
        texts = [self._shortest(token.text) for token in values]
        # What the recorded reply says before its answer, another reply may say too.
        before = {token.text for token in self.tokens if token.start < values[-1].start}
        passing = (before | self.stated).difference(texts)
        context = sorted(token.text for token in tokens(" ".join(passing)) if token.type != "name")
        shapes = {_shape(token.text) for token in tokens(" ".join(texts)) if token.type == "name"}
        rivals = [
            text
            for text, _ in self.seen.most_common()
            if _shape(text) in shapes and text not in passing and text not in _COMMON and text not in texts
        ]
        alternatives = {"yes", "no"} if texts[0] in ("yes", "no") else self.options
        named = sorted(({*rivals[:MAX_RIVALS]} | alternatives) - {*texts})
        signs = ("%" if is_percentage(self.reply, t) else f" {t.scale}".rstrip() for t in values)
        signed = tuple(text + sign for text, sign in zip(texts, signs, strict=True))
        return Answered(values=signed, rivals=tuple(named), context=tuple(context))


def _key_words(question: str) -> list[str]:
    return [word for word in re.findall(r"[a-z]{4,}", question) if word not in _COMMON]


def _has_word(text: str, word: str) -> bool:
    stem = re.sub(r"(?:ed|e?s|e)$", "", word)
    return bool(re.search(rf"\b{stem}(?:e?d|e?s|e)?\b", text, re.IGNORECASE))


def _shape(name: str) -> tuple[bool, ...]:
    """Names of one shape could be mistaken for each other: paths, addresses, codes, plain words."""
    return (*(sign in name for sign in "/@."), any(map(str.isdigit, name)), any(map(str.isalpha, name)))
