"""How a candidate is dropped, and the record that this leaves."""

from collections.abc import Iterable
from dataclasses import dataclass

import pyarrow as pa

from taskmill.schemas.task import Json

EXAMPLES_PER_REASON = 20
PROPOSE = "propose"  # this stage, before a family's gates, and these two after them serve every family
DUPLICATE = "duplicate"
QUOTA = "quota"
CRASH = "crash"  # in place of a gate's name: our code raised, which says nothing about the candidate


class Reject(Exception):
    """Raised by a proposer or a gate to drop a candidate, as in `Reject("too few rows", "3 of 30")`.

    `reason` is a short fixed phrase, by which rejections are counted. What varies goes in `detail`, and
    neither holds a local path. A proposer may also name one of its generator's `proposal_gates` as `gate`,
    and describe what it was working on as `example`.
    """

    def __init__(
        self, reason: str, detail: str = "", *, gate: str | None = None, example: Json | None = None
    ) -> None:
        super().__init__(reason, detail)
        self.reason, self.detail, self.gate, self.example = reason, detail, gate, example


class Unsupported(Reject):
    """Raised by a proposer whose source cannot give a target at all: `Unsupported("no table has a date")`.

    It is recorded once, and the source is not asked for that target again.
    """


@dataclass(frozen=True)
class Rejection:
    """One row of a version's rejections."""

    family: str
    environment: str
    gate: str
    reason: str  # a short fixed phrase, so that rejections can be counted by it
    detail: str
    shard: int
    index: int
    candidate: str | None = None  # JSON, kept for the first EXAMPLES_PER_REASON of a reason


REJECTION_SCHEMA = pa.schema(
    [(name, pa.string()) for name in ("family", "environment", "gate", "reason", "detail")]
    + [("shard", pa.int64()), ("index", pa.int64()), ("candidate", pa.string())]
)


def rejections_to_arrow(rejections: Iterable[Rejection]) -> pa.Table:
    return pa.Table.from_pylist([vars(rejection) for rejection in rejections], schema=REJECTION_SCHEMA)
