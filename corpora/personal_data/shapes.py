"""Finds the personal data that has a shape of its own: emails, phones, cards, IBANs, ids, IP addresses."""

import ipaddress
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import phonenumbers
import polars as pl
from stdnum import iban, luhn
from stdnum.util import get_cc_module

from taskmill.corpora.personal_data.escapes import ESCAPE, unescaped
from taskmill.corpora.personal_data.kinds import STAND_IN_COUNTRY, STAND_IN_DOMAIN, Kind

_LETTER = "a-zA-Z\u00c0-\u00d6\u00d8-\u052f"  # not all of Unicode: Chinese leaves no space before an email
_SIGN = f"0-9_{_LETTER}"
# Python and polars both read these three.
EMAIL = rf"[{_SIGN}][{_SIGN}.+'-]{{0,63}}@(?:[{_SIGN}-]{{1,63}}\.)+[{_LETTER}]{{2,24}}"
UUID = r"[0-9a-fA-F]{8}-(?:[0-9a-fA-F]{4}-){3}[0-9a-fA-F]{12}"
TIMESTAMP = r"\b[12]\d{3}-[01]\d-[0-3]\d[ T][0-2]\d:\d\d(?::\d\d(?:\.\d+)?)?(?:[+-]\d\d(?::?\d\d)?)?"

_WORTH_A_LOOK = r"@|(?:\d[^\w\n]{0,3}){6}|\d\.\d+\.\d+\.\d|[0-9a-fA-F]:[0-9a-fA-F]*:|[A-Z]{6}\d\d[A-Z]"
_START, _END = r"(?<![\w+])(?<!\w[-./])", r"(?!\w)(?![-./]\d)"  # not a part of a longer code or a number
_FILE_SUFFIXES = ("png", "jpg", "jpeg", "gif", "svg", "webp", "js", "css", "json", "service", "patch")
_NO_PERSON = re.compile(r"(?:git|no-?reply|do-?not-?reply)@", re.IGNORECASE)
_REGIONS = ("GB", "DE", "FR", "IT", "NL", "BE", "CH", "AT", "SE", "AU", "NZ", "JP", "KR", "IN", "ZA", "TR")
_PHONE_CUE = r"(?i:\b(?:tel|(?:tele)?(?:phone|fon)|téléphone|teléfono|mobile?|cell|fax|call|whatsapp)\b)"
_BARE_NUMBER = r"[2-6]\d{12,18}"
_CARD_CUE = r"(?i:\b(?:card|cc|visa|mastercard|amex|pan)\b)"


@dataclass(frozen=True)
class Shape:
    kind: Kind
    pattern: re.Pattern[str]  # the value is its group `value`, or else all of it
    is_real: Callable[[str], bool]
    by_chance: bool = False  # some codes of other things pass too

    def needs_company(self, value: str, text: str) -> bool:
        """Whether nothing but its check tells this value from another code, so that others must pass too."""
        return self.by_chance and (value == text or value.isdecimal())


def digits_of(text: str) -> str:
    return re.sub(r"\D", "", text)


def _is_email(value: str) -> bool:
    domain = value.rpartition("@")[2].lower()
    stands_in = STAND_IN_DOMAIN.startswith(domain)  # a table in a prompt may cut it short
    return not (stands_in or domain.rpartition(".")[2] in _FILE_SUFFIXES or _NO_PERSON.match(value))


def _is_international(value: str) -> bool:
    if re.fullmatch(r"\+\d+\.\d+", value) and not re.fullmatch(r"\+\d{1,3}\.\d{9,10}", value):
        return False  # a signed decimal
    groups = re.findall(r"\d+", value)
    if max(map(len, groups)) < 2:
        return False
    # The pattern may have run on into a number that follows.
    numbers = (_parsed("+" + "".join(groups[:end]).removeprefix("00")) for end in range(len(groups), 0, -1))
    return any(
        number and number.national_number >= 10**6 and phonenumbers.is_possible_number(number)  # type: ignore[operator]
        for number in numbers
    )


def _is_national(value: str) -> bool:
    if _is_date(value) or not 9 <= len(digits_of(value)) <= 12:
        return False
    numbers = (_parsed(value, region) for region in _REGIONS)
    return any(number and phonenumbers.is_valid_number(number) for number in numbers)


def could_be_phone(value: str) -> bool:
    """Whether something that is said to be a phone number has the digits for one, and is no stand-in."""
    digits = digits_of(value)
    return 7 <= len(digits) <= 20 and not digits.startswith(STAND_IN_COUNTRY) and not _is_date(value)


def _is_date(value: str) -> bool:
    return bool(re.match(r"\d\d?([-./])\d\d?\1(?:19|20)\d\d\b|(?:19|20)\d\d([-./])\d\d?\2\d\d?\b", value))


def _parsed(number: str, region: str | None = None) -> phonenumbers.PhoneNumber | None:
    try:
        return phonenumbers.parse(number, region)
    except phonenumbers.NumberParseException:
        return None


def _is_card(value: str) -> bool:
    digits = digits_of(value)
    issued = re.fullmatch(
        r"4\d{12}(?:\d{3}){0,2}|(?:5[1-5]|2[2-7]|35|6\d)\d{14}|3[0468]\d{12}|3[47]\d{13}", digits
    )
    return bool(issued) and luhn.is_valid(digits)


def _is_iban(value: str) -> bool:
    groups = value.split()  # the pattern may have run on into a word that follows
    return any(iban.is_valid("".join(groups[:end]), check_country=False) for end in range(len(groups), 0, -1))


