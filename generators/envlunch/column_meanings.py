"""What an analyst would do with a column, judged by its name. It refines the roles, and errs towards no."""

import re
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from typing import NamedTuple

from taskmill.generators.common.column_names import head_word, singular, word_set, words
from taskmill.generators.common.plain_names import called
from taskmill.generators.envlunch.encoded_database import EncodedDatabase
from taskmill.generators.envlunch.numpy_frame import Field
from taskmill.generators.envlunch.operators import Sign
from taskmill.schemas.database import Role

_LEAST_FILLED = 0.6  # of a category's cells

# Numbers that say where or which, and not how much.
_PLACES = word_set("lat latitude lon lng longitude dir direction position pos grid rank slope acct gl ledger")
_PLACE_ENDINGS = word_set("long x y z order min hr minute day account department dept")
_FREE_TEXT = word_set(
    "address street initial init note comment detail other column email combined contact head body message"
)
_FIRST_NAMES = word_set("first fname firstname forename given")
_LAST_NAMES = word_set("last lname lastname surname family")
_PERSONS = word_set("full ship bill recipient")
_NAMES = word_set("name title")
_DELETIONS = word_set("deleted del")
_BIRTHS = word_set("birth dob born birthday")

_INCOME = word_set("revenue sale gross domgross intgross turnover")
_COSTS = word_set("cost budget expense spend")
_MONEY = _INCOME | _COSTS | word_set("amount amt fee fare freight payment subsidy profit tax gdp gnp")
_PRICES = word_set("price prc cost rate fee fare wage")
_QUANTITIES = word_set("quantity qty unit hour night seat case item day copy")
_VOLUMES = word_set("passenger population pop quantity qty employee visitor customer hour mwh")
_TOTALS = (
    _MONEY
    | _VOLUMES
    | word_set("""
        total count cnt num number salary wage value balance capacity attendance enrollment undergraduate
        graduate faculty employed unemployed men women precipitation rainfall area duration distance stock
    """)
)
_NEVER_TOTALS = word_set("price prc limit lim record premium year since per term available")
_STOCKS = word_set("enrollment enrolment population faculty headcount balance stock inventory capacity")
_RUNNING_TABLES = word_set("standing snapshot")  # whose figures are totals so far
# Whole numbers that sort things into kinds. Others that repeat, such as a reorder level, are settings.
_GRADES = word_set(
    "grade class tier rating star size priority stage type status category cylinder quarter code"
)
_UNITS = word_set("millisecond second minute byte metre inch mm")


class _Pairing(NamedTuple):
    """Two measures that combine: one with a word of `first` in its name, and one with a word of `second`."""

    first: frozenset[str]
    sign: Sign
    second: frozenset[str]
    same_subject: bool = False  # the rest of their names must be the same: `max_wind` and `min_wind`


_PAIRINGS = (
    _Pairing(_QUANTITIES, "*", _PRICES),
    _Pairing(_INCOME | word_set("price"), "-", _COSTS),
    _Pairing(word_set("fee amount total"), "-", word_set("discount payment refund")),
    _Pairing(word_set("max maximum"), "-", word_set("min minimum"), True),
    _Pairing(word_set("highest"), "-", word_set("lowest"), True),
    _Pairing(word_set("actual"), "-", word_set("average planned budgeted target expected"), True),
    _Pairing(word_set("purchased"), "-", word_set("used"), True),
    _Pairing(word_set("home"), "-", word_set("away"), True),
    _Pairing(word_set("home"), "+", word_set("away"), True),
    _Pairing(word_set("net"), "+", word_set("tax"), True),
    _Pairing(word_set("undergraduate"), "+", word_set("graduate"), True),
    _Pairing(word_set("used"), "/", word_set("purchased"), True),
    _Pairing(_MONEY, "/", _VOLUMES),
    _Pairing(_INCOME, "/", word_set("budget")),
    _Pairing(word_set("population pop"), "/", word_set("area")),
    _Pairing(word_set("fatality death injury"), "/", word_set("accident incident")),
    _Pairing(word_set("women men employed unemployed"), "/", word_set("total"), True),
)


@cache
def _words(name: str) -> frozenset[str]:
    return frozenset(map(singular, words(name)))


@lru_cache(maxsize=1)
def subjects(db: EncodedDatabase) -> frozenset[Field]:
    """The stored columns that a question could be about: no coordinate, address, remark or rarity."""
    return frozenset(
        field for fields in db.fields.values() for field in fields.values() if _is_subject(db, field)
    )


