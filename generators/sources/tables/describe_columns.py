"""Gives a column its role, plain name and description: the recipe's, the source's, or inferred."""

import re
from dataclasses import dataclass

import polars as pl

from taskmill.generators.common.column_names import word_set, words
from taskmill.generators.common.plain_names import plain_name, spelt_out
from taskmill.generators.sources.tables.infer_roles import ColumnProfile, infer_role, is_additive, points_into
from taskmill.schemas.database import Column, ColumnType, Role
from taskmill.schemas.errors import InputError
from taskmill.schemas.recipe import ColumnSettings

MAX_DESCRIPTION = 300  # characters of a source's comment
MAX_NAME_WORDS = 5

_TYPES: dict[type[pl.DataType], ColumnType] = {
    pl.Int64: "integer",
    pl.Float64: "real",
    pl.String: "text",
    pl.Boolean: "boolean",
    pl.Date: "date",
    pl.Datetime: "timestamp",
}
_TYPES_OF_ROLES = {
    Role.MEASURE: ("integer", "real"),
    Role.YEAR: ("integer",),
    Role.DATE: ("date", "timestamp"),
}
_CONTAINERS = word_set("""
    attributes attrs config custom data details extra fields info json meta metadata options params payload
    preferences prefs properties props settings
""")
_UNITS = {"kg": "weight in kg", "km": "distance in km"}
_END_OF_PHRASE = re.compile(
    r"\s*(?:[:;,.(]| - | (?:in|of|for|by) (?:the|a|an|this|each)\b| (?:that|which|when)\b)"
)


@dataclass(frozen=True)
class ColumnFacts:
    """What is known of a column before its values are looked at."""

    origin: tuple[str, ...]
    is_key: bool
    unit: str
    comment: str
    role: tuple[Role, str] | None  # the one that its format gives, and why
    settings: ColumnSettings


def describe_column(table: str, values: pl.Series, facts: ColumnFacts, ids: list[pl.Series]) -> Column:
    """`ids` are the other tables' one-column primary keys. Raises if a stated role cannot fit."""
    settings, type = facts.settings, _TYPES[values.dtype.base_type()]
    description = one_line(settings.description or facts.comment)
    name = one_line(settings.name or "") or name_in(description, values.name) or _field_name(facts.origin)
    profile = ColumnProfile(
        values.drop_nulls().alias(name or spelt_out(values.name)), facts.is_key, facts.unit
    )
    role, reason = infer_role(profile)
    if role is Role.MEASURE and any(points_into(profile, each) for each in ids):
        role, reason = Role.KEY, "its numbers all differ, and range over another table's ids"
    if facts.role and profile.distinct > 1:
        role, reason = facts.role
    if settings.role:
        role, reason = Role(settings.role), "the recipe says so"
        if type not in _TYPES_OF_ROLES.get(role, (type,)):
            raise InputError(
                f"`columns`: {table}.{values.name} holds {type} values, so it cannot have the role {role}. "
                "Give it another role, or mend the values."
            )
    additive = role is Role.MEASURE and is_additive(profile)
    return Column(values.name, type, role, additive, name, description, reason, facts.origin)


def _field_name(origin: tuple[str, ...]) -> str:
    """A field of JSON goes by its key where the column's name says nothing: `prefs.lang` is "language"."""
    column, *keys = origin
    name = plain_name(" ".join(keys)) if keys and _CONTAINERS.issuperset(words(column)) else ""
    return _UNITS.get(name, name)


def one_line(text: str) -> str:
    """A comment on one line, cut to `MAX_DESCRIPTION`."""
    line = " ".join("".join(char if char.isprintable() else " " for char in text).split())
    return line if len(line) <= MAX_DESCRIPTION else f"{line[: MAX_DESCRIPTION - 3].rpartition(' ')[0]}..."


def name_in(description: str, column: str) -> str:
    """The opening words of a description, if the column's name abbreviates them. Otherwise "".

    For `mrr_amt`, "Monthly recurring revenue, USD" gives "monthly recurring revenue".
    """
    parts = _END_OF_PHRASE.split(re.sub(r"(?i)^(the|an?) ", "", description), maxsplit=1)[0].split()
    short = next((word for word in words(column) if word.isalpha()), "")
    if (
        not short
        or not 0 < len(parts) <= MAX_NAME_WORDS
        or not all(re.fullmatch(r"[^\W\d_]+(-\w+)?", p) for p in parts)
    ):
        return ""
    phrase = " ".join(part if part[1:].isupper() else part.lower() for part in parts)
    is_whole_word = short in phrase.lower().split()
    abbreviates = re.search(rf"\b{'.*'.join(short[:12])}", phrase.lower())
    return phrase if abbreviates and not is_whole_word and phrase != plain_name(column) else ""
