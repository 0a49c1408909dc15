"""The two ways in which drawing a task fails. Each is a `Reject` that a sampler may catch, to try again."""

from taskmill.schemas.rejection import Reject


class AmbiguousRequest(Reject):
    """The request would not have exactly one defensible result, as when two moved files share a name."""


class NothingFits(Reject):
    """The records offer nothing for the piece being drawn, such as a mean where no field is a number."""

    def __init__(self, reason: str = "no piece fits") -> None:
        super().__init__(reason)
