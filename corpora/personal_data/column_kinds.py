"""What a column's name says of the personal data in it."""

import re
import unicodedata
from functools import cache

from taskmill.corpora.personal_data.kinds import Kind

_PEOPLE = (
    "user|customer|cust|client|employee|emp|staff|person|people|contact|member|patient|student|teacher"
    "|instructor|professor|physician|doctor|nurse|owner|manager|author|buyer|guest|passenger|driver|recipient"
    "|sender|requester|assignee|applicant|candidate|subscriber|lead|agent|rep|holder|cardholder|donor|tenant"
    "|player|kunde|mitarbeiter|cliente"
)
_GIVEN = (
    "(?:first|given|middle|fore|christian|nick|f)_?(?:name|nm)|vorname|prenom|voornaam|imie|fornamn|etunimi"
)
_SURNAME = (
    "(?:last|family|maiden|sur|l)_?(?:name|nm)|nachname|familienname|apellidos?|cognome|sobrenome|achternaam"
    "|nazwisko|efternamn|sukunimi|nom_de_famille"
)
_NUMBER = r"(?:_?(?:no|nr|num|nbr|number|nummer|numero|id|e164))?"
_BY_NAME = {
    Kind.EMAIL: "e_?mail(?:_?addr(?:ess)?)?",
    Kind.IP_ADDRESS: "ip(?:_?v_?[46])?(?:_?addr(?:ess)?)?|remote_addr",
    Kind.PHONE: r"(?:\w*phone|tel|telefon[oe]?|telefoon|mobile?|cell|fax|msisdn|handy|movil|whatsapp)"
    + _NUMBER,
    Kind.BIRTH_DATE: "dob|birth_?(?:date|day|dt)|date_?of_?birth|date_birth|born(?:_on|_at)?"
    "|geburts(?:datum|tag)|date_(?:de_)?naissance|fecha_(?:de_)?nacimiento|geboortedatum",
    Kind.NATIONAL_ID: "(?:ssn|social_security|national_id|national_insurance|nino|passport|tax_?id|taxpayer"
    f"|drivers?_licen[cs]e|cpf|dni|bsn|pesel|aadhaar|personnummer|codice_fiscale|steuer_?id){_NUMBER}",
    Kind.CARD: f"(?:credit|debit|payment)_?card{_NUMBER}|(?:card|cc)_?(?:no|num|number)",
    Kind.IBAN: f"(?:iban|bank_account){_NUMBER}",
    Kind.ADDRESS: r"(?<!mac_)(?:\w*address|addr|street|strasse|anschrift|adresse?|direccion)"
    "(?:_?(?:line|name))?",
    Kind.NAME: f"{_GIVEN}|{_SURNAME}|(?:full|legal|real|contact|person)_?(?:name|nm)",
}
_THINGS = (
    "city|town|village|county|country|state|province|region|district|place|location|airport|station|street"
    "|colou?r|month|product|item|brand|maker?|manufacturer|model|company|organi[sz]ation|org"
    "|business|vendor|supplier|shop|store|school|campus|college|university|team|club|title|song|track"
    "|album|film|movie|category|genre|language|currency|capital"
    "|continent|nationality|territory|building|department|dept|winery|circuit"
)


@cache
def _plain(name: str) -> str:
    """`Prénom` is prenom, and `homePhone2` is home_phone."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", name).casefold()
    letters = unicodedata.normalize("NFKD", spaced).encode("ascii", "ignore").decode()
    return re.sub(r"_?(?<!e16)(?<!v)\d$", "", "_".join(re.findall(r"[a-z0-9]+", letters)))


def _ends_in(pattern: str, name: str) -> bool:
    return bool(re.search(f"(?:^|_)(?:{pattern})(?:s|es)?(?:_(?:home|work|office))?$", _plain(name)))


def kind_by_name(name: str) -> Kind | None:
    """The kind that a column or a JSON field of this name holds, such as PHONE for `home_phone`."""
    return next((kind for kind, pattern in _BY_NAME.items() if _ends_in(pattern, name)), None)


def names_given_names(name: str) -> bool:
    return _ends_in(_GIVEN, name)


def names_surnames(name: str) -> bool:
    return _ends_in(_SURNAME, name)


def may_name_people(owner: str, name: str) -> bool:
    """True for `customer_name`, `assignee`, and the `name` of a table or a JSON field `patients`."""
    if _ends_in(f"(?:{_PEOPLE})(?:_?name)?|by|first|last", name):
        return True
    return _plain(name) in ("name", "nom", "nombre", "nome", "naam") and _ends_in(_PEOPLE, owner)


def names_things(owner: str, name: str) -> bool:
    """True for `city`, `product_name`, and the `name` of a table `stations`."""
    subject = re.sub("ies$", "y", _plain(owner if _plain(name) in ("name", "full_name") else name))
    return _ends_in(f"(?:{_THINGS})(?:_?name)?", subject)
