"""Explains a source's low yield by the roles of its columns, for `preview` and the report."""

from collections.abc import Sequence

from taskmill.schemas.manifest import ColumnRecord

LOW_YIELD = 0.1  # of the candidates
COLUMNS_NAMED = 6

_NEEDED = {
    "measure to rank or add up": ("measure",),
    "category to filter or group by": ("category",),
    "date": ("date", "year"),
}


def low_yield_advice(columns: Sequence[ColumnRecord], proposed: int, accepted: int) -> str | None:
    """Which roles a source lacks, and which columns go unused and why. None if its yield is not low."""
    is_inferred = any(column.reason for column in columns)  # a built-in world's roles are given
    if not is_inferred or (accepted and accepted >= LOW_YIELD * proposed):
        return None
    roles = {column.role for column in columns}
    lacking = [what for what, fitting in _NEEDED.items() if roles.isdisjoint(fitting)]
    unused = [column for column in columns if column.role in ("other", "key", "label")]
    unused.sort(key=lambda column: ("other", "key", "label").index(column.role))
    named = "; ".join(
        f"{column.table}.{column.name} has the role {column.role}, as {column.reason}"
        for column in unused[:COLUMNS_NAMED]
    )
    sentences = [
        f"It has no {', and no '.join(lacking)}." * bool(lacking),
        f"Nothing is asked about {len(unused):,} of its {len(columns):,} columns: {named}." * bool(unused),
        "If a role is wrong, set it under the source's `columns`.",
    ]
    return " ".join(filter(None, sentences)) if lacking or unused else None
