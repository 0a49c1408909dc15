"""A recipe's `privacy` section."""

from taskmill.schemas.section import Section


class Privacy(Section):
    pseudonymise: tuple[str, ...] = ()  # columns, by name or glob
