"""A recipe's `privacy` section."""

from typing import Any

from pydantic import field_validator

from taskmill.schemas.section import Section

KEY_VARIABLE = "TASKMILL_PSEUDONYM_KEY"


class Privacy(Section):
    pseudonymise: tuple[str, ...] = ()  # columns and JSON fields, by name or glob
    harmless: tuple[
        str, ...
    ] = ()  # the same, or whole environments, in which the scan's findings do not count

    @field_validator("pseudonymise", "harmless", mode="before")
    @classmethod
    def _from_one(cls, value: Any) -> Any:
        return [value] if isinstance(value, str) else value
