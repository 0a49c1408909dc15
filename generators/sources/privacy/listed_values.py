"""Learns which values of the listed columns the other texts mention, in memory that the texts bound.

A listed column may have millions of rows that no sample holds. So the texts are indexed, and the column
passes by in batches.
"""

import re
from collections.abc import Iterator
from typing import IO

import numpy as np
import polars as pl
from numpy.typing import NDArray

from taskmill.corpora.personal_data.column_kinds import names_given_names, names_surnames
from taskmill.corpora.personal_data.fields import Field
from taskmill.corpora.personal_data.name_lists import INITIALS, PARTICLES, TITLES, ordinary_words
from taskmill.corpora.personal_data.shapes import EMAIL, TIMESTAMP, UUID
from taskmill.generators.sources.privacy.forms import (
    PHONE_NUMBER,
    Form,
    code_identities,
    forms_of,
    phone_identities,
)
from taskmill.generators.sources.privacy.words import UNSPACED, word_table

MIN_DIGITS = 6  # a shorter number in a text is too likely to be something else
MIN_SPACED_DIGITS = 7
MIN_CODE_LENGTH = 4
MIN_UNPARTED_LETTERS = 6
MAX_GROUPS = 17  # a phone may be written digit by digit
TEXTS_AT_ONCE = 20_000
HASHES_AT_ONCE = 1 << 20

_NO_NUMBER = rf"{UUID}|{TIMESTAMP}|\b[12]\d{{3}}-[01]\d-[0-3]\d\b"
_GROUPS = re.compile(
    rf"({_NO_NUMBER})|\b[A-Z]{{2}}\d\d(?: [A-Z0-9]{{1,4}}\b)+"
    r"|(?<![A-Za-z0-9])\d+(?:[\s()./\u2010-\u2015-]{1,3}\d+)*(?!\d|[A-Za-wyz]|x\D)"
)
FILLERS = PARTICLES | INITIALS  # what may stand between the words of a name
_IS_FILLER = pl.col("word").is_in(sorted(FILLERS))


def email_spans(text: str) -> Iterator[tuple[int, int]]:
    """Each email, and each without what may only stand beside it: `to'ann@x.org`, `ann@x.org.Thanks`."""
    for found in re.finditer(EMAIL, text) if "@" in text else ():
        starts = [0, *(mark.end() for mark in re.finditer(r"['+]|--|\.\.", found[0].partition("@")[0]))]
        ends = [len(found[0]), *(mark.start() for mark in re.finditer(r"\.[A-Z][a-z]+$", found[0]))]
        yield from ((found.start() + start, found.start() + end) for start in starts for end in ends)


def has_number(texts: pl.Series) -> pl.Series:
    return texts.str.replace_all(_NO_NUMBER, "_").str.contains(rf"(?:\d[^\w]{{0,3}}){{{MIN_DIGITS}}}")


def number_spans(text: str) -> Iterator[tuple[int, int]]:
    """Each stretch of groups of digits that could be a phone or a code, the leftmost and longest first."""
    for run in _GROUPS.finditer(text):
        if run[1] or re.fullmatch(r"\d+\.\d{1,4}", run[0]):
            continue
        groups = [(run.start() + g.start(), run.start() + g.end()) for g in re.finditer(r"\w+", run[0])]
        for first, (start, _) in enumerate(groups):
            for last in reversed(range(first, min(first + MAX_GROUPS, len(groups)))):
                size = sum(end - begin for begin, end in groups[first : last + 1])
                if size >= (MIN_DIGITS if first == last else MIN_SPACED_DIGITS):
                    end = groups[last][1]
                    opens = text[start - 1 : start] == "(" and ")" in text[start:end]
                    begin = start - opens
                    yield begin - (text[begin - 1 : begin] == "+"), end


class _Hashes:
    """A set of texts that a batch can be looked up in without indexing it again. It may hold a few more."""

    def __init__(self, hashes: list[pl.Series]) -> None:
        self._sorted: NDArray[np.uint64] = (
            pl.concat([pl.Series([0], dtype=pl.UInt64), *hashes]).unique().sort().to_numpy()
        )

    def has(self, texts: pl.Series) -> pl.Series:
        hashes = texts.hash().to_numpy()
        places = np.searchsorted(self._sorted, hashes).clip(max=len(self._sorted) - 1)
        return pl.Series(self._sorted[places] == hashes)


def _pairs(words: pl.DataFrame) -> pl.DataFrame:
    """Each word with the next of its text as a `pair`. A text of one word has that word."""
    row, word = pl.col("row"), pl.col("word")
    has_next, is_first = row.eq_missing(row.shift(-1)), row.ne_missing(row.shift(1))
    pair = pl.when(has_next).then(word + " " + word.shift(-1)).when(is_first).then(word)
    return words.select("row", pair=pair).drop_nulls()