def _is_public_address(value: str) -> bool:
    try:
        address = ipaddress.ip_address(value)
    except ValueError:
        return False
    if address.version == 6:
        return address in ipaddress.ip_network("2000::/3")
    for_examples = value.startswith(("192.0.2.", "198.51.100.", "203.0.113."))
    like_a_version = max(address.packed) < 32 or value.endswith(".0.0")
    return (address.is_global or for_examples) and not (address.is_multicast or like_a_version)


def _shape(kind: Kind, pattern: str, is_real: Callable[[str], bool], by_chance: bool = False) -> Shape:
    return Shape(kind, re.compile(f"{_START}(?:{pattern}){_END}"), is_real, by_chance)


def _national_id(country: str, name: str, pattern: str) -> Shape:
    return _shape(Kind.NATIONAL_ID, pattern, get_cc_module(country, name).is_valid, by_chance=True)  # type: ignore[union-attr]


SHAPES = (
    Shape(Kind.EMAIL, re.compile(EMAIL), _is_email),
    _shape(
        Kind.PHONE, r"(?:\+|(?<!\d )00(?=[1-9]\d{0,2}[ -]))[1-9](?:[ ()./-]{0,3}\d){6,16}", _is_international
    ),
    _shape(
        Kind.PHONE, r"(?:(?:00)?1[-. ])?(?:\(\d{3}\) ?|\d{3}[-.])\d{3}[-. ]\d{4}(?:x\d+)?", could_be_phone
    ),
    _shape(Kind.PHONE, r"(?<!\d )[2-9]\d\d [2-9]\d\d \d{4}(?! \d)", could_be_phone),
    _shape(
        Kind.PHONE,
        r"(?<!\d )\(?0[1-9]\d{0,3}\)?(?:(?:[ /-]| / )\d{2,8}){1,4}|0[1-9](?:\.\d\d){4}",
        _is_national,
        True,
    ),
    _shape(
        Kind.PHONE,
        _PHONE_CUE
        + r"(?:[ .:=#\"']+(?:me|us|on|at|is|no|number))*[ .:=#\"']+(?P<value>\(?\d(?:[ ()./-]{0,2}\d){6,14})",
        could_be_phone,
    ),
    _shape(Kind.CARD, r"(?<!\d )\d{4}([ -])(?:\d{4}\1\d{4}\1\d{4}|\d{6}\1\d{4,5})(?! \d{4})", _is_card, True),
    _shape(Kind.CARD, _BARE_NUMBER, _is_card, True),
    _shape(Kind.CARD, _CARD_CUE + r"\D{1,20}(?P<value>\d{13,19})", _is_card),
    _shape(Kind.IBAN, r"[A-Z]{2}\d\d(?: ?[A-Z0-9]{4}){2,7}(?: ?[A-Z0-9]{1,3})?", _is_iban, True),
    _shape(Kind.IP_ADDRESS, r"(?<![=~]=)(?<!ersion )(?:\d{1,3}\.){3}\d{1,3}", _is_public_address, True),
    _shape(Kind.IP_ADDRESS, r"(?<!:)[23][0-9a-fA-F]{3}(?::[0-9a-fA-F]{0,4}){2,7}", _is_public_address),
    _national_id("us", "ssn", r"\d{3}-\d\d-\d{4}"),
    _national_id("br", "cpf", r"\d{3}\.\d{3}\.\d{3}-\d\d"),
    _national_id("ch", "ssn", r"756\.\d{4}\.\d{4}\.\d\d"),
    _national_id("cn", "ric", r"[1-8]\d{5}(?:19|20)\d{9}[\dX]"),
    _national_id("es", "dni", r"\d{8}-?[A-Z]"),
    _national_id("es", "nie", r"[XYZ]-?\d{7}-?[A-Z]"),
    _national_id("fi", "hetu", r"\d{6}[-+A]\d{3}[\dA-Y]"),
    _national_id("fr", "nir", r"[12] \d\d \d\d \d[\dAB] \d{3} \d{3} \d\d"),
    _national_id("in", "aadhaar", r"(?<!\d )[2-9]\d{3} \d{4} \d{4}(?! \d)"),
    _national_id("it", "codicefiscale", r"[A-Z]{6}\d\d[A-Z]\d\d[A-Z]\d{3}[A-Z]"),
    _national_id("kr", "rrn", r"\d{6}-\d{7}"),
    _national_id("mx", "curp", r"[A-Z]{4}\d{6}[HM][A-Z]{5}[A-Z\d]\d"),
    _national_id("se", "personnummer", r"(?:19|20)?\d{6}-\d{4}"),
    # The British number has no check digit, only letters that are never used.
    _shape(
        Kind.NATIONAL_ID,
        r"[A-Z]{2}(?: ?\d\d){3} ?[A-Z]",
        lambda value: bool(re.fullmatch(r"[^DFIQUV][^DFIOQUV].*[A-D]", value)),
        True,
    ),
)


def worth_a_look(texts: pl.Series) -> list[str]:
    """The texts in which a shape could match, unescaped, and without their uuids and timestamps."""
    rest = texts.str.replace_all(f"{UUID}|{TIMESTAMP}", "_")
    return list(map(unescaped, rest.filter(rest.str.contains(f"{_WORTH_A_LOOK}|{ESCAPE}"))))


def matches(text: str) -> Iterator[tuple[Shape, str]]:
    """Each value in the text that has a shape, whether or not it passes that shape's check."""
    for shape in SHAPES if "@" in text else SHAPES[1:]:
        for match in shape.pattern.finditer(text):
            yield shape, match.groupdict().get("value", match[0])


def kind_in(text: str) -> Kind | None:
    """The kind of the first personal value in one text."""
    return next((shape.kind for shape, value in matches(text) if shape.is_real(value)), None)
