"""Makes the stand-in of a value from the key and the value alone, so that it is the same in every build."""

import ipaddress
import math
import re
import string
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from datetime import date
from importlib import import_module
from itertools import count

import polars as pl

from taskmill.corpora.personal_data.kinds import STAND_IN_COUNTRY, STAND_IN_DOMAIN
from taskmill.corpora.personal_data.name_lists import (
    INITIALS,
    PARTICLES,
    TITLES,
    listed_names,
)
from taskmill.corpora.personal_data.shapes import EMAIL, kind_in
from taskmill.generators.sources.privacy.forms import PHONE_NUMBER, Form, code_identity, phone_identities
from taskmill.generators.sources.privacy.invented_names import NameList, invented_name, name_parts
from taskmill.generators.sources.privacy.key import Key
from taskmill.generators.sources.privacy.words import recased, words_in
from taskmill.schemas.hashing import digest

IsListed = Callable[[list[str]], set[str]]  # those of some words or codes that a listed column has

MIN_CODES = 10**8  # a code whose shape allows fewer is made longer, or its stand-in would be somebody's
PHONE_DIGITS = 11
DAYS_IN_BLOCK = 1024  # a date moves within its block, so ages stay about right
YEARS_IN_BLOCK = 8
_ATTEMPTS_AS_SPELT = 200
_SIGNS = range(ord("a"), ord("z") + 1), range(0x4E00, 0x9FA6), range(0xAC00, 0xD7A4)  # Latin, Han, Hangul


