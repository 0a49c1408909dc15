"""A recipe's `privacy` section."""

import re
from typing import Any

from pydantic import field_validator

from taskmill.schemas.section import Section

KEY_VARIABLE = "TASKMILL_PSEUDONYM_KEY"
KEY_ADVICE = (
    f"If you have no key yet, run `echo {KEY_VARIABLE}=$(openssl rand -hex 32) >> .env` in the recipe's "
    "folder, or set that variable. Keep it secret, and the same from build to build."
)


class Privacy(Section):
    pseudonymise: tuple[str, ...] = ()  # columns and JSON fields, by name or glob
    harmless: tuple[
        str, ...
    ] = ()  # the same, or whole environments, in which the scan's findings do not count

    @field_validator("pseudonymise", "harmless", mode="before")
    @classmethod
    def _from_one(cls, value: Any) -> Any:
        return [value] if isinstance(value, str) else value


def masked_condition(condition: str) -> str:
    """A SQL condition without what could name a person: long numbers, and quoted text but for dates."""
    literal = r"'(?:[^'\\]|''|\\.)*'|\$\$.*?\$\$|\"[^\"]*[@ ][^\"]*\"|\b\d{6,}\b"
    dated = re.compile(r"'20\d\d-\d\d-\d\d[\d T:.+Z-]*'|'\d+ (?:day|week|month|year)s?'|'[tf01]?'")
    return re.sub(
        literal, lambda found: found[0] if dated.fullmatch(found[0]) else "'***'", condition, flags=re.S
    )
