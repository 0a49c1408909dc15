"""Tells which form of stand-in a listed value gets, and what makes two spellings one value."""

import re
from enum import StrEnum

import phonenumbers
import polars as pl

from taskmill.corpora.personal_data.column_kinds import kind_by_name, may_name_people, names_surnames
from taskmill.corpora.personal_data.kinds import Kind
from taskmill.corpora.personal_data.name_lists import PARTICLES
from taskmill.corpora.personal_data.shapes import EMAIL
from taskmill.generators.common.column_names import names_an_identifier, words
from taskmill.generators.sources.privacy.words import UNSPACED
from taskmill.schemas.database import ColumnPath, Role

PHONE_NUMBER = r"\+?\(?\d(?:[\s().\u2010-\u2015-]{0,3}\d|\s?/\s?\d{2,6}\b|/\d){6,19}"
_COUNTRY = "|".join(map(str, phonenumbers.COUNTRY_CODE_TO_REGION_CODE))


class Form(StrEnum):
    EMAIL = "email"
    PHONE = "phone"
    NAME = "name"
    ADDRESS = "address"
    DATE = "date"
    YEAR = "year"
    IP_ADDRESS = "IP address"
    CODE = "code"  # it stands for someone, so it is looked for in text
    NUMBER = "number"  # a quantity or a postcode, which many share
    TEXT = "text"


_BY_KIND = {
    Kind.EMAIL: Form.EMAIL,
    Kind.PHONE: Form.PHONE,
    Kind.NAME: Form.NAME,
    Kind.ADDRESS: Form.ADDRESS,
    Kind.BIRTH_DATE: Form.DATE,
}


def expected_form(path: ColumnPath, role: Role | None = None) -> Form | None:
    """What a field's name and its column's role suggest, for values whose own shape does not tell."""
    owner, name = path[-2:]
    if kind := kind_by_name(name):
        return _BY_KIND.get(kind, Form.CODE)
    if not {"zip", "zipcode", "postcode", "postal", "postalcode", "plz"}.isdisjoint(words(name)):
        return Form.NUMBER
    if names_an_identifier(name):
        return Form.CODE
    if role is Role.YEAR:
        return Form.YEAR
    if may_name_people(owner, name) or names_surnames(name) or words(name)[-1:] == ("name",):
        return Form.NAME
    return None if role in (Role.KEY, Role.LABEL) else Form.NUMBER


def forms_of(values: pl.Series, expected: Form | None) -> pl.Series:
    """The form of each value, or NULL for one with no letter or digit. No other row has a say in it."""
    value = pl.col("value").str.strip_chars()
    has = value.str.contains
    only_if = {form: pl.lit(expected is form) for form in Form}
    particles = "|".join(sorted(PARTICLES))
    has_small_word = value.str.replace_all(rf"\b(?:{particles})\b", "").str.contains(r"\s\p{Ll}")
    rules = [
        (Form.EMAIL, has(EMAIL if expected is Form.EMAIL else f"^{EMAIL}$")),
        (
            Form.DATE,
            has(r"^\d{4}-\d\d-\d\d(?:[ T]\d\d:[\d:.+Z-]+)?$")
            & value.str.head(10).str.to_date("%F", strict=False).is_not_null(),
        ),
        (Form.PHONE, only_if[Form.PHONE] & has(PHONE_NUMBER) & ~has(r"^-?(?:\d{16,}|\d+\.\d+(?:e.*)?)$")),
        (
            Form.IP_ADDRESS,
            has(r"^(?:\d{1,3}(?:\.\d{1,3}){3}|(?:[0-9a-fA-F]{0,4}:){3,7}[0-9a-fA-F]{0,4})(?:/\d+)?$"),
        ),
        (
            Form.PHONE,
            has(r"^(?:\+\d(?:[ ().-]{0,3}\d){7,14}|(?:1[ .-])?\(?\d{3}[ ).-]+\d{3}[ .-]\d{4})(?:x\d+)?$"),
        ),
        (Form.YEAR, only_if[Form.YEAR] & has(r"^[12]\d{3}$")),
        (Form.NUMBER, (only_if[Form.NUMBER] | only_if[Form.ADDRESS]) & has(r"^-?\d{1,8}$")),
        (Form.NUMBER, has(r"^-?\d+(?:\.\d+|(?:\.\d+)?e[+-]?\d+)$") | (only_if[Form.DATE] & has(r"\d"))),
        (Form.ADDRESS, only_if[Form.ADDRESS] & has(r"\p{L}")),
        (Form.TEXT, has(EMAIL) | has(rf"[{UNSPACED}]{{12}}") | (value.str.len_chars() > 100)),
        (Form.NAME, ~has(r"[0-9]") & has(r"\p{L}") & (only_if[Form.NAME] | ~has_small_word)),
        (Form.NAME, only_if[Form.NAME] & has(r"\p{L}{2}\s+\p{L}{2}")),
        (Form.TEXT, has_small_word),
        (Form.CODE, has(r"[0-9a-zA-Z]")),
        (Form.TEXT, has(r"[\p{L}\p{N}]")),
    ]
    # Each rule sees only what the earlier ones left, since a column of millions mostly fits one of the first.
    forms = pl.repeat(None, len(values), dtype=pl.String, eager=True)
    rest = pl.DataFrame({"value": values}).with_row_index().drop_nulls()
    for form, fits in rules:
        if rest.height and (found := rest.select(fits).to_series()).any():
            forms.scatter(rest["index"].filter(found), form.value)
            rest = rest.filter(~found)
    return forms


def phone_identities(numbers: pl.Series) -> pl.Series:
    """Each number's digits after its country and trunk prefixes: the same for +49 30 12345 and 030/12345."""
    digits = numbers.str.replace_all(r"[^0-9+]", "")
    abroad = digits.str.replace(r"^(?:00|011)([1-9]\d{9,})$|^([1-9]\d{11,})$", "+${1}${2}")
    national = abroad.str.replace(rf"^\+(?:{_COUNTRY})?", "").str.strip_chars_start("0")
    return national.str.replace(r"^1(\d{10})$", "${1}")


def code_identity(code: str) -> str:
    """A code's letters and digits: the same for `GB29 NWBK` and `gb29nwbk`."""
    return re.sub(r"[\W_]", "", code.lower())


def code_identities(codes: pl.Series) -> pl.Series:
    return codes.str.to_lowercase().str.replace_all(r"[^\p{L}\p{N}]", "")