class ListedValues:
    """The listed values that some texts may mention. `spool` keeps a hash of every listed name and code."""

    def __init__(self, texts: pl.Series, spool: IO[bytes]) -> None:
        self.emails: set[str] = set()  # in lower case
        self.phones: dict[str, str] = {}  # the listed identity, by one that a text may give it
        self.codes: dict[str, str] = {}  # a listed spelling, by identity
        self.phrases: dict[str, tuple[Form, str]] = {}  # a listed spelling, by its folded words
        self.name_words: set[str] = set()
        self.name_pairs: set[tuple[str, str]] = set()  # of words of one name, in either order
        self.unparted: dict[str, tuple[str, str]] = {}  # a name's first and last word, by the two as one
        self.given_names: set[str] = set()  # this and `surnames`: of columns that hold half of a name
        self.surnames: set[str] = set()
        self._spool = spool
        hashes = []
        for start in range(0, len(texts), TEXTS_AT_ONCE):
            words = word_table(texts.slice(start, TEXTS_AT_ONCE))
            across = _pairs(words.filter(~_IS_FILLER))  # in "Ada M. de Groot", Ada is next to Groot
            hashes += [
                each.hash().unique() for each in (words["word"], _pairs(words)["pair"], across["pair"])
            ]
        self._words = _Hashes(hashes)  # and pairs of them
        emails = [
            text[a:b].lower() for text in texts.filter(texts.str.contains("@")) for a, b in email_spans(text)
        ]
        self._emails = _Hashes([pl.Series(emails, dtype=pl.String).hash()])
        numbers = numbers_in(texts)
        self._numbers = _Hashes([numbers[name].hash() for name in numbers.columns[1:]])

    def add(self, field: Field, expected: Form | None) -> None:
        """Takes in a batch of one listed field."""
        batch = pl.DataFrame({"value": field.values, "form": forms_of(field.values, expected)}).drop_nulls()
        for (name,), rows in batch.group_by("form"):
            form, own = Form(str(name)), rows["value"].str.strip_chars()
            if form is Form.EMAIL:
                found = own.str.extract_all(EMAIL).explode().drop_nulls().str.to_lowercase()
                self.emails.update(found.filter(self._emails.has(found)))
            elif form is Form.PHONE:
                self._add_phones(own.str.extract_all(PHONE_NUMBER).explode().drop_nulls())
            elif form is Form.NAME:
                self._add_names(own, field.path[-1])
            elif form is Form.CODE:
                self._add_codes(own)
            elif form is Form.DATE and expected is Form.DATE:
                self._add_phrases(form, own.str.head(10))
            elif form in (Form.ADDRESS, Form.TEXT, Form.IP_ADDRESS):
                self._add_phrases(form, own)

    def among_listed(self, drawn: list[str]) -> set[str]:
        """Those of some folded words or codes' identities that a listed column has, in any of its rows."""
        texts = pl.Series(drawn, dtype=pl.String)
        hashes, hits = texts.hash(), set[str]()
        self._spool.seek(0)
        while drawn and (chunk := self._spool.read(8 * HASHES_AT_ONCE)):
            listed = pl.Series(np.frombuffer(chunk, np.uint64))
            hits.update(texts.filter(hashes.is_in(listed.filter(listed.is_in(hashes.implode())).implode())))
        return hits

    def share_of_names(self, texts: pl.Series, min_words: int) -> float:
        """The share of the indexed texts that are nothing but words of listed names, not all ordinary."""
        word = pl.col("word")
        words = word_table(texts).filter(~word.is_in(sorted(FILLERS | TITLES)))
        known = word.is_in(pl.Series(list(self.name_words), dtype=pl.String).implode())
        is_name = known.all() & (pl.len() >= min_words) & ~word.is_in(sorted(ordinary_words())).all()
        return int(words.group_by("row").agg(is_name)["word"].sum()) / len(texts)

    def _keep_hashes(self, texts: pl.Series) -> None:
        self._spool.seek(0, 2)
        self._spool.write(texts.hash().unique().to_numpy().tobytes())

    def _add_names(self, names: pl.Series, column: str) -> None:
        word, row = pl.col("word"), pl.col("row")
        words = word_table(names).filter(word.str.contains(r"\p{L}"))
        self._keep_hashes(words["word"])
        self._add_phrases(Form.NAME, names.filter(names.str.contains(r"^[A-Z]\. ?\w+$|^\w+,? [A-Z]\.?$")))
        self._add_unparted(words.filter(~word.is_in(sorted(TITLES))))
        words = words.with_columns(alone=row.is_unique()).filter(self._words.has(words["word"]))
        words = words.filter((word.str.len_chars() > 1) | word.str.contains(f"[{UNSPACED}]"))
        self.name_words.update(words["word"].unique())
        if names_surnames(column):
            self.surnames.update(words["word"].unique())
        else:
            self.given_names.update(
                (words if names_given_names(column) else words.filter("alone"))["word"].unique()
            )
        words = words.filter(~word.is_in(sorted(TITLES))).with_row_index("place")
        pairs = words.join(words, on="row").filter(pl.col("place") != pl.col("place_right"))
        pairs = pairs.select("word", "word_right").unique()
        adjacent = self._words.has(pairs["word"] + " " + pairs["word_right"])
        self.name_pairs.update(pairs.filter(adjacent).iter_rows())

    def _add_unparted(self, words: pl.DataFrame) -> None:
        """Keeps the names that a text writes as one word, such as `annlee` and `LeeAnn`."""
        word = pl.col("word")
        ends = (
            words.group_by("row")
            .agg(one=word.first(), other=word.last(), size=pl.len())
            .filter(pl.col("size") > 1)
        )
        for one, other in (ends["one"], ends["other"]), (ends["other"], ends["one"]):
            found = self._words.has(one + other)
            for parts in zip(one.filter(found), other.filter(found), strict=True):
                if len(joined := "".join(parts)) >= MIN_UNPARTED_LETTERS and joined not in ordinary_words():
                    self.unparted[joined] = min(parts, self.unparted.get(joined, parts))

    def _add_phones(self, numbers: pl.Series) -> None:
        # An integer has lost its plus sign, so eleven digits may start with a country's, or may not.
        bare = numbers.filter(numbers.str.contains(r"^[2-9]\d{10}$"))
        abroad = phone_identities("+" + bare)
        found = self._numbers.has(abroad)
        self.phones = dict(zip(abroad.filter(found), bare.filter(found), strict=True)) | self.phones
        identities = phone_identities(numbers)
        self.phones |= {identity: identity for identity in identities.filter(self._numbers.has(identities))}

    def _add_codes(self, codes: pl.Series) -> None:
        identities = code_identities(codes)
        self._keep_hashes(identities)
        least = pl.when(identities.str.contains(r"^\d+$")).then(MIN_DIGITS).otherwise(MIN_CODE_LENGTH)
        rows = pl.DataFrame({"identity": identities, "code": codes}).filter(
            identities.str.len_chars() >= least
        )
        mentioned = rows.filter(self._numbers.has(rows["identity"]) | self._words.has(rows["identity"]))
        for identity, code in mentioned.iter_rows():
            self.codes[identity] = min(code, self.codes.get(identity, code))
        self._add_phrases(Form.CODE, rows.filter(pl.col("identity").str.contains(r"\p{L}"))["code"])

    def _add_phrases(self, form: Form, values: pl.Series) -> None:
        """Keeps each value of which every two neighbouring words are neighbours in some text."""
        words = word_table(values)
        pairs = _pairs(words)
        kept = words.join(
            pairs.filter(~self._words.has(pairs["pair"])), on="row", how="anti", maintain_order="left"
        )
        for row, own in kept.group_by("row").agg("word").iter_rows():
            phrase, value = " ".join(own), values[row]
            is_placeholder = len(own) <= 2 and ordinary_words().issuperset(own)  # such as "not known"
            if len(phrase) > 2 and not is_placeholder:
                self.phrases[phrase] = min((form, value), self.phrases.get(phrase, (form, value)))


def numbers_in(texts: pl.Series) -> pl.DataFrame:
    """Each `number` as it is written in the texts, with the identities that it could have."""
    found = {text[a:b] for text in texts.filter(has_number(texts)) for a, b in number_spans(text)}
    numbers = pl.Series("number", list(found), dtype=pl.String)
    frame = pl.DataFrame({"number": numbers, "code": code_identities(numbers)})
    is_phone = pl.col("code").str.contains(rf"^\d{{{MIN_SPACED_DIGITS},}}$")
    may_lack_plus = is_phone & pl.col("code").str.contains(r"^[1-9]\d{9}")
    return frame.with_columns(
        phone=pl.when(is_phone).then(phone_identities(numbers)),
        phone_abroad=pl.when(may_lack_plus).then(phone_identities("+" + frame["code"])),
        phone_as_digits=pl.when(is_phone).then(phone_identities(frame["code"])),
    )