class StandIns:
    """The stand-ins under one key."""

    def __init__(self, key: Key, is_listed: IsListed) -> None:
        self._key, self._is_listed = key, is_listed
        self._names: dict[str, str] = {}  # by folded word
        self._codes: dict[str, str] = {}  # by identity

    def variant(self, *parts: object) -> "StandIns":
        """Other stand-ins, for a value whose first one another row of a key has."""
        return StandIns(self._key.derived(*parts), self._is_listed)

    def of(self, form: Form, values: pl.Series) -> list[str]:
        """The stand-in of each value of one form."""
        if form is Form.NAME:
            return self._full_names(values)
        if form is Form.CODE:
            return self._spelt_codes(values.to_list())
        if form is Form.EMAIL:
            return ["; ".join(map(self.email, found)) for found in values.str.extract_all(EMAIL).to_list()]
        if form is Form.PHONE:
            numbers = values.str.extract_all(PHONE_NUMBER).to_list()
            identities = iter(
                phone_identities(pl.Series([n for own in numbers for n in own], dtype=pl.String))
            )
            return ["; ".join(self.phone(next(identities), number) for number in own) for own in numbers]
        if form in (Form.ADDRESS, Form.TEXT):
            make = self._address if form is Form.ADDRESS else self._text
            return [make(" ".join(word.folded for word in words)) for words in words_in(values)]
        makers = {
            Form.DATE: self._date,
            Form.YEAR: self._year,
            Form.IP_ADDRESS: self._ip,
            Form.NUMBER: self._number,
        }
        return [makers[form](value.strip()) for value in values]

    def email(self, written: str) -> str:
        """One of about 10**14, so that a million people are likely to have no two alike."""
        identity = written.lower()
        rest, initial = divmod(self._key.number("email", identity), 26)
        surname = invented_name(self._key, "last_names", identity)
        return recased(f"{string.ascii_lowercase[initial]}{surname}{rest % 10**6}@{STAND_IN_DOMAIN}", written)

    def phone(self, identity: str, written: str) -> str:
        """Distinct for distinct identities. One that is written as bare digits stays so."""
        width = max(PHONE_DIGITS, len(identity))
        digits = f"{self._key.other(int(identity or 0), 10**width, 'phone'):0{width}}"
        if written.isdecimal():
            return f"{STAND_IN_COUNTRY}{digits}"
        return f"+{STAND_IN_COUNTRY}-{digits[:4]}-{digits[4:7]}-{digits[7:]}"

    def names(self, words: Iterable[str]) -> Mapping[str, str]:
        """The stand-ins of these folded words of names, among others. None is a word of a listed name."""
        self._draw(self._names, set(words), self._name)
        return self._names

    def _draw(self, drawn: dict[str, str], wanted: set[str], draw: Callable[[str, int], str | None]) -> None:
        """Adds for each wanted value its first draw that is usable, and that no listed column has."""
        waiting = wanted - drawn.keys()
        attempts = {value: count() for value in waiting}
        while waiting:
            new = {v: next(filter(None, (draw(v, attempt) for attempt in attempts[v]))) for v in waiting}
            drawn |= new
            taken = self._is_listed([made for made in new.values() if len(made) > 1])
            waiting = {value for value, made in new.items() if made in taken}

    def _name(self, word: str, attempt: int) -> str | None:
        if word.isdecimal():
            return self._digits_of_name(word, attempt)
        if len(word) == 1:  # an initial, or one sign of a Chinese, Japanese or Korean name
            signs = next((block for block in _SIGNS if ord(word) in block), None)
            if signs:
                return chr(signs[self._key.other(ord(word) - signs.start, len(signs), "sign")])
            signs = _SIGNS[1] if ord(word) > 0x3000 else _SIGNS[0]
            return chr(signs[self._key.number("sign", word) % len(signs)])
        is_given = word in listed_names("first_names") and word not in listed_names("last_names")
        which: NameList = "first_names" if is_given else "last_names"
        name = invented_name(self._key, which, word, attempt)
        return None if word in name else name

    def _full_names(self, values: pl.Series) -> list[str]:
        """Word by word, so that a given name has one stand-in alone and beside any surname, in any order."""
        split = words_in(values)
        names = self.names(word.folded for words in split for word in words)
        made = []
        for value, words in zip(values, split, strict=True):
            main = [word for word in words if word.folded not in TITLES | INITIALS] or words
            own = [word for word in main if word.folded not in PARTICLES]
            for start, end, folded in reversed(own if len(own) > 1 else main):
                value = value[:start] + recased(names[folded], value[start:end]) + value[end:]
            made.append(value)
        return made

    def _spelt_codes(self, values: list[str]) -> list[str]:
        spellings = defaultdict(list)
        for value in values:
            spellings[code_identity(value)].append(value)

        def draw(identity: str, attempt: int) -> str | None:
            code = self._code(identity, attempt)
            overflows = code.isdecimal() and len(code) == 19 and int(code) >= 2**63
            # One that passes for a real card or id could be somebody's, and the scan would report it.
            passes = attempt < _ATTEMPTS_AS_SPELT and any(
                kind_in(_spelt(code, s)) for s in spellings[identity]
            )
            return None if overflows or passes else code

        self._draw(self._codes, set(spellings), draw)
        return [_spelt(self._codes[code_identity(value)], value) for value in values]

    def _code(self, identity: str, attempt: int) -> str:
        """Digits for digits and letters for letters."""
        if (
            len(identity) >= 16
            and len(identity) % 8 == 0
            and re.fullmatch("[0-9a-f]*[a-f][0-9a-f]*", identity)
        ):  # a uuid or a hash
            blocks = range(len(identity) // 64 + 1)
            return "".join(f"{self._key.number('hex', identity, attempt, n):064x}" for n in blocks)[
                : len(identity)
            ]
        padded = identity
        if math.prod(map(len, _alphabets(identity))) < MIN_CODES:
            padded += "1"  # tells 17 from 170
            while math.prod(map(len, _alphabets(padded))) < 10 * MIN_CODES:
                padded += "0"
        return self._same_shape(padded, attempt)

    def _same_shape(self, text: str, *parts: object) -> str:
        alphabets = _alphabets(text)
        index = 0
        for sign, alphabet in zip(text, alphabets, strict=True):
            index = index * len(alphabet) + max(alphabet.find(sign), 0)
        shape = "".join(a[0] if sign in a else sign for sign, a in zip(text, alphabets, strict=True))
        index = self._key.other(index, math.prod(map(len, alphabets)), shape, *parts)
        signs = []
        for alphabet in reversed(alphabets):
            index, place = divmod(index, len(alphabet))
            signs.append(alphabet[place])
        return "".join(reversed(signs))

    def _digits_of_name(self, digits: str, attempt: int) -> str:
        return str(self._key.number("digits", digits, attempt) % 10 ** (len(digits) + attempt))

    def _number(self, value: str) -> str:
        """As many digits, with the same sign and point."""
        body, mark, exponent = value.partition("e") if re.search(r"\de[+-]?\d+$", value) else (value, "", "")
        digits = iter(self._same_shape("".join(re.findall("[0-9]", body)), "number"))
        return re.sub("[0-9]", lambda _: next(digits), body) + mark + exponent

    def _date(self, value: str) -> str:
        day = self._within_block(date.fromisoformat(value[:10]).toordinal() - 1, DAYS_IN_BLOCK) + 1
        return date.fromordinal(min(day, date.max.toordinal())).isoformat() + value[10:]

    def _year(self, value: str) -> str:
        return str(self._within_block(int(value), YEARS_IN_BLOCK))

    def _within_block(self, number: int, size: int) -> int:
        block, place = divmod(number, size)
        return block * size + self._key.other(place, size, block)

    def _ip(self, value: str) -> str:
        """In 240.0.0.0/4 or fd00::/8, which are not on the internet."""
        address, slash, prefix = value.lower().partition("/")
        number = self._key.number("ip", address)
        if ":" in address:
            return f"{ipaddress.IPv6Address(0xFD << 120 | number % 2**120)}{slash}{prefix}"
        return f"{ipaddress.IPv4Address(0xF << 28 | number % 2**28)}{slash}{prefix}"

    def _address(self, identity: str) -> str:
        endings = import_module("faker.providers.address.en_US").Provider.street_suffixes
        rest, house = divmod(self._key.number("address", identity), 9999)
        street = invented_name(self._key, "last_names", identity).capitalize()
        return f"{house + 1} {street} {endings[rest % len(endings)]}"

    def _text(self, identity: str) -> str:
        """A sentence of about as many words, with nothing of the original."""
        vocabulary = import_module("faker.providers.lorem.en_US").Provider.word_list
        seed = self._key.derived("text", identity)
        length = min(max(identity.count(" ") + 1, 5), 60)
        return (
            " ".join(vocabulary[seed.number(n) % len(vocabulary)].lower() for n in range(length)).capitalize()
            + "."
        )


def fingerprint(key: Key) -> str:
    """The same for two builds if they make the same stand-ins, which Faker's lists have a part in."""
    return f"{key.number('fingerprint', digest(name_parts('first_names'), name_parts('last_names'))):064x}"[
        :12
    ]


def _alphabets(text: str) -> list[str]:
    """What each sign may become. A number neither gains nor loses a leading zero."""
    alphabets = [string.digits if sign in string.digits else string.ascii_lowercase for sign in text]
    if text.isascii() and text.isdecimal() and len(text) > 1:
        alphabets[0] = "0" if text[0] == "0" else string.digits[1:]
    return alphabets


def _spelt(code: str, like: str) -> str:
    """A code with the separators and letter case of another. What it has more goes after the last sign."""
    places = [found.start() for found in re.finditer(r"[^\W_]", like)]
    signs = list(like)
    for place, sign in zip(places, code, strict=False):
        signs[place] = sign.upper() if like[place].isupper() or like.isupper() else sign
    signs[places[-1]] += code[len(places) :]
    return "".join(signs)
