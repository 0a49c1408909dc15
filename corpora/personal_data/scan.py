"""Finds personal data in texts and in a table's fields."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import polars as pl

from taskmill.corpora.personal_data.column_kinds import kind_by_name, may_name_people, names_things
from taskmill.corpora.personal_data.fields import Field
from taskmill.corpora.personal_data.kinds import STAND_IN_COUNTRY, Kind
from taskmill.corpora.personal_data.name_lists import full_names_in, is_full_name, is_known_name
from taskmill.corpora.personal_data.shapes import Shape, could_be_phone, matches, worth_a_look

VALUES_JUDGED = 500  # of a field, to tell what it holds as a whole
MIN_SHARE = 0.5
MIN_SHARE_OF_NAMED = 0.25  # where the field's name already suggests people
MIN_NAMES = 3  # in a field whose name suggests nothing
MIN_CODES = 5  # fewer cannot show that they pass a check by chance
SENTENCE = r"\S+\s+\S+\s+\S+\s+\S"

# What a value must look like to be of the kind that its field's name says.
_FITS = {
    Kind.NAME: r"^\D*[^\W\d_]{2}\D*$",
    Kind.ADDRESS: r"^[^@]*(?:[^\W\d_]{2}[^@]*\s|\s[^@]*[^\W\d_]{2}|[\u3040-\u9fff]{3})[^@]*$",
    Kind.BIRTH_DATE: r"\d{4}.*\d\d|\d.*\d{4}|\d+[./-]\w+[./-]\d+",
    Kind.NATIONAL_ID: r"(?:\d\D?){6}",
    Kind.CARD: r"(?:\d\D?){12}",
    Kind.IBAN: r"(?:\d\D?){6}",
    Kind.IP_ADDRESS: r"^\d+(?:\.\d+){3}|^[\da-fA-F]*:[\da-fA-F]*:",
}

_STREET = re.compile(
    r"^(?=.{8,150}$)(?:"
    r"\d+[a-z]?,? (?:\w+\.? ){1,3}"
    r"(?:street|st|road|rd|avenue|ave|lane|ln|drive|boulevard|blvd|way|court|place)\b"
    r"|.*, [A-Z]{2} \d{5}(?:-\d{4})?$|.*[\s,][A-Z]{1,2}\d[A-Z\d]? \d[A-Z]{2}$"
    r"|(?:\d+,? )?(?:rue|avenue|boulevard|chemin|calle|avenida|rua|via|viale|piazza|ul\.|ulica) \D+\d"
    r"|\D+(?:stra(?:ß|ss)e|str\.|gasse|weg|platz|allee|straat|laan|gatan|vej) \d)",
    re.IGNORECASE | re.DOTALL,
)

Values = dict[Kind, set[str]]


@dataclass(frozen=True)
class Finding:
    """Personal data of one kind in one place."""

    environment: str
    place: str  # a column as a recipe names it, or words such as "the file 'AUTHORS'"
    kind: Kind
    count: int  # of distinct values

    @property
    def sentence(self) -> str:
        return f"{self.environment}: {self.kind.counted(self.count)} in {self.place}"


def findings_of(environment: str, place: str, found: Values) -> list[Finding]:
    return [Finding(environment, place, kind, len(found[kind])) for kind in Kind if found.get(kind)]


def scan_texts(texts: Iterable[str]) -> Counter[Kind]:
    """How many distinct values of each kind the texts hold. Stand-ins do not count."""
    return Counter({kind: len(values) for kind, values in values_in_texts(texts).items()})


def values_in_texts(texts: Iterable[str]) -> Values:
    """The values that have the shape of personal data, by kind."""
    lines = {line for text in texts for line in text.encode(errors="replace").decode().splitlines()}
    return _shaped(pl.Series(list(lines), dtype=pl.String))


def _shaped(texts: pl.Series) -> Values:
    found: defaultdict[Kind, set[str]] = defaultdict(set)
    codes: defaultdict[Shape, dict[str, bool]] = defaultdict(dict)
    for text in worth_a_look(texts):
        for shape, value in matches(text):
            if shape.needs_company(value, text):
                codes[shape][value] = shape.is_real(value)
            elif shape.is_real(value):
                found[shape.kind].add(value)
    for shape, checked in codes.items():
        real = {value for value, passes in checked.items() if passes}
        if real and (len(checked) < MIN_CODES or len(real) >= MIN_SHARE * len(checked)):
            found[shape.kind] |= real
    return dict(found)


def values_in_field(field: Field, *, by_shape_alone: bool = False) -> Values:
    """All of a field's values if it is one of personal data, or else what stands inside them."""
    if not by_shape_alone and (kind := kind_of_field(field)):
        return {kind: set(field.values)}
    found = _shaped(field.values)
    if not (by_shape_alone or names_things(*field.path[-2:])):
        sentences = field.values.filter(field.values.str.contains(SENTENCE))
        likely = sentences.filter(
            sentences.str.contains(r"\p{Lu}\w+ \p{Lu}") & sentences.str.contains(r"\b\p{Ll}{2}")
        )
        found[Kind.NAME] = {name for text in likely for name in full_names_in(text)}
    return {kind: values for kind, values in found.items() if values}


def kind_of_field(field: Field) -> Kind | None:
    """The kind of a whole field, by its name and by Faker's lists of names. Emails show by their shape."""
    owner, name = field.path[-2:]
    values = field.values.str.strip_chars()
    values = values.filter((values != "") & ~values.str.contains(rf"^\+?{STAND_IN_COUNTRY}\D?\d{{4}}"))
    judged = values.sort().gather_every(len(values) // VALUES_JUDGED + 1).to_list()
    named = kind_by_name(name)
    if not judged or named is Kind.EMAIL:
        return None
    if named and not (named is Kind.NAME and names_things(owner, name)):
        fits = could_be_phone if named is Kind.PHONE else re.compile(_FITS[named], re.DOTALL).search
        if sum(bool(fits(value)) for value in judged) >= MIN_SHARE_OF_NAMED * len(judged):
            return named
    if names_things(owner, name):
        return None
    if sum(bool(_STREET.search(value)) for value in judged) >= max(MIN_NAMES, MIN_SHARE * len(judged)):
        return Kind.ADDRESS
    if not values.str.contains(r"^\D+$").any():
        return None
    full = sum(map(is_full_name, judged))
    if may_name_people(owner, name):
        single = sum(map(is_known_name, judged))
        return Kind.NAME if full + single >= MIN_SHARE_OF_NAMED * len(judged) else None
    return Kind.NAME if full >= max(MIN_NAMES, MIN_SHARE * len(judged)) else None