def _is_subject(db: EncodedDatabase, field: Field) -> bool:
    frame = db.visible.tables[str(field.table)]
    if _words(called(field)) & _DELETIONS:
        return False
    if field.role is Role.MEASURE:
        is_amount = (
            _words(called(field)).isdisjoint(_PLACES) and head_word(called(field)) not in _PLACE_ENDINGS
        )
        is_current = _words(str(field.table)).isdisjoint(_RUNNING_TABLES)
        return is_amount and is_current and len(frame.distinct(field)) > 2
    if field.role is Role.YEAR:  # beside a date, `record_high_year` is a remark and not when a row happened
        return len(words(called(field))) <= 2 or not any(other.temporal for other in frame.fields)
    if field.role is not Role.CATEGORY:
        return True
    if _words(called(field)) & _FREE_TEXT or _is_part_of_name(field, _FIRST_NAMES | _LAST_NAMES | _PERSONS):
        return False
    if len(frame.ordered(field)) < frame.size * _LEAST_FILLED:
        return False
    if field.type != "text":
        return len(frame.distinct(field)) <= 2 or singular(head_word(called(field))) in _GRADES
    # Figures that had to stay text, such as lap times, sort nothing into kinds.
    codes = frame.distinct(field)[:20]
    return 2 * sum(bool(re.search(r"[^\W\d_]", db.codec.texts[int(code)])) for code in codes) > len(codes)


def naming_fields(fields: Iterable[Field]) -> tuple[Field, ...]:
    """Of one table's columns, those that name a row: a name or title, or a first and a last name; or ()."""
    labels = [field for field in fields if field.role is Role.LABEL]
    first, last = ([f for f in labels if _is_part_of_name(f, part)] for part in (_FIRST_NAMES, _LAST_NAMES))
    if last:
        return (*first[:1], last[0])
    plain = [field for field in labels if _words(called(field)).isdisjoint(_FREE_TEXT)]
    return tuple([field for field in plain if _words(called(field)) & _NAMES][:1] or plain[:1])


def _is_part_of_name(field: Field, part: frozenset[str]) -> bool:
    found = _words(called(field)) & part
    return bool(found) and ("name" in _words(called(field)) or any(word.endswith("name") for word in found))


def is_searched(field: Field) -> bool:
    """Whether people look for a word in it, as in a title; not so in a person's name or a place's."""
    return bool(_words(called(field)) & word_set("title description song major job product course subject"))


def is_birth_date(field: Field) -> bool:
    return bool(_words(called(field)) & _BIRTHS)


def is_stock(field: Field) -> bool:
    """Whether it is how much there is at a time, like a population, and not how much happened in it."""
    return bool(field.table and _words(called(field)) & _STOCKS)


def has_total(field: Field) -> bool:
    """Whether its sum is a figure that someone wants: money, or a count of things such as `goals`."""
    if not field.additive or not field.table:
        return field.additive
    named = _words(called(field))
    counted = field.type == "integer" and any(singular(word) != word for word in words(called(field)))
    return named.isdisjoint(_NEVER_TOTALS | _UNITS) and (counted or bool(named & _TOTALS))


def combinations(fields: Sequence[Field]) -> list[tuple[Field, Sign, Field]]:
    """The arithmetic that means something among these measures: `quantity * price`, `revenue - cost`."""
    found = [
        (first, pairing.sign, second)
        for pairing in _PAIRINGS
        for first in fields
        if _words(called(first)) & pairing.first
        for second in fields
        if second is not first and _words(called(second)) & pairing.second and _pair(pairing, first, second)
    ]
    # A line's own price is what was paid, and its product's is not.
    at_hand = {(first, sign) for first, sign, second in found if first.table == second.table}
    return [(a, sign, b) for a, sign, b in found if a.table == b.table or (a, sign) not in at_hand]


def _pair(pairing: _Pairing, first: Field, second: Field) -> bool:
    ours, theirs = _words(called(first)), _words(called(second))
    if pairing.sign == "*":
        # A price for each unit, and not a cost that is a total already.
        per_unit = not second.additive or bool(theirs & word_set("price prc unit"))
        return first.additive and ours.isdisjoint(_PRICES) and per_unit
    if first.table != second.table:
        return False
    if pairing.same_subject:
        return ours - pairing.first == theirs - pairing.second
    # Of one period, and both totals or both rates.
    periods = [{word for word in named if word.isdigit()} for named in (ours, theirs)]
    alike = first.additive == second.additive and (pairing.sign == "-" or first.additive)
    return periods[0] == periods[1] and alike and ours.isdisjoint(pairing.second)
